"""NVIDIA's own tools from conda-forge, as judges."""

import collections
import re
import subprocess

from stacks import HOME, needs


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def conda_prefix(package):
    prefix = HOME / package.replace("=", "-")
    if not list(prefix.glob(f"conda-meta/{package.split('=')[0]}-*.json")):
        output("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", package)
    return prefix


def counted_by_cuwhy(path):
    return {each["architecture"]: each["entries"] for each in needs(path)["gpu_code"]}


def counted_by_cuobjdump(path):
    listing = output(conda_prefix("cuda-cuobjdump=12.9") / "bin/cuobjdump", "--all-fatbin", path)
    entries = re.findall(r"Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)", listing)
    assert entries
    return collections.Counter(("sm_" if kind == "elf" else "compute_") + target for kind, target in entries)
