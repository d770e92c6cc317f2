"""What each framework was built against, and which files it loads."""

import fake_packages as packages
import pytest
from fake_elf import gpu_code, libc, library, program
from fake_machine import CONDA, CONDA_SITE, LIB, SITE

NVIDIA = f"{SITE}/nvidia"
GTX_1080 = (0x1B80, "GeForce GTX 1080")


def built_with(package):
    return package["name"], package["version"], package["cuda"], package["cudnn"]


def test_tensorflow_1_5_links_its_libraries(box):
    box.gpu(GTX_1080)
    box.put(SITE, packages.old_tensorflow("1.5.0", "9.0", 7))
    needs = box.needs()
    assert built_with(needs) == ("tensorflow", "1.5.0", "9.0", "7.0")
    assert (needs["sources"]["cuda"]["kind"], needs["sources"]["cudnn"]["kind"]) == ("binary", "table")
    assert {"libcudart.so.9.0", "libcublas.so.9.0", "libcudnn.so.7"} <= set(needs["libraries"])
    assert needs["architectures"] == ["sm_60", "compute_70"]
    box.toolkit("9.0")
    box.put(LIB, packages.cudnn("7.0.5.15", "9.0"))
    box.assert_healthy()
    box.put(LIB, packages.cudnn("7.1.4.18", "9.0"))
    box.assert_finds("warning", "cudnn-version-mismatch", "7.1.4", "7.0", "table")


def test_a_home_built_tensorflow_1_14_is_read_from_its_record_not_the_table(box):
    box.gpu(GTX_1080)
    record = "is_cuda_build = True\ncuda_version_number = '9.0'\ncudnn_version_number = '7.1'\n"
    box.put(SITE, packages.old_tensorflow("1.14.0", "9.0", 7, record))
    needs = box.needs()
    assert built_with(needs) == ("tensorflow", "1.14.0", "9.0", "7.1")
    assert needs["sources"]["cudnn"]["from"] == f"{SITE}/tensorflow/python/platform/build_info.py"
    assert "build_info.py" in box.cuwhy("needs").stdout
    box.put(LIB, packages.cudnn("7.1.5.14", "9.0"))
    box.toolkit("9.0")
    box.assert_healthy()
    box.remove(f"{LIB}/libcudnn.so.7.1.5")
    box.assert_finds("error", "dangling-symlink", "libcudnn.so.7.1.5")


def test_tensorflow_2_1_lives_in_tensorflow_core(box):
    record = "is_cuda_build = True\ncuda_version_number = '10.1'\ncudnn_version_number = '7'\n"
    box.put(SITE, packages.old_tensorflow("2.1.0", "10.1", 7, record, "tensorflow_core"))
    needs = box.needs()
    assert built_with(needs) == ("tensorflow", "2.1.0", "10.1", "7.6")
    assert {"libcudart.so.10.1", "libcublas.so.10", "libcufft.so.10"} <= set(needs["libraries"])


def test_tensorflow_2_14_opens_the_names_in_its_header(box):
    box.put(SITE, packages.tensorflow("2.14.0", cudnn="8.8", requires=["nvidia-cudnn-cu11==8.7.0.84; extra == 'x'"]))
    needs = box.needs()
    assert built_with(needs) == ("tensorflow", "2.14.0", "11.8", "8.8")
    assert needs["sources"]["cudnn"]["kind"] == "binary"
    assert needs["architectures"] == ["sm_60", "sm_80", "compute_80"]
    names = "cudart.so.11.0 cublas.so.11 cublasLt.so.11 cufft.so.10 cusolver.so.11 cusparse.so.11 cudnn.so.8"
    assert sorted(needs["libraries"]) == sorted(f"lib{name}" for name in names.split())


def test_the_cudnn_minor_comes_from_conda_and_only_then_from_the_table(box):
    box.conda()
    box.put(CONDA_SITE, packages.tensorflow(cudnn="8"))
    needs = box.needs()
    assert (needs["cudnn"], needs["sources"]["cudnn"]["kind"]) == ("8.6", "table")
    box.put(CONDA, packages.conda_record("tensorflow-base", "2.12.0", depends=["cudnn >=8.8.0.121,<9.0a0"]))
    needs = box.needs()
    assert needs["cudnn"] == "8.8" and "conda-meta" in needs["sources"]["cudnn"]["from"]


def test_a_tensorflow_newer_than_the_catalog_is_not_called_wrong(box):
    box.put(SITE, packages.tensorflow("2.40.0", "13.0", "9"))
    box.put(LIB, packages.cudnn("9.60.0.1", "13.0"))
    box.toolkit("13.0")
    box.driver("700.10.01")
    assert built_with(box.needs()) == ("tensorflow", "2.40.0", "13.0", "9")
    box.assert_healthy()


