"""--image on Apptainer's SIF files and on bare squashfs files."""

import os
import shutil
import signal
import subprocess
import time

import fake_packages as packages
import pytest
from fake_machine import DRIVER, LIB, SITE, assert_refused, run
from fake_packages import Link
from image_files import Imaged
from squashed_files import ARM64, DATA, ENCRYPTED, EXT3, OVERLAY, ROOT, SQUASHFS, sif, squash, tool, unsquashfs_that
from test_images import HOST, WRONG_CUDNN, assert_same_answers, break_cudnn

ENV = "/.singularity.d/env"
STUBS = "/opt/stubs"


@pytest.fixture
def base(bare):
    """A healthy TensorFlow, with its variables as `apptainer build` keeps those of a Docker image."""
    bare.venv()
    bare.tensorflow()
    kept = [f'export {name}="${{{name}:-"{value}"}}"\n' for name, value in bare.env.items() if name != "PATH"]
    bare.write(f"{ENV}/10-docker2singularity.sh", f'#!/bin/sh\nexport PATH="{bare.env["PATH"]}"\n' + "".join(kept))
    return bare


@pytest.fixture
def squashed(base, tmp_path):
    return lambda *options: squash(base.root, tmp_path / "app.sqfs", *options)


@pytest.fixture
def built(squashed, tmp_path):
    return lambda **options: Imaged(sif(tmp_path / "app.sif", (squashed(), SQUASHFS, ROOT), **options))


def test_a_sif_answers_as_its_folder_does(base, built):
    built().assert_healthy(*HOST)
    break_cudnn(base)
    built().assert_finds("error", "cudnn-for-other-cuda")
    assert_same_answers(base, built())


@pytest.mark.parametrize("compression", ["gzip", "zstd", "xz", "lz4", "lzo"])
def test_a_bare_squashfs(base, squashed, compression):
    break_cudnn(base)
    Imaged(squashed("-comp", compression)).assert_finds("error", "cudnn-for-other-cuda", "8.9.7")


@pytest.mark.parametrize("folder", ["/opt/a b ", "/opt/a -> b", "/opt/a\nb", "/opt/[a]*\\", "/-e", "/opt/.wh.a"])
def test_odd_names(base, squashed, folder):
    base.remove(f"{LIB}/libcudnn*")
    base.put(folder, packages.cudnn(*WRONG_CUDNN))
    base.put("/opt", {"to -> it": Link(folder)})
    image = Imaged(
        squashed("-p", "null c 666 0 0 1 3"),
        "--env",
        f"LD_LIBRARY_PATH=/opt/to -> it:{base.env.get('LD_LIBRARY_PATH', LIB)}",
    )
    image.assert_finds("error", "cudnn-for-other-cuda", "8.9.7")


@pytest.mark.parametrize("way", ["", "../" * 20])
def test_no_link_leads_out(base, built, tmp_path, way):
    outside = tmp_path / "libcudnn.so.8"
    shutil.copy(base.path(f"{LIB}/libcudnn.so.8").resolve(), outside)
    base.remove(f"{LIB}/libcudnn.so.8")
    base.put(LIB, {"libcudnn.so.8": Link(f"{way}{outside}")})
    (tmp_path / "outside.sh").write_text("export CUDA_VISIBLE_DEVICES=-1\n")
    base.put(ENV, {"90-environment.sh": Link(f"{way}{tmp_path}/outside.sh")})
    assert [each["code"] for each in built().findings(*HOST)] == ["dangling-symlink"]


def test_only_what_is_read_is_unpacked_and_nothing_stays(base, built, tmp_path):
    base.write("/data/weights.bin", "w" * 100_000)
    for number in range(50):
        base.put(SITE, packages.wheel(f"p{number}", "1.0", {f"p{number}.py": ""}))
    log, temporary = tmp_path / "log", tmp_path / "temporary"
    temporary.mkdir()
    spy = unsquashfs_that(tmp_path, f'echo "$@" >>{log}; exec {shutil.which("unsquashfs")} "$@"')
    result = run(built().command("check"), spy | {"TMPDIR": str(temporary)}, cwd=temporary)
    assert result.returncode == 0 and "tensorflow" in result.stdout
    calls = log.read_text().splitlines()
    assert all(" -lln " in call or " -cat " in call for call in calls) and len(calls) < 50
    assert "libcudnn" in "".join(calls) and "weights" not in "".join(calls)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_stays_after_a_signal(built, tmp_path, number):
    mark, temporary = tmp_path / "reading", tmp_path / "temporary"
    temporary.mkdir()
    slow = f'case "$*" in *libcudnn*) touch {mark}; exec sleep 5;; esac; exec {shutil.which("unsquashfs")} "$@"'
    env = unsquashfs_that(tmp_path, slow) | {"TMPDIR": str(temporary)}
    with subprocess.Popen(built().command("check"), env=env, stderr=subprocess.PIPE, text=True) as process:
        while not mark.exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == -number or (process.returncode == 2 and "interrupted" in errors)
    assert not list(temporary.iterdir())


