"""snapshot and --from. The judge of an answer from a snapshot is the same command on the machine."""

import gzip
import json
import os
import random
import re
import subprocess
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

import fake_packages as packages
import fake_windows as windows
import pytest
import tomllib
from fake_elf import calls, defines, holds, library, program
from fake_machine import (
    CONDA,
    CUWHY,
    HOME,
    LIB,
    REPOSITORY,
    SITE,
    UNPRIVILEGED,
    VENV,
    answer_of,
    assert_refused,
    make_venv,
    put,
    replay,
    run,
    text_of,
)
from image_files import oci, tar, tar_of
from snapshot_files import parts_of, text_in, write_parts

VERSION_1 = Path(__file__).with_name("released") / "version-1.cuwhy"
TOKEN = "hf_Zq8plantedTokenWx41"
UUID = "GPU-5fa0c1de-77aa-4bcd-9e01-23456789abcd"
LOG = "Could not load library libcublasLt.so.12. Error: libcublasLt.so.12: cannot open shared object file\n"
QUESTIONS = [["check"], ["why", "cublasLt"], ["tree"], ["list"], ["fix"], ["needs"], ["env"]]


@pytest.fixture
def broken(tf):
    """The system's cuDNN is for CUDA 12, and a right one lies in the home folder."""
    tf.remove(f"{LIB}/libcudnn*")
    tf.put(LIB, packages.cudnn("8.9.1.23", "12.3"))
    tf.put(f"{HOME}/cudnn/lib", packages.cudnn("8.6.0.163", "11.8"))
    tf.ldconfig()
    return tf


def assert_same(box, file, *question, rename=lambda text: text):
    there = box.cuwhy(*question, "--json")
    here = replay(file, *question, "--json")
    assert there.returncode in (0, 1), there.stderr
    assert (here.stderr, here.stdout, here.returncode) == ("", rename(there.stdout), there.returncode)


def test_every_reading_command_answers_as_on_the_machine(broken, tmp_path):
    file = broken.snapshot("--keep-names")
    (tmp_path / "log").write_text(LOG)
    more = [
        ["check", "tf"],
        ["why", "libc.so.6", "--verbose"],
        ["fix", "--for", "build"],
        ["explain", tmp_path / "log"],
        ["configure", "--tensorflow", "2.12"],
        ["configure", "--for", "cmake"],
    ]
    for question in QUESTIONS + more:
        assert_same(broken, file, *question)
    assert replay(file, "check", "--format", "html").stdout == broken.cuwhy("check", "--format", "html").stdout != ""


@pytest.mark.parametrize(
    "change",
    [
        ["--env", f"LD_LIBRARY_PATH={HOME}/cudnn/lib"],
        ["--env", f"LD_LIBRARY_PATH={HOME}/cudnn"],
        ["--env", "LD_LIBRARY_PATH=/opt/other/lib64:/usr/local/cuda/lib64", "--env", "CUDA_HOME=/opt/other"],
        ["--env", "CUDA_VISIBLE_DEVICES=3"],
        ["--gpu", "3.5", "--driver", "440.33"],
    ],
)
def test_other_variables_and_hardware(broken, change):
    broken.put("/opt/other", packages.toolkit("12.3"))
    file = broken.snapshot("--keep-names")
    for command in ("check", "fix", "tree"):
        assert_same(broken, file, command, *change)


def test_what_a_helper_would_try_next(broken):
    broken.put("/opt/other", packages.toolkit("12.3"))
    file = broken.snapshot("--keep-names")
    for question in (
        ["fix", "tensorflow==2.15.0"],
        ["check", "--env", f"PATH=/opt/other/bin:{broken.env['PATH']}"],
        ["check", "--env", f"LD_LIBRARY_PATH={VENV}/lib"],
        ["configure", "--tensorflow", "2.12", "--env", f"TF_CUDA_PATHS=/usr/local/cuda,{HOME}/cudnn"],
        ["configure", "--for", "cmake", "--env", "CUDACXX=/opt/other/bin/nvcc"],
    ):
        assert_same(broken, file, *question)


