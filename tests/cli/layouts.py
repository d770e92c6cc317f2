"""Small Linux machines in folders, on which both cuwhy and the real ld.so can be asked.

A few templates are compiled once. Every library and program is a copy of one, with its tables rewritten.
"""

import json
import os
import random
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

LOADER = "/lib64/ld-linux-x86-64.so.2"
PROGRAM = "/app/bin/main"
STEMS = ["ant", "bee", "cat", "dog", "eel", "fox"]

DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH, DT_FLAGS_1 = 1, 14, 15, 29, 0x6FFFFFFB
DF_1_NOW, DF_1_NODEFLIB = 0x1, 0x800
STRING_ROOM = b"@" * 1500

IMPORTS = """
extern int wanted_data; int wanted_call(void); int getpid(void);
int use_imports(void) { return wanted_data + wanted_call() + getpid(); }
"""
START = """
void _exit(int);
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) { _exit(0); }
"""


@dataclass(frozen=True)
class Processor:
    compiler: tuple = ("gcc",)
    loader: str = LOADER
    oldest_glibc: str = "GLIBC_2.2.5"
    emulator: str = ""
    cpuinfo: bytes = b""  # the host's, unless it is emulated
    legacy: tuple = ("tls", "x86_64", "haswell", "avx512_1", "tls/x86_64", "x86_64/x86_64", "tls/haswell", "x86_64/tls")
    platforms: tuple = ("x86_64", "haswell")


X86_64 = Processor()
AARCH64 = Processor(
    ("aarch64-linux-gnu-gcc", "-Wl,-z,max-page-size=4096,-z,separate-code"),
    "/lib/ld-linux-aarch64.so.1",
    "GLIBC_2.17",
    "/usr/bin/qemu-aarch64-static",
    b"processor\t: 0\nFeatures\t: fp asimd aes crc32 atomics cpuid\n",
    ("tls", "aarch64", "atomics", "cpuid", "tls/aarch64", "aarch64/atomics", "tls/atomics", "atomics/tls"),
    ("aarch64", "atomics"),
)


def soname(stem):
    return f"lib{stem}.so.1"


@dataclass
class Elf:
    """What a library or a program says. Library `ant` defines `ant_call` and `ant_data`."""

    template: str = "plain"  # or V1, V2 (the version of its exports; V2 keeps V1 as well), or program
    hash_style: str = "gnu"
    soname: str = ""
    needed: list = field(default_factory=list)
    rpath: str | None = None
    runpath: str | None = None
    flags: int = 0
    exports: list = field(default_factory=list)
    imports: dict = field(default_factory=dict)  # "call" or "data" -> symbol
    version: tuple | None = None  # (file, version) that the imports ask for
    section_headers: bool = True


def sysv_hash(name):
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ ((value & 0xF0000000) >> 24)) & 0x0FFFFFFF
    return value


