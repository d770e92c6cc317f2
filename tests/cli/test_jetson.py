import os
import zipfile

import fake_packages as packages
import pytest
from elf_templates import AARCH64, Templates
from fake_elf import built_for_aarch64, gpu_code, library, program
from fake_jetson import (
    GLIBC,
    JETPACKS,
    LIB,
    LOADER,
    Jetson,
    answers_which_cudnn_and_why_it_does_not_open,
    cudnn_check,
    tegra_driver,
    tensorflow_1_14,
)
from fake_machine import CUWHY, answer_of, run, script, text_of
from layouts import Glibc, Root, check_against_loader
from random_layout import RandomLayout


@pytest.fixture
def jetson(tmp_path):
    with built_for_aarch64():
        yield lambda name: Jetson(tmp_path / "jetson", name)


def best(box, *arguments):
    answer = box.json("fix", *arguments)
    assert answer["plans"], answer
    assert not any(word in text_of(answer["plans"]) for word in ("sbsa", "x86_64", "ubuntu-drivers", "nvidia-driver"))
    return answer["plans"][0]


def into_container(box):
    box.write("/.dockerenv", "")
    box.remove("/sys/firmware")


@pytest.mark.parametrize("name", JETPACKS)
def test_a_healthy_jetson_of_each_jetpack(jetson, name):
    box = jetson(name)
    box.torch()
    box.assert_healthy()
    listing = box.json("list")
    assert (listing["jetson"]["jetpack"], listing["jetson"]["l4t"]) == (name, box.pack.l4t)
    assert listing["jetson"]["cuda"] == box.pack.cuda and box.pack.cudnn.startswith(listing["jetson"]["cudnn"])
    assert [gpu["capability"].replace(".", "") for gpu in listing["gpus"]] == [str(box.pack.chip[1])]
    assert listing["kernel_module"] is None
    assert [each["cuda"] for each in listing["components"] if each["kind"] == "driver"] == [box.pack.cuda]
    text = box.cuwhy("check", "--verbose").stdout
    assert f"JetPack {name} (L4T {box.pack.l4t})" in text and "Developer Kit" in text and "nvidia-smi" not in text


def test_a_desktop_is_no_jetson(torch):
    torch.put("/sys/devices/soc0", {"family": "Tegra\n", "soc_id": "36\n"})  # Grace
    assert torch.json("list")["jetson"] is None and torch.needs()["jetpack"] is None


def test_without_the_release_file_dpkg_and_then_the_kernel_tell(jetson):
    box = jetson("5.1.2")
    box.torch()
    box.remove("/etc/nv_tegra_release")
    box.dpkg("nvidia-l4t-core", "35.4.1-20230801124926")
    assert box.json("list")["jetson"]["jetpack"] == "5.1.2"
    box.remove("/var/lib/dpkg")
    facts = box.json("list")["jetson"]
    assert (facts["jetpack"], facts["l4t"], facts["cuda"]) == ("5", None, "11")
    box.assert_healthy()


@pytest.mark.parametrize(
    ("name", "capability"), [("3.3", "6.2"), ("4.6.4", "5.3"), ("4.3", None), ("5.1.2", None), ("6.2", "8.7")]
)
def test_the_chip_where_only_l4t_is_known(jetson, name, capability):
    box = jetson(name)
    box.remove("/sys", "/proc", "/dev")
    assert box.json("list")["gpus"][0]["capability"] == capability
    box.assert_healthy()


def test_a_release_newer_than_the_catalog_raises_nothing(jetson):
    box = jetson("7.2")
    box.torch(gpus="sm_80")
    box.write("/etc/nv_tegra_release", "# R44 (release), REVISION: 1.0, GCID: 1, BOARD: generic\n")
    box.assert_healthy()
    assert box.json("list")["jetson"]["jetpack"] is None


def test_containers(jetson):
    box = jetson("5.1.2")
    box.torch()
    into_container(box)
    box.put("/sys/devices/soc0", {"family": "Tegra\n", "soc_id": "35\n"})
    box.assert_healthy()
    assert box.json("list")["gpus"][0]["capability"] == "8.7"
    box.write("/etc/nv_tegra_release", "# R32 (release), REVISION: 7.1, GCID: 1, BOARD: t186ref\n")  # the image's
    box.assert_healthy()
    box.remove(f"{box.pack.driver}/*")
    box.assert_finds("error", "container-without-gpu", "libcuda.so.1", "--runtime nvidia")
    box.write(f"{box.pack.driver}/libcuda.so.1", "")
    box.remove("/dev/nv*")
    box.assert_finds("error", "container-without-gpu", "--runtime nvidia")