def test_tensorflows_rpath_beats_ld_library_path(box):
    box.put(SITE, packages.tensorflow("2.16.2", "12.3", "8.9", rpath=packages.wheel_path("..")))
    box.put(SITE, packages.cuda_wheels("12.3") | packages.cudnn_wheel("8.9.7.29", "12.3"))
    box.put(f"{NVIDIA}/cuda_nvcc", packages.XLA_TOOLS)
    box.put("/opt/other", packages.cuda_libraries("12.3"))
    box.env["LD_LIBRARY_PATH"] = "/opt/other"
    assert box.loaded()["libcudart.so.12"] == f"{NVIDIA}/cuda_runtime/lib/libcudart.so.12"
    box.assert_healthy()


def test_a_release_from_the_table(bare):
    needs = bare.needs("tensorflow==1.5")
    assert built_with(needs) == ("tensorflow", "1.5", "9.0", "7.0") and needs["sources"]["cuda"]["kind"] == "table"


def test_torch(torch):
    needs = torch.needs()
    assert built_with(needs) == ("torch", "2.3.1", "12.3", "8.9.2")
    assert needs["architectures"] == ["sm_50", "sm_80", "sm_86", "sm_90"]
    assert (needs["driver"], needs["glibc"]) == ("525.60.13", "2.17")
    torch.toolkit("12.3")
    assert torch.loaded()["libcudart.so.12"] == f"{NVIDIA}/cuda_runtime/lib/libcudart.so.12"
    torch.env["LD_LIBRARY_PATH"] = "/usr/local/cuda/lib64"
    assert torch.loaded()["libcudart.so.12"] == "/usr/local/cuda/lib64/libcudart.so.12"


def test_torch_preloads_wheels_that_its_runpath_does_not_reach(box):
    box.put(SITE, packages.torch(path="$ORIGIN"))
    box.put("/srv/wheels", packages.cuda_wheels("12.3") | packages.cudnn_wheel("8.9.2.26", "12.3"))
    box.write(f"{SITE}/wheels.pth", "/srv/wheels\n")
    box.assert_healthy()
    assert "/srv/wheels/nvidia/cudnn/lib/libcudnn.so.8" in box.loaded().values()


def test_extensions_are_listed_beside_torch_and_other_packages_are_not(torch):
    torch.put(SITE, packages.torch_extension("flash-attn", "2.5.8") | packages.bitsandbytes("11.8", "12.3"))
    torch.put(SITE, packages.wheel("pycurl", "7.45", {"pycurl.so": library("pycurl.so", needs=["libcurl.so.4"])}))
    assert {each["name"] for each in torch.json("needs")["packages"]} == {"torch", "flash-attn", "bitsandbytes"}
    torch.assert_healthy("flash_attn")


def test_bitsandbytes_picks_by_torchs_cuda_unless_told(torch):
    torch.put(SITE, packages.bitsandbytes("11.8", "12.3"))
    assert torch.needs("bitsandbytes")["cuda"] == "12.3"
    assert f"{SITE}/bitsandbytes/libbitsandbytes_cuda123.so" in torch.loaded("bitsandbytes").values()
    torch.env["BNB_CUDA_VERSION"] = "118"
    torch.assert_finds("error", "library-missing", "libcudart.so.11.0")


def test_jax(box):
    box.put(SITE, packages.jax() | packages.cuda_wheels("12.3") | packages.cudnn_wheel("9.1.0.70", "12.3"))
    box.put(f"{NVIDIA}/cuda_nvcc", packages.XLA_TOOLS)
    assert built_with(box.needs()) == ("jax", "0.4.35", "12.3", "9.1.0")
    assert f"{NVIDIA}/cudnn/lib/libcudnn_graph.so.9" in box.loaded().values()
    box.assert_healthy()
    box.put(f"{NVIDIA}/cudnn/lib", packages.cudnn("9.0.0.312", "12.3"))
    box.assert_finds("error", "cudnn-version-mismatch", "9.0.0", "9.1")


@pytest.mark.parametrize(("own", "shown"), [("0.4.35", "0.4.35,"), ("0.4.36", "0.4.36 with jaxlib 0.4.35,")])
def test_jax_is_shown_with_its_own_version(box, own, shown):
    box.put(SITE, packages.jax() | packages.wheel("jax", own, {"jax/__init__.py": ""}))
    assert next(row["text"] for row in box.json("check")["stack"] if row["name"] == "jax").startswith(shown)


