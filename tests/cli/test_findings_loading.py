"""The Loading and cuDNN codes, each beside a healthy machine that resembles it."""

import fake_packages as packages
import pytest
from fake_elf import calls, defines, for_aarch64, holds, libc, library, program
from fake_machine import HOME, LIB, SITE, UNPRIVILEGED, text_of

CUDA = "/usr/local/cuda-11.8/lib64"
APP = "/opt/app/bin/app"


def test_a_missing_toolkit_is_one_finding(tf):
    tf.assert_healthy()
    tf.remove("/usr/local/cuda*")
    tf.toolkit("12.3")
    tf.assert_finds("error", "library-missing", "CUDA 11.8", "libcudart.so.11.0", "libcufft.so.10")


def test_another_cudnn_major_cannot_fake(tf):
    tf.put(LIB, packages.cudnn("9.1.0.70", "11.8"))
    tf.assert_healthy()
    tf.remove(f"{LIB}/libcudnn*.so.8")
    tf.ldconfig()
    tf.assert_finds("error", "library-missing", "libcudnn.so.8", f"{LIB}/libcudnn.so.9")


def test_a_library_that_is_only_probed_for_may_be_missing(tf):
    tf.remove(f"{CUDA}/libnvrtc*", f"{CUDA}/libcupti*")
    probes = holds("libibverbs.so.1", "libcask_profile_interface.so", "libnvrtc.so", "libcublasLt.so.12 is not here")
    tf.write(f"{CUDA}/libcufft.so.10", library("libcufft.so.10", probes))
    tf.ldconfig()
    tf.assert_healthy()


@pytest.mark.parametrize("folder", ["/opt/cudnn/lib", f"{HOME}/Downloads/cuda/lib64", f"{SITE}/nvidia/cudnn/lib"])
def test_library_not_on_path(tf, folder):
    tf.remove(f"{LIB}/libcudnn*")
    tf.ldconfig()
    tf.put(folder, packages.cudnn("8.6.0.163", "11.8"))
    tf.assert_finds("error", "library-not-on-path", "libcudnn.so.8", folder)
    tf.env["LD_LIBRARY_PATH"] = folder
    tf.assert_healthy()


@pytest.mark.parametrize("target", ["libcufft.so.10.9.0", "libcufft.so.10"], ids=["gone", "loop"])
def test_dangling_symlink(tf, target):
    tf.link(f"{CUDA}/libcufft.so.10", target)
    tf.assert_finds("error", "dangling-symlink", f"{CUDA}/libcufft.so.10", target)


def test_the_loader_steps_over_a_dangling_link(tf):
    tf.link("/opt/old/libcufft.so.10", "gone")
    tf.env["LD_LIBRARY_PATH"] = "/opt/old"
    tf.assert_healthy()


def test_stale_loader_cache(tf):
    tf.remove(f"{LIB}/libcudnn*")
    tf.ldconfig("/opt/cudnn/lib")
    tf.put("/opt/cudnn/lib", packages.cudnn("8.6.0.163", "11.8"))
    found = tf.assert_finds("error", "stale-loader-cache", "/etc/ld.so.conf.d/opt-cudnn-lib.conf", "/opt/cudnn/lib")
    assert found["fix"]["commands"] == ["sudo ldconfig"]
    tf.ldconfig()
    tf.assert_healthy()


def test_a_default_folder_needs_no_cache(tf):
    tf.put(LIB, packages.cuda_libraries("11.8"))
    tf.remove("/etc/ld.so.cache")
    tf.assert_healthy()


def test_wrong_architecture(tf):
    foreign = for_aarch64(library("libcufft.so.10"))
    tf.write("/opt/arm/libcufft.so.10", foreign)
    tf.env["LD_LIBRARY_PATH"] = "/opt/arm"
    tf.assert_healthy()
    tf.remove(f"{CUDA}/libcufft.so.10")
    tf.ldconfig()
    tf.assert_finds("error", "wrong-architecture", "/opt/arm/libcufft.so.10", "aarch64")


@pytest.mark.parametrize("damage", ["empty", "cut", "text"])
def test_corrupt_library(tf, damage):
    content = {"empty": b"", "cut": library("libcufft.so.10")[:2000], "text": "<html>Not found</html>\n" * 9}[damage]
    tf.write("/opt/spare/libcufft.so.10", content)
    tf.assert_healthy()
    tf.env["LD_LIBRARY_PATH"] = "/opt/spare"
    tf.assert_finds("error", "corrupt-library", "/opt/spare/libcufft.so.10")