@pytest.mark.parametrize("name", ["3.3", "6.2", "7.2"])
def test_the_driver_folder_is_off_the_path(jetson, name):
    box = jetson(name)
    box.torch()
    box.put("/opt/nvidia/l4t-gpu-libs/openrm", tegra_driver() if name == "7.2" else {})
    box.listed.remove(box.pack.driver)
    box.ldconfig()
    box.assert_finds("error", "library-not-on-path", "libcuda.so.1")
    box.env |= box.json("env")["env"]
    assert box.path(box.env["LD_LIBRARY_PATH"]).samefile(box.path(box.pack.driver))
    assert box.really_opens("libcuda.so.1")[1]


@pytest.mark.parametrize(("name", "fix"), [("3.3", "apply_binaries"), ("5.1.2", "l4t-cuda"), ("7.2", "cuda-nvgpu")])
def test_the_driver_is_missing(jetson, name, fix):
    box = jetson(name)
    box.remove(f"{box.pack.driver}/libcuda*")
    box.ldconfig()
    assert fix in text_of(box.assert_finds("error", "driver-missing", "L4T"))


def test_the_kernel_has_no_driver(jetson):
    box = jetson("6.2")
    box.remove("/dev/nvhost*")
    box.assert_finds("error", "driver-not-loaded", "nvgpu")


def test_a_desktop_driver_hides_tegras(jetson):
    box = jetson("6.2")
    box.torch()
    box.put(LIB, packages.driver("535.183.01"))
    box.dpkg("libnvidia-compute-535", "535.183.01-0ubuntu1", [f"{LIB}/libcuda.so.535.183.01"])
    box.assert_healthy()
    box.listed.reverse()
    box.ldconfig()
    box.assert_finds("error", "driver-mismatch", "535.183.01")
    assert script(best(box)) == "sudo apt-get purge libnvidia-compute-535"


def test_thors_driver_on_an_orin(jetson):
    box = jetson("7.2")
    box.put("/opt/nvidia/l4t-gpu-libs/openrm", tegra_driver())
    box.ldconfig("/opt/nvidia/l4t-gpu-libs/openrm")
    box.assert_finds("error", "driver-mismatch", "takes nvgpu")


def test_a_card_in_the_slot_is_judged_as_on_a_desktop(jetson):
    box = jetson("5.1.2")
    box.gpu()
    box.kernel_module("550.54.14")
    box.put("/opt/driver", packages.driver("550.54.14") | packages.cuda_libraries("12.2"))
    box.put("/opt/driver", packages.cudnn("8.9.4.25", "12.2"))
    box.ldconfig("/opt/driver")
    box.torch("12.2", "8.9.4", "sm_80")
    box.assert_healthy()


def test_a_user_outside_the_video_group(jetson):
    """Only the live machine can tell what this user may open, so the fake's /dev and /sys are mounted."""
    box = jetson("6.2")
    sandbox = ["bwrap", "--unshare-user", "--cap-drop", "ALL", "--ro-bind", CUWHY, "/cuwhy"]
    for folder in ["/usr", "/lib", "/lib64", "/bin", "/proc"]:
        sandbox += ["--ro-bind", folder, folder]
    for folder in ["/dev", "/sys"]:
        sandbox += ["--bind", box.path(folder), folder]

    def codes():
        result = run([*sandbox, "/cuwhy", "check", "--json", "--env", "PATH=/none"], {"PATH": "/usr/bin"})
        return {each["code"]: text_of(each) for each in answer_of(result)["findings"]}

    assert "gpu-inaccessible" not in codes()
    box.path("/dev/nvmap").chmod(0o440)
    assert "/dev/nvmap" in codes()["gpu-inaccessible"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("CUDA driver version is insufficient for CUDA runtime version", "Never install a desktop driver"),
        ("libcudnn.so.8: cannot open shared object file: No such file or directory", "JetPack 6.2"),
        ("NvRmMemInitNvmap failed with Permission denied", "group video"),
    ],
)
def test_a_log_gets_advice_for_a_jetson(jetson, tmp_path, line, advice):
    (tmp_path / "log").write_text(line + "\n")
    assert advice in str(jetson("6.2").json("explain", tmp_path / "log")["findings"][0])


def test_a_wheel_for_a_later_jetpack(jetson):
    box = jetson("4.3")
    box.torch("10.2", "8.0.0")
    box.assert_finds("error", "platform-unsupported", "CUDA 10.0", "flash JetPack 4.4 to 4.6")
    assert box.json("fix")["plans"] == []


