"""cuwhy configure on small machines of text files. TensorFlow's own script judges the search in tests/real."""

import re
import shutil
import subprocess

import pytest
from fake_builds import WINDOWS_CUDA, Disk, faults
from fake_machine import CUWHY


def assert_only(answer, code, pattern):
    assert [each for each, _ in faults(answer)] == [code], faults(answer)
    assert re.search(pattern, faults(answer)[0][1]), faults(answer)


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path)


@pytest.fixture
def linux(disk):
    disk.toolkit("/opt/cuda", "10.1")
    disk.cudnn("/opt/cudnn", "7.6.1")
    disk.checkout("1.14.0")
    disk.write("/usr/bin/gcc-7")
    disk.write("/usr/bin/g++-7")
    disk.write("/opt/bazel-0.25.2")
    (disk.root / "usr/bin/bazel").symlink_to("/opt/bazel-0.25.2")
    return disk


@pytest.fixture
def windows(disk):
    disk.windows = True
    disk.write("/WINDOWS/system32/bazel.exe")
    disk.toolkit(WINDOWS_CUDA, "10.1", lib="lib/x64")
    disk.cudnn("/Users/me/Downloads/cudnn-10.1-windows10-x64-v7.6.5.32/cuda", "7.6.5", lib="lib/x64")
    disk.write("/Program Files (x86)/Microsoft Visual Studio/2019/BuildTools/VC/Tools/MSVC/14.29.30133/bin/x")
    disk.write("/Program Files/Microsoft Visual Studio/2022/Community/VC/Tools/MSVC/14.38.33130/bin/x")
    disk.checkout("2.3.0")
    return disk


def test_printed_settings_raise_no_finding_when_given_back(linux):
    answer = linux.ask()
    assert faults(answer) == [] and answer["settings"]["TF_CUDA_PATHS"] == "/opt/cuda,/opt/cudnn"
    assert linux.ask(**answer["settings"])["findings"] == []
    assert {"prompt": "CUDA SDK version", "answer": "10.1"} in answer["prompts"]


@pytest.mark.parametrize(
    ("name", "value", "code", "pattern"),
    [
        ("TF_CUDA_VERSION", "10.1.168", "build-version-rejected", "too many parts"),
        ("TF_CUDNN_VERSION", "7.4", "build-version-rejected", "cudnn.h of version 7.4"),
        ("TF_NCCL_VERSION", "1.3", "build-version-rejected", "nccl.h"),
        ("TF_CUDA_PATHS", "5.0", "build-cuda-not-found", "no folder"),
        ("TF_CUDA_PATHS", "/opt/cuda", "build-cuda-not-found", "cudnn.h"),
        ("TF_CUDA_PATHS", "/opt/cuda/bin,/opt/cudnn", "build-path-spelling", "root"),
        ("TF_CUDA_PATHS", "/opt/cuda:/opt/cudnn", "build-path-spelling", "commas"),
        ("TF_CUDA_PATHS", "/opt/cuda, /opt/cudnn", "build-path-spelling", "space"),
        ("PATH", "$PATH:/usr/bin", "build-path-spelling", "literal"),
        ("PATH", "/usr/bin:/opt/cuda/bin${PATH:+:${PATH}}", "build-path-spelling", r"literal text \$\{PATH\},"),
        ("GCC_HOST_COMPILER_PATH", "/usr/bin", "build-compiler-unsupported", "a folder"),
        ("GCC_HOST_COMPILER_PATH", "gcc-7", "build-compiler-unsupported", "not a name"),
        ("TF_CUDA_COMPUTE_CAPABILITIES", "6.1,3.8", "build-invalid-capability", "no GPU has"),
        ("TF_CUDA_COMPUTE_CAPABILITIES", "8.6", "build-invalid-capability", "CUDA 11.1"),
        ("TF_CUDA_COMPUTE_CAPABILITIES", "sm_61", "build-invalid-capability", "X.Y"),
        ("GCC_HOST_COMPILER_PATH", "/usr/bin/gcc-9", "build-compiler-unsupported", "none after 8"),
        ("CC_OPT_FLAGS", "-O2 mavx", "build-flag-invalid", "mavx"),
    ],
)
def test_one_wrong_answer_is_one_finding(linux, name, value, code, pattern):
    linux.write("/usr/bin/gcc-9")
    answer = linux.ask(**{"TF_CUDA_PATHS": "/opt/cuda,/opt/cudnn", name: value})
    assert_only(answer, code, pattern)
    assert answer["settings"]["GCC_HOST_COMPILER_PATH"] == "/usr/bin/gcc-7"