def test_a_copy_that_does_not_load_yet_is_judged_by_its_symbols(box):
    old, new = library("libcudart.so.12", defines("cudaOld")), library("libcudart.so.12", defines("cudaNew"))
    box.put("/opt", {"old/libcudart.so.12": old, "new/libcudart.so.12": new})
    box.write("/opt/app", program(calls("cudaNew"), needs=[new]))
    box.env |= {"LD_LIBRARY_PATH": "/opt/new", "LD_BIND_NOW": "1"}
    file = box.snapshot("--keep-names", "/opt/app")
    assert answer_of(replay(file, "check", "--json"))["findings"] == []
    other = ["--env", "LD_LIBRARY_PATH=/opt/old"]
    assert "cudaNew" in box.cuwhy("check", "/opt/app", *other).stdout
    assert_same(box, file, "check", "/opt/app", *other)


@pytest.mark.parametrize("message, below", [("glibc-hwcaps", "/glibc-hwcaps/x86-64-v2"), ("something else", "")])
def test_what_an_old_loader_knows_is_kept_without_its_bytes(tf, message, below):
    """Red Hat's glibc 2.28 has glibc-hwcaps, and Debian's has not."""
    tf.write(f"{LIB}/ld-2.28.so", library("ld-linux-x86-64.so.2", holds(message)))
    tf.link("/lib64/ld-linux-x86-64.so.2", f"{LIB}/ld-2.28.so")
    tf.write("/proc/cpuinfo", "flags : cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3\n")
    for folder in ("/opt/cuda", "/opt/cuda/glibc-hwcaps/x86-64-v2"):
        tf.write(f"{folder}/libcufft.so.10", library("libcufft.so.10"))
    tf.ldconfig("/opt/cuda")
    objects = answer_of(replay(tf.snapshot(), "tree", "--json"))["objects"]
    assert f"/opt/cuda{below}/libcufft.so.10" in [each["path"] for each in objects]


def test_a_package_file_is_this_computers(broken, tmp_path):
    with zipfile.ZipFile(wheel := tmp_path / "nvidia_cudnn_cu11-8.6.0.163-py3-none-any.whl", "w") as archive:
        for name, content in packages.cudnn_wheel("8.6.0.163", "11.8").items():
            archive.writestr(name, content)
    file = broken.snapshot("--keep-names")
    for command in ("check", "needs"):
        assert_same(broken, file, command, wheel)


def test_unreadable_and_damaged_files_replay(broken):
    broken.wrapper = UNPRIVILEGED
    broken.path("/usr/local/cuda/lib64/libcublas.so.11").resolve().chmod(0)
    cache = broken.path("/etc/ld.so.cache")
    for content in (cache.read_bytes(), cache.read_bytes()[:60], cache.read_bytes()[:300], b"junk"):
        cache.write_bytes(content)
        assert_same(broken, broken.snapshot("--keep-names"), "check")


def test_what_was_not_recorded_is_never_called_missing(broken):
    broken.put("/srv/private/lib", packages.cudnn("8.6.0.163", "11.8"))
    broken.venv("/srv/venv")
    broken.env["PATH"] = f"{VENV}/bin"
    broken.write("/usr/bin/tool", program())
    broken.write(f"{HOME}/notes/app", program())
    file = broken.snapshot("--keep-names")
    for question in (
        ["check", "--env", "LD_LIBRARY_PATH=/srv/private/lib"],
        ["check", "--python", "/srv/venv"],
        ["tree", "/usr/bin/tool"],
        ["needs", f"{HOME}/notes/app"],
        ["configure", f"{HOME}/notes"],
    ):
        assert_refused(replay(file, *question), "the snapshot did not record")
    assert_refused(replay(file, "check", "--python", "/srv/venv"), "take one with the same target and options")
    assert_refused(replay(VERSION_1, "check", "--python", VENV), "its home folder is called /home/user1")
    assert_refused(replay(file, "tree", "/usr/bin/other"), "there is no file or folder /usr/bin/other")


