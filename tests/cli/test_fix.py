"""The plans that fix prints, and the variables that env prints."""

import re
import shlex

import fake_packages as packages
import pytest
from fake_elf import library
from fake_machine import CONDA, CONDA_SITE, HOME, LIB, SITE, VENV, contents, script

RIGHT = f"{SITE}/nvidia/cudnn/lib"


@pytest.fixture
def lacking(tf):
    """All is healthy, but that there is no cuDNN."""
    tf.remove(f"{LIB}/libcudnn*")
    tf.ldconfig()
    return tf


def best(machine, *arguments):
    return machine.json("fix", *arguments)["plans"][0]


def words(plan):
    return shlex.split(script(plan))


def test_a_healthy_machine_needs_nothing(tf):
    assert tf.json("fix")["plans"] == [] and tf.json("env")["env"] == {}
    result = tf.cuwhy("env")
    assert (result.returncode, result.stdout) == (0, "")


def test_a_copy_on_disk_comes_first_then_the_environment_then_the_system(lacking):
    lacking.put("/opt/dnn/lib", packages.cudnn("8.9.7.29", "11.8"))
    before = contents(lacking.root)
    plans = lacking.json("fix")["plans"]
    assert [(plan["via"], plan["needs_root"], plan["tried"]) for plan in plans[:3]] == [
        ("environment", False, "real-files"),
        ("pip", False, "catalog"),
        ("apt", True, "catalog"),
    ]
    assert all(plan["changes"] and plan["undo"] for plan in plans) and contents(lacking.root) == before
    lacking.env |= plans[0]["env"]
    lacking.assert_healthy()


@pytest.mark.parametrize(("version", "cuda"), [("8.4.1.50", "11.8"), ("8.9.7.29", "12.3")])
def test_an_unsuitable_copy_is_not_offered(lacking, version, cuda):
    lacking.put("/opt/dnn/lib", packages.cudnn(version, cuda))
    assert not any("/opt/dnn" in script(plan) for plan in lacking.json("fix")["plans"])
    assert lacking.json("env")["env"] == {} and lacking.cuwhy("env").returncode == 1


def test_pip(lacking):
    plan = best(lacking, "--via", "pip")
    assert words(plan)[:4] == [f"{VENV}/bin/python", "-m", "pip", "install"]
    assert "nvidia-cudnn-cu11==8.6.0.163" in words(plan)
    lacking.put(SITE, packages.cudnn_wheel("8.6.0.163", "11.8"))
    lacking.env |= plan["env"]
    lacking.assert_healthy()


def test_uv(lacking):
    lacking.venv(settings="uv = 0.5.9\nversion_info = 3.11.2\n")
    assert words(best(lacking, "--via", "pip"))[:5] == ["uv", "pip", "install", "--python", f"{VENV}/bin/python"]


def test_a_wrong_cudnn_wheel_is_removed_and_no_second_cuda_is_added(lacking):
    lacking.put(SITE, packages.cudnn_wheel("8.9.7.29", "12.3"))
    lacking.env["LD_LIBRARY_PATH"] = RIGHT
    plans = lacking.json("fix")["plans"]
    assert re.search(r"uninstall .*nvidia-cudnn-cu12.*\n.* install .*nvidia-cudnn-cu11", script(plans[0]))
    assert not any(re.search(r"cublas|ln -s\S* \S*\.so\.12 ", script(plan)) for plan in plans)


def test_conda(box):
    box.conda()
    box.put(CONDA_SITE, packages.tensorflow())
    plan = best(box)
    assert plan["via"] == "conda" and not plan["needs_root"]
    assert {"conda-forge", CONDA, "cudatoolkit=11.8", "cudnn=8.9"} <= set(words(plan))


def test_apt_adds_the_repository_only_where_it_is_not_set_up(lacking):
    address = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2204/x86_64"
    plan = best(lacking, "--via", "apt")
    assert address in script(plan) and "libcudnn8=8.6.*+cuda11.?" in words(plan)
    lacking.write("/etc/apt/sources.list.d/cuda.list", f"deb {address}/ /\n")
    assert address not in script(best(lacking, "--via", "apt"))


