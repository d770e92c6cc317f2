"""Windows binaries made by real linkers, and what llvm-readobj and cuwhy's readers each say of them."""

import json
import os
import re
import struct
import subprocess
from pathlib import Path

TRIPLES = {"x64": "x86_64", "x86": "i686", "arm64": "aarch64"}
DLLTOOL_MACHINES = {"x64": "i386:x86-64", "x86": "i386", "arm64": "arm64"}
RESOURCE = """1 VERSIONINFO FILEVERSION {file} PRODUCTVERSION 1,2,3,65535
BEGIN
  BLOCK "VarFileInfo" BEGIN VALUE "Translation", 0x409, 1200 END
  BLOCK "StringFileInfo" BEGIN BLOCK "040904b0" BEGIN
    VALUE "CompanyName", "odd"
    VALUE "FileDescription", "{description}"
  END END
END
2 RCDATA BEGIN "a resource of another type" END
"""


def tool(*command, folder=None):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def fatbin(*targets, ptx_isa=(7, 8)):
    """Assembly for one container with an entry for each of `targets`, such as "sm_80"."""
    entries = b""
    for target in targets:
        kind, number = target.split("_")
        head = struct.pack("<HHIQ8xHHI8xQ", 2 if kind == "sm" else 1, 0x101, 64, 8, *ptx_isa[::-1], int(number), 0x41)
        entries += head.ljust(72, b"\0")
    container = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    return f'.section .nv_fatbin,"dr"\n.byte {",".join(map(str, container))}\n'


def link(path, imports=None, delayed=(), exports=(), assembly="", machine="x64", version=None):
    """Links with lld, which lays a file out as Microsoft's linker does.

    `imports` maps a DLL to lines of a .def file, and `exports` are arguments of /export. `assembly` may export `code`.
    `version` is a file version and a description.
    """
    work = path.parent / f".{path.name}"
    work.mkdir(parents=True)
    under = "_" if machine == "x86" else ""
    helper = "___delayLoadHelper2@8" if under else "__delayLoadHelper2"
    source = f'.text\n.globl {under}code, "{helper}"\n{under}code:\n"{helper}":\nret\n'
    inputs = ["main.obj"]
    for number, (dll, lines) in enumerate((imports or {}).items()):
        (work / "in.def").write_text(f"LIBRARY {dll}\nEXPORTS\n" + "\n".join(lines))
        tool("llvm-dlltool-19", "-m", DLLTOOL_MACHINES[machine], "-d", "in.def", "-l", f"{number}.lib", folder=work)
        inputs += [f"{number}.lib", *(f"/include:__imp_{under}{line.split()[0]}" for line in lines)]
    (work / "main.s").write_text(source + assembly)
    triple = f"-triple={TRIPLES[machine]}-windows-msvc"
    tool("llvm-mc-19", triple, "-filetype=obj", "main.s", "-o", "main.obj", folder=work)
    if version:
        (work / "main.rc").write_text(RESOURCE.format(file=version[0].replace(".", ","), description=version[1]))
        tool("llvm-rc-19", "/no-preprocess", "/C", "65001", "main.rc", folder=work)
        inputs.append("main.res")
    kind = ["/entry:code", "/subsystem:console"] if path.suffix == ".exe" else ["/dll", "/noentry"]
    options = [*(f"/delayload:{dll}" for dll in delayed), *(f"/export:{each}" for each in exports)]
    options += [f"/machine:{machine}", "/opt:noref", "/implib:own.lib", f"/out:{path}", *["/safeseh:no"] * bool(under)]
    tool("lld-link", *kind, *options, *inputs, folder=work)
    for file in work.iterdir():
        file.unlink()
    work.rmdir()
    return path


def described(*paths, stream=False):
    program = Path(os.environ["CUWHY"]).with_name("describe_binary")
    return json.loads(tool(program, *["--stream"] * stream, *paths))


def judged(path):
    """llvm-readobj's imports, and its exports by name and by number, each with where it is forwarded."""
    listing = tool("llvm-readobj-19", "--coff-imports", "--coff-exports", path)
    imports, exports = [], {}
    for kind, body in re.findall(r"(?ms)^(Import|DelayImport|Export) \{\n(.*?)^\}", listing):
        fields = dict(re.findall(r"(?m)^  (\w+): ?(.*)", body))
        if kind != "Export":
            for name, number in re.findall(r"Symbol: (\S*) \((\d+)\)", body):
                imports.append([fields["Name"], name or f"#{number}", "linked" if kind == "Import" else "late"])
        elif fields.get("RVA") != "0x0":
            for name in filter(None, (fields["Name"], "#" + fields["Ordinal"])):
                exports[name] = fields.get("ForwardedTo", "")
    return imports, exports


def assert_agrees_with_readobj(path):
    imports, exports = judged(path)
    absent = {"", "#0", "#65536", "#x", "~", *(f"#{n}" for n in range(40)), *(name[:-1] for name in exports)}
    Path(f"{path}.ask").write_text("\n".join({*exports, *absent, *(name + "x" for name in exports)}) + "\n")
    (found,) = described(path)
    assert found["damage"] == ""
    assert found["imports"] == imports
    assert found["exports"] == exports
    for key, when in (("needed", "linked"), ("delay_loaded", "late")):
        assert found[key] == list(dict.fromkeys(dll for dll, _, moment in imports if moment == when))
    return found