def test_onnxruntime(box):
    box.put(SITE, packages.onnxruntime())
    needs = box.needs()
    assert built_with(needs) == ("onnxruntime", "1.22.0", "12", "9")
    assert needs["architectures"] == ["sm_70", "sm_80", "compute_90"]
    box.toolkit("12.3")
    box.put(LIB, packages.cudnn("8.9.7.29", "12.3"))
    box.assert_finds("error", "library-missing", "libcudnn.so.9", "libonnxruntime_providers_cuda.so")
    box.put(LIB, packages.cudnn("9.1.0.70", "12.3"))
    box.assert_healthy()


def test_onnxruntime_can_preload_wheels_when_asked(box):
    box.put(SITE, packages.onnxruntime(init="def preload_dlls():\n    pass\n"))
    box.put(SITE, packages.cuda_wheels("12.3") | packages.cudnn_wheel("9.1.0.70", "12.3"))
    box.assert_finds("warning", "library-not-on-path", "preload_dlls")


def test_cupy_needs_neither_its_alternatives_nor_its_lazy_modules(box):
    box.put(SITE, packages.cupy())
    assert built_with(box.needs()) == ("cupy", "13.6.0", "12", None)
    box.assert_finds("error", "library-missing", "libnvrtc.so.12")
    box.toolkit("12.3")
    box.assert_healthy()


def test_cupy_finds_wheels_only_with_pathfinder(box):
    box.put(SITE, packages.cupy() | packages.cuda_wheels("12.3"))
    box.assert_finds("error", "library-not-on-path", "libnvrtc.so.12")
    box.put(SITE, packages.cupy(pathfinder=True))
    box.assert_healthy()


@pytest.mark.parametrize(
    ("version", "right", "wrong", "part"),
    [
        ("4.4.0", "8.9.7.29", "9.1.0.70", "libcudnn_ops_infer.so.8"),
        ("4.5.0", "9.1.0.70", "8.9.7.29", "libcudnn_graph.so"),
    ],
)
def test_ctranslate2(box, version, right, wrong, part):
    box.put(SITE, packages.ctranslate2(version, int(right[0])))
    box.toolkit("12.3")
    assert built_with(box.needs()) == ("ctranslate2", version, "12", right[0])
    box.put(LIB, packages.cudnn(wrong, "12.3"))
    box.assert_finds("error", "library-missing", part)
    box.put(LIB, packages.cudnn(right, "12.3"))
    box.assert_healthy()


def test_tensorrt(box):
    box.put(SITE, packages.tensorrt_bindings())
    assert built_with(box.needs()) == ("tensorrt", "10.3.0", "12", None)
    box.assert_finds("error", "library-missing", "libnvinfer.so.10")
    box.put(SITE, packages.wheel("tensorrt-cu12-libs", "10.3.0", packages.below("tensorrt_libs", packages.nvinfer())))
    box.assert_healthy()


def test_a_plain_program(box):
    code = (
        gpu_code("sm_80 sm_90a sm_100f compute_90", "sm_80 sm_90a sm_100f")
        + "void newest_call(); void *p = newest_call;"
    )
    box.write("/usr/bin/llama-cli", program(code, ["libcudart.so.12", "libcublas.so.12", libc()]))
    needs = box.needs("llama-cli")
    assert (needs["cuda"], needs["cudnn"], needs["glibc"]) == ("12", None, "2.35")
    assert needs["libraries"] == ["libcudart.so.12", "libcublas.so.12"]
    counts = {each["architecture"]: each["containers"] for each in needs["gpu_code"]}
    assert counts == {"sm_80": 2, "sm_90a": 2, "sm_100f": 2, "compute_90": 1}
    box.assert_finds("error", "library-missing", "libcudart.so.12", given=["llama-cli"])
    box.toolkit("12.3")
    box.assert_healthy("/usr/bin/llama-cli")


def test_a_package_without_a_reader_is_judged_from_its_binaries(box):
    core = library("libggml-cuda.so", gpu_code("sm_86"), ["libcudart.so.12"])
    box.put(SITE, packages.wheel("llama-cpp-python", "0.3.2", {"llama_cpp/lib/libggml-cuda.so": core}))
    assert built_with(box.needs()) == ("llama-cpp-python", "0.3.2", "12", None)
    box.assert_finds("error", "library-missing", "libcudart.so.12", given=["llama_cpp"])
    box.toolkit("12.3")
    box.assert_healthy()


@pytest.mark.parametrize(("version", "cuda"), [("7.6.5.32", "10.1"), ("8.9.7.29", "12.3"), ("9.2.1.18", "11.8")])
def test_a_cudnn_file_says_what_it_was_built_for(bare, version, cuda):
    bare.put("/srv", packages.cudnn(version, cuda))
    assert built_with(bare.needs(f"/srv/libcudnn.so.{version[0]}"))[:3] == ("cudnn", version, cuda)
