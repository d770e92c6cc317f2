"""Packages that compile while the program runs."""

import fake_packages as packages
import pytest
from fake_elf import library
from fake_machine import CONDA_SITE, LIB, SITE, VENV, script
from fake_packages import MODULE, Link, wheel

TOOL = "#!/bin/sh\n"


def triton(driver="libraries = ['libcuda.so.1']"):
    files = {"__init__.py": "", "_C/libtriton.so": library("libtriton.so"), "backends/nvidia/driver.py": driver}
    return wheel("triton", "3.1.0", packages.below("triton", files))


def pure(name, version="1.0", requires=()):
    return wheel(name, version, {f"{name.split('-')[0]}/__init__.py": ""}, requires)


@pytest.fixture
def builder(torch):
    """With all that compiling needs, and a toolkit of torch's CUDA."""
    torch.put("/usr/bin", {"gcc-12": TOOL, "gcc": Link("gcc-12"), "c++": TOOL, "ninja": TOOL})
    torch.write("/usr/include/python3.11/Python.h", "")
    add_toolkit(torch, "12.3")
    return torch


def add_toolkit(machine, cuda):
    machine.toolkit(cuda)
    machine.put(
        f"/usr/local/cuda-{cuda}",
        {"include/cuda_runtime.h": "", "lib64/libcudart.so": Link(packages.sonames(cuda)["cudart"])},
    )


@pytest.mark.parametrize(
    ("system", "command"),
    [
        ("ubuntu", "apt-get install -y gcc libc6-dev python3.11-dev"),
        ("fedora", "dnf install -y gcc python3.11-devel"),
        ("arch", "pacman -S --needed gcc python"),
    ],
)
def test_triton_in_a_runtime_image_gets_this_distributions_command(box, system, command):
    box.system(system, "40")
    box.put(SITE, triton())
    finding = box.assert_finds("error", "toolchain-missing", "a C compiler and Python.h")
    assert script(finding["fix"]).endswith(command)


def test_in_conda_the_compiler_comes_from_conda(box):
    box.conda()
    box.put(CONDA_SITE, triton() | {"../../../include/python3.11/Python.h": ""})
    assert script(box.assert_finds("error", "toolchain-missing")["fix"]).endswith("-c conda-forge gcc")


def test_triton_that_came_with_torch_matters_only_if_it_is_used(torch):
    torch.put(SITE, packages.torch(requires=["triton"]) | triton())
    torch.assert_healthy(notes=["toolchain-missing"])
    torch.assert_finds("error", "toolchain-missing", given=["triton"])
    torch.put(SITE, pure("vllm"))
    torch.assert_finds("error", "toolchain-missing", "triton compiles")


def test_a_compiler_variable_is_taken_unchecked(builder):
    builder.put(SITE, triton())
    builder.assert_healthy()
    builder.assert_finds("error", "toolchain-missing", given=["--env", "CC=gcc -m64"])
    builder.env["CC"] = "/opt/gone/gcc"
    assert script(builder.assert_finds("error", "toolchain-missing", "CC=/opt/gone/gcc")["fix"]) == "unset CC"


def test_a_cache_that_cannot_be_made(builder):
    builder.put(SITE, triton())
    builder.write("/scratch", "a file")
    builder.assert_finds(
        "error", "toolchain-missing", "cannot write its cache", given=["--env", "TRITON_CACHE_DIR=/scratch/triton"]
    )


def test_an_old_triton_links_the_drivers_bare_name(builder):
    builder.put(SITE, triton("libraries = ['cuda']"))
    builder.assert_finds("error", "toolchain-missing", "-lcuda")
    builder.link(f"{LIB}/libcuda.so", "libcuda.so.1")
    builder.assert_healthy()


def test_cuda_home_without_nvcc_is_pointed_at_a_whole_toolkit(builder):
    builder.put(SITE, pure("deepspeed"))
    builder.assert_healthy("deepspeed")
    builder.env["CUDA_HOME"] = f"{SITE}/nvidia/cuda_runtime"
    builder.assert_healthy(notes=["toolchain-missing"])
    finding = builder.assert_finds("error", "toolchain-missing", "from CUDA_HOME", given=["deepspeed"])
    assert script(finding["fix"]) == "export CUDA_HOME=/usr/local/cuda-12.3"