def test_unreadable_library(tf):
    tf.wrapper = UNPRIVILEGED
    tf.path(f"{CUDA}/libcufft.so.10").chmod(0o444)
    tf.assert_healthy()
    tf.path(f"{CUDA}/libcufft.so.10").chmod(0)
    tf.assert_finds("error", "unreadable-library", f"{CUDA}/libcufft.so.10")


def test_renamed_library(tf):
    tf.path(f"{CUDA}/libcudart.so.11.0").rename(tf.path(f"{CUDA}/libcudart.so.11.8.89"))
    tf.link(f"{CUDA}/libcudart.so.11.0", "libcudart.so.11.8.89")
    tf.assert_healthy()
    tf.put("/opt/cuda-12/lib64", packages.cuda_libraries("12.3"))
    tf.link(f"{CUDA}/libcudart.so.11.0", "/opt/cuda-12/lib64/libcudart.so.12")
    tf.assert_finds("error", "renamed-library", "libcudart.so.11.0", "libcudart.so.12")


def test_the_driver_linked_as_cudnn(tf):
    tf.link(f"{LIB}/libcudnn.so.8", "libcuda.so.1")
    tf.assert_finds("error", "renamed-library", "libcudnn.so.8", "libcuda.so.1")


@pytest.fixture
def paired(torch):
    """torch with a cuBLAS that needs a symbol of its own release's cuBLASLt."""
    folder = f"{SITE}/nvidia/cublas/lib"
    user = library("libcublas.so.12", calls("cublasLtNewer"), ["libcublasLt.so.12"], runpath="$ORIGIN")
    torch.put(folder, {"libcublas.so.12": user})
    torch.put(folder, {"libcublasLt.so.12": library("libcublasLt.so.12", defines("cublasLtNewer"))})
    torch.write("/opt/old/lib/libcublasLt.so.12", library("libcublasLt.so.12"))
    return torch


def test_library_shadowed(paired):
    paired.ldconfig("/opt/old/lib")
    paired.assert_healthy()
    paired.env["LD_LIBRARY_PATH"] = "/opt/old/lib"
    evidence = ["cublasLtNewer", "/opt/old/lib/libcublasLt.so.12", "LD_LIBRARY_PATH", f"{SITE}/nvidia/cublas/lib"]
    paired.assert_finds("error", "library-shadowed", *evidence)


def test_symbol_missing(paired):
    paired.assert_healthy()
    paired.write(f"{SITE}/nvidia/cublas/lib/libcublasLt.so.12", library("libcublasLt.so.12"))
    paired.assert_finds("error", "symbol-missing", "cublasLtNewer", "libcublas.so.12")
    assert "the RUNPATH of libcublas.so.12, a list of folders written into" in text_of(paired.findings())


def test_a_weak_symbol_may_be_missing(tf):
    code = "int maybe(void) __attribute__((weak)); int use(void) { return maybe ? maybe() : 0; }"
    tf.write(f"{CUDA}/libcufft.so.10", library("libcufft.so.10", code))
    tf.assert_healthy()


def test_glibc_too_old(tf):
    tf.write(f"{CUDA}/libcufft.so.10", library("libcufft.so.10", calls("newest_call"), [libc("2.35")]))
    tf.assert_healthy()
    tf.write(f"{LIB}/libc.so.6", libc("2.27"))
    tf.assert_finds("error", "system-library-too-old", "GLIBC_2.35", "GLIBC_2.27", f"{LIB}/libc.so.6")


def test_an_old_libstdcxx_wins(tf):
    old, new = (library("libstdc++.so.6", defines("f"), versions=f"GLIBCXX_3.4.{n} {{ f; }};") for n in (26, 30))
    tf.write(f"{CUDA}/libcufft.so.10", library("libcufft.so.10", calls("f"), [new]))
    tf.put("/", {f"{LIB}/libstdc++.so.6": new, "/opt/anaconda/lib/libstdc++.so.6": old})
    tf.assert_healthy()
    tf.env["LD_LIBRARY_PATH"] = "/opt/anaconda/lib"
    tf.assert_finds("error", "system-library-too-old", "GLIBCXX_3.4.30", "/opt/anaconda/lib/libstdc++.so.6")


