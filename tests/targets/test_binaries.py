"""A quick try of each static binary: x86-64 itself, aarch64 under qemu, and Windows under wine."""

import os
import re
import subprocess
from pathlib import Path

import fake_packages as packages
import pytest
from fake_machine import LIB, REPOSITORY, FakeMachine, answer_of
from package_files import cudnn_file

BUILD = REPOSITORY / "build"
PROGRAMS = {
    "x86_64": [BUILD / "release/cuwhy"],
    # The oldest core of any Jetson that runs a 64-bit system.
    "aarch64": ["qemu-aarch64-static", "-cpu", "cortex-a57", BUILD / "aarch64/cuwhy"],
    "windows": ["wine", BUILD / "windows/cuwhy.exe"],
}
FOLDER = "Zoë 日本語 😀"


def ask(target, *arguments, **options):
    command = [str(word) for word in (*PROGRAMS[target], *arguments)]
    return subprocess.run(command, capture_output=True, timeout=600, **({"input": b""} | options))


def codes(result):
    return [each["code"] for each in answer_of(result)["findings"]]


def make_links_relative(root):
    """Wine follows links itself, and would take an absolute one out of the root."""
    for link in [path for path in root.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = root / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(os.path.relpath(target, link.parent))


@pytest.fixture
def tensorflow(tmp_path):
    machine = FakeMachine(tmp_path / FOLDER)
    machine.gpu()
    machine.driver()
    machine.venv()
    machine.tensorflow()
    make_links_relative(machine.root)
    return machine


@pytest.mark.parametrize("target", PROGRAMS)
def test_tells_a_healthy_machine_from_one_with_the_wrong_cudnn(target, tensorflow):
    check = tensorflow.command("check", "--json")[1:]
    assert codes(ask(target, *check)) == []
    tensorflow.put(LIB, packages.cudnn("8.9.7.29", "12.3"))
    result = ask(target, *check)
    assert (result.returncode, codes(result)) == (1, ["cudnn-for-other-cuda"])


@pytest.mark.parametrize("kind", ["whl", "conda", "tar.bz2", "deb"])
@pytest.mark.parametrize("target", PROGRAMS)
def test_reads_each_compression_from_a_long_path(target, kind, tmp_path):
    file = Path(*[FOLDER + "x" * 100] * 3, f"cudnn.{kind}")
    (tmp_path / file.parent).mkdir(parents=True)
    (tmp_path / file).write_bytes(cudnn_file(kind))
    (package,) = answer_of(ask(target, "needs", file, "--json", cwd=tmp_path))["packages"]
    assert (package["name"], package["version"][:5], package["cuda"][:2]) == ("cudnn", "8.9.7", "11")


@pytest.mark.parametrize("target", PROGRAMS)
def test_explains_a_log_in_utf8_with_plain_line_ends(target):
    log = f"\x1a\r\n{FOLDER}: Could not load dynamic library 'cudart64_101.dll'; dlerror: not found\r\n".encode()
    text = ask(target, "explain", "--log-only", input=log).stdout.decode()
    assert FOLDER in text and "CUDA 10.1" in text
    assert "\r" not in text and "\x1b" not in text


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_a_linux_binary_needs_no_file_of_the_system(target):
    """So it cannot matter whether the system has glibc, which one, or musl."""
    *emulator, program = PROGRAMS[target]
    files = ["--ro-bind", program, "/cuwhy"]
    if emulator:
        files += ["--ro-bind", f"/usr/bin/{emulator[0]}", f"/{emulator[0]}"]
    command = ["bwrap", *files, "--chdir", "/", "--setenv", "PATH", "/", *emulator, "/cuwhy", "list", "--json"]
    assert answer_of(subprocess.run(command, capture_output=True, timeout=600))


def test_the_windows_binary_needs_only_what_windows_has():
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", PROGRAMS["windows"][-1]], text=True)
    needed = set(re.findall(r"dll name: (\S+)", headers.lower()))
    assert "kernel32.dll" in needed
    assert needed <= {"kernel32.dll", "msvcrt.dll", "advapi32.dll"}


def test_windows_runs_a_command_and_ends_as_it_does():
    result = ask("windows", "run", "--", "cmd", "/c", "echo", "one", "&", "exit", "7")
    assert (result.returncode, result.stdout.split()) == (7, [b"one"]), result.stderr
    assert ask("windows", "run", "--", "no-such-program").returncode == 127


@pytest.mark.parametrize("arguments", [("trace", "--", "cmd"), ("check", "--pid", "4")])
def test_windows_says_what_is_for_linux_only(arguments):
    result = ask("windows", *arguments)
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"only on Linux" in result.stderr