def test_an_nvcc_of_another_major_stops_deepspeed_but_not_flashinfer(builder):
    add_toolkit(builder, "11.8")
    builder.link("/usr/bin/gcc", "gcc-11")
    builder.put("/usr/bin", {"gcc-11": TOOL})
    builder.put(SITE, pure("deepspeed") | pure("flashinfer-python"))
    builder.assert_finds(
        "error", "toolchain-mismatch", "nvcc 11.8, but torch is built for CUDA 12.3", given=["deepspeed"]
    )
    builder.assert_healthy("deepspeed", "--env", "DS_SKIP_CUDA_CHECK=1", notes=["toolchain-mismatch"])
    builder.assert_healthy("flashinfer", notes=["toolchain-mismatch"])


def test_an_nvcc_that_does_not_know_the_gpu_or_refuses_gcc(builder):
    builder.put(SITE, pure("flashinfer-python"))
    assert "does not know" in str(builder.findings("--gpu", "12.0", "--driver", "580.65"))
    builder.put("/usr/bin", {"gcc-14": TOOL, "gcc": Link("gcc-14")})
    builder.assert_finds("error", "toolchain-mismatch", "refuses gcc 14", "up to gcc 12")


def test_flashinfer_needs_ninja_and_headers_unless_its_kernels_are_ready(builder):
    builder.put(SITE, pure("flashinfer-python"))
    builder.remove("/usr/bin/ninja")
    builder.assert_finds("error", "toolchain-missing", "will not find ninja")
    builder.write(f"{VENV}/bin/ninja", TOOL)
    builder.remove("/usr/local/cuda-12.3/include/cuda_runtime.h")
    builder.assert_finds("error", "toolchain-missing", "lacks cuda_runtime.h")
    builder.write(f"{SITE}/flashinfer_jit_cache/__init__.py", "")
    builder.assert_healthy()


def test_numba_is_quiet_until_named_and_then_needs_nvvm(box):
    box.put(SITE, wheel("numba", "0.60.0", {"numba/__init__.py": "", f"numba/_dispatcher{MODULE}": library("d.so")}))
    answer = box.json("check")
    assert ([row["name"] for row in answer["stack"]], answer["coverage"]["left_out"]) == (["GPU"], ["numba"])
    box.assert_finds("error", "toolchain-missing", "libnvvm.so", given=["numba"])
    for cuda, codes in (("12.3", []), ("12.6", ["toolchain-mismatch"])):  # the driver goes up to CUDA 12.4
        box.toolkit(cuda)
        box.write("/usr/local/cuda/nvvm/lib64/libnvvm.so.4", library("libnvvm.so.4"))
        assert [each["code"] for each in box.findings("numba")] == codes


def test_numba_cuda_takes_nvvm_from_the_wheels(box):
    box.put(SITE, wheel("numba-cuda", "0.30.0", {"numba_cuda/__init__.py": ""}))
    box.assert_finds("error", "toolchain-missing", "numba-cuda[cu12]")
    box.put(f"{SITE}/nvidia/cuda_nvcc", packages.XLA_TOOLS | {"nvvm/lib64/libnvvm.so": library("libnvvm.so")})
    box.assert_healthy()


@pytest.mark.parametrize(("release", "codes"), [("12.3.52", []), ("12.6.20", ["toolchain-mismatch"])])
def test_pips_nvcc_must_be_of_its_headers_release(builder, release, codes):
    tree = packages.toolkit("12.3") | {"include/cuda_runtime.h": "", "lib64/libcudart.so": ""}
    builder.put(SITE, pure("flashinfer-python") | wheel("nvidia-cuda-nvcc", release, packages.below("nvidia/cu", tree)))
    assert [each["code"] for each in builder.findings("--env", f"CUDA_HOME={SITE}/nvidia/cu")] == codes
