"""The Packages codes, each beside a healthy machine that resembles it."""

import fake_packages as packages
import pytest
from fake_elf import calls, defines, gpu_code, library, program
from fake_machine import HOME, LIB, SITE, UNPRIVILEGED, VENV, assert_refused


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("torch", lambda: packages.torch("2.3.1+cpu", None)),
        ("tensorflow", lambda: packages.tensorflow(cuda=None)),
        ("jax", lambda: packages.jax(plugin=None)),
        ("onnxruntime", lambda: packages.onnxruntime("onnxruntime")),
    ],
)
def test_cpu_only_build(box, name, build):
    box.put(SITE, build())
    box.toolkit("12.3")
    box.assert_finds("error", "cpu-only-build", name)


def test_a_cpu_build_beside_a_working_framework_is_only_a_note(torch):
    torch.put(SITE, packages.onnxruntime("onnxruntime"))
    torch.assert_healthy(notes=["cpu-only-build"])
    torch.assert_finds("error", "cpu-only-build", given=["onnxruntime"])


@pytest.mark.parametrize(
    ("tag", "evidence"),
    [
        ("cp311-cp311-manylinux2014_aarch64", "aarch64"),
        ("cp311-cp311-win_amd64", "win_amd64"),
        ("cp38-cp38-manylinux2014_x86_64", "3.8"),
    ],
)
def test_platform_unsupported(tf, tag, evidence):
    tf.put(SITE, packages.tensorflow(tag=tag))
    tf.assert_finds("error", "platform-unsupported", evidence)


@pytest.mark.parametrize("tag", ["cp38-abi3-manylinux_2_17_x86_64", "py3-none-any", "cp311-cp311-linux_x86_64"])
def test_tags_that_fit(tf, tag):
    tf.put(SITE, packages.tensorflow(tag=tag))
    tf.assert_healthy()


def test_a_gpu_newer_than_the_build(torch):
    torch.driver("575.51.03")
    torch.gpu((0x2684, "NVIDIA GeForce RTX 4090"))
    torch.assert_healthy()
    torch.gpu((0x2B85, "NVIDIA GeForce RTX 5090"))
    torch.assert_finds("error", "gpu-arch-unsupported", "RTX 5090", "sm_120", "sm_90", "12.8")


def test_a_gpu_older_than_the_build(torch):
    torch.gpu((0x1B06, "NVIDIA GeForce GTX 1080 Ti"))
    torch.put(SITE, packages.torch(gpus="sm_60 sm_80"))
    torch.assert_healthy()
    torch.put(SITE, packages.torch(gpus="sm_75 sm_80 compute_80"))
    torch.assert_finds("error", "gpu-arch-unsupported", "GTX 1080 Ti", "sm_75")


def test_choosing_only_the_unsupported_gpu(torch):
    torch.gpu((0x1B06, "NVIDIA GeForce GTX 1080 Ti"), 1)
    torch.put(SITE, packages.torch(gpus="sm_80"))
    torch.assert_finds("warning", "gpu-arch-unsupported", "GTX 1080 Ti", "CUDA_VISIBLE_DEVICES")
    torch.env["CUDA_VISIBLE_DEVICES"] = "GPU-5fa0c1de"
    assert all(each["severity"] == "note" for each in torch.findings())
    torch.env["CUDA_VISIBLE_DEVICES"] = "GPU-5fa1c1de"
    torch.assert_finds("error", "gpu-arch-unsupported", "GTX 1080 Ti")


@pytest.mark.parametrize(
    ("code", "runs_on", "not_on"),
    [
        ("sm_80", "8.9", "9.0"),
        ("sm_86", "8.6", "8.0"),
        ("compute_80", "12.0", "7.5"),
        ("sm_100a", "10.0", "10.3"),
        ("compute_90a", "9.0", "10.0"),
        ("sm_100f", "10.3", "12.0"),
    ],
)
def test_which_gpus_run_which_code(bare, code, runs_on, not_on):
    bare.write("/opt/app", program(gpu_code(code)))
    bare.assert_healthy("/opt/app", "--gpu", runs_on)
    bare.assert_finds("error", "gpu-arch-unsupported", code, given=["/opt/app", "--gpu", not_on])