class Image:
    """A copy of a template, being rewritten."""

    def __init__(self, template):
        self.bytes = bytearray(template)
        table, count = self.get("Q", 40)[0], self.get("H", 60)[0]
        headers = [self.get("IIQQQQ", table + 64 * index) for index in range(count)]
        names = headers[self.get("H", 62)[0]][4]
        self.sections = {self.text(names + header[0]): header[4:] for header in headers}
        self.strings = self.sections[".dynstr"][0]
        self.free = self.bytes.index(STRING_ROOM)
        self.room_end = self.free + len(STRING_ROOM)

    def get(self, layout, offset):
        return struct.unpack_from("<" + layout, self.bytes, offset)

    def put(self, layout, offset, *values):
        struct.pack_into("<" + layout, self.bytes, offset, *values)

    def text(self, offset):
        return self.bytes[offset : self.bytes.index(0, offset)].decode()

    def name_at(self, offset):
        return self.text(self.strings + self.get("I", offset)[0])

    def add_string(self, text):
        data, start = os.fsencode(text) + b"\0", self.free
        self.free += len(data)
        assert self.free <= self.room_end
        self.bytes[start : self.free] = data
        return start - self.strings

    def records(self, section, size):
        start, length = self.sections[section]
        return range(start, start + length, size)

    def write_dynamic(self, elf):
        slots = self.records(".dynamic", 16)
        old = dict(self.get("QQ", slot) for slot in slots)
        texts = [(DT_NEEDED, name) for name in [*elf.needed, "libc.so.6"]]
        texts += [(DT_SONAME, elf.soname or None), (DT_RPATH, elf.rpath), (DT_RUNPATH, elf.runpath)]
        entries = [(tag, self.add_string(text)) for tag, text in texts if text is not None]
        entries.append((DT_FLAGS_1, old.get(DT_FLAGS_1, 0) | elf.flags))
        entries += [each for each in old.items() if each[0] not in (0, DT_NEEDED, DT_SONAME, DT_FLAGS_1)]
        assert len(entries) < len(slots)
        for slot, entry in zip(slots, entries + [(0, 0)] * len(slots), strict=False):
            self.put("QQ", slot, *entry)

    def write_symbols(self, elf):
        for slot, version_slot in zip(self.records(".dynsym", 24), self.records(".gnu.version", 2), strict=True):
            name = self.name_at(slot)
            stem, _, kind = name.partition("_")
            if stem in STEMS and name not in elf.exports:
                self.put("Q", slot + 8, 0)  # the loader passes over a symbol without a value
            elif stem == "wanted":
                if kind in elf.imports:
                    self.put("I", slot, self.add_string(elf.imports[kind]))
                else:
                    self.bytes[slot + 4] = 0x20 | self.bytes[slot + 4] & 0xF  # weak
                if not elf.version:
                    self.put("H", version_slot, 1)

    def write_version_need(self, elf, oldest_glibc):
        file, version = elf.version or ("libc.so.6", oldest_glibc)
        record = self.sections[".gnu.version_r"][0]
        while self.name_at(record + 4) != "libwanted.so":
            record += self.get("I", record + 12)[0]
        entry = record + self.get("I", record + 8)[0]
        self.put("I", record + 4, self.add_string(file))
        self.put("I", entry, sysv_hash(version))
        self.put("I", entry + 8, self.add_string(version))


class Templates:
    def __init__(self, folder, processor=X86_64):
        self.folder, self.processor = Path(folder), processor
        self.compiled = {}
        self.link("libwanted.so", "int wanted_data; int wanted_call(void) { return 0; }", "W { global: *; };",
                  "-shared", "-Wl,-soname,libwanted.so")  # fmt: skip

    def link(self, name, source, versions, *options):
        if versions:
            (self.folder / "versions").write_text(versions)
            options += ("-Wl,--version-script=versions",)
        command = [*self.processor.compiler, "-fPIC", "-nostartfiles", "-o", name, "-xc", "-", "-xnone", *options]
        subprocess.run(command, input=source, text=True, cwd=self.folder, check=True)
        return (self.folder / name).read_bytes()

    def template(self, kind, hash_style):
        if (kind, hash_style) not in self.compiled:
            source = "".join(f"int {stem}_data = 1; int {stem}_call(void) {{ return 1; }}\n" for stem in STEMS)
            versions = {"V1": "V1 { global: *; };", "V2": "V1 { }; V2 { global: *; } V1;"}.get(kind)
            self.compiled[kind, hash_style] = self.link(
                "template",
                IMPORTS + (START if kind == "program" else source),
                versions,
                "-pie" if kind == "program" else "-shared",
                "libwanted.so",
                f"-Wl,--hash-style={hash_style},--spare-dynamic-tags=20,-z,lazy,-soname,{STRING_ROOM.decode()}",
            )
        return self.compiled[kind, hash_style]

    def build(self, elf):
        image = Image(self.template(elf.template, elf.hash_style))
        image.write_dynamic(elf)
        image.write_symbols(elf)
        image.write_version_need(elf, self.processor.oldest_glibc)
        if not elf.section_headers:
            del image.bytes[image.get("Q", 40)[0] :]
            image.put("Q", 40, 0)
            image.put("HHH", 58, 0, 0, 0)
        return bytes(image.bytes)


def patched(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement) :]


# Files that the loader passes over, and files that stop it.
FOREIGN = {
    "32-bit": lambda data: patched(patched(data, 4, b"\1"), 18, b"\3\0"),
    "x32": lambda data: patched(data, 4, b"\1"),
    "no class": lambda data: patched(data, 4, b"\0"),
    "other processor": lambda data: patched(data, 18, b"\x3e\0" if data[18] == 0xB7 else b"\xb7\0"),
}
DAMAGED = {
    "empty": lambda data: b"",
    "short": lambda data: data[:40],
    "linker script": lambda data: b"/* GNU ld script */\nGROUP ( libother.so.1 AS_NEEDED ( libmore.so.1 ) )\n",
    "no program headers": lambda data: data[:100],
    "cut": lambda data: data[:5000],
    "byte order": lambda data: patched(data, 5, b"\2"),
    "no byte order": lambda data: patched(data, 5, b"\0"),
    "ident version": lambda data: patched(data, 6, b"\2"),
    "FreeBSD": lambda data: patched(data, 7, b"\x09"),
    "ABI version": lambda data: patched(data, 8, b"\1"),
    "GNU ABI version": lambda data: patched(data, 7, b"\3\x40"),
    "padding": lambda data: patched(data, 12, b"\1"),
    "relocatable": lambda data: patched(data, 16, b"\1"),
    "fixed address": lambda data: patched(data, 16, b"\2"),
    "version": lambda data: patched(data, 20, b"\2"),
    "entry size": lambda data: patched(data, 54, b"\x30"),
    "no segments": lambda data: patched(data, 56, b"\0"),
}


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