@pytest.mark.parametrize(("via", "system"), [("apt", ("ubuntu", "22.04")), ("dnf", ("rocky", "9.3", "rhel fedora"))])
@pytest.mark.parametrize("purpose", ["run", "build"])
def test_system_packages_bring_no_driver_and_headers_only_for_a_build(box, via, system, purpose):
    box.system(*system)
    box.put(SITE, packages.tensorflow())
    plan = best(box, "--via", via, "--for", purpose)
    assert plan["via"] == via and plan["needs_root"]
    assert not any(re.fullmatch(r"cuda|cuda(-runtime)?-\d+-\d+|cuda-drivers.*|nvidia-driver.*", w) for w in words(plan))
    assert "libcudnn8" in script(plan) and "-11-8" in script(plan)
    assert ("libcudnn8-dev" in script(plan)) == (purpose == "build")


def test_a_build_needs_headers_even_where_all_runs(tf):
    assert "libcudnn8-dev" in script(best(tf, "--for", "build", "--via", "apt"))
    tf.put("/usr/include", packages.cudnn_header("8.6.0"))
    assert tf.json("fix", "--for", "build")["plans"] == []


def test_pacman_serves_the_current_cuda(box):
    box.system("manjaro", "", "arch")
    box.driver("620.10.01")
    box.put(SITE, packages.tensorflow("2.40.0", "13.0", "9"))
    assert words(best(box, "--via", "pacman"))[:5] == ["sudo", "pacman", "-S", "cuda", "cudnn"]


def test_the_archive_needs_no_root(lacking):
    plan = best(lacking, "--via", "archive")
    assert "cudnn-linux-x86_64-8.6.0.163_cuda11-archive.tar.xz" in script(plan)
    assert not plan["needs_root"] and "sudo" not in script(plan) and plan["env"]["LD_LIBRARY_PATH"].startswith(HOME)


@pytest.fixture
def xenial(box):
    box.system("ubuntu", "16.04", "debian")
    box.toolkit("9.0")
    return box


def test_tensorflow_1_5_from_the_table(xenial):
    plan = best(xenial, "tensorflow==1.5", "--via", "apt")
    assert "libcudnn7=7.0.*+cuda9.0" in words(plan) and "-dev" not in script(plan)
    assert "libcudnn7-dev=7.0.*+cuda9.0" in words(best(xenial, "tensorflow==1.5", "--via", "apt", "--for", "build"))
    text = " ".join(xenial.cuwhy("fix", "tensorflow==1.5").stdout.split())
    assert all(word in text for word in ["table", "runtime package", "developer package", "samples", "archive"])
    assert "cudnn-9.0-linux-x64-v7.tgz" in text


@pytest.mark.parametrize(
    ("via", "reason"), [("pip", "cuDNN 7.0"), ("conda", "conda environment"), ("dnf", "ubuntu"), ("pacman", "pacman")]
)
def test_a_route_that_cannot_serve_says_so_and_offers_another(xenial, via, reason):
    answer = xenial.json("fix", "tensorflow==1.5", "--via", via)
    assert reason in {each["via"]: each["reason"] for each in answer["refused"]}[via]
    assert answer["plans"][0]["via"] == "apt"


def test_pacman_has_one_version(lacking):
    lacking.system("arch", "")
    answer = lacking.json("fix", "--via", "pacman")
    assert "current" in answer["refused"][0]["reason"] and answer["plans"][0]["via"] == "pip"


def test_pip_is_refused_where_the_system_forbids_it(lacking):
    lacking.env["PATH"] = "/usr/bin"
    lacking.put("/usr/lib/python3/dist-packages", packages.tensorflow())
    assert best(lacking)["via"] == "pip"
    lacking.write("/usr/lib/python3.11/EXTERNALLY-MANAGED", "")
    answer = lacking.json("fix", "--via", "pip")
    assert "venv" in answer["refused"][0]["reason"] and answer["plans"][0]["via"] != "pip"


def test_an_old_copy_that_would_still_win_is_moved_aside(lacking):
    folder = "/usr/local/cuda-11.8/lib64"
    lacking.put(folder, packages.cudnn("8.4.1.50", "11.8"))
    lacking.ldconfig()
    plan = best(lacking, "--via", "apt")
    moves = [shlex.split(command)[2:] for command in plan["commands"] if command.startswith("sudo mv ")]
    assert f"{folder}/libcudnn.so.8" in [move[0] for move in moves] and "rm" not in words(plan)
    lacking.put(LIB, packages.cudnn("8.6.0.163", "11.8"))
    for source, target in moves:
        lacking.put(target, {source.rpartition("/")[2]: lacking.path(source).read_bytes()})
        lacking.remove(source)
    lacking.ldconfig()
    lacking.assert_healthy()
    assert ("apt-mark hold" in script(plan)) == ("apt-mark unhold" in " ".join(plan["undo"]))