RC = 'build --action_env TF_CUDA_PATHS="/opt/cuda,/opt/cudnn"\nbuild --action_env TF_CUDA_VERSION="10.1.168"\n'


@pytest.mark.parametrize(
    "content",
    [
        RC,
        RC.replace("\n", "\r\n"),
        RC.encode("utf-8-sig"),
        RC.encode("utf-16"),
        RC.replace('"', "'"),
        RC.replace('"', "").strip(),
        RC.replace("_env ", "_env="),
        RC.replace("_env ", "_env \\\n\t"),
        RC.replace("\n", " # it's mine\n") + "# build --action_env TF_CUDA_VERSION=9\n",
        RC + "build:rocm --action_env TF_CUDA_VERSION=9\n",
    ],
)
def test_rc_file_reads_the_same_however_it_is_saved(linux, content):
    linux.write("/tf/.tf_configure.bazelrc", content)
    assert_only(linux.ask(), "build-version-rejected", r"^TF_CUDA_VERSION=10\.1\.168 in \.tf_configure\.bazelrc:")


def test_answers_of_a_cpu_build_are_no_fault(linux):
    linux.write("/tf/.tf_configure.bazelrc", 'build --action_env TF_NEED_CUDA="0"\n')
    assert faults(linux.ask()) == []


def test_bazel_searches_again_below_the_saved_toolkit_path(linux):
    (linux.root / "opt/cuda/include/cupti.h").rename(linux.root / "opt/cudnn/include/cupti.h")
    assert_only(linux.ask(), "build-cuda-not-found", "cupti.h")


def test_user_rc_file_wins(linux):
    linux.write("/tf/.tf_configure.bazelrc", RC)
    linux.write("/tf/.bazelrc.user", "build --action_env=TF_CUDA_VERSION=10.1 --copt=mavx\n")
    assert_only(linux.ask(), "build-flag-invalid", r"\.bazelrc\.user:1")


def test_bazel_outside_the_range_of_the_release(linux):
    linux.checkout("2.1.0")
    assert_only(linux.ask(), "build-tool-unsuitable", r"0\.25\.2.*0\.27\.1 to 0\.29\.1")


def test_bazel_from_dpkg_and_bazelisk(linux):
    (linux.root / "usr/bin/bazel").unlink()
    linux.write("/usr/bin/bazel")
    linux.write("/var/lib/dpkg/status", "Package: bash\nVersion: 5.2\n\nPackage: bazel\nVersion: 6.5.0\n")
    assert_only(linux.ask(), "build-tool-unsuitable", "Bazel is 6.5.0")
    linux.write("/usr/bin/bazel", "github.com/bazelbuild/bazelisk")
    answer = linux.ask()
    assert faults(answer) == [] and answer["settings"]["USE_BAZEL_VERSION"] == "0.24.1"


def test_tested_toolkit_is_preferred_and_cuda_picks_another(linux):
    linux.toolkit("/usr/local/cuda-10.0", "10.0")
    assert linux.ask()["settings"]["TF_CUDA_VERSION"] == "10.0"
    assert linux.ask("/tf", "--cuda", "10.1")["settings"]["TF_CUDA_VERSION"] == "10.1"
    assert linux.ask(TF_CUDA_VERSION="10.1.168")["settings"]["TF_CUDA_VERSION"] == "10.1"
    assert "10.1 in /opt/cuda" in linux.run("/tf", "--cuda", "12").stderr


def test_file_that_only_bazel_wants_is_named(linux):
    (linux.root / "opt/cuda/lib64/libcudart_static.a").unlink()
    answer = linux.ask()
    assert_only(answer, "build-cuda-not-found", "Bazel finds no .*libcudart_static.a")
    assert answer["script"] == [] and "--for build" in answer["findings"][0]["advice"][0]


