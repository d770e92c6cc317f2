"""What the census must know of NVIDIA's software."""

import os
import re
import shutil
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from . import REPOSITORY
from .rows import load


@cache
def groups() -> dict[str, str]:
    return {library["stem"]: library["group"] for library in load(REPOSITORY / "data/libraries.toml")["library"]}


def group_of(file_name: str) -> str | None:
    """A copy that auditwheel has renamed, such as libcudart-1a2b3c4d.so.12, counts too."""
    match = re.fullmatch(r"lib(.+?)(-[0-9a-f]{8})*\.so(\.[0-9.]+)?", file_name)
    return next((group for stem, group in groups().items() if match and fnmatchcase(match[1], stem)), None)


def is_driver(file_name: str) -> bool:
    return group_of(file_name) == "driver"


def is_library(file_name: str) -> bool:
    """Whether it is one of NVIDIA's, and no part of the driver."""
    return group_of(file_name) not in (None, "driver")


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def newest_cuda(driver: str) -> str:
    """What conda would detect on a machine with this driver."""
    releases = load(REPOSITORY / "data/cuda.toml")["release"]
    branch = numbers(driver)[0]
    return max((str(r["version"]) for r in releases if numbers(r["driver"])[0] <= branch), key=numbers, default="")


def driver_stub() -> Path | None:
    nvcc = shutil.which("nvcc")
    roots = [os.environ.get("CUDA_HOME"), nvcc and Path(nvcc).resolve().parents[1], "/usr/local/cuda"]
    stubs = (stub for root in roots if root for stub in sorted(Path(root).glob("lib*/stubs/libcuda.so")))
    return next(stubs, None)
