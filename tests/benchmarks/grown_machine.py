"""A fake machine of any size, on which check has a fault to find and a fix to try."""

from pathlib import Path

import fake_packages as packages
from fake_elf import calls, defines, gpu_code, library
from fake_machine import SITE, FakeMachine

PACKAGES = 150
PATH_ENTRIES = 8
LIBRARIES = 150
SYMBOLS = [f"common_function_{number}" for number in range(100)]


def name_of(number: int) -> str:
    return f"libpart{number:05}.so"


def parts(count: int) -> dict[str, bytes]:
    """Libraries that link each other as a binary tree. They are renamed copies of three, which spares the compiler."""
    placeholders = ["libpartAAAAA.so", "libpartBBBBB.so", "libpartCCCCC.so"]
    common = library("libcommon.so", "".join(map(defines, SYMBOLS)))
    code = "".join(map(calls, SYMBOLS))
    templates = [library(placeholders[0], code, [common, *placeholders[1:end]]) for end in (1, 2, 3)]
    made = {"libcommon.so": common}
    for number in range(1, count + 1):
        children = [child for child in (2 * number, 2 * number + 1) if child <= count]
        content = templates[len(children)]
        for placeholder, each in zip(placeholders, [number, *children], strict=False):
            content = content.replace(placeholder.encode(), name_of(each).encode())
        made[name_of(number)] = content
    return made


def grown_machine(root: Path, times: int) -> FakeMachine:
    """TensorFlow with a cuDNN for another CUDA, and a package whose libraries are spread over LD_LIBRARY_PATH."""
    machine = FakeMachine(root)
    machine.venv()
    machine.gpu()
    machine.driver()
    machine.put("/opt/cudnn/lib", packages.cudnn("8.9.7", "12.3"))
    machine.toolkit("11.8")
    machine.put(SITE, packages.tensorflow() | packages.cudnn_wheel("8.6.0.163", "11.8"))
    top = library("_wide.so", gpu_code("sm_86"), [name_of(1), "libcudart.so.11.0"])
    machine.put(SITE, packages.wheel("wide", "1.0", {"wide/_wide.so": top}))
    extension = library("_speedups.so")
    for number in range(PACKAGES * times):
        files = {f"other{number}/__init__.py": "", f"other{number}/_speedups.so": extension}
        machine.put(SITE, packages.wheel(f"other{number}", "1.0", files))
    folders = [f"/software/module{number}/lib" for number in range(PATH_ENTRIES * times)]
    for number, (name, content) in enumerate(parts(LIBRARIES * times).items()):
        machine.write(f"{folders[number % len(folders)]}/{name}", content)
    machine.env["LD_LIBRARY_PATH"] = ":".join([*folders, "/opt/cudnn/lib"])
    return machine