def test_install_paths_up_to_1_13(linux):
    assert_only(linux.ask("--tensorflow", "1.12"), "build-toolkit-mismatch", r"libcublas\.so\.10\.1")
    linux.toolkit("/usr/local/cuda-9.0", "9.0")
    settings = linux.ask("--tensorflow", "1.12")["settings"]
    assert (settings["CUDA_TOOLKIT_PATH"], settings["CUDNN_INSTALL_PATH"]) == ("/usr/local/cuda-9.0", "/opt/cudnn")
    assert settings["TF_NCCL_VERSION"] == "1.3" and "TF_CUDA_PATHS" not in settings


def test_split_toolkit_gets_a_folder_of_links(disk):
    disk.toolkit("/usr", "11.2", lib="lib/x86_64-linux-gnu", libdevice="lib/nvidia-cuda-toolkit/libdevice")
    disk.cudnn("/usr", "8.1.0", lib="lib/x86_64-linux-gnu")
    disk.checkout("2.11.0")
    answer = disk.ask()
    assert answer["complete"]
    assert answer["links"]["/tf/cuda-11.2-links/nvvm/libdevice"] == "/usr/lib/nvidia-cuda-toolkit/libdevice"


def test_hermetic_versions_follow_the_gpu_and_must_be_exact(linux):
    linux.write("/new/tensorflow/tf_version.bzl", 'TF_VERSION = "2.19.1"\n')
    assert linux.ask("/new", "--gpu", "8.6")["settings"]["HERMETIC_CUDA_VERSION"] == "12.5.1"
    answer = linux.ask("/new", "--gpu", "12.0", HERMETIC_CUDA_VERSION="12.5")
    assert_only(answer, "build-version-rejected", "12.5 in")
    wanted = dict(CUDA_VERSION="12.8.0", CUDNN_VERSION="9.7.0", CUDA_COMPUTE_CAPABILITIES="compute_120")
    assert {name: answer["settings"][f"HERMETIC_{name}"] for name in wanted} == wanted


def test_windows_in_any_letter_case(windows):
    answer = windows.ask(
        "c:\\TF", Path="C:\\Windows\\System32", cuda_path="c:" + WINDOWS_CUDA.upper().replace("/", "\\")
    )
    assert faults(answer) == []
    assert answer["settings"]["TF_CUDA_PATHS"] == "C:" + WINDOWS_CUDA
    assert (
        answer["settings"]["CUDNN_INSTALL_PATH"].endswith("v7.6.5.32/cuda")
        and "/2019/" in answer["settings"]["BAZEL_VC"]
    )
    assert not any("\\" in value or "," in value for value in answer["settings"].values())
    assert f"set TF_CUDA_PATHS=C:{WINDOWS_CUDA}" in answer["script"]
    assert f"$env:TF_CUDA_PATHS = 'C:{WINDOWS_CUDA}'" in windows.run("C:/tf", "--shell", "powershell").stdout


@pytest.mark.parametrize(
    ("name", "spoil", "code", "pattern"),
    [
        ("CUDNN_INSTALL_PATH", lambda right: right.replace("/", "\\"), "build-path-spelling", "backslashes"),
        ("CUDNN_INSTALL_PATH", lambda right: right + "/lib/x64", "build-path-spelling", "root"),
        ("TF_CUDA_PATHS", lambda right: right.replace(" ", "\\ "), "build-path-spelling", "before a space"),
        ("TF_CUDA_PATHS", lambda right: right + ",C:/Users", "build-path-spelling", "two drive paths"),
        ("TF_CUDA_PATHS", lambda right: right + ";C:/Users", "build-path-spelling", "commas only"),
        (
            "BAZEL_VC",
            lambda _: r"C:\Program Files\Microsoft Visual Studio\2022\Community\VC",
            "build-tool-unsuitable",
            "1938",
        ),
    ],
)
def test_windows_answers(windows, name, spoil, code, pattern):
    right = windows.ask()["settings"] | {"PATH": "C:\\Windows\\System32"}
    assert_only(windows.ask(**right | {name: spoil(right[name])}), code, pattern)


