"""A small machine of text files, with what a source build looks for."""

import json
import subprocess

from fake_machine import CUWHY

WINDOWS_CUDA = "/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v10.1"
HOST_CONFIG = """#if __GNUC__ > {gcc}

#error -- unsupported GNU version!
#endif
#if _MSC_VER < 1700 || _MSC_VER >= 1930
#error -- unsupported Microsoft Visual Studio version!
#endif
"""


def defines(prefix, names, version):
    return "".join(
        f"#define {prefix.format(name)} {part}\n" for name, part in zip(names, version.split("."), strict=False)
    )


class Disk:
    def __init__(self, root):
        self.root = root
        self.windows = False

    def write(self, path, content=""):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(0o755)

    def library(self, folder, stem, suffix):
        self.write(f"{folder}/{stem}.lib" if self.windows else f"{folder}/lib{stem}{suffix}")

    def toolkit(self, prefix, version, lib="lib64", libdevice="nvvm/libdevice", gcc=8):
        major, minor = map(int, version.split("."))
        lib = f"{prefix}/{lib}"
        suffix = major if (major, minor) >= (10, 1) else version
        self.write(f"{prefix}/include/cuda.h", f"#define CUDA_VERSION {major * 1000 + minor * 10}\n")
        self.write(f"{prefix}/include/crt/host_config.h", HOST_CONFIG.format(gcc=gcc))
        banner = f"#!/bin/sh\necho 'Cuda compilation tools, release {version}, V{version}.1'\n"
        self.write(f"{prefix}/bin/nvcc" + ".exe" * self.windows, banner)
        for file in ("include/cupti.h", "include/nvml.h", f"{libdevice}/libdevice.10.bc"):
            self.write(f"{prefix}/{file}")
        for header in ("cublas_api", "cusolver_common", "curand", "cufft", "cusparse"):
            stem = header.split("_")[0]
            self.write(f"{prefix}/include/{header}.h", defines(stem.upper() + "_VER_{}", ["MAJOR", "MINOR"], version))
            self.library(lib, stem, f".so.{suffix}")
        self.library(lib, "cublasLt", f".so.{suffix}")
        self.library(lib, "cudart", ".so.11.0" if major == 11 else f".so.{version}")
        self.library(lib, "cupti", f".so.{version}")
        self.library(lib, "cudart_static", ".a")
        self.library(lib, "cudart", ".so")
        self.library(lib + ("" if self.windows else "/stubs"), "cuda", ".so")

    def cudnn(self, prefix, version, lib="lib64"):
        self.write(f"{prefix}/include/cudnn.h", defines("CUDNN_{}", ["MAJOR", "MINOR", "PATCHLEVEL"], version))
        self.library(f"{prefix}/{lib}", "cudnn", f".so.{version[0]}")

    def checkout(self, version, folder="/tf"):
        header = defines("TF_{}_VERSION", ["MAJOR", "MINOR", "PATCH"], version)
        self.write(f"{folder}/tensorflow/core/public/version.h", header)

    def run(self, *arguments, **env):
        flags = [word for name, value in env.items() for word in ("--env", f"{name}={value}")]
        command = [CUWHY, "configure", *arguments, "--root", self.root, *flags]
        return subprocess.run(command, capture_output=True, text=True)

    def ask(self, *arguments, **env):
        done = self.run(*arguments or ["/tf"], "--json", **env)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)


def faults(answer):
    return [(each["code"], each["summary"]) for each in answer["findings"] if each["severity"] != "note"]
