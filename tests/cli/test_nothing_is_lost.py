"""fix --apply proves a plan or takes it back, and neither it nor --undo loses anything of the user's."""

import os
import shutil
import stat
import subprocess

import fake_packages as packages
import pytest
from fake_machine import CUWHY, UNPRIVILEGED, answer_of, assert_refused, contents, put
from live_venv import Live

APPLY = ("fix", "--apply", "--yes")
UNDO = ("fix", "--undo", "--yes")
# The import works unless the cuDNN that it finds lies in that folder.
PICKY = """
import ctypes
try:
    ctypes.CDLL("libcudnn.so.8")
except OSError:
    pass
if "{}" in open("/proc/self/maps").read():
    raise ImportError("this copy will not do")
"""


@pytest.fixture
def live(tmp_path):
    return Live(tmp_path)


@pytest.fixture
def wrong_wheel(live):
    live.with_wrong_wheel().shelve("8.6.0.163", "11.8")
    return live


@pytest.fixture
def broken_link(live):
    """The link libcudnn.so.8 leads nowhere, and the right file lies beside it."""
    folder = live.site / "tensorflow/cuda"
    files = packages.cudnn("8.6.0.163", "11.8")
    files["libcudnn.so.8.6.0"] = files["libcudnn.so.8"]
    put(folder, files | {"libcudnn.so.8": packages.Link("libcudnn.so.8.4.1")})
    return folder / "libcudnn.so.8"


def test_it_says_fixed_with_what_was_run(wrong_wheel):
    result = wrong_wheel.cuwhy(*APPLY, "--json")
    answer = answer_of(result)
    assert (answer["fixed"], answer["rolled_back"]) == (True, [])
    assert [(each["package"], each["imports"]) for each in answer["probes"]] == [("tensorflow", True)]


def test_a_plan_that_fails_its_proof_gives_way_to_the_next(live):
    put(live.site, {"tensorflow/__init__.py": PICKY.format("/sdk/")})
    first, second, *_ = answer_of(live.with_right_cudnn_off_path().cuwhy("fix", "--json"))["plans"]
    answer = answer_of(live.cuwhy(*APPLY, "--json"))
    assert first["env"] and answer["fixed"] and answer["plans"] == [second]
    assert "this copy will not do" in answer["rolled_back"][0]
    assert live.train_activated() == ["trained", "unset"]


def test_a_plan_that_fails_its_proof_leaves_nothing(wrong_wheel):
    put(
        wrong_wheel.folder / "shelf/nvidia-cudnn-cu11==8.6.0.163", {"tensorflow/__init__.py": "raise ImportError('no')"}
    )
    before = contents(wrong_wheel.home)
    result = wrong_wheel.cuwhy(*APPLY)
    assert (result.returncode, "Fixed" in result.stdout) == (2, False)
    assert "the environment is as it was" in result.stderr and contents(wrong_wheel.home) == before


def test_what_the_user_writes_during_the_install_stays(wrong_wheel):
    script = wrong_wheel.prefix / "bin/mine"
    installer = wrong_wheel.site / "pip/__main__.py"
    installer.write_text(installer.read_text() + f"\nopen({str(script)!r}, 'w').write('mine')\n")
    wrong_wheel.succeeds(*APPLY)
    wrong_wheel.succeeds(*UNDO)
    assert script.read_text() == "mine"


@pytest.mark.parametrize("code", ["", "raise ImportError('needs the other one')"])
def test_a_package_whose_requirement_the_fix_breaks_is_imported_too(live, code):
    put(live.site / "tensorflow/cuda", packages.cudnn("8.6.0.163", "11.8"))
    put(live.site, packages.wheel("protobuf", "4.25.0", {"protobuf.py": ""}, tag="py3-none-any"))
    put(live.site, packages.wheel("bystander", "1", {"bystander.py": code}, ["protobuf>=4"], tag="py3-none-any"))
    put(live.folder / "shelf/protobuf==3.20.3", packages.wheel("protobuf", "3.20.3", {"protobuf.py": ""}))
    put(live.site, {"tensorflow/__init__.py": "import glob\nassert glob.glob(__path__[0] + '/../protobuf-3*')"})
    installer = live.site / "pip/__main__.py"
    installer.write_text("import sys\nsys.argv = [a.replace('<4', '==3') for a in sys.argv]\n" + installer.read_text())
    result = live.cuwhy(*APPLY)
    assert (result.returncode, "Fixed" in result.stdout) == ((2, False) if code else (0, True)), result.stderr
    assert "bystander" in (result.stderr if code else result.stdout)