def assert_gap(file, *words):
    """It is refused, or else named as not checked."""
    result = replay(file, "check", "--json")
    answer = json.loads(result.stdout)
    gaps = answer["error"] if result.returncode == 2 else text_of(answer["not_checked"])
    assert all(word in gaps for word in ("did not record", *words)), gaps
    assert "library-missing" not in result.stdout


def test_a_part_that_a_later_release_asks_for_is_not_taken_for_empty(tmp_path):
    head, body = parts_of(VERSION_1)
    for dropped, missed in [
        (b"text", "text of"),
        (b"imports", "symbols of"),
        (b"release", "version of"),
        (b"listing", ""),
    ]:
        kept = b"\n".join(line for line in body.split(b"\n") if not line.startswith(dropped + b"\t"))
        assert_gap(write_parts(tmp_path / "less", head, kept), missed)


def test_older_text_serves_all_but_a_reader_of_lines_that_it_did_not_keep(tmp_path):
    """No rule is as old as edition 0. Only TensorFlow's description says which lines it reads."""
    head, body = parts_of(VERSION_1)
    older = re.sub(rb"(?m)^(text\tpresent\t\d+)\t1\t", rb"\1\t0\t", body)
    answer = answer_of(replay(write_parts(tmp_path / "older", head, older), "check", "--json"))
    assert [each["what"] for each in answer["not_checked"]] == ["tensorflow"]
    assert answer["stack"] == answer_of(replay(VERSION_1, "check", "--json"))["stack"][:1]


def test_a_variable_that_was_withheld_is_not_taken_for_unset(tmp_path):
    head, body = parts_of(VERSION_1)
    mark = 2166136261
    for letter in b"LD_PRELOAD":
        mark = (mark ^ letter) * 16777619 % 2**32
    file = write_parts(tmp_path / "other", head, body.replace(b"[symbols]", b"withheld\t%d\n[symbols]" % mark))
    assert_gap(file, "the value of LD_PRELOAD")
    assert replay(file, "check", "--env", "LD_PRELOAD=").returncode == 1


def test_a_log_with_the_real_names_is_not_put_down_to_another_machine(broken):
    log = f'  File "{SITE}/keras/engine/training.py", line 1\n{LOG}'
    result = replay(broken.snapshot(), "explain", input=log)
    assert "another machine" not in result.stdout and "cudnn-for-other-cuda" in result.stdout


def test_every_variable_that_the_sources_read_is_allowed():
    rules = tomllib.loads((REPOSITORY / "data/snapshot.toml").read_text())["variables"]
    sources = "\n".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.cpp"))
    read = set(re.findall(r'\b(?:value_of|variable|path_list)\("(\w+)"\)', sources))
    assert {"LD_LIBRARY_PATH", "CUDACXX"} <= read
    kept = rules["allowed"] + rules["without_value"] + rules["for_launch"]
    for file in (REPOSITORY / "data/packages").glob("*.toml"):
        read |= set(re.findall(r"\{env:(\w+)", file.read_text()))
        kept += tomllib.loads(file.read_text()).get("snapshot", {}).get("variables", [])
    assert [
        name
        for name in read
        if not any(fnmatchcase(each, pattern) for each in (name, name.upper()) for pattern in kept)
    ] == []


# Privacy


def move_home(box, user):
    home = "/root" if user == "root" else f"/home/{user}"
    box.path(HOME).rename(box.path(home))
    box.env = {name: value.replace(HOME, home) for name, value in box.env.items()} | {"USER": user}
    return home


