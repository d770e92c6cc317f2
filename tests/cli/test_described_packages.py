"""One package for each way in which the smaller descriptions load, keep quiet or choose."""

import fake_packages as packages
import pytest
from fake_elf import calls, gpu_code, libc, library, opens
from fake_machine import LIB, SITE
from fake_packages import MODULE, TORCH_SYMBOL, below, wheel

KERNELS = gpu_code("sm_80 sm_90")
OTHER_TORCH = calls("_ZN3c104gone5ErrorC2Ev")


def extension(code=KERNELS, cudart="libcudart.so.12"):
    return library("extension.so", calls(TORCH_SYMBOL) + code, ["libc10.so", cudart])


def flash_attn(binary):
    files = below("flash_attn", {"__init__.py": "", "flash_attn_interface.py": ""})
    return wheel("flash-attn", "2.8.3", files | {f"flash_attn_2_cuda{MODULE}": binary})


def test_an_extension_outside_its_package_is_held_to_torch(torch):
    torch.put(SITE, flash_attn(extension()))
    torch.assert_healthy()
    torch.put(SITE, flash_attn(extension(KERNELS + OTHER_TORCH)))
    torch.assert_finds("error", "companion-mismatch", "flash-attn", "_ZN3c104gone5ErrorC2Ev", "MAX_JOBS")


def test_an_extension_needs_code_for_the_gpu(torch):
    torch.put(SITE, flash_attn(extension(gpu_code("sm_90"))))
    torch.assert_finds("error", "gpu-arch-unsupported", "flash-attn", "sm_90")


def test_torchao_survives_binaries_for_another_torch_and_cuda(torch):
    binary = extension(KERNELS + OTHER_TORCH, "libcudart.so.13")
    torch.put(SITE, wheel("torchao", "0.18.0", below("torchao", {"__init__.py": "", "_C.abi3.so": binary})))
    torch.assert_healthy()
    torch.assert_healthy("torchao")


def test_torch_scatter_takes_its_cuda_binaries_and_refuses_another_major(torch):
    def install(cudart):
        files = {
            "__init__.py": "",
            "_scatter_cpu.so": extension(OTHER_TORCH),
            "_scatter_cuda.so": extension(cudart=cudart),
        }
        torch.put(SITE, wheel("torch-scatter", "2.1.2", below("torch_scatter", files)))

    install("libcudart.so.12")
    torch.assert_healthy()
    torch.put(LIB, packages.cuda_libraries("11.8"))
    install("libcudart.so.11.0")
    torch.assert_finds("error", "companion-mismatch", "torch-scatter", "CUDA 11")


def test_transformer_engine_is_of_one_version(torch):
    def core(version):
        binary = library("libtransformer_engine.so", KERNELS, ["libcudart.so.12"])
        return wheel(
            "transformer-engine-cu12", version, {"transformer_engine/wheel_lib/libtransformer_engine.so": binary}
        )

    python = below("transformer_engine", {"__init__.py": "", "common/__init__.py": ""})
    torch.put(SITE, wheel("transformer-engine", "2.8.0", python) | core("2.8.0"))
    torch.assert_healthy()
    torch.remove(f"{SITE}/transformer_engine_cu12-*")
    torch.put(SITE, core("2.7.0"))
    torch.assert_finds("error", "companion-mismatch", "2.7.0", "2.8.0")


def xgboost(name, code):
    files = {"__init__.py": "", "lib/libxgboost.so": library("libxgboost.so", code)}
    return wheel(name, "3.2.0", below("xgboost", files))


@pytest.mark.parametrize(
    "files, code",
    [(xgboost("xgboost-cpu", ""), "cpu-only-build"), (xgboost("xgboost", gpu_code("sm_90")), "gpu-arch-unsupported")],
    ids=["cpu", "cuda"],
)
def test_xgboost_is_judged_only_when_named(torch, files, code):
    torch.put(SITE, files)
    torch.assert_healthy()
    torch.assert_finds("error", code, "xgboost", given=["xgboost"])