def test_a_wheel_without_its_library_is_no_fix(live):
    put(live.folder / "shelf/nvidia-cudnn-cu11==8.6.0.163", packages.wheel("nvidia-cudnn-cu11", "8.6.0.163", {}))
    before = contents(live.home)
    result = live.cuwhy(*APPLY)
    assert result.returncode == 2 and "after it, tensorflow needs libcudnn.so.8" in result.stderr
    assert contents(live.home) == before


def test_a_plan_that_cannot_be_simulated_is_applied(live):
    put(live.site / "tensorflow/cuda", packages.cudnn("8.6.0.163", "11.8"))
    whole = packages.tensorflow("2.10.0", rpath="$ORIGIN/cuda", tag="py3-none-any")
    put(live.folder / "shelf/tensorflow==2.10.0", whole)
    core = "tensorflow/libtensorflow_framework.so.2"
    put(live.site, {core: whole[core][:2000]})
    answer = answer_of(live.cuwhy(*APPLY, "--json"))
    assert (answer["fixed"], answer["plans"][0]["tried"]) == (True, "untried")
    assert live.run("python", "train.py").stdout == "trained\n"


def test_apply_takes_the_hardware_of_another_machine(wrong_wheel):
    assert answer_of(wrong_wheel.cuwhy(*APPLY, "--json", "--gpu", "8.6", "--driver", "550.54.14"))["fixed"]


def test_an_installer_that_takes_python_away_is_rolled_back(wrong_wheel):
    put(wrong_wheel.site, {"pip/__main__.py": "import os, sys\nos.remove(sys.executable)\nsys.exit(1)"})
    before = contents(wrong_wheel.home)
    assert wrong_wheel.cuwhy(*APPLY).returncode == 2
    assert contents(wrong_wheel.home) == before


def test_undo_keeps_a_wheel_installed_between_two_applies(live):
    assert live.cuwhy(*APPLY).returncode == 2
    put(live.site, packages.nvidia_wheel("nccl", "11.8", "2.20.5", {"README": "mine"}))
    before = contents(live.home)
    live.shelve("8.6.0.163", "11.8")
    live.succeeds(*APPLY)
    live.succeeds(*UNDO)
    assert contents(live.home) == before


def test_undo_stops_at_a_library_copied_over_its_link(live, broken_link):
    live.succeeds(*APPLY)
    assert os.readlink(broken_link).endswith("libcudnn.so.8.6.0")
    put(broken_link.parent, {broken_link.name: b"the user's own library"})
    before = contents(live.home)
    assert_refused(live.cuwhy(*UNDO), f"{broken_link} has changed")
    assert contents(live.home) == before
    broken_link.rename(live.folder / "mine")
    live.succeeds(*UNDO)
    assert os.readlink(broken_link) == "libcudnn.so.8.4.1"


def test_undo_stops_at_a_package_that_was_upgraded_since(wrong_wheel):
    wrong_wheel.succeeds(*APPLY)
    wrong_wheel.shelve("8.7.0.84", "11.8")
    assert wrong_wheel.run("python", "-m", "pip", "install", "nvidia-cudnn-cu11==8.7").returncode == 0
    before = contents(wrong_wheel.home)
    assert_refused(wrong_wheel.cuwhy(*UNDO), "has changed")
    assert contents(wrong_wheel.home) == before


def test_undo_in_a_copy_leaves_the_original_fixed(live):
    live.shelve("8.6.0.163", "11.8")
    before = contents(live.prefix)
    live.succeeds(*APPLY)
    fixed = contents(live.prefix)
    copy = live.home / "copy"
    subprocess.run(["cp", "-a", live.prefix, copy], check=True)
    live.succeeds(*UNDO, "--python", copy)
    assert (contents(live.prefix), contents(copy)) == (fixed, before)


