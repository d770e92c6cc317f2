"""What real environments taught: undescribed packages, coverage, and faults that load and then fail."""

import fake_packages as packages
import pytest
from fake_elf import calls, defines, gpu_code, library, returns
from fake_machine import LIB, SITE, script, text_of
from fake_packages import MODULE, TORCH_SYMBOL, wheel

NVIDIA = f"{SITE}/nvidia"


def acme(needs, requires=(), **more):
    module = library("_core.so", gpu_code("sm_86"), needs)
    return wheel("acme-cu12", "1.0", {"acme/__init__.py": "", f"acme/_core{MODULE}": module, **more}, requires)


def test_an_undescribed_package_is_presumed_to_load_its_own_and_its_requirements_libraries(box):
    own = {"acme/lib/libacme.so": library("libacme.so", needs=["libbase.so.1", "libcudart.so.12"])}
    box.put(SITE, acme(["libacme.so"], ["libbase", "nvidia-cuda-runtime-cu12"], **own) | packages.cuda_wheels("12.3"))
    box.put(SITE, wheel("libbase", "1.0", {"libbase/lib64/libbase.so.1.2": library("libbase.so.1")}))
    for target in ([], ["acme"], ["acme-cu12"]):
        box.assert_healthy(*target)
    box.remove(f"{SITE}/libbase/lib64/*")
    box.assert_finds("error", "library-missing", "libbase.so.1", given=["acme"])


def test_a_wheel_that_calls_itself_pure_is_read(box):
    box.put(SITE, acme(["libcublas.so.12"]))
    box.write(f"{SITE}/acme_cu12-1.0.dist-info/WHEEL", "Root-Is-Purelib: true\nTag: py3-none-any\n")
    box.assert_finds("warning", "library-missing", "libcublas.so.12")


def test_an_extension_with_a_build_for_each_torch_may_do_without(torch):
    builds = {f"addon/libaddon_torch{n}.so": library("a.so", calls("_ZN3c104GoneEv"), ["libc10.so"]) for n in (21, 22)}
    torch.put(SITE, wheel("addon", "1.0", builds))
    torch.assert_healthy("addon", notes=["companion-mismatch"])


def test_a_tick_means_examined_and_the_last_line_says_what_was_not(torch):
    torch.put(SITE, acme([]))
    shown = torch.cuwhy("check").stdout
    assert "? acme-cu12" in shown and "✓ torch" in shown
    assert " ".join(shown.split()).endswith(
        "Checked: the driver and 1 package. Not checked: acme-cu12 (no description, so only its binaries)."
    )
    answer = torch.json("check")
    assert {row["name"] for row in answer["stack"] if not row["examined"]} == {"acme-cu12"}
    assert answer["coverage"]["packages"] == ["torch"]
    assert [each["what"] for each in answer["coverage"]["not_checked"]] == ["acme-cu12"]


def test_a_named_package_is_answered_about_itself(box):
    box.put(SITE, wheel("Pretty-Models", "2.0", {"models/__init__.py": ""}))
    for name in ("pretty-models", "models"):
        assert [row["name"] for row in box.json("check", name)["stack"]] == ["GPU", "pretty-models"]


def torchcodec():
    def build(major):
        return library(
            f"c{major}.so",
            calls(TORCH_SYMBOL),
            ["libc10.so", f"libavutil.so.{major + 52}", f"libavcodec.so.{major + 54}"],
        )

    files = {"__init__.py": ""} | {f"libtorchcodec_core{major}.so": build(major) for major in (5, 6, 7)}
    return wheel("torchcodec", "0.5", packages.below("torchcodec", files))


def test_one_of_torchcodecs_libraries_must_load(torch):
    torch.put(SITE, torchcodec())
    assert script(torch.assert_finds("error", "library-missing", "needs FFmpeg")["fix"]).endswith("install -y ffmpeg")
    torch.write(f"{LIB}/libavutil.so.58", library("libavutil.so.58"))
    assert torch.assert_finds("error", "library-missing")["library"] == "libavcodec.so.60"
    torch.write(f"{LIB}/libavcodec.so.60", library("libavcodec.so.60"))
    torch.assert_healthy()


def test_a_package_that_only_came_along_gets_notes(torch):
    torch.put(SITE, torchcodec() | wheel("datasets", "4.0", {}, ["torchcodec"]))
    torch.assert_healthy(notes=["library-missing"])
    torch.assert_finds("error", "library-missing", given=["torchcodec"])


def sgl_kernel(*needs):
    operators = library("common_ops.so", calls(TORCH_SYMBOL), ["libc10.so", *needs])
    return wheel("sgl-kernel", "0.3", {"sgl_kernel/__init__.py": "", "sgl_kernel/sm100/common_ops.abi3.so": operators})