def test_another_drive_is_unknown_not_wrong(windows):
    assert faults(windows.ask(PATH="C:/Windows/System32", TF_CUDA_PATHS="D:/cuda")) == []


def test_windows_has_no_cuda_build_after_2_10(windows):
    assert_only(windows.ask("--tensorflow", "2.11"), "build-tool-unsuitable", "no CUDA build")


def test_cmake_with_a_stale_cache(linux):
    linux.write("/app/CMakeLists.txt")
    linux.write("/app/build/CMakeCache.txt", "CMAKE_CUDA_COMPILER:FILEPATH=/usr/local/cuda-9.0/bin/nvcc\n")
    answer = linux.ask("/app", "--for", "cmake", "--gpu", "7.5")
    assert_only(answer, "build-toolkit-mismatch", "no longer exists")
    wanted = dict(CUDACXX="/opt/cuda/bin/nvcc", CUDAHOSTCXX="/usr/bin/g++-7", CUDAARCHS="75", CUDNN_ROOT="/opt/cudnn")
    assert wanted.items() <= answer["settings"].items()
    (linux.root / "opt/cuda/lib64/libcudart.so").unlink()
    assert_only(linux.ask("--for", "cmake"), "build-cuda-not-found", "-lcudart")


@pytest.fixture
def for_torch(linux):
    site = "/usr/lib/python3.8/site-packages"
    for file in (
        "/usr/bin/python3.8",
        "/usr/lib/python3.8/os.py",
        f"{site}/torch/__init__.py",
        f"{site}/torch/lib/libtorch_cuda.so",
    ):
        linux.write(file)
    linux.write(f"{site}/torch/version.py", "__version__ = '1.13.1'\ncuda = '11.7'\n")
    linux.toolkit("/usr/local/cuda-11.7", "11.7", gcc=11)
    return ("--for", "torch-extension", "--python", "/usr/bin/python3.8", "--gpu", "8.6")


def test_torch_extension_needs_the_major_of_torch(linux, for_torch):
    answer = linux.ask(*for_torch, CUDA_HOME="/opt/cuda")
    assert_only(answer, "build-toolkit-mismatch", "CUDA 10.1, but torch is built with 11.7")
    wanted = dict(
        CUDA_HOME="/usr/local/cuda-11.7", TORCH_CUDA_ARCH_LIST="8.6+PTX", CC="/usr/bin/gcc-7", CXX="/usr/bin/g++-7"
    )
    assert answer["settings"] == wanted and linux.ask(*for_torch, **wanted)["findings"] == []
    assert_only(
        linux.ask(*for_torch, **wanted | {"TORCH_CUDA_ARCH_LIST": "7.5,8.6"}), "build-invalid-capability", "semicolons"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["/opt"], "no TensorFlow checkout"),
        (["/gone"], "no folder /gone"),
        (["/opt", "--for", "cmake"], "no CMake project"),
        (["/tf", "--cuda", "new"], "no version"),
        (["/tf", "--run"], "--root"),
    ],
)
def test_question_that_cannot_be_answered(linux, arguments, message):
    done = linux.run(*arguments)
    assert done.returncode == 2 and message in done.stderr


