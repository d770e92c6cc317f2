"""Real CMake and nvcc build with the printed settings, against a toolkit and a cuDNN in unusual folders."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(probe CUDA)
find_package(CUDAToolkit REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn.h REQUIRED)
find_library(CUDNN_LIBRARY cudnn REQUIRED)
add_executable(probe probe.cu)
target_include_directories(probe PRIVATE ${CUDNN_INCLUDE_DIR})
target_link_libraries(probe CUDA::cudart_static ${CUDNN_LIBRARY})
"""
SOURCE = """#include <cudnn.h>
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
int main() { return cudnnGetVersion() == CUDNN_VERSION ? 0 : 1; }
"""


def test_cmake_builds_with_the_printed_settings(tmp_path):
    real = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    if not (real / "bin/nvcc").exists() or not (real / "include/cudnn.h").exists():
        pytest.skip("needs a toolkit with cuDNN in CUDA_HOME or /usr/local/cuda")
    toolkit, cudnn, project = tmp_path / "vendor/gpu-sdk", tmp_path / "vendor/dnn", tmp_path / "project"
    # nvcc finds its toolkit from its own real place, so it is copied and the rest is linked.
    shutil.copytree(real / "bin", toolkit / "bin")
    (toolkit / "nvvm").symlink_to(real / "nvvm")
    for folder in ("include", "lib64"):
        for file in (real / folder).iterdir():
            link = (cudnn if "cudnn" in file.name else toolkit) / folder / file.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
    (toolkit / "lib").symlink_to("lib64")
    (project / "build").mkdir(parents=True)
    (project / "CMakeLists.txt").write_text(PROJECT)
    (project / "probe.cu").write_text(SOURCE)
    (project / "build/CMakeCache.txt").write_text("CMAKE_CUDA_COMPILER:FILEPATH=/usr/local/cuda-9.9/bin/nvcc\n")
    plain = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    assert subprocess.run(["cmake", "-B", "build"], cwd=project, env=plain, capture_output=True).returncode != 0

    command = [os.environ["CUWHY"], "configure", project, "--for", "cmake", "--gpu", "8.6", "--json"]
    hints = {"CUDA_HOME": str(toolkit), "CUDNN_PATH": str(cudnn)}
    answer = json.loads(subprocess.run(command, env=plain | hints, capture_output=True, text=True).stdout)
    assert "build-toolkit-mismatch" in [each["code"] for each in answer["findings"]]
    done = subprocess.run(["sh", "-ec", "\n".join(answer["script"])], env=plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    cache = (project / "build/CMakeCache.txt").read_text()
    assert f"CMAKE_CUDA_COMPILER:FILEPATH={toolkit}/bin/nvcc" in cache and f"={cudnn}/lib64/libcudnn.so" in cache
    assert subprocess.run([project / "build/probe"], env=plain).returncode == 0
