"""Tiny DLLs and Windows programs, made by mingw and kept by the hash of their recipe."""

import hashlib
import struct
import subprocess
import tempfile
from pathlib import Path

from fake_elf import CACHE

TOOL = "x86_64-w64-mingw32-"


def _link(name, code, exports, imports, version, flags):
    """`imports` maps a DLL to lines of a .def file, and `exports` are such lines too."""
    kept = CACHE / hashlib.sha256(repr((name, code, exports, imports, version, flags)).encode()).hexdigest()
    if kept.exists():
        return kept.read_bytes()
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        folder, inputs = Path(work), ["code.c"]
        for number, (other, lines) in enumerate(imports.items()):
            (folder / "in.def").write_text(f'LIBRARY "{other}"\nEXPORTS\n' + "\n".join(lines) + "\n")
            subprocess.run([TOOL + "dlltool", "-d", "in.def", "-l", f"{number}.a"], cwd=folder, check=True)
            inputs += [f"-Wl,-u,__imp_{line.split()[0]}" for line in lines] + [f"{number}.a"]
        if exports:
            (folder / "own.def").write_text(f'LIBRARY "{name}"\nEXPORTS\n' + "\n".join(exports) + "\n")
            inputs.append("own.def")
        if version:
            (folder / "own.rc").write_text(f"1 VERSIONINFO FILEVERSION {version.replace('.', ',')}\nBEGIN\nEND\n")
            subprocess.run([TOOL + "windres", "own.rc", "version.o"], cwd=folder, check=True)
            inputs.append("version.o")
        (folder / "code.c").write_text(code)
        subprocess.run([TOOL + "gcc", "-O2", "-s", "-w", *inputs, *flags, "-o", "out.bin"], cwd=folder, check=True)
        (folder / "out.bin").rename(kept)
    return kept.read_bytes()


def dll(name, needs=(), code="", exports=(), imports=None, version=""):
    """It exports `common`, which is all that it imports of each DLL in `needs`."""
    code += "int common(void) { return 0; } int start(void) { return 1; }"
    imports = {other: [f"of_{number} == common"] for number, other in enumerate(needs)} | (imports or {})
    return _link(name, code, ["common", *exports], imports, version, ["-shared", "-nostdlib", "-Wl,-e,start"])


def exe(code="int main(void) { return 0; }", needs=()):
    imports = {other: [f"of_{number} == common"] for number, other in enumerate(needs)}
    return _link("", code, [], imports, "", [])


def for_arm64(content):
    at = struct.unpack_from("<I", content, 60)[0] + 4
    return content[:at] + struct.pack("<H", 0xAA64) + content[at + 2 :]