PLAIN = [
    f"A={STUBS} LD_LIBRARY_PATH=$A:${{A+/a}}",
    f"export LD_LIBRARY_PATH={STUBS}:/opt/a",
    f"A=/opt; LD_LIBRARY_PATH={STUBS}:$A/b:${{A}}/'c $A'\\ d # why\n",
    f'export A=/a B=\nexport LD_LIBRARY_PATH="{STUBS}${{A:+:$A}}${{B:+:/b}}:${{B:-"/c d"}}:${{B-/e}}/f${{C+/g}}"',
    f'A=/a\nunset A\nexport LD_LIBRARY_PATH={STUBS}:\\\n"/b\\$\\x$A"',
    f"export LD_LIBRARY_PATH={STUBS}:/a\nif false; then\n  export LD_LIBRARY_PATH=/b\nfi",
    f"LD_LIBRARY_PATH={STUBS}:/a\nf() {{ LD_LIBRARY_PATH=/c; }}",
    f"false &&\n LD_LIBRARY_PATH=/b\nLD_LIBRARY_PATH={STUBS}:/a\n(LD_LIBRARY_PATH=/c)\nLD_LIBRARY_PATH=/d true",
    f"case a in b) B=1;; esac\nLD_LIBRARY_PATH={STUBS}:/a\n: <<END\nLD_LIBRARY_PATH=/b\nEND\n",
]


def sourced(script):
    return tool("sh", "-c", script + '\nprintf %s "$LD_LIBRARY_PATH"')


@pytest.mark.parametrize("script", PLAIN)
def test_variables_are_those_that_sh_gives(base, built, script):
    """The fix takes the stubs off the path, and so shows the rest of it."""
    base.write(f"{STUBS}/libcuda.so.1", packages.driver_stub())
    base.write(f"{ENV}/90-environment.sh", script)
    section, line = built().assert_finds("error", "driver-stub", STUBS)["fix"]["commands"]
    assert section == "%environment"
    assert f"{STUBS}:{sourced(line)}" == sourced(script)


@pytest.mark.parametrize("home", ["$HOME", "${HOME}", "~"])
def test_a_path_keeps_the_entries_that_do_not_depend_on_the_host(base, built, home):
    base.write(f"{STUBS}/libcuda.so.1", packages.driver_stub())
    base.write(f"{ENV}/90-environment.sh", f"export LD_LIBRARY_PATH={home}/lib:{STUBS}")
    built().assert_finds("error", "driver-stub", STUBS)


def test_a_variable_that_is_not_exported_does_not_count(base, built):
    base.write(f"{ENV}/90-environment.sh", "CUDA_VISIBLE_DEVICES=-1\n")
    built().assert_healthy(*HOST)
    base.write(f"{ENV}/91-environment.sh", "export CUDA_VISIBLE_DEVICES\n")
    assert [each["code"] for each in built().findings(*HOST)] == ["gpu-hidden"]


@pytest.mark.parametrize(
    "line", [". /opt/conda/bin/activate", "export PATH=$(cat /p)", "export PATH=$HOME/bin", "PATH=~/a", "PATH='/a"]
)
def test_what_is_not_plain_is_named_and_changes_nothing(base, built, line):
    base.write(f"{ENV}/99-base.sh", "if true; then A=1; fi\n")
    assert "cannot follow" not in built().cuwhy("check").stdout
    base.write(f"{ENV}/90-environment.sh", f"#!/bin/sh\nA=1\n{line}\n")
    result = built().cuwhy("check")
    assert result.returncode == 0 and "tensorflow" in result.stdout
    assert f"cannot follow line 3 of {ENV}/90-environment.sh" in " ".join(result.stdout.split())