def test_a_stray_container_does_not_make_a_gpu_supported(bare):
    bare.write("/opt/app", program(gpu_code("sm_70 sm_90", *["sm_90"] * 99)))
    bare.assert_finds("error", "gpu-arch-unsupported", "sm_90", given=["/opt/app", "--gpu", "7.0"])


@pytest.mark.parametrize("name", ["flash-attn", "xformers", "my-kernels"])
def test_an_extension_for_another_torch(torch, name):
    torch.put(SITE, packages.torch_extension(name, "2.5.8"))
    torch.assert_healthy()
    torch.put(SITE, packages.torch_extension(name, "2.5.8", "_ZN3c104cuda9SetDeviceEi"))
    torch.assert_finds("error", "companion-mismatch", name, "_ZN3c104cuda9SetDeviceEi")


def test_an_extension_for_the_other_string_abi(torch):
    symbol = "_ZN3c105ErrorC2ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    torch.put(SITE, packages.torch_extension("flash-attn", "2.5.8", symbol))
    torch.assert_finds("error", "companion-mismatch", "ABI")


@pytest.mark.parametrize(
    ("version", "pin", "evidence"), [("0.18.1+cu118", "2.3.1", "11.8"), ("0.15.2+cu121", "2.0.1", "2.0.1")]
)
def test_torchvision_out_of_step(torch, version, pin, evidence):
    torch.put(SITE, packages.torch_extension("torchvision", "0.18.1+cu121", requires=["torch (==2.3.1)"]))
    torch.assert_healthy()
    torch.remove(f"{SITE}/torchvision*")
    torch.put(SITE, packages.torch_extension("torchvision", version, requires=[f"torch (=={pin})"]))
    torch.assert_finds("error", "companion-mismatch", "torchvision", evidence)


def test_bitsandbytes_lacks_the_library_for_this_cuda(torch):
    torch.put(SITE, packages.bitsandbytes("11.8"))
    torch.assert_finds("error", "companion-mismatch", "libbitsandbytes_cuda123.so")
    torch.put(SITE, packages.bitsandbytes("11.8", "12.3"))
    torch.assert_healthy()


def test_a_jax_plugin_of_another_version(box):
    box.put(LIB, packages.cudnn("9.1.0.70", "12.3"))
    box.toolkit("12.3")
    box.put(SITE, packages.jax())
    box.assert_healthy()
    box.remove(f"{SITE}/jax*")
    box.put(SITE, packages.jax(plugin="0.4.30"))
    box.assert_finds("error", "companion-mismatch", "0.4.30", "0.4.35")


def test_the_plugin_of_a_nightly_jaxlib_is_pinned_to_that_night(box):
    box.put(LIB, packages.cudnn("9.1.0.70", "12.3"))
    box.toolkit("12.3")
    box.put(SITE, packages.jax("0.4.36.dev20241001"))
    finding = box.assert_finds("error", "companion-mismatch")
    assert "jax-cuda12-plugin==0.4.36.dev20241001" in " ".join(finding["fix"]["commands"])


def test_a_wheel_for_another_cuda_overwrites_cudnn(torch):
    torch.put(SITE, packages.nvidia_wheel("nccl", "11.8", "2.20.5", {"libnccl.so.2": b""}))
    torch.assert_healthy()
    torch.put(SITE, packages.cudnn_wheel("8.7.0.84", "11.8"))
    torch.assert_finds("error", "packages-overwritten", "nvidia-cudnn-cu11", "nvidia-cudnn-cu12")
    plans = [tuple(plan["commands"]) for plan in torch.json("fix")["plans"]]
    assert plans and len(set(plans)) == len(plans)


def test_wheels_for_two_majors_whose_files_differ_in_name(torch):
    torch.put(SITE, packages.cuda_wheels("11.8"))
    assert [each for each in torch.findings() if each["severity"] != "note"] == []


def test_the_cpu_onnxruntime_overwrites_the_gpu_one(box):
    box.put(SITE, packages.onnxruntime() | packages.onnxruntime("onnxruntime"))
    box.assert_finds("error", "packages-overwritten", "onnxruntime-gpu", "both")
    assert "✓ onnxruntime" not in box.cuwhy("check").stdout