class RandomLayout:
    """Fills a root with a program and copies of its libraries, using every rule of the loader's search."""

    LEVELS = [f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4, 9)]

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.stems = STEMS[: self.random.randint(2, len(STEMS))]
        lib = root.glibc.lib
        self.defaults = [f"/{lib}", f"/usr/{lib}"]
        self.folders = ["/app/lib", "/app/bin", "/opt/one", "/opt/two", "/opt/deep/three", "/work", f"/opt/{lib}"]
        self.folders += [f"/opt/{platform}" for platform in root.processor.platforms]
        self.folders += ["/opt/$OTHER", "/usr/lib/private", "/usr/lib", *self.defaults]
        self.legacy = list(root.processor.legacy)
        self.cache_format = self.random.choice([None, None, "old", "compat", "new", "new", "new"])
        # ldconfig 2.36 crashes when it writes an old table for folders that are named after hardware.
        self.old_table = self.cache_format in ("old", "compat")
        self.hardware = self.LEVELS + ([] if self.old_table else self.legacy)
        self.trouble = self.random.choice([0, 0.1, 0.3])

    def chance(self, probability):
        return self.random.random() < probability

    def entry(self):
        if self.chance(0.5):
            return self.random.choice(self.folders) + self.random.choice(["", "", "", "/", "//", "/."])
        return self.random.choice(
            ["", ".", "opt/one", "../opt/two", "./work", "/nowhere", "nowhere", "/nowhere/../opt/one", "/opt/alias"]
            + ["/opt/alias/..", "/opt/alias/../../one", "/opt/file", "opt/file", "/opt/loop", "opt/loop"]
            + ["$ORIGIN", "${ORIGIN}", "$ORIGIN/../lib", "$ORIGIN/../two", "${ORIGIN}/../../opt/one", "$ORIGINAL"]
            + [
                "/opt/$LIB",
                "/opt/${LIB}/",
                "$LIB",
                "$LIB/libc.so.6",
                "/opt/$PLATFORM",
                "/opt/${PLATFORM}",
                "/opt/$LIBS",
            ]
        )

    def path_list(self, separators=":"):
        entries = [self.entry() for _ in range(self.random.randint(1, 5))]
        return "".join(entry + self.random.choice(separators) for entry in entries)[:-1]

    def name(self, stem):
        """One of the ways to ask for a library."""
        if self.chance(0.88):
            return soname(stem)
        in_folder = f"{self.random.choice([*self.folders, '$ORIGIN', '/opt/$LIB', 'opt/one'])}/{soname(stem)}"
        return self.random.choice([f"lib{stem}.so", f"lib{stem}.so", f"lib{stem}.so.01", in_folder])

    def elf(self, template, most_needed):
        stems = self.random.sample(self.stems, min(len(self.stems), self.random.randint(0, most_needed)))
        if template == "program" and not stems:
            stems = self.stems[:1]
        elf = Elf(template, self.random.choice(["gnu", "gnu", "sysv"]), needed=[self.name(stem) for stem in stems])
        elf.rpath = self.path_list() if self.chance(0.4) else None
        elf.runpath = self.path_list() if self.chance(0.3) else None
        elf.flags = DF_1_NOW * self.chance(0.2) | DF_1_NODEFLIB * self.chance(self.trouble / 3)
        elf.section_headers = self.chance(0.8)
        if stems and self.chance(0.7):
            stem = self.random.choice(self.stems) if self.chance(0.1) else stems[0]
            elf.imports = {kind: f"{stem}_{kind}" for kind in ("call", "data") if self.chance(0.7)}
            if self.chance(0.3) and "$" not in elf.needed[0]:
                elf.version = (elf.needed[0], self.random.choice(["V1", "V2"]))
        return elf

    def library(self, stem):
        elf = self.elf(self.random.choice(["plain", "plain", "V1", "V2"]), 2)
        elf.soname = soname(stem) if self.chance(0.85) else self.random.choice(["", *map(soname, self.stems)])
        elf.exports = [f"{stem}_{kind}" for kind in ("call", "data") if self.chance(0.9)]
        return elf

    def add_bad_copy(self, path, stem):
        kind = self.random.choice(["foreign"] * 4 + ["dangling", "loop"] * 2 + ["damaged"] * 3 + ["other"])
        if kind in ("foreign", "damaged"):
            change = self.random.choice(list((FOREIGN if kind == "foreign" else DAMAGED).values()))
            self.root.write(path, change(self.root.templates.build(self.library(stem))))
        elif kind == "dangling":
            self.root.link(path, self.random.choice(["gone", "/nowhere/gone", "/opt/file/below"]))
        elif kind == "loop":
            self.root.link(path, self.random.choice([os.path.basename(path), "/opt/loop"]))
        elif self.chance(0.5):
            self.root.mkdir(path)
        else:
            self.root.write(path, Elf("program"))

    def add_copy(self, stem, folder):
        if self.chance(0.2):
            folder += "/" + self.random.choice(self.hardware)
        path = f"{folder}/{soname(stem)}"
        if self.chance(self.trouble):
            self.add_bad_copy(path, stem)
        elif self.chance(0.6):
            self.root.write(path, self.library(stem))
        else:
            target = (
                f"{self.random.choice([folder, folder, *self.folders[:3]])}/{soname(stem)}.{self.random.randint(8, 11)}"
            )
            self.root.write(target, self.library(stem))
            if self.chance(0.8):  # otherwise the link is left to ldconfig
                self.root.link(path, target if self.chance(0.5) else os.path.relpath(target, folder))
        if self.chance(0.7):
            self.root.link(f"{folder}/lib{stem}.so", soname(stem))

    def add_cache(self):
        listed = self.random.sample(self.folders, self.random.randint(2, 8))
        listed = [each for each in listed if not (self.old_table and os.path.basename(each) in self.legacy)]
        self.root.ldconfig(listed, "-c", self.cache_format)
        cache = self.root.folder / "etc/ld.so.cache"
        if self.chance(0.1):  # cut in its header or its table, or in the extension that ends a new one
            has_extension = b"ldconfig (" in cache.read_bytes()
            cache.write_bytes(cache.read_bytes()[: self.random.choice([0, 10, 27] + [-20] * 3 * has_extension)])
        # What changes now makes the cache stale.
        for _ in range(self.random.choice([0, 0, 3])):
            stem, folder = self.random.choice(self.stems), self.random.choice(listed + self.defaults)
            place = self.root.folder / folder[1:] / soname(stem)
            if place.is_symlink() or place.is_file():
                place.unlink()
            if self.chance(0.5):
                self.add_copy(stem, folder)

    def fill(self):
        root = self.root
        for folder in self.folders:
            root.mkdir(folder)
        root.write("/opt/file", b"not a folder")
        root.link("/opt/alias", "deep/three")
        root.link("/opt/loop", "loop")
        program = self.elf("program", 4)
        if self.chance(0.15):  # $ORIGIN is then the folder of the link's target
            root.link(PROGRAM, "/opt/one/main")
            root.write("/opt/one/main", program)
        root.write(PROGRAM, program)
        for stem in self.stems:
            fallback = [self.random.choice(self.defaults)] * self.chance(0.85)
            for folder in self.random.sample(self.folders, self.random.randint(2, 7)) + fallback:
                self.add_copy(stem, folder)
        if self.cache_format:
            self.add_cache()
        if self.chance(0.6):
            root.env["LD_LIBRARY_PATH"] = self.path_list("::;")
        if self.chance(0.2):
            names = [self.name(stem) for stem in self.random.sample(self.stems, 2)]
            root.env["LD_PRELOAD"] = self.random.choice([":", " ", " :"]).join(names[: self.random.randint(1, 2)])
        if self.chance(0.12):
            text = self.random.choice(["{}", "{}\n", "# {1}\n{0}\n", "{}\t{}\n", "{}:{} # note\n"])
            root.write("/etc/ld.so.preload", text.format(*map(self.name, self.random.sample(self.stems, 2))).encode())
        if self.chance(0.1):
            root.env["LD_BIND_NOW"] = self.random.choice(["1", ""])
        root.cwd = self.random.choice(["/", "/", "/work"])
        return root