def test_secrets_and_names_appear_nowhere(broken):
    broken.conda()
    broken.env["PATH"] = f"{VENV}/bin:/usr/bin"
    broken.put(CONDA, {f"lib/{name}": content for name, content in packages.cudnn("8.9.7.29", "11.8").items()})
    record = {
        "depends": ["python"],
        "url": "https://x.test/t/planted/cudnn.conda",
        "note": "planted",
        "files": ["lib/libcudnn.so.8.9.7"],
    }
    broken.write(f"{CONDA}/conda-meta/cudnn-8.9.7.29-h0_0.json", json.dumps(record))
    broken.write(f"{CONDA}/conda-meta/state", json.dumps({"env_vars": {"A": "planted", "LD_LIBRARY_PATH": "/opt/x"}}))
    broken.write(f"{CONDA}/conda-meta/history", "# cmd: conda create -c https://me:planted@x.test\n")
    broken.put(
        SITE, packages.wheel("inhouse", "1.0", {}, requires=["helper @ git+https://me:planted@x.test/r?k=planted"])
    )
    broken.write(f"{SITE}/hook.pth", "import os; os.environ['A'] = 'planted'\n")
    broken.write(
        "/etc/apt/sources.list.d/cuda.list", "deb https://me:a/planted@x.test/compute/cuda/repos/ubuntu2204/x86_64 /\n"
    )
    broken.write(
        f"{HOME}/.bashrc",
        "export A=planted\n\nB=planted LD_LIBRARY_PATH=$HOME/cudnn; export LD_LIBRARY_PATH # planted\n",
    )
    broken.put(HOME, {"planted-project/planted.txt": "", "planted.pdf": "", "cudnn/lib/planted.txt": ""})
    broken.write(
        "/proc/driver/nvidia/gpus/0000:01:00.0/information", f"Model: RTX\nGPU UUID: {UUID}\nSerial: planted\n"
    )
    broken.env["NVIDIA_VISIBLE_DEVICES"] = UUID.lower()
    broken.write("/proc/sys/kernel/hostname", "quillfeather.lab.test\n")
    broken.write(f"{VENV}/pyvenv.cfg", "home = /usr/bin\nversion = 3.11.2\nprompt = planted\n")
    home = move_home(broken, "marguerite")
    broken.put("/opt/marguerite_quillfeather", {"libcudart.so.12": library("libcudart.so.12", rpath=f"{home}/build")})
    broken.link("/opt/cuda-mine", f"..{home}/cudnn")
    broken.ldconfig("/opt/marguerite_quillfeather")
    broken.env |= {
        "HF_TOKEN": TOKEN,
        "TF_VAR_x": "planted",
        "XLA_FLAGS": f"--key={TOKEN}",
        "LD_LIBRARY_PATH": f"{home}/cudnn",
    }
    broken.env |= {"CUDA_VISIBLE_DEVICES": UUID[:12], "KUBERNETES_SERVICE_HOST": "planted"}

    file = broken.snapshot()
    for secret in ("planted", "HF_TOKEN", "marguerite", "quillfeather", "5fa0c1de", "23456789abcd"):
        assert secret not in text_in(file)
    assert "/.bashrc, line 3" in replay(file, "check", "--json").stdout

    def rename(text):
        return text.replace("marguerite", "user1").replace("quillfeather", "host2")

    for question in QUESTIONS:
        assert_same(broken, file, *question, rename=rename)
    kept = text_in(broken.snapshot("--keep-names"))
    assert "planted" not in kept and all(name in kept for name in ("marguerite", "quillfeather.lab.test", UUID))


def test_names_outside_home_are_replaced_too(broken):
    for folder in ("/nfs/home/ondine/lib", "/data/Marguerite/lib", "/opt/home/lib"):
        broken.write(f"{folder}/libcudart.so.12", library("libcudart.so.12", rpath="/home/perpetua/build"))
    broken.write("/mnt/c/Users/Zeb Winthrop/bin/code", "")
    broken.ldconfig("/nfs/home/ondine/lib", "/opt/home/lib")
    broken.write("/etc/ld.so.conf.d/old.conf", "/home/leopold/lib\n")
    broken.env["PATH"] += ":/mnt/c/Users/Zeb Winthrop/bin"
    broken.env |= {"USER": "marguerite", "LD_LIBRARY_PATH": "/data/Marguerite/lib", "CPATH": "/home/ignatz/include"}
    broken.env |= {"TF_CUSTOMER": "planted"}
    file = broken.snapshot()
    assert not re.findall(r"(?i)/ondine|marguerite|perpetua|zeb|winthrop|leopold|ignatz|planted", text_in(file))
    assert "/opt/home/lib/libcudart.so.12" in text_in(file)
    assert [each["code"] for each in answer_of(replay(file, "check", "--json"))["findings"]] == ["cudnn-for-other-cuda"]


