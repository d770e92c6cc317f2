"""Tiny libraries and programs, made by gcc and kept by the hash of their recipe."""

import contextlib
import hashlib
import os
import struct
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cuwhy-dev/fakes"
FLAGS = ["-O2", "-fPIC", "-nostdlib", "-s", "-w", "-fno-optimize-sibling-calls", "-Wl,--no-as-needed"]
_compilers = ["gcc"]


@contextlib.contextmanager
def built_for_aarch64():
    """Within it, everything is made by the cross compiler instead of for x86-64."""
    _compilers.append("aarch64-linux-gnu-gcc")
    try:
        yield
    finally:
        _compilers.pop()


def _compile(code, flags, linked, versions):
    recipe = repr((FLAGS, code, flags, [hashlib.sha256(each).hexdigest() for each in linked], versions))
    recipe += _compilers[-1].removesuffix("gcc")
    kept = CACHE / hashlib.sha256(recipe.encode()).hexdigest()
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            folder = Path(name)
            (folder / "code.c").write_text(code)
            (folder / "versions").write_text(versions)
            for number, content in enumerate(linked):
                (folder / f"{number}.so").write_bytes(content)
            inputs = [f"{number}.so" for number in range(len(linked))]
            inputs += ["-Wl,--version-script=versions"] if versions else []
            subprocess.run([_compilers[-1], *FLAGS, *flags, "code.c", *inputs, "-o", "out"], cwd=folder, check=True)
            (folder / "out").rename(kept)
    return kept.read_bytes()


def _build(flags, code, needs, rpath, runpath, versions=""):
    if rpath or runpath:
        flags += [f"-Wl,--{'disable' if rpath else 'enable'}-new-dtags", f"-Wl,-rpath={rpath or runpath}"]
    return _compile(code, flags, [library(each) if isinstance(each, str) else each for each in needs], versions)


def library(soname, code="", needs=(), rpath="", runpath="", versions=""):
    """Each of `needs` is a name, or a built library where its symbol versions matter."""
    return _build(["-shared", f"-Wl,-soname={soname}", "-Wl,-z,now"], code, needs, rpath, runpath, versions)


def program(code="", needs=(), rpath="", runpath=""):
    flags = ["-pie", "-Wl,--allow-shlib-undefined"]
    return _build(flags, code + "void _start(void) {}", [*needs, libc()], rpath, runpath)


def libc(newest="2.35"):
    """What is linked against this also runs on the real glibc, unless it calls `newest_call`."""
    oldest = "2.2.5" if _compilers[-1] == "gcc" else "2.17"
    code = "void dlopen() {} void dlsym() {} void ioctl() {} void newest_call() {}"
    versions = f"GLIBC_{oldest} {{ dlopen; dlsym; ioctl; }}; GLIBC_{newest} {{ newest_call; }};"
    return library("libc.so.6", code, versions=versions)


def for_aarch64(content):
    return content[:18] + struct.pack("<H", 183) + content[20:]


def defines(symbol):
    return f"int {symbol}(void) {{ return 0; }}\n"


def calls(symbol):
    return f"int {symbol}(void); int call_{symbol}(void) {{ return {symbol}(); }}\n"


def returns(function, number):
    return f"int {function}(void) {{ return {number}; }}\n"


def stores(function, number):
    return f"int {function}(int *out) {{ *out = {number}; return 0; }}\n"


def holds(*texts):
    names = (hashlib.sha256(text.encode()).hexdigest()[:8] for text in texts)
    return "".join(f'const char text_{name}[] = "{text}";\n' for name, text in zip(names, texts, strict=True))


def opens(*names):
    """`fake_open(name)` really loads a library, and all that this one opens in turn; it counts the failures."""
    failures = " + ".join(f'open_one("{name}")' for name in names) or "0"
    return f"""
        void *dlopen(const char *, int), *dlsym(void *, const char *);
        static int open_one(const char *name) {{
            void *handle = dlopen(name, 2);
            int (*use)(void) = handle ? dlsym(handle, "fake_use") : 0;
            return use ? use() : !handle;
        }}
        int fake_open(const char *name) {{ return open_one(name); }}
        int fake_use(void) {{ return {failures}; }}
    """


def gpu_code(*containers):
    """A fatbin section with one container for each text such as "sm_80 sm_90a compute_90"."""
    section = b""
    for container in containers:
        entries = b""
        for name in container.split():
            kind, number = name.split("_")
            flags = 0x11 | {"a": 0x100000, "f": 0x200000}.get(number[-1], 0)
            head = (1 if kind == "compute" else 2, 0x101, 64, 8, 0, 0, 0, 0, int(number.rstrip("af")), 0, 0, flags)
            entries += struct.pack("<HHIQIIHHIIIQ", *head).ljust(72, b"\0")
        section += struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    place = '__attribute__((section(".nv_fatbin"), aligned(8)))'
    return f"{place} const unsigned char fatbin[] = {{{','.join(map(str, section))}}};\n"