def test_faiss_preloads_the_wheels(box):
    files = {
        "__init__.py": "",
        "_swigfaiss.abi3.so": library("_swigfaiss.so", needs=["libfaiss.so"], rpath="$ORIGIN"),
        "libfaiss.so": library("libfaiss.so", KERNELS, ["libcudart.so.12", "libcublas.so.12"]),
    }
    box.put(SITE, wheel("faiss-gpu", "1.15.1", below("faiss", files)) | packages.cuda_wheels("12.3"))
    box.assert_healthy()
    box.remove(f"{SITE}/nvidia/cublas", f"{SITE}/nvidia_cublas_cu12-*")
    box.assert_finds("error", "library-missing", "libcublas.so.12")


def test_cudf_loads_the_libraries_of_the_wheels_that_it_requires(box):
    core = library("libcudf.so", KERNELS, ["librmm.so"])
    module = library("column.so", needs=["libcudf.so", "librmm.so"])
    box.put(SITE, wheel("librmm-cu12", "26.10.0", {"librmm/lib64/librmm.so": library("librmm.so")}))
    box.put(SITE, wheel("libcudf-cu12", "26.10.2", {"libcudf/lib64/libcudf.so": core}, ["librmm-cu12"]))
    box.put(SITE, wheel("pylibcudf-cu12", "26.10.2", {"pylibcudf/column.abi3.so": module}, ["libcudf-cu12"]))
    box.put(SITE, wheel("cudf-cu12", "26.10.2", {"cudf/__init__.py": ""}, ["pylibcudf-cu12"]))
    box.assert_healthy()
    assert box.needs("cudf")["cuda"] == "12"
    box.remove(f"{SITE}/librmm/lib64/librmm.so")
    box.assert_finds("error", "library-missing", "librmm.so")


def llama_cpp(backend, code="", needs=()):
    name = f"libggml-{backend}.so"
    files = {"__init__.py": "", "llama_cpp.py": "", f"lib/{name}": library(name, code, needs)}
    files["lib/libllama.so"] = library("libllama.so", needs=[name], runpath="$ORIGIN")
    return wheel("llama-cpp-python", "0.3.16", below("llama_cpp", files))


def test_llama_cpp_is_judged_by_the_backends_it_was_built_with(box):
    box.put(SITE, llama_cpp("cpu"))
    box.assert_finds("error", "cpu-only-build", "GGML_CUDA", given=["llama-cpp-python"])
    box.put(SITE, llama_cpp("vulkan"))
    box.assert_healthy("llama_cpp")
    box.put(SITE, llama_cpp("cuda", KERNELS, ["libcudart.so.12"]))
    box.assert_finds("error", "library-missing", "libcudart.so.12")
    box.toolkit("12.3")
    box.assert_healthy()


def test_paddle_takes_whichever_cudnn_has_the_bare_name(box):
    files = {
        "__init__.py": "",
        "version/__init__.py": "cuda_version     = '11.8'\ncudnn_version    = '8.6.0'\n",
        "base/libpaddle.so": library("libpaddle.so", needs=["libphi.so"], runpath="$ORIGIN/../libs"),
        "libs/libphi.so": library("libphi.so", KERNELS + opens(), [libc()]),
    }
    box.put(SITE, wheel("paddlepaddle-gpu", "2.6.2", below("paddle", files)))
    box.put(LIB, packages.cuda_libraries("11.8") | packages.cudnn("8.9.7.29", "11.8"))
    box.link(f"{LIB}/libcublas.so", "libcublas.so.11")
    box.link(f"{LIB}/libcudnn.so", "libcudnn.so.8")
    box.assert_healthy()
    box.remove(f"{LIB}/libcudnn*")
    box.put(LIB, packages.cuda_libraries("13.0") | packages.cudnn("9.19.0.56", "13.0"))
    box.link(f"{LIB}/libcudnn.so", "libcudnn.so.9")
    box.assert_finds("error", "cudnn-for-other-cuda", "paddle", "9.19")
    box.remove(f"{LIB}/libcublas.so")
    box.link(f"{LIB}/libcublas.so", "libcublas.so.13")
    row = next(each for each in box.json("check")["stack"] if each["name"] == "CUDA")
    assert not row["examined"] and row["text"].endswith("though paddle is built for CUDA 11.8")
    assert "whether paddle works with CUDA 13" in " ".join(box.cuwhy("check").stdout.split())
