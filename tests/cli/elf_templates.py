"""Libraries and programs by the thousand: a few templates are compiled once, and copies get their tables rewritten."""

import os
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

LOADER = "/lib64/ld-linux-x86-64.so.2"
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