def test_run_keeps_every_former_rc_file(disk):
    disk.toolkit("/cuda's", "10.1", gcc=99)
    disk.cudnn("/cuda's", "7.6.5")
    disk.checkout("1.14.0")
    disk.write("/bin/bazel", "#!/bin/sh\necho bazel 0.25.2\n")
    saves = 'echo "build --action_env TF_CUDA_PATHS=\\"$TF_CUDA_PATHS\\"" > .tf_configure.bazelrc'
    disk.write("/tf/configure", f'#!/bin/sh\nread -r _ && exit 3\n[ -z "$TF_CUBLAS_VERSION" ] && {saves}\n')
    disk.write("/tf/.tf_configure.bazelrc", RC)
    env = dict(PATH=f"{disk.root}/bin:/usr/bin:/bin", CUDA_HOME=f"{disk.root}/cuda's", TF_CUBLAS_VERSION="9")
    for _ in range(2):
        command = [CUWHY, "configure", disk.root / "tf", "--cuda", "10.1", "--run"]
        done = subprocess.run(command, env=env, input="y\n", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert env["CUDA_HOME"] in (disk.root / "tf/.tf_configure.bazelrc").read_text()
    assert (disk.root / "tf/.tf_configure.bazelrc.former").read_text() == RC


def advice(answer):
    return " ".join(line for each in answer["findings"] for line in each["advice"])


def test_present_capabilities_are_kept_when_no_gpu_is_known(linux, for_torch):
    name = "TF_CUDA_COMPUTE_CAPABILITIES"
    assert linux.ask(**{name: "7.0,3.8,6.1"})["settings"][name] == "6.1,7.0"
    assert linux.ask("/tf", "--gpu", "7.5", **{name: "6.1"})["settings"][name] == "7.5"
    assert "--gpu" in advice(linux.ask(**{name: "3.8"}))
    assert linux.ask("--for", "cmake", CUDAARCHS="61-real;75")["settings"]["CUDAARCHS"] == "61;75"
    settings = linux.ask(*for_torch[:-2], TORCH_CUDA_ARCH_LIST="7.5 8.6+PTX")["settings"]
    assert settings["TORCH_CUDA_ARCH_LIST"] == "7.5;8.6+PTX"


def test_answer_in_the_environment_and_saved_is_reported_once(linux):
    linux.write("/tf/.tf_configure.bazelrc", RC)
    assert_only(linux.ask(TF_CUDA_VERSION="10.1.168"), "build-version-rejected", "bazelrc")
    linux.write("/tf/.tf_configure.bazelrc", "build --action_env TF_CUDA_COMPUTE_CAPABILITIES=6.1\n")
    assert_only(linux.ask(TF_CUDA_COMPUTE_CAPABILITIES="3.8"), "build-invalid-capability", "environment")


def test_leftover_path_is_to_be_unset_not_emptied(linux):
    answer = linux.ask(TF_CUDA_PATHS="/opt/cuda,/opt/cudnn", CUDA_TOOLKIT_PATH="/gone")
    assert "leave CUDA_TOOLKIT_PATH unset" in advice(answer)
    assert answer["prompts"][0] == {"prompt": "(first unset)", "answer": "CUDA_TOOLKIT_PATH"}


def test_toolkit_far_older_than_the_release(linux):
    (linux.root / "usr/bin/bazel").unlink()
    linux.write("/usr/bin/bazel", "bazelisk")
    assert_only(linux.ask("--tensorflow", "2.17"), "build-toolkit-mismatch", "may not compile")


def test_gcc_without_its_cxx_half_is_passed_over(linux):
    linux.write("/usr/bin/gcc-8")
    linux.write("/usr/lib/gcc/x86_64-linux-gnu/8/cc1")
    assert linux.ask()["settings"]["GCC_HOST_COMPILER_PATH"] == "/usr/bin/gcc-7"
    (linux.root / "usr/bin/gcc-7").unlink()
    assert_only(linux.ask(), "build-compiler-unsupported", "cc1plus")


def test_blackwell_is_left_to_nvcc(linux):
    linux.write("/usr/bin/clang-19")
    for gpu, uses_clang in ("9.0", "1"), ("12.0", "0"):
        assert linux.ask("--tensorflow", "2.19", "--gpu", gpu)["settings"]["TF_CUDA_CLANG"] == uses_clang


@pytest.mark.parametrize(
    ("line", "code", "pattern"),
    [
        ("", "build-cuda-not-found", "cuDNN install path"),
        ('build --action_env CUDNN_INSTALL_PATH="C:\\tools\\cuda\\"', "build-path-spelling", "backslashes"),
        ('build --action_env CUDNN_INSTALL_PATH="/c/tools/cuda"', "build-path-spelling", "MSYS2"),
    ],
)
def test_cannot_find_cudnn_install_path_gets_the_value(windows, line, code, pattern):
    windows.checkout("1.13.1")
    windows.write(f"{WINDOWS_CUDA}/extras/CUPTI/lib64/cupti.lib")
    windows.cudnn("/tools/cuda", "7.6.6", lib="lib/x64")
    windows.write("/tf/.tf_configure.bazelrc", f'build --action_env CUDA_TOOLKIT_PATH="C:{WINDOWS_CUDA}"\n{line}\n')
    answer = windows.ask(PATH="C:/Windows/System32")
    assert_only(answer, code, pattern)
    assert advice(answer) == "Use CUDNN_INSTALL_PATH=C:/tools/cuda."


def test_installs_on_another_drive_are_not_called_missing(windows):
    elsewhere = dict(CUDA_PATH="D:\\cuda", PATH="D:\\bin", TF_CUDA_VERSION="11.2", TF_CUDA_COMPUTE_CAPABILITIES="8.6")
    assert faults(windows.ask(**elsewhere)) == []
    shutil.rmtree(windows.root / "Users")
    assert faults(windows.ask(PATH="D:/bin", CUDNN_INSTALL_PATH="D:/cudnn")) == []
    shutil.rmtree(windows.root / WINDOWS_CUDA[1:])
    for build in "tensorflow", "cmake":
        answer = windows.ask("--for", build, *["/tf"] * (build != "cmake"), **elsewhere)
        assert faults(answer) == [] and not answer["complete"]


def test_cmake_cache_is_kept_and_its_weight_is_told(linux):
    assert "no nvcc on PATH" in linux.run("--for", "cmake").stdout
    linux.write("/app/CMakeLists.txt")
    linux.write("/app/build/CMakeCache.txt", "CMAKE_CUDA_ARCHITECTURES:STRING=52\n")
    arguments = ("/app", "--for", "cmake", "--gpu", "7.5")
    assert "-DCMAKE_CUDA_ARCHITECTURES=75" in linux.ask(*arguments)["remarks"][0]
    linux.write("/app/build/CMakeCache.txt", "CMAKE_CUDA_COMPILER:FILEPATH=/gone/nvcc\n")
    linux.write("/app/build/CMakeCache.txt.former")
    assert "cmake -E rename build/CMakeCache.txt build/CMakeCache.txt.former2" in linux.ask(*arguments)["script"]


def test_torch_extension_with_the_compiler_beside_nvcc(linux, for_torch):
    linux.write("/usr/bin/gcc-14")
    (linux.root / "usr/bin/gcc").symlink_to("gcc-14")
    home = dict(CUDA_HOME="/usr/local/cuda-11.7")
    assert_only(linux.ask(*for_torch, **home), "build-compiler-unsupported", "gcc 14")
    assert faults(linux.ask(*for_torch, **home, NVCC_CCBIN="/usr/bin/g++-7")) == []
    (linux.root / "usr/local/cuda-11.7/bin/gcc").symlink_to("/usr/bin/gcc-7")
    assert faults(linux.ask(*for_torch, **home)) == []


def test_torch_extension_with_the_layout_of_conda(linux, for_torch):
    toolkit = linux.root / "usr/local/cuda-11.7"
    (toolkit / "include/cusparse.h").unlink()
    (toolkit / "targets/x86_64-linux").mkdir(parents=True)
    (toolkit / "include").rename(toolkit / "targets/x86_64-linux/include")
    answer = linux.ask(*for_torch, CUDA_HOME="/usr/local/cuda-11.7", CPATH="/mine")
    assert answer["settings"]["CPATH"] == "/usr/local/cuda-11.7/targets/x86_64-linux/include:/mine"
    assert faults(answer) == [] and "lacks cusparse.h" in answer["findings"][0]["summary"]


def test_configure_cuts_the_cudnn_version_from_1_7(linux):
    linux.toolkit("/usr/local/cuda", "9.0")
    answers = dict(TF_CUDA_VERSION="9.0", TF_CUDNN_VERSION="7.0", CUDNN_INSTALL_PATH="/opt/cudnn")
    assert faults(linux.ask("--tensorflow", "1.7", **answers)) == []
    assert_only(linux.ask("--tensorflow", "1.6", **answers), "build-cuda-not-found", r"libcudnn\.so\.7\.0")