def test_a_wheel_for_a_jetpack_that_the_chip_cannot_have(jetson):
    box = jetson("4.6.4")
    box.torch("11.4", "8.6.0", "sm_53")
    box.assert_finds("error", "platform-unsupported", "JetPack 5.1, which a Jetson TX1 or Nano cannot run")
    assert "jp/v461/pytorch" in script(best(box))


def test_a_wheel_for_an_earlier_jetpack(jetson):
    box = jetson("4.6.4")
    box.install(tensorflow_1_14())
    box.assert_finds("error", "library-missing", "libcudnn.so.7", "CUDA 10.2 and cuDNN 8.2", "JetPack 3.3")
    (plan,) = box.json("fix")["plans"]
    assert "uninstall -y tensorflow-gpu" in script(plan) and "jp/v461/tensorflow" in script(plan)


def test_a_wheel_for_the_cudnn_of_jetpack_6_0(jetson):
    box = jetson("6.2")
    box.torch("12.2", "8.9.4")
    box.assert_finds("error", "library-missing", "libcudnn.so.8", "cuDNN 9.3", "flash JetPack 6.0")
    assert "jp6/cu126" in script(best(box))


def test_a_wheel_for_a_later_cudnn_minor(jetson):
    box = jetson("5.0.2")
    box.torch(cudnn="8.6.0")
    box.assert_finds("error", "cudnn-version-mismatch", "flash JetPack 5.1")


@pytest.mark.parametrize(("name", "place"), [("5.1.2", "--no-index"), ("6.2", "jp6/cu126"), ("7.0", "whl/cu130")])
def test_a_wheel_for_the_cpu(jetson, name, place):
    box = jetson(name)
    box.install(packages.torch(cuda=None))
    box.assert_finds("error", "cpu-only-build", f"JetPack {name}")
    plan = best(box)
    assert place in script(plan) and plan["tried"] == "untried"


def test_no_wheel_is_offered_to_another_python(jetson):
    box = jetson("5.1.2")
    box.write("/etc/nv_tegra_release", "# R36 (release), REVISION: 3.0\n")
    box.install(packages.torch(cuda=None))
    box.assert_finds("error", "cpu-only-build", "Python 3.10")
    assert box.json("fix")["plans"] == []


@pytest.mark.parametrize(
    ("name", "gpus", "severity"),
    [
        ("4.6.4", "sm_50 sm_52", "error"),
        ("5.0.2", "sm_70 sm_80", "error"),
        ("5.0.2", "sm_70 compute_70", None),
        ("6.2", "sm_80 sm_90 compute_90", "warning"),
        ("6.2", "sm_80 compute_80", None),
        ("6.2", "sm_90", "error"),
        ("7.2", "sm_80 sm_90", None),
        ("7.0", "sm_100 sm_101", None),
    ],
)
def test_code_for_desktop_gpus(jetson, name, gpus, severity):
    """The verdicts are those of torch.cuda's table of devices, but for Orin, where reports differ."""
    box = jetson(name)
    box.torch(gpus=gpus)
    box.assert_finds(severity, "gpu-arch-unsupported", f"JetPack {name}") if severity else box.assert_healthy()


def test_a_servers_cublas_from_pypi(jetson):
    box = jetson("6.2")
    box.torch()
    for code, healthy in (("sm_80 sm_87", True), ("sm_80 sm_86 sm_90 compute_90", False)):
        cublas = {"libcublas.so.12": library("libcublas.so.12", gpu_code(code))}
        box.install(packages.nvidia_wheel("cublas", "12.6", "12.6.4.1", cublas))
        box.assert_healthy() if healthy else box.assert_finds("warning", "gpu-arch-unsupported", "nvidia-cublas-cu12")