def test_a_system_library_is_named_with_its_package(torch):
    torch.put(SITE, sgl_kernel("libnuma.so.1"))
    assert script(torch.assert_finds("error", "library-missing", "libnuma.so.1")["fix"]).endswith("libnuma1")


def test_an_extension_for_another_cuda_major_is_not_cured_with_a_runtime(torch):
    torch.put(SITE, sgl_kernel("libnvrtc.so.13"))
    torch.assert_finds("error", "companion-mismatch", "built for CUDA 13, but torch is built for CUDA 12.3")


def test_the_torch_that_moved_under_vllm_is_moved_back(torch):
    module = library("_C.so", calls("_ZN3c104GoneEv"), ["libc10.so"])
    torch.put(SITE, wheel("vllm", "0.9.0", {"vllm/__init__.py": "", "vllm/_C.abi3.so": module}, ["torch==2.7.0"]))
    finding = torch.assert_finds("error", "companion-mismatch", "requires torch==2.7.0, but torch is 2.3.1")
    assert script(finding["fix"]).endswith("install torch==2.7.0 vllm==0.9.0")


def test_a_wheel_off_its_pin_is_blamed_and_no_other_copy_offered(torch):
    needing = library("libtorch_cuda.so", calls("cublasNew"), ["libcublas.so.12"], runpath=packages.wheel_path("../.."))
    torch.put(SITE, packages.torch(requires=["nvidia-cublas-cu12==12.3.4.1"]))
    torch.assert_healthy(notes=["requirement-unmet"])
    torch.write(f"{SITE}/torch/lib/libtorch_cuda.so", needing)
    torch.write("/opt/cuda/lib64/libcublas.so.12", library("libcublas.so.12", defines("cublasNew")))
    finding = torch.assert_finds("error", "symbol-missing", "nvidia-cublas-cu12 is 12.3.89")
    assert script(finding["fix"]).endswith("nvidia-cublas-cu12==12.3.4.1")


@pytest.mark.parametrize(("number", "is_mixed"), [(120901, True), (120304, False)])
def test_cublas_with_another_releases_cublaslt(torch, number, is_mixed):
    def part(version):
        return library("libcublasLt.so.12", returns("cublasLtGetVersion", version))

    torch.write(f"{NVIDIA}/cublas/lib/libcublasLt.so.12", part(120304))
    torch.write("/opt/cuda/lib64/libcublasLt.so.12", part(number))
    torch.env["LD_LIBRARY_PATH"] = "/opt/cuda/lib64"
    if is_mixed:
        assert "LD_LIBRARY_PATH" in script(torch.assert_finds("error", "library-mixed", "12.3.4", "12.9.1")["fix"])
    else:
        torch.assert_healthy()


def with_executable_stack(elf):
    header = elf.index((0x6474E551).to_bytes(4, "little"))
    return elf[: header + 4] + bytes([7]) + elf[header + 5 :]


def test_from_glibc_2_41_an_executable_stack_is_refused(torch):
    file = f"{SITE}/torch/lib/libc10.so"
    torch.write(file, with_executable_stack(torch.path(file).read_bytes()))
    torch.assert_healthy()
    loader = torch.path(f"{LIB}/ld-linux-x86-64.so.2").read_bytes()
    own = loader[loader.index(b" release version 2.") :][:21]
    torch.write(f"{LIB}/ld-linux-x86-64.so.2", loader.replace(own, b" release version 2.41"))
    torch.assert_finds("error", "executable-stack", "libc10.so", "patchelf --clear-execstack")
    torch.assert_healthy("--env", "GLIBC_TUNABLES=glibc.rtld.execstack=2")


def test_tensorflows_compute_90_is_machine_code_too_but_fails_on_rtx_50(box):
    box.put(SITE, packages.tensorflow("2.19.0", "12.6", "9.3", "sm_60 sm_80 compute_90"))
    box.put(LIB, packages.cudnn("9.3.0.75", "12.6"))
    box.toolkit("12.6")
    box.assert_healthy("--gpu", "9.0", "--driver", "550.54.15")
    box.assert_finds("error", "gpu-arch-unsupported", "INVALID_PTX", given=["--gpu", "12.0", "--driver", "580.65"])