def test_a_checkouts_settings_are_kept_and_its_secrets_are_not(tf):
    header = "".join(
        f"#define TF_{part}_VERSION {number}\n" for part, number in [("MAJOR", 2), ("MINOR", 12), ("PATCH", 0)]
    )
    settings = (
        "build --remote_header=planted\n"
        'build --action_env A=planted --action_env CUDA_TOOLKIT_PATH="/opt/no such" # planted\n'
        "build --copt=-DMY_TOKEN=planted\n"
    )
    tf.put("/srv/tf", {"tensorflow/core/public/version.h": header, ".tf_configure.bazelrc": settings})
    file = tf.snapshot("--keep-names", "--checkout", "/srv/tf")
    assert "planted" not in text_in(file)
    assert ".tf_configure.bazelrc:2" in tf.cuwhy("configure", "/srv/tf").stdout
    assert_same(tf, file, "configure", "/srv/tf")


@pytest.mark.parametrize("user", ["root", "lib", "cuda", "nvidia", "tensorflow", "a", "stand"])
def test_a_user_whose_name_means_something(broken, user):
    home = move_home(broken, user)
    broken.link("/opt/cudnn", f"..{home}/cudnn")
    broken.write("/etc/hostname", user + "\n")
    file = broken.snapshot()
    assert not re.search(rf"(?<![\w/]){home}\b", text_in(file))
    for command in ("check", "list"):
        assert_same(
            broken,
            file,
            command,
            rename=lambda text: re.sub(rf"(?<!\w){home}\b", home.removesuffix(user) + "user1", text),
        )


@pytest.mark.parametrize("chosen, hidden", [(UUID, False), (UUID[:7], False), (UUID[:7] + "7", True)])
def test_the_start_of_a_uuid_still_names_its_gpu(tf, chosen, hidden):
    tf.write("/proc/driver/nvidia/gpus/0000:01:00.0/information", f"Model: RTX\nGPU UUID: {UUID}\n")
    tf.env["CUDA_VISIBLE_DEVICES"] = chosen
    file = tf.snapshot()
    assert chosen not in text_in(file)
    assert [each["code"] for each in answer_of(replay(file, "check", "--json"))["findings"]] == ["gpu-hidden"] * hidden


def test_it_says_what_the_file_holds_and_holds_no_library_bytes(tf, tmp_path):
    tf.write("/opt/x/libcudart.so.12", library("libcudart.so.12") + b"bytes of the library")
    told = tf.json("snapshot", "-o", tmp_path / "file")
    assert told["variables"] == ["HOME", "PATH"] and told["bytes"] == (tmp_path / "file").stat().st_size
    assert (told["names_kept"], told["replays_alike"], told["withheld_texts"]) == (False, True, [])
    assert "/opt/x/libcudart.so.12" in text_in(tmp_path / "file") and "bytes of" not in text_in(tmp_path / "file")


# Other kinds of machine


def test_a_windows_disk(tmp_path):
    pc = windows.WindowsFakeMachine(tmp_path / "c")
    pc.put(windows.SITE, windows.tensorflow())
    pc.put(windows.CUDA, windows.toolkit())
    pc.put(f"{windows.HOME}/Downloads", packages.below("cudnn/bin", windows.cudnn()) | {"planted.pdf": ""})
    hook = f"import os; os.environ['A'] = 'planted'; os.add_dll_directory(r'{windows.backslashed(windows.CUDA)}')\n"
    pc.put(windows.SITE, {"hook.pth": hook})
    pc.on_path(windows.PYTHON.upper(), windows.CUDA)
    file = pc.snapshot("--keep-names")
    other_path = ["--env", "path=" + ";".join([windows.PYTHON, windows.CUDA, f"{windows.HOME}/downloads/CUDNN/bin"])]
    for question in [*QUESTIONS, ["check", *other_path], ["configure", "--tensorflow", "2.10"]]:
        assert_same(pc, file, *question)
    assert_same(pc, file, "fix", "tensorflow==2.9.0")
    assert_same(pc, file, "list", *other_path)
    file = pc.snapshot()
    assert not re.search(rf"(?i)planted|users\W+{Path(windows.HOME).name}\b", text_in(file))
    assert "C:/Users/user1/Downloads/cudnn/bin" in replay(file, "check", "--json").stdout.replace("\\\\", "/")