def test_undo_needs_no_index_and_no_installer(wrong_wheel):
    before = contents(wrong_wheel.home)
    wrong_wheel.succeeds(*APPLY)
    shutil.rmtree(wrong_wheel.folder / "shelf")
    wrong_wheel.succeeds(*UNDO)
    assert contents(wrong_wheel.home) == before


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish"])
def test_a_pasted_plan_removes_nothing_if_the_fetch_fails(live, shell):
    live.with_wrong_wheel()
    script = answer_of(live.cuwhy("fix", "--via", "pip", "--json"))["plans"][0]["script"]
    before = contents(live.prefix)
    assert "uninstall" in script and live.run(shell, "-c", script).returncode != 0
    assert contents(live.prefix) == before


def test_the_printed_plan_ends_with_the_shared_files_in_place(wrong_wheel):
    script = answer_of(wrong_wheel.cuwhy("fix", "--via", "pip", "--json"))["plans"][0]["script"]
    assert wrong_wheel.shell("sh", script, "python train.py") == ["trained"]


@pytest.mark.parametrize("command", [("check",), ("fix", "--via", "pip")])
def test_a_plan_says_why_it_installs_twice(wrong_wheel, command):
    text = wrong_wheel.cuwhy(*command).stdout
    assert text.count("is run twice") == 1 and text.index("pip uninstall") < text.index("is run twice")


def test_applies_at_once_take_turns(wrong_wheel):
    before = contents(wrong_wheel.home)
    how = {"env": wrong_wheel.env, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    children = [subprocess.Popen([CUWHY, *APPLY], **how) for _ in range(4)]
    assert sum("Fixed" in each.communicate(timeout=120)[0] for each in children) == 1
    assert [each.returncode for each in children] == [0] * 4
    wrong_wheel.succeeds(*UNDO)
    assert contents(wrong_wheel.home) == before


def test_undo_that_cannot_remove_keeps_its_journal(live, broken_link):
    before = contents(live.home)
    live.succeeds(*APPLY)
    broken_link.parent.chmod(0o555)
    result = live.run(*UNPRIVILEGED, CUWHY, *UNDO)
    broken_link.parent.chmod(0o755)
    assert_refused(result, broken_link.name)
    live.succeeds(*UNDO)
    assert contents(live.home) == before


def test_a_venv_without_activation_gets_links(live):
    live.with_right_cudnn_off_path()
    (live.prefix / "bin/activate").unlink()
    live.succeeds(*APPLY)
    assert live.run("python", "train.py").stdout == "trained\n"


def test_a_venv_without_activation_is_not_given_variables(wrong_wheel):
    shutil.rmtree(wrong_wheel.folder / "shelf")
    put(wrong_wheel.site, packages.tensorflow("2.10.0", tag="py3-none-any"))
    wrong_wheel.with_right_cudnn_off_path()
    wrong_wheel.env["LD_LIBRARY_PATH"] = f"{wrong_wheel.site}/tensorflow/cuda"
    (wrong_wheel.prefix / "bin/activate").unlink()
    before = contents(wrong_wheel.home)
    assert_refused(wrong_wheel.cuwhy(*APPLY), "bin/activate")
    assert contents(wrong_wheel.home) == before


def test_a_plan_of_variables_says_what_it_does_not_reach(live):
    first, second, *_ = answer_of(live.with_right_cudnn_off_path().cuwhy("fix", "--json"))["plans"]
    assert first["env"] and all(word in first["limit"] for word in ("uv run", "Jupyter", "elsewhere"))
    assert (second["env"], second["limit"]) == ({}, None)
    live.shell("sh", second["script"])
    assert live.run(live.prefix / "bin/python", "train.py").stdout == "trained\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_leaves_the_users_files_the_users(live):
    live.shelve("8.6.0.163", "11.8")
    subprocess.run(["chown", "-hR", "1234:1234", live.home], check=True)
    for command in (APPLY, UNDO):
        live.succeeds(*command)
        assert [path for path in live.home.rglob("*") if path.lstat().st_uid != 1234] == []


@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_an_output_that_is_no_plain_file_is_not_replaced(live, kind):
    output = live.folder / "output"
    if kind == "link":
        output.symlink_to("elsewhere")
    else:
        os.mkfifo(output)
    reader = os.open(output, os.O_RDWR) if kind == "pipe" else None
    live.cuwhy("snapshot", "-o", output)
    assert (stat.S_ISLNK if kind == "link" else stat.S_ISFIFO)(output.lstat().st_mode)
    if reader:
        os.close(reader)