def test_jax_may_pair_jaxlib_with_another_plugin(box):
    box.put(
        SITE, packages.jax("0.4.34", "0.4.35") | packages.cuda_wheels("12.3") | packages.cudnn_wheel("9.1.0.70", "12.3")
    )
    box.put(f"{NVIDIA}/cuda_nvcc", packages.XLA_TOOLS)
    box.assert_finds("error", "companion-mismatch")
    declared = [
        "jaxlib>=0.4.34",
        'jaxlib==0.4.34; extra == "cuda12"',
        'jax-cuda12-plugin<=0.4.35,>=0.4.34; extra == "cuda12"',
    ]
    box.put(SITE, wheel("jax", "0.4.35", {"jax/__init__.py": ""}, declared))
    box.assert_healthy()


def test_importing_torch_first_is_advised_only_if_torch_loads_what_is_lacking(torch):
    torch.put(SITE, packages.ctranslate2("4.4.0", 8))
    said = {each["library"]: each["consequence"] for each in torch.findings("ctranslate2")}
    assert "import torch before" not in text_of(said)  # torch opens cuDNN's parts only when it uses them
    torch.remove(f"{SITE}/ctranslate2.libs/libcudnn*")
    core = "libctranslate2-1a2b3c4d.so.4"
    torch.write(f"{SITE}/ctranslate2.libs/{core}", library(core, packages.holds("libcublas.so.12")))
    torch.assert_healthy("ctranslate2")  # this release imports torch itself
    torch.path(f"{SITE}/ctranslate2-4.4.0.dist-info").rename(torch.path(f"{SITE}/ctranslate2-4.9.4.dist-info"))
    torch.assert_finds("warning", "library-not-on-path", "import torch before ctranslate2", given=["ctranslate2"])


def test_pathfinder_takes_the_newest_major(box):
    box.put(SITE, packages.cupy(pathfinder=True) | packages.cuda_wheels("12.3"))
    box.assert_healthy()
    box.put(f"{NVIDIA}/cu13/lib", packages.cuda_libraries("13.0"))
    box.assert_finds("warning", "library-not-on-path", "falls back on libnvrtc.so.13")


def test_bnb_cuda_version_as_the_fix_and_as_the_fault(torch):
    torch.put(SITE, packages.bitsandbytes("12.2"))
    assert script(torch.assert_finds("error", "companion-mismatch")["fix"]) == "export BNB_CUDA_VERSION=122"
    torch.put(SITE, packages.bitsandbytes("12.3"))
    torch.env["BNB_CUDA_VERSION"] = "121"
    fault = torch.assert_finds("error", "companion-mismatch", "The import will only log the error")
    assert script(fault["fix"]) == "unset BNB_CUDA_VERSION"


def test_a_module_outside_any_folder_can_be_named(torch):
    module = library("ext.so", calls("_ZN3c104GoneEv"), ["libc10.so"])
    torch.put(SITE, wheel("fast-kernels", "0.1", {f"fast_ext{MODULE}": module}))
    torch.assert_finds("error", "companion-mismatch", "fast-kernels 0.1", given=["fast_ext"])


def test_tensorflow_has_extensions_too(tf):
    operators = library("_ops.so", calls("_ZN10tensorflow4GoneEv"), ["libtensorflow_framework.so.2"])
    tf.put(
        SITE,
        wheel("tensorflow-text", "2.15.0", {"tensorflow_text/__init__.py": "", "tensorflow_text/_ops.so": operators}),
    )
    tf.assert_finds("error", "companion-mismatch", "built for another tensorflow version, not 2.12.0")


def test_a_library_that_is_named_after_the_hosts_release(torch):
    def dgl(release):
        files = {"__init__.py": "", f"graphbolt/libgraphbolt_pytorch_{release}.so": library("g.so")}
        return wheel("dgl", "2.1.0", packages.below("dgl", files))

    torch.put(SITE, dgl("2.2.1"))
    torch.assert_finds("error", "companion-mismatch", "dgl 2.1.0 has no library for torch 2.3.1")
    torch.put(SITE, dgl("2.3.1"))
    torch.assert_healthy()


def test_an_extension_cannot_count_on_what_torch_opens_only_when_it_is_used(torch):
    module = library("_C.so", calls(TORCH_SYMBOL), ["libc10.so", "libcudnn_ops_infer.so.8"])
    torch.put(SITE, wheel("sgl-kernel", "0.3", {"sgl_kernel/__init__.py": "", "sgl_kernel/common_ops.so": module}))
    torch.assert_finds("error", "library-not-on-path", "libcudnn_ops_infer.so.8")


def test_a_plugin_may_count_on_the_package_that_offers_it(box):
    box.put(SITE, acme(["libengine.so"]))
    box.put(
        SITE,
        wheel("engine", "1.0", {"engine.libs/libengine.so": library("libengine.so")}, ["acme-cu12; extra == 'gpu'"]),
    )
    box.assert_healthy("acme")