def test_fixes_are_sections_of_a_definition_file(base, built):
    break_cudnn(base)
    plans = built().json("fix")["plans"]
    assert {"pip", "apt"} <= {plan["via"] for plan in plans}
    for plan in plans:
        assert plan["commands"][0] in ("%post", "%environment")
        assert all(line in ("%post", "%environment") or line.startswith("    ") for line in plan["commands"])
        assert plan["undo"] == ["take these lines out of the definition file"]
    assert any(
        line.startswith("    apt-get update && apt-get install -y ") for plan in plans for line in plan["commands"]
    )


def test_apptainer_brings_the_driver_in_its_own_way(base, built):
    """With --nv the host's is on LD_LIBRARY_PATH, and neither NVIDIA's hook nor its compat folder has a part."""
    base.put(LIB, packages.driver("535.54.03"))
    base.put("/usr/local/cuda-11.8/compat", packages.driver("520.61.05"))
    base.write(f"{ENV}/90-environment.sh", "export NVIDIA_REQUIRE_CUDA='cuda>=99.0'\n")
    image = built()
    image.assert_healthy(*HOST)
    image.assert_finds("error", "driver-too-old", given=["--gpu", "6.0", "--driver", "418.40.04"])
    image.assert_finds("error", "driver-mismatch", given=["--driver", DRIVER, "--env", f"LD_LIBRARY_PATH={LIB}"])


def test_what_enroot_imported_is_a_docker_image(base, squashed):
    shutil.rmtree(base.path("/.singularity.d"))
    base.write(f"{STUBS}/libcuda.so.1", packages.driver_stub())
    base.write("/etc/rc", 'exec "$@"\n')
    base.write("/etc/environment", f"PATH={base.env['PATH']}\nLD_LIBRARY_PATH={STUBS}:/a b\n")
    finding = Imaged(squashed()).assert_finds("error", "driver-stub")
    assert finding["fix"]["commands"] == ['ENV LD_LIBRARY_PATH="/a b"']


def test_choices(built, squashed):
    image = built(cpu=ARM64)
    image.assert_healthy("--platform", "linux/arm64/v8")
    image.assert_healthy("--platform", "linux/aarch64")
    assert_refused(image.cuwhy("check", "--platform", "amd64"), "no image for amd64", "linux/arm64")
    assert_refused(image.cuwhy("check", "--tag", "a"), "has no tags")
    assert_refused(Imaged(squashed()).cuwhy("check", "--platform", "amd64"), "does not state its platform")


@pytest.mark.parametrize(
    ("partitions", "cause"),
    [
        ([(EXT3, ROOT)], "ext3"),
        ([(ENCRYPTED, ROOT)], "encrypted"),
        ([(SQUASHFS, ROOT), (EXT3, OVERLAY)], "overlay"),
        ([(SQUASHFS, DATA)], "without a root file system"),
    ],
)
def test_other_kinds_of_sif(squashed, tmp_path, partitions, cause):
    file = sif(tmp_path / "app.sif", *[(squashed(), *each) for each in partitions])
    assert_refused(Imaged(file).cuwhy("check"), "app.sif", cause)


def test_cut_off_and_damaged_files(built, squashed):
    for image in (built(), Imaged(squashed())):
        whole = image.image.read_bytes()
        start = whole.index(b"hsqs")
        for size in (len(whole) - 5000, start + 50, 5000, 100, 50):
            image.image.write_bytes(whole[:size])
            assert_refused(image.cuwhy("check"), "cut off or damaged")
        tables = start + int.from_bytes(whole[start + 64 : start + 72], "little")
        for first, last in ((start + 96, tables), (tables, tables + 200)):
            image.image.write_bytes(whole[:first] + b"\xaa" * (last - first) + whole[last:])
            assert_refused(image.cuwhy("check"), "unsquashfs cannot read")


def test_without_a_fit_unsquashfs(built, tmp_path):
    command = built().command("check")
    assert_refused(run(command, {"PATH": "/nowhere"}), "install unsquashfs 4.5", "squashfs-tools")
    assert_refused(run(command, unsquashfs_that(tmp_path, "exit 1", "4.4")), "4.5 or later", "this one is 4.4")
    for output in ("echo short", "exec yes"):
        wrong = unsquashfs_that(
            tmp_path, f'case "$*" in *-cat*) {output};; *) {shutil.which("unsquashfs")} "$@";; esac'
        )
        assert_refused(run(command, wrong), "has not the size that it states")
    assert_refused(run(command, {"PATH": os.defpath, "TMPDIR": "/proc"}), "cannot make the folder /proc/cuwhy-")
