"""Small Linux machines in folders, on which both cuwhy and the real ld.so can be asked."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from elf_templates import (
    LOADER,
    Elf,
)

PROGRAM = "/app/bin/main"


@dataclass
class Glibc:
    """The judge: a loader, its C library and its ldconfig."""

    loader: Path = Path(LOADER)
    libc: Path = Path("/lib/x86_64-linux-gnu/libc.so.6")
    ldconfig: Path = Path("/sbin/ldconfig")
    lib: str = "lib/x86_64-linux-gnu"  # what $LIB stands for


class Root:
    def __init__(self, folder, templates, glibc=None):
        self.folder, self.templates, self.glibc = Path(folder), templates, glibc or Glibc()
        self.processor = templates.processor
        self.env = {}
        self.cwd = "/"
        loader = self.glibc.loader.resolve()
        self.write(f"/{self.glibc.lib}/{loader.name}", loader.read_bytes())
        self.link(self.processor.loader, f"/{self.glibc.lib}/{loader.name}")
        self.write(f"/{self.glibc.lib}/libc.so.6", self.glibc.libc.read_bytes())
        self.write("/proc/cpuinfo", self.processor.cpuinfo or Path("/proc/cpuinfo").read_bytes())
        self.emulator = [self.processor.emulator] if self.processor.emulator else []
        if self.emulator:
            self.write("/emulator", b"")
        self.write("/etc/ld.so.conf", b"")

    def real(self, path):
        """Follows links as the kernel does inside the root."""
        done, left = [], os.path.join(self.cwd, path).split("/")
        while left:
            part = left.pop(0)
            if part == "..":
                done = done[:-1]
            elif part not in ("", "."):
                place = self.folder.joinpath(*done, part)
                if place.is_symlink():
                    target = os.readlink(place)
                    done, left = [] if target.startswith("/") else done, target.split("/") + left
                else:
                    done.append(part)
        return "/" + "/".join(done)

    def place(self, path):
        """Where a new entry goes on the host, or None if there is one already."""
        folder = self.folder / self.real(os.path.dirname(path))[1:]
        folder.mkdir(parents=True, exist_ok=True)
        place = folder / os.path.basename(path)
        return None if os.path.lexists(place) else place

    def write(self, path, content):
        if place := self.place(path):
            place.write_bytes(self.templates.build(content) if isinstance(content, Elf) else content)
            place.chmod(0o755)

    def link(self, path, target):
        if place := self.place(path):
            place.symlink_to(target)

    def mkdir(self, path):
        if place := self.place(path):
            place.mkdir()

    def ldconfig(self, folders, *options):
        (self.folder / "etc/ld.so.conf").write_text("".join(folder + "\n" for folder in folders))
        command = [*self.emulator, self.glibc.ldconfig, "-r", self.folder, *options]
        subprocess.run(command, capture_output=True, check=True)

    def remove(self):
        shutil.rmtree(self.folder)

    def run(self, env):
        """Starts the program under the real loader."""
        command = ["bwrap", "--ro-bind", self.folder, "/", "--unshare-pid", "--proc", "/proc", "--chdir", self.cwd]
        for name, value in env.items():
            command += ["--setenv", name, value]
        if self.emulator:
            command += ["--ro-bind", *self.emulator, "/emulator", "/emulator"]
        return subprocess.run([*command, PROGRAM], env={"PATH": os.defpath}, capture_output=True,
                              errors="surrogateescape")  # fmt: skip

    def cuwhy(self, *arguments):
        command = [os.environ["CUWHY"], *arguments, PROGRAM, "--root", self.folder]
        if self.cwd != "/":  # only a process has a working folder inside a root
            self.write("/proc/7/environ", b"")
            self.link("/proc/7/cwd", self.cwd)
            command += ["--pid", "7"]
        for name, value in self.env.items():
            command += ["--env", f"{name}={value}"]
        result = subprocess.run(command, capture_output=True)
        assert result.returncode in (0, 1), result.stderr
        return result


@dataclass
class Outcome:
    starts: bool
    loaded: list  # (name asked for, real path or None), in order
    unresolved: set  # (object, symbol or version, whether it waits for the first call)


def predicted(root):
    result = root.cuwhy("tree", "--linked-only", "--json")
    tree = json.loads(result.stdout)
    loaded = [
        (os.path.basename(each["name"]), each["real_path"])
        for each in tree["objects"]
        if each["edge"] != "program" and each["name"] != os.path.basename(root.processor.loader)
    ]
    unresolved = {
        (root.real(each["object"]), each["symbol"] or each["version"], each["on_first_call"])
        for each in tree["unresolved"]
    }
    return Outcome(result.returncode == 0, loaded, unresolved)


def traced(root, **variables):
    """What ldd would show: the objects, and the symbols that relocation lacks."""
    result = root.run(root.env | {"LD_TRACE_LOADED_OBJECTS": "1", "LD_WARN": "1"} | variables)
    loaded = []
    for name, path in re.findall(r"^\t(\S+)(?: => (not found|\S*))?(?: +\(0x\w+\))?$", result.stdout, re.M):
        if not re.search(r"linux-vdso|ld-linux", name):
            loaded.append((os.path.basename(name), None if path == "not found" else root.real(path or name)))
    text = result.stdout + result.stderr
    symbols = {(root.real(by), name) for name, by in re.findall(r"symbol:? (\w+)[^\t\n]*\t\((.*)\)", text)}
    versions = {(root.real(by), name) for name, by in re.findall(r"`(\w+)' not found \(required by (.*)\)", text)}
    return result, loaded, symbols, versions


def check_against_loader(root):
    """Asserts that cuwhy foresees what the real loader does, and names the way in which the start ends."""
    ours = predicted(root)
    started = root.run(root.env)
    assert not started.stderr.startswith("bwrap:"), started.stderr
    assert ours.starts == (started.returncode == 0), (ours, started.stderr)
    trace, loaded, at_load, versions = traced(root)
    if not loaded:
        # A damaged file stops even a trace, so only the log tells how far the loader came.
        log = traced(root, LD_DEBUG="files")[0].stderr
        last = re.findall(r"file=(\S+) \[0\];  needed by", log)[-1]
        assert not ours.starts and (os.path.basename(last), None) in ours.loaded, (ours, log)
        mapped = re.findall(r"file=(\S+) \[0\];  generating link map", log.rpartition("needed by")[0])
        found = [name for name, path in ours.loaded if path]
        if "cannot be preloaded" not in log:
            assert [os.path.basename(name) for name in mapped] == found[: len(mapped)], (ours, log)
        return "damaged"

    # The loader leaves a preload that it could not open out of its list.
    ignored = [os.path.basename(name) for name in re.findall(r"object '(.*)' from .* cannot be pre", trace.stderr)]
    for name in ignored:
        assert (name, None) in ours.loaded, (ours, trace.stderr)
        ours.loaded.remove((name, None))
    assert ours.loaded == loaded, (ours.loaded, loaded)
    if any(path is None for _, path in loaded):
        return "missing library"

    # An object that lacks a version is refused before its symbols are looked at.
    refused = {by for by, _ in versions}
    expected = {(by, name, False) for by, name in versions}
    expected |= {(by, name, (by, name) not in at_load) for by, name in traced(root, LD_BIND_NOW="1")[2]
                 if by not in refused}  # fmt: skip
    assert ours.unresolved == expected, (ours.unresolved, expected)
    return "missing version" if versions else "missing symbol" if at_load else "starts"