def test_a_cuda_upgrade_on_jetpack_5(jetson):
    box = jetson("5.1.2")
    box.write("/opt/app", program(gpu_code("sm_87"), ["libcudart.so.12"]))
    box.assert_finds("error", "platform-unsupported", "CUDA 11.4", "cuda-compat-12-2", given=["/opt/app"])
    plan = best(box, "/opt/app")
    for piece in ("ubuntu2004/arm64", "cuda-compat-12-2", "cuda-cudart-12-2", "/usr/local/cuda-12.2/compat"):
        assert piece in script(plan)

    box.put("/usr/local/cuda-12.2", packages.toolkit("12.2") | packages.below("compat", tegra_driver()))
    box.ldconfig("/usr/local/cuda-12.2/lib64")
    box.env |= box.json("env", "/opt/app")["env"]
    assert box.env["LD_LIBRARY_PATH"] == "/usr/local/cuda-12.2/compat"
    box.assert_healthy("/opt/app")

    box.put("/usr/local/cuda-12.6/compat", tegra_driver())
    box.env["LD_LIBRARY_PATH"] = "/usr/local/cuda-12.6/compat"
    box.assert_finds("error", "driver-compat-misused", "12.2", given=["/opt/app"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("4.3", ["cuda-cudart-10-0", "cuda-cublas-10-0", "libcudnn7=7.6.3"]),
        ("4.6.4", ["cuda-cudart-10-2", "libcublas10", "libcudnn8=8.2.1"]),
        ("5.1.2", ["cuda-cudart-11-4", "libcublas-11-4", "libcudnn8=8.6.0"]),
        ("6.2", ["cuda-cudart-12-6", "libcublas-12-6", "libcudnn9-cuda-12=9.3.0"]),
        ("7.2", ["cuda-cudart-13-2", "libcublas-13-2", "libcudnn9-cuda-13=9.20.0"]),
    ],
)
def test_jetpacks_packages(jetson, name, expected):
    box = jetson(name)
    box.torch()
    box.remove("/usr/local/cuda*", f"{LIB}/libcudnn*")
    box.ldconfig()
    answer = box.json("fix")
    assert [plan["via"] for plan in answer["plans"]] == (["pip", "apt"] if name == "7.2" else ["apt"])
    plan = answer["plans"][-1]
    assert plan["tried"] == "catalog" and "wget" not in script(plan)
    for package in expected:
        assert package in script(plan)


def test_a_deleted_file_is_reinstalled_and_a_missing_repository_added(jetson):
    box = jetson("5.1.2")
    box.torch()
    box.dpkg("libcudnn8", "8.6.0.166-1+cuda11.4")
    box.remove(f"{LIB}/libcudnn*", "/etc/apt")
    plan = best(box)
    assert "--reinstall" in script(plan) and "jetson/common r35.4 main" in script(plan)
    assert "remove" not in text_of(plan["undo"])


def test_a_library_that_jetpack_does_not_bring(jetson):
    box = jetson("6.2")
    box.write("/opt/app", program(needs=["libcudart.so.12", "libcusparseLt.so.0"]))
    box.assert_finds("error", "library-missing", "aarch64-jetson", given=["/opt/app"])
    assert box.json("fix", "/opt/app")["plans"] == []


def test_jetpack_3_has_no_repository(jetson):
    box = jetson("3.3")
    box.install(tensorflow_1_14())
    box.remove(f"{LIB}/libcudnn*")
    box.assert_finds("error", "library-missing", "installer")
    answer = box.json("fix")
    assert answer["plans"] == [] and "no apt repository" in text_of(answer["refused"])


@pytest.mark.parametrize("options", ["O0", "O1", "O2", "Os", "O2,no-store-merging,no-tree-vectorize"])
@pytest.mark.parametrize("version", ["7.0.5", "7.1.5"])
def test_the_cudnn_that_a_wheel_was_built_with_before_it_is_installed(jetson, tmp_path, options, version):
    wheel = tmp_path / "tensorflow_gpu-1.14.0-cp35-cp35m-linux_aarch64.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in tensorflow_1_14(cudnn_check(version, options)).items():
            archive.writestr(name, content.replace("x86_64", "aarch64") if isinstance(content, str) else content)
    (needs,) = answer_of(run([CUWHY, "needs", wheel, "--json"]))["packages"]
    assert (needs["cuda"], needs["cudnn"]) == ("9.0", version[:3])
    assert needs["jetpack"] == {"7.0.5": "3.2 to 3.3", "7.1.5": "3.3"}[version]


def test_a_listed_cudnn_that_does_not_open(tmp_path):
    answers_which_cudnn_and_why_it_does_not_open(tmp_path)


@pytest.fixture(scope="module")
def aarch64_templates(tmp_path_factory):
    return Templates(tmp_path_factory.mktemp("templates"), AARCH64)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUWHY_LAYOUTS", "8"))))
def test_random_layout_under_qemu(tmp_path, aarch64_templates, seed):
    """Without a cache, which takes the aarch64 ldconfig of tests/real."""
    glibc = Glibc(GLIBC / LOADER, GLIBC / "libc.so.6", lib="lib/aarch64-linux-gnu")
    layout = RandomLayout(Root(tmp_path / "root", aarch64_templates, glibc), seed)
    layout.cache_format = None
    check_against_loader(layout.fill())