def test_pythonpath_shadows_the_environment(torch):
    torch.put("/opt/old", packages.torch("1.13.1+cpu", None))
    torch.assert_healthy()
    torch.env["PYTHONPATH"] = "/opt/old"
    torch.assert_finds("error", "package-shadowed", "/opt/old/torch", f"{SITE}/torch", "PYTHONPATH")


def test_the_user_site_shadows_conda_but_not_a_venv(torch):
    torch.put(f"{HOME}/.local/lib/python3.11/site-packages", packages.torch("1.13.1+cpu", None))
    torch.assert_healthy()
    torch.conda()
    torch.path(SITE).rename(torch.path(f"{torch.env['CONDA_PREFIX']}/lib/python3.11/site-packages"))
    torch.assert_finds("error", "package-shadowed", f"{HOME}/.local", "PYTHONNOUSERSITE")
    torch.env["PYTHONNOUSERSITE"] = "1"
    torch.assert_healthy()


def test_xla_tools_missing(tf):
    tf.remove("/usr/local/cuda")
    tf.env["CUDA_DIR"] = "/usr/local/cuda-11.8"
    tf.assert_finds("warning", "xla-tools-missing", "libdevice", "ptxas", "/usr/local/cuda-11.8")
    tf.env["XLA_FLAGS"] = "--xla_gpu_cuda_data_dir=/usr/local/cuda-11.8"
    tf.assert_healthy()


def test_a_toolkit_unlike_the_wheels_cuda_is_explained_and_not_raised(torch):
    torch.toolkit("11.8")
    torch.env["PATH"] += ":/usr/local/cuda/bin"
    torch.assert_healthy()
    assert "nvidia-smi" not in torch.cuwhy("check").stdout
    verbose = torch.cuwhy("check", "--verbose").stdout
    assert "nvidia-smi" in verbose and "12.4" in verbose and "nvcc" in verbose


@pytest.mark.parametrize(("name", "content"), [("__init__.py", None), ("version.py", None), ("version.py", "")])
def test_a_framework_that_has_lost_a_file_is_incomplete(torch, name, content):
    torch.remove(f"{SITE}/torch/{name}")
    if content is not None:
        torch.write(f"{SITE}/torch/{name}", content)
    found = torch.assert_finds("error", "package-incomplete", f"torch/{name}", "RECORD")
    assert "--force-reinstall --no-deps torch==2.3.1" in found["fix"]["commands"][0]
    torch.assert_replays(["check"], torch.cuwhy("check"))


def test_an_incomplete_package_hides_no_fault_that_installing_it_again_would_leave(torch):
    torch.remove(f"{SITE}/torch/__init__.py")
    blackwell = ["--gpu", "12.0", "--driver", "580.65"]
    found = torch.findings(*blackwell)
    assert [each["code"] for each in found] == ["package-incomplete", "gpu-arch-unsupported"]
    assert found[0]["fix"] == found[1]["fix"] and found[0]["fix"]["commands"][-1].endswith(" torch==2.14.1")
    (plan,) = torch.json("fix", *blackwell)["plans"]
    assert (plan["commands"], plan["remaining"]) == (found[0]["fix"]["commands"], [])


def test_an_incomplete_build_for_the_cpu_is_replaced_and_not_installed_again(box):
    box.put(SITE, packages.torch("2.3.1+cpu", cuda=None))
    box.remove(f"{SITE}/torch/__init__.py")
    found = box.findings()
    assert [each["code"] for each in found] == ["package-incomplete", "cpu-only-build"]
    assert "whl/cu12" in found[0]["fix"]["commands"][-1]


def test_the_lost_libraries_of_an_incomplete_package_are_no_second_fault(torch):
    torch.remove(f"{SITE}/torch/__init__.py", f"{SITE}/torch/lib/libc10.so")
    torch.assert_finds("error", "package-incomplete")


def test_what_an_interrupted_pip_leaves_is_not_called_absent(torch):
    torch.path(f"{SITE}/torch").rename(torch.path(f"{SITE}/~orch"))
    torch.assert_finds("error", "package-incomplete", "is missing")
    assert_refused(torch.cuwhy("check", "torch"), "its files are missing")


def test_a_record_without_the_file_raises_no_alarm(box):
    box.put(SITE, packages.wheel("torch", "2.3.1", {"__editable__.torch.pth": "/src/pytorch"}))
    box.assert_healthy()


