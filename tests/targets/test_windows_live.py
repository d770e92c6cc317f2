"""The Windows program on wine's own drive C:, with no --root."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import fake_windows as windows
import pytest
from fake_builds import WINDOWS_CUDA, Disk, faults
from fake_dll import dll
from fake_machine import REPOSITORY, answer_of, contents
from fake_windows import WindowsFakeMachine, backslashed

PROGRAM = os.environ.get("CUWHY_EXE", REPOSITORY / "build/windows/cuwhy.exe")
TOP = "C:/Zoë 日本語"
PYTHON = f"{TOP}/Python"
DEVICES = r"HKLM\SYSTEM\CurrentControlSet\Services\nvlddmkm"


class Live(WindowsFakeMachine):
    def __init__(self):
        self.root = Path(os.environ["WINEPREFIX"], "drive_c")
        self.env = {}

    def wine(self, *command):
        variables = os.environ | self.env | {"WINEPATH": self.env.get("Path", "")}
        variables.pop("Path", None)
        command = ["wine", *map(str, command)]
        return subprocess.run(command, env=variables, cwd=self.root, input="", capture_output=True, text=True)

    def cuwhy(self, *arguments):
        return self.wine(PROGRAM, *arguments)


@pytest.fixture
def pc():
    machine = Live()
    yield machine
    for folder in (TOP, "/tf", "/tools", "/Program Files/NVIDIA GPU Computing Toolkit"):
        shutil.rmtree(machine.path(folder), ignore_errors=True)
    machine.path("/windows/system32/nvcuda.dll").unlink(missing_ok=True)
    machine.wine("reg", "delete", DEVICES, "/f")


def checkout(pc, version, **saved):
    disk = Disk(pc.root)
    disk.windows = True
    disk.toolkit(WINDOWS_CUDA, "10.1", lib="lib/x64")
    disk.write(f"{WINDOWS_CUDA}/extras/CUPTI/lib64/cupti.lib")
    disk.cudnn("/tools/cuda", "7.6.5", lib="lib/x64")
    disk.checkout(version)
    disk.write("/tf/.tf_configure.bazelrc", "".join(f'build --action_env {k}="{v}"\r\n' for k, v in saved.items()))
    pc.env["CUDA_PATH"] = backslashed("C:" + WINDOWS_CUDA)
    return pc.json("configure", "c:\\TF", "--gpu", "6.1")


def test_two_roots_in_one_variable(pc):
    answer = checkout(pc, "2.3.0", TF_CUDA_PATHS=f"C:/tools/cuda,C:{WINDOWS_CUDA}", TF_CUDA_COMPUTE_CAPABILITIES="3.8")
    assert {"build-path-spelling", "build-invalid-capability"} <= {code for code, _ in faults(answer)}
    settings = answer["settings"]
    assert (settings["TF_CUDA_PATHS"], settings["CUDNN_INSTALL_PATH"]) == ("C:" + WINDOWS_CUDA, "C:/tools/cuda")


def test_cannot_find_cudnn_install_path(pc):
    answer = checkout(pc, "1.13.1", CUDA_TOOLKIT_PATH="C:" + WINDOWS_CUDA, CUDNN_INSTALL_PATH="C:\\tools\\cuda")
    assert faults(answer)[0][0] == "build-path-spelling"
    assert answer["settings"]["CUDNN_INSTALL_PATH"] == "C:/tools/cuda"


@pytest.fixture
def off_path(pc):
    folder = f"{TOP}/cuda/" + "/".join(["a long name " * 8 + "x"] * 3) + "/bin"
    pc.python(PYTHON)
    pc.put(PYTHON, windows.dlls("msvcp140.dll", "vcruntime140.dll"))
    pc.put(f"{PYTHON}/Lib/site-packages", windows.tensorflow())
    pc.put(folder, windows.toolkit() | windows.cudnn())
    pc.write("/windows/system32/nvcuda.dll", dll("nvcuda.dll", version="31.0.15.5222"))
    pc.on_path(PYTHON)
    pc.env["CUDA_PATH"] = backslashed(folder.removesuffix("/bin"))
    return pc, folder


def test_the_gpu_and_its_driver(off_path):
    pc, _ = off_path
    pc.wine("reg", "add", DEVICES + r"\Enum", "/v", "0", "/d", r"PCI\VEN_10DE&DEV_2204&SUBSYS_1\4&2", "/f")
    gpu = pc.json("check")["stack"][0]["text"]
    assert "(8.6)" in gpu
    assert "driver 552.22" in gpu


def test_apply_and_undo(off_path):
    pc, folder = off_path
    pc.env["USERPROFILE"] = backslashed(TOP)
    pc.assert_finds("error", "library-not-on-path", folder)
    before = contents(pc.path(PYTHON))
    assert answer_of(pc.cuwhy("fix", "--apply", "--yes", "--json"))["findings"] == []
    pc.assert_healthy()
    assert pc.json("fix", "--undo", "--yes")["undone"]
    assert contents(pc.path(PYTHON)) == before


def test_run_sets_path(off_path):
    pc, folder = off_path
    inner = pc.cuwhy("run", "--", pc.wine("winepath", "-w", PROGRAM).stdout.strip(), "tree", "--json")
    assert f"{folder}/cudnn64_8.dll" in [each["path"] for each in json.loads(inner.stdout)["objects"]]