def test_a_plan_that_would_break_another_package_is_not_shown(torch):
    """Both want libcudnn.so.8, for different CUDA majors; on the path, TensorFlow's would displace torch's."""
    torch.put(SITE, packages.tensorflow())
    torch.toolkit("11.8")
    torch.put("/opt/dnn/lib", packages.cudnn("8.6.0.163", "11.8"))
    plans = torch.json("fix", "tensorflow")["plans"]
    assert "apt" in [plan["via"] for plan in plans] and not any("LD_LIBRARY_PATH" in plan["env"] for plan in plans)


def test_another_build_only_where_nothing_else_can_work(torch):
    plan = best(torch, "--gpu", "12.0", "--driver", "570.86.10")
    assert words(plan)[-1] == "torch==2.10.0" and plan["tried"] == "untried"
    torch.remove(f"{SITE}/nvidia/cudnn", f"{SITE}/nvidia_cudnn*")
    assert not any("torch" in words(plan) for plan in torch.json("fix")["plans"])


def test_a_link_is_fixed_only_towards_its_own_soname(lacking):
    lacking.link(f"{LIB}/libcudnn.so.8", "libcudnn.so.8.5.0")
    lacking.write(f"{LIB}/libcudnn.so.8.9", library("libcudnn.so.9"))
    assert not any("libcudnn.so.8.9" in script(plan) for plan in lacking.json("fix")["plans"])


def test_env_drops_the_faulty_entry_and_keeps_the_others(tf):
    tf.put("/opt/old/lib", packages.cudnn("8.4.1.50", "11.8"))
    tf.env["LD_LIBRARY_PATH"] = "/srv/a:/opt/old/lib:/srv/b"
    assert tf.json("env")["env"] == {"LD_LIBRARY_PATH": "/srv/a:/srv/b"}
    tf.env["LD_LIBRARY_PATH"] = "/opt/old/lib"
    assert tf.json("env")["env"] == {"LD_LIBRARY_PATH": None}


def test_env_preloads_where_rpath_outranks_every_path(tf):
    tf.put(SITE, packages.tensorflow(rpath="/opt/built"))
    tf.write("/opt/built/libcufft.so.10", library("libcufft.so.10")[:2000])
    changes = tf.json("env")["env"]
    assert changes == {"LD_PRELOAD": "/usr/local/cuda-11.8/lib64/libcufft.so.10"}
    tf.env |= changes
    tf.assert_healthy()


def test_env_sets_xla_flags_and_keeps_those_there(tf):
    tf.remove("/usr/local/cuda")
    tf.env["XLA_FLAGS"] = "--xla_dump_to=/tmp/d"
    assert tf.json("env")["env"] == {"XLA_FLAGS": "--xla_dump_to=/tmp/d --xla_gpu_cuda_data_dir=/usr/local/cuda-11.8"}


@pytest.mark.parametrize(
    ("shell", "pattern"),
    [
        ("sh", r"export LD_LIBRARY_PATH='?/opt/dnn'?"),
        ("fish", r"set -gx LD_LIBRARY_PATH '?/opt/dnn'?"),
        ("powershell", r"\$env:LD_LIBRARY_PATH = '/opt/dnn'"),
        ("cmd", r'set "?LD_LIBRARY_PATH=/opt/dnn"?'),
    ],
)
def test_env_speaks_each_shell(lacking, shell, pattern):
    lacking.put("/opt/dnn", packages.cudnn("8.6.0.163", "11.8"))
    assert re.fullmatch(pattern + "\n", lacking.cuwhy("env", "--shell", shell).stdout)


def test_a_wheel_that_is_only_off_the_path_is_not_installed_again(lacking):
    lacking.put(SITE, packages.cudnn_wheel("8.6.0.163", "11.8"))
    for options in ([], ["--via", "pip"]):
        plans = lacking.json("fix", *options)["plans"]
        assert plans[0]["env"] == {"LD_LIBRARY_PATH": RIGHT}
        assert "pip" not in [plan["via"] for plan in plans]
        assert "No pip plan: the packages are already installed" in lacking.cuwhy("fix", *options).stdout