def test_static_tls_exhausted(tf):
    def with_room(size):
        code = f'__thread char room[{size}] __attribute__((tls_model("initial-exec"))); char *use() {{ return room; }}'
        tf.write(f"{CUDA}/libcufft.so.10", library("libcufft.so.10", code))

    with_room(64)
    tf.assert_healthy()
    with_room(65536)
    tf.assert_finds("error", "static-tls-exhausted", "libcufft.so.10", "LD_PRELOAD")
    tf.env["LD_PRELOAD"] = f"{CUDA}/libcufft.so.10"
    tf.assert_healthy()


@pytest.mark.parametrize(
    "entry",
    ["~/dnn/lib", "$HOME/dnn/lib", f"{HOME}/dnn/lib/libcudnn.so.8", f'"{HOME}/dnn/lib"', f"/opt/x,{HOME}/dnn/lib"],
)
def test_bad_search_path(tf, entry):
    tf.put(f"{HOME}/dnn/lib", packages.cudnn("8.6.0.163", "11.8"))
    tf.env["LD_LIBRARY_PATH"] = entry
    tf.assert_healthy()
    tf.remove(f"{LIB}/libcudnn*")
    tf.ldconfig()
    tf.assert_finds("error", "bad-search-path", entry)


def test_cudnn_version_mismatch(tf):
    tf.put(LIB, packages.cudnn("8.9.7.29", "11.8"))
    tf.assert_healthy()
    tf.put(LIB, packages.cudnn("8.4.1.50", "11.8"))
    tf.assert_finds("error", "cudnn-version-mismatch", "8.4.1", "8.6", LIB, "libtensorflow_framework.so.2")


def test_the_cudnn_that_wins_is_judged_not_the_newest(tf):
    tf.put("/opt/old/lib", packages.cudnn("8.4.1.50", "11.8"))
    tf.assert_healthy()
    tf.env["LD_LIBRARY_PATH"] = "/opt/old/lib"
    tf.assert_finds("error", "cudnn-version-mismatch", "/opt/old/lib", "LD_LIBRARY_PATH", LIB)


def test_cudnn_for_other_cuda(tf):
    tf.put(LIB, packages.cudnn("8.9.7.29", "12.3"))
    found = tf.assert_finds("error", "cudnn-for-other-cuda", "CUDA 12", "CUDA 11.8", LIB)
    chain = [link["name"] for link in found["chain"]]
    assert chain[-3:] == ["libcudnn.so.8", "libcudnn_ops_infer.so.8", "libcublasLt.so.12"]


def test_a_second_cublas_hides_the_wrong_cudnn_but_not_from_cuwhy(tf):
    tf.put("/opt/cuda-12/lib64", packages.cuda_libraries("12.3"))
    tf.ldconfig("/opt/cuda-12/lib64")
    tf.assert_healthy()
    tf.put(LIB, packages.cudnn("8.9.7.29", "12.3"))
    tf.assert_finds("warning", "cudnn-for-other-cuda", "CUDA 12")


def test_cudnn_may_be_for_another_minor_of_cuda(tf):
    marks = holds("cudnn_version_8_6_0_163_") + "int cudnnGetCudartVersion(void) { return 11060; }"
    tf.write(f"{LIB}/libcudnn_ops_infer.so.8", library("libcudnn_ops_infer.so.8", marks))
    tf.assert_healthy()


def test_cudnn_mixed(tf):
    part = "libcudnn_ops_train.so.8"
    tf.env["LD_LIBRARY_PATH"] = "/opt/stray"
    tf.write(f"/opt/stray/{part}", packages.cudnn("8.6.0.163", "11.8")[part])
    tf.assert_healthy()
    tf.write(f"/opt/stray/{part}", packages.cudnn("8.4.1.50", "11.8")[part])
    tf.assert_finds("error", "cudnn-mixed", f"/opt/stray/{part}", "8.4.1", "8.6.0")


def test_a_missing_part_of_cudnn_9(box):
    box.write(APP, program(needs=["libcudart.so.12", "libcudnn.so.9"]))
    box.put(LIB, packages.cudnn("9.1.0.70", "12.3"))
    box.toolkit("12.3")
    box.assert_healthy(APP)
    box.remove(f"{LIB}/libcudnn_engines_precompiled.so.9")
    box.ldconfig()
    box.assert_finds("error", "library-missing", "libcudnn_engines_precompiled.so", given=[APP])