def test_an_image(broken, tmp_path):
    (tmp_path / "app.tar").write_bytes(tar(oci([tar_of(broken.root)], broken.env, "gzip")))
    image = ["--image", tmp_path / "app.tar", "--gpu", "8.6", "--driver", "550.54.14"]
    assert run([CUWHY, "snapshot", *image, "--keep-names", "-o", tmp_path / "file"]).returncode == 0
    for question in QUESTIONS:
        assert replay(tmp_path / "file", *question).stdout == run([CUWHY, *question, *image]).stdout != ""


# The live machine


def test_a_process_of_the_live_machine(tmp_path):
    site = make_venv(tmp_path / "venv")
    put(site, packages.tensorflow("2.10.0", tag="py3-none-any"))
    put(tmp_path / "cuda", packages.cuda_libraries("11.8"))
    variables = {"LD_LIBRARY_PATH": str(tmp_path / "cuda"), "HOME": str(tmp_path), "ANY": TOKEN}
    waiting = [tmp_path / "venv/bin/python", "-c", "print(flush=True); input()", TOKEN]
    with subprocess.Popen(waiting, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        taken = run([CUWHY, "snapshot", "--pid", process.pid, "--keep-names", "-o", tmp_path / "file"])
        there = [run([CUWHY, command, "--pid", process.pid]).stdout for command in ("check", "tree", "fix")]
        process.communicate(b"\n")
    assert taken.returncode == 0 and TOKEN not in text_in(tmp_path / "file")
    assert [replay(tmp_path / "file", command).stdout for command in ("check", "tree", "fix")] == there
    assert_refused(replay(tmp_path / "file", "configure", "--run"), "--run works on this machine")


# The file


def test_version_1_opens():
    """The file is of the `broken` machine with names replaced. It is never made again."""
    findings = answer_of(replay(VERSION_1, "check", "--json"))["findings"]
    assert [each["code"] for each in findings] == ["cudnn-for-other-cuda"]
    assert answer_of(replay(VERSION_1, "env", "--json"))["env"] == {"LD_LIBRARY_PATH": "/home/user1/cudnn/lib"}
    assert replay(VERSION_1, "check", "--env", "LD_LIBRARY_PATH=/home/user1/cudnn/lib").returncode == 0
    for question in QUESTIONS:
        answer_of(replay(VERSION_1, *question, "--json"))
    assert run([CUWHY, "diff", VERSION_1, VERSION_1]).returncode == 0


def test_cells_lines_and_blocks_of_a_later_release_are_passed_over(tmp_path):
    head, body = parts_of(VERSION_1)
    later = body.replace(b"\nstatus\t", b"\nowner\tx\nstatus\t") + b"[registry]\nstatus\tnew\n"
    later = re.sub(rb"(?m)^((?:soname|interpreter|defines|size|release|link|text)\t.*)$", rb"\1\tnew", later)
    file = write_parts(tmp_path / "later", head + b"new\tx\n[more]\n", later)
    assert replay(file, "check").stdout == replay(VERSION_1, "check").stdout != ""


def test_files_that_cannot_be_used(tmp_path):
    whole = VERSION_1.read_bytes()
    newer = write_parts(tmp_path / "file", b"", b"", version=2).read_bytes()
    cases = [
        (newer, "format 2, and this cuwhy reads up to 1"),
        *((whole[:size], "cut short") for size in (1, 30, len(whole) // 2, len(whole) - 1)),
        (whole + b"\n", "something follows"),
        (b"", "is empty"),
        (b'{"schema": 1}', "not a cuwhy snapshot"),
        (gzip.compress(b"another format"), "not a cuwhy snapshot"),
        (gzip.decompress(whole), "was unpacked"),
    ]
    for content, complaint in cases:
        (tmp_path / "file").write_bytes(content)
        assert_refused(replay(tmp_path / "file", "check"), complaint)
        assert_refused(run([CUWHY, "diff", VERSION_1, tmp_path / "file"]), complaint)
    (tmp_path / "file").write_bytes(whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:])
    assert_refused(replay(tmp_path / "file", "check"), "is damaged")
    assert_refused(replay(tmp_path / "none", "check"), "there is no file")
    assert_refused(replay(tmp_path, "check"), "not a regular file")


def test_a_bomb_stops_at_the_limit(tmp_path):
    assert_refused(replay(write_parts(tmp_path / "body", b"", bytes(129 << 20)), "check"), "128 MiB, the limit")
    assert_refused(replay(write_parts(tmp_path / "head", bytes(5 << 20), b""), "check"), "4 MiB, the limit")


def test_a_body_with_wrong_values_never_crashes(tmp_path):
    head, body = parts_of(VERSION_1)
    chance = random.Random(1)
    lines = body.split(b"\n")
    for key in sorted({line.split(b"\t")[0] for line in lines if b"\t" in line}):
        changed = list(lines)
        index = chance.choice([index for index, line in enumerate(lines) if line.startswith(key + b"\t")])
        cells = lines[index].split(b"\t")
        cells[chance.randrange(1, len(cells)) :] = chance.choice([[], [b"99999999"], [b"\\"], [b"", b"", b""]])
        changed[index] = b"\t".join(cells)
        result = replay(write_parts(tmp_path / "file", head, b"\n".join(changed)), "list")
        assert result.returncode == 0 or (result.returncode == 2 and result.stderr.count("\n") == 1), changed[index]


def test_odd_file_names_survive(tf):
    folder = os.fsdecode(b"/opt/a\tb\\n\xff\n")
    tf.put(folder, packages.cudnn("8.9.1.23", "12.3"))
    assert "8.9.1.23" in tf.cuwhy("list").stdout
    assert_same(tf, tf.snapshot("--keep-names"), "list")


def test_a_write_that_fails_leaves_the_old_file(tf, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (folder / "file").write_text("old")
    tf.wrapper = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
    assert_refused(tf.cuwhy("snapshot", "-o", folder / "file"), "cannot write")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"file": "old"}


def test_command_lines_that_make_no_sense(tf, tmp_path):
    for other in (["--root", tmp_path], ["--pid", "1"]):
        assert_refused(replay(VERSION_1, "check", *other), f"cannot go with {other[0]}")
    for doing in (
        ["run", "--", "true"],
        ["trace", "--", "true"],
        ["fix", "--apply"],
        ["fix", "--undo"],
        ["check", "--probe"],
    ):
        assert_refused(replay(VERSION_1, *doing), "cannot take --from")
    assert_refused(replay(VERSION_1, "snapshot", "-o", tmp_path / "again"), "cannot take --from")
    assert_refused(tf.cuwhy("snapshot"), "-o")
    assert_refused(tf.cuwhy("snapshot", "-o", tmp_path), "not a regular file")
    assert_refused(tf.cuwhy("snapshot", "-o", tmp_path / "no/file"), "there is no folder")


def test_homes_beside_ones_own_in_a_group_folder_are_replaced(broken):
    broken.put("/home/physics/ondine/lib", packages.cuda_libraries("12.3"))
    broken.write("/home/physics/ida/.bashrc", "")
    broken.env |= {"HOME": "/home/physics/ida", "LD_LIBRARY_PATH": "/home/physics/ondine/lib"}
    file = broken.snapshot()
    assert not re.findall(r"physics|/ondine|/ida\b", text_in(file))
    assert "libcublas.so.12" in replay(file, "tree", "--json").stdout


def test_requirements_after_the_lines_that_are_left_out(torch):
    (metadata,) = torch.path(SITE).glob("torch-*.dist-info/METADATA")
    lines = "Summary: Tensors\nLicense: BSD\nClassifier: Typed\nRequires-Dist: absent>=1\n"
    metadata.write_text(metadata.read_text() + lines)
    replayed = answer_of(run([CUWHY, "check", "--from", torch.snapshot(), "--json"]))
    assert replayed["findings"] == torch.findings() and "absent>=1" in replayed["findings"][0]["summary"]