def test_a_library_that_may_be_in_a_closed_folder_is_not_called_absent(tf):
    tf.wrapper = UNPRIVILEGED
    (library,) = (each for each in tf.root.rglob("libcudnn.so.8") if each.exists())
    tf.path("/opt/cudnn").mkdir(parents=True)
    library.rename(tf.path("/opt/cudnn/libcudnn.so.8"))
    tf.path("/opt/cudnn").chmod(0)
    finding = tf.assert_finds("error", "library-missing", "in no folder that this user may read")
    tf.path("/opt/cudnn").chmod(0o755)
    assert "It may be in /opt/cudnn, which this user may not read." in finding["evidence"]


def test_unreadable_packages_are_not_called_absent(torch):
    torch.wrapper = UNPRIVILEGED
    torch.path(f"{SITE}/torch").chmod(0)
    torch.assert_finds("error", "package-incomplete", "may not read")
    assert_refused(torch.cuwhy("check", f"{SITE}/torch/lib/libc10.so"), f"may not look into {SITE}/torch")
    torch.path(SITE).chmod(0)
    assert f"may not read {SITE}" in torch.json("check")["remarks"][0]
    for folder in (SITE, f"{SITE}/torch"):
        torch.path(folder).chmod(0o755)


def test_a_venv_whose_python_was_upgraded_says_where_its_packages_are(torch):
    torch.python("/opt/new", "3.12")
    torch.remove(f"{VENV}/bin/python")
    torch.link(f"{VENV}/bin/python", "/opt/new/bin/python3.12")
    assert f"now Python 3.12, but the environment's packages are in {SITE}" in torch.json("check")["remarks"][0]


def test_a_script_named_after_the_framework_hides_it(torch):
    torch.write("/srv/code/torch.py", "import torch")
    torch.assert_healthy()
    torch.assert_finds("error", "package-shadowed", "/srv/code/torch.py", given=["--env", "PYTHONPATH=/srv/code"])
    torch.write("/torch.py", "import torch")
    torch.assert_finds("error", "package-shadowed", "A script in this working folder")


@pytest.mark.parametrize("other", ["/opt/other/lib/python3.11/site-packages/torch/lib", "/opt/other/lib"])
def test_another_installs_private_library_is_no_right_copy(torch, other):
    torch.write(f"{other}/libc10.so", torch.path(f"{SITE}/torch/lib/libc10.so").read_bytes())
    torch.write("/opt/other/conda-meta/history", "")
    torch.remove(f"{SITE}/torch/lib/libc10.so")
    found = torch.assert_finds("error", "library-missing", "Install torch again")
    assert (found["fix"]["via"], found["fix"]["env"]) == ("pip", {})


def test_a_cut_off_wheel_library_is_fatal_though_only_preloaded(torch):
    name = "libcublas.so.12"
    whole = torch.path(f"{SITE}/nvidia/cublas/lib/{name}").read_bytes()
    torch.put("/opt/whole", packages.cuda_libraries("12.3"))
    torch.write(f"{SITE}/nvidia/cublas/lib/{name}", whole[:5000])
    with torch.path(f"{SITE}/torch/__init__.py").open("a") as code:
        code.write('open("/proc/self/maps")\nif "libcudart.so" not in _maps: return\n_preload()\nexcept Exception:')
    for given in ([], ["--env", "LD_LIBRARY_PATH=/opt/whole"]):
        found = torch.assert_finds("error", "corrupt-library", "cut short", given=given, alone=bool(given))
        assert found["fix"]["via"] == "pip"


def test_the_library_that_lacks_a_symbol_is_told_by_its_name(torch):
    nccl = library("libnccl.so.2", defines("ncclGetVersion"))
    needs = [library("libnccl.so.2", defines("ncclCommResume")), "libcudart.so.12"]
    torch.write(f"{LIB}/libnccl.so.2", nccl)
    core = library("libtorch_cuda.so", calls("ncclCommResume"), needs, runpath=packages.wheel_path("../.."))
    torch.write(f"{SITE}/torch/lib/libtorch_cuda.so", core)
    found = torch.assert_finds("error", "symbol-missing", "libnccl.so.2 lacks it")
    assert "nvidia-nccl-cu12" in found["fix"]["commands"][0]
