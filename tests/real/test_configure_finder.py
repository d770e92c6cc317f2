"""TensorFlow's own find_cuda_config.py judges cuwhy's replay of it, and the answers that cuwhy prints.

CUWHY_FINDER and CUWHY_FINDER_RELEASE name another copy of the script, and the release that it is from.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = "tensorflow-base=2.19.1=cpu_py312h0c7c805_55"
# The copy in 2.19.1 is what 2.17, the last release to run it, has.
RELEASE = os.environ.get("CUWHY_FINDER_RELEASE", "2.17.0")
IS_OLD = RELEASE.startswith("1.")
CUDAS = ["9.2.148", "10.0.130", "10.1.243", "10.2.89"] + ([] if IS_OLD else ["11.0.221", "11.8.89", "12.3.107"])
CUDNNS = ["7.4.2", "7.6.5"] + ([] if IS_OLD else ["8.6.0", "8.9.7"])
MATH = dict(
    cublas="cublas_api.h", cusolver="cusolver_common.h", curand="curand.h", cufft="cufft.h", cusparse="cusparse.h"
)


@pytest.fixture(scope="session")
def finder(tmp_path_factory):
    if named := os.environ.get("CUWHY_FINDER"):
        return Path(named)
    kept = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "cuwhy-dev/find_cuda_config-2.19.1.py"
    if not kept.exists():
        prefix = tmp_path_factory.mktemp("conda") / "tensorflow"
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", prefix, "--no-deps", "-c", "conda-forge", PACKAGE], check=True
        )
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(prefix / "include/tensorflow/third_party/gpus/find_cuda_config.py", kept)
        shutil.rmtree(prefix)
    return kept


class Layout:
    """A random machine, in which a few files are missing or misplaced."""

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.loss = self.random.choice([0, 0, 0, 0.01, 0.05])
        (root / "home/user").mkdir(parents=True)
        self.cudas = self.random.sample(CUDAS, self.random.choice([1, 1, 2]))
        self.toolkits = self.random.sample(
            ["/opt/cuda", "/usr/local/cuda", "/usr", "/home/user/my cuda"], len(self.cudas)
        )
        for prefix, cuda in zip(self.toolkits, self.cudas, strict=True):
            self.toolkit(prefix, cuda)
        self.cudnn = self.random.choice(CUDNNS)
        header = "cudnn.h" if self.cudnn < "8" else "cudnn_version.h"
        self.places = dict(
            CUDNN=self.extra("cudnn", header, "CUDNN_", "PATCHLEVEL", self.cudnn),
            NCCL=self.extra("nccl", "nccl.h", "NCCL_", "PATCH", "2.4.8"),
            TENSORRT=self.extra("nvinfer", "NvInferVersion.h", "NV_TENSORRT_", "PATCH", "5.1.5" if IS_OLD else "8.6.1"),
        )

    def write(self, path, text=""):
        if self.random.random() >= self.loss:
            file = self.root / path.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755)

    def toolkit(self, prefix, cuda):
        major, minor, _ = map(int, cuda.split("."))
        short = f"{major}.{minor}"
        is_split = prefix == "/usr"
        include = f"{prefix}/" + (
            "include" if is_split else self.random.choice(["include"] * 4 + ["targets/x86_64-linux/include"])
        )
        lib = f"{prefix}/" + ("lib/x86_64-linux-gnu" if is_split else self.random.choice(["lib64", "lib64", "lib"]))
        self.write(f"{include}/cuda.h", f"#define CUDA_VERSION {major * 1000 + minor * 10}\n")
        self.write(f"{include}/nvml.h")
        self.write(f"{prefix}/bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {short}, V{cuda}'\n")
        self.write(f"{prefix}/{'lib/nvidia-cuda-toolkit' if is_split else 'nvvm'}/libdevice/libdevice.10.bc")
        for name in (
            "libcudart_static.a",
            "stubs/libcuda.so",
            "libcudart.so." + {11: "11.0", 12: "12"}.get(major, short),
        ):
            self.write(f"{lib}/{name}")
        in_extras = not is_split and self.random.random() < 0.6
        self.write(f"{prefix}/extras/CUPTI/include/cupti.h" if in_extras else f"{include}/cupti.h")
        self.write(f"{prefix + '/extras/CUPTI/lib64' if in_extras else lib}/libcupti.so.{12 if major == 12 else short}")
        suffix = major if (major, minor) >= (10, 1) else short
        for name, header in MATH.items():
            self.write(f"{include}/{header}", self.macros(f"{name.upper()}_VER_", "PATCH", f"{major}.{minor}.1"))
            self.write(f"{lib}/lib{name}.so.{suffix}")
        self.write(f"{lib}/libcublasLt.so.{suffix}")

    @staticmethod
    def macros(prefix, last, version):
        names = ("MAJOR", "MINOR", last)
        return "".join(f"#define {prefix}{name} {part}\n" for name, part in zip(names, version.split("."), strict=True))

    def extra(self, stem, header, prefix, last, version):
        place = self.random.choice([self.toolkits[0], "/usr", f"/opt/{stem}", f"/home/user/{stem}"])
        include = self.random.choice(["include", "include", "include/x86_64-linux-gnu"])
        lib = "lib/x86_64-linux-gnu" if place == "/usr" else self.random.choice(["lib64", "lib"])
        self.write(f"{place}/{include}/{header}", self.macros(prefix, last, version))
        if header == "cudnn_version.h":
            self.write(f"{place}/{include}/cudnn.h")
        self.write(f"{place}/{lib}/lib{stem}.so.{version.split('.')[0]}")
        return place

    def settings(self):
        choose, toolkit = self.random.choice, self.toolkits[0]
        paths = [path for path in {*self.toolkits, *self.places.values()} if path]
        paths = [path for path in sorted(paths) if self.random.random() < 0.93]
        paths += choose([[]] * 4 + [["5.0"], [""], [toolkit + "/lib64"], ["/opt/*"], [" /usr"]])
        self.random.shuffle(paths)
        cuda, cudnn = self.cudas[0].split("."), self.cudnn.split(".")
        options = dict(
            TF_CUDA_VERSION=[".".join(cuda[:n]) for n in (0, 1, 1, 2, 2, 2, 2, 3)] + ["1", "9.0"],
            TF_CUDNN_VERSION=[".".join([*cudnn, "34"][:n]) for n in (0, 1, 1, 2, 2, 3, 3, 4)] + ["6"],
            TF_CUBLAS_VERSION=["", cuda[0], cuda[0], "9"],
            TF_NCCL_VERSION=["", "2", "2", "2.4", "1.3"],
            TF_NEED_TENSORRT=["0", "1"],
            CUDA_TOOLKIT_PATH=[*self.toolkits * 3, toolkit + "/", toolkit + "/bin", "/opt/cu*"],
            CUDNN_INSTALL_PATH=[self.places["CUDNN"]] * 4 + [self.places["CUDNN"] + "/lib64", "/opt/cudnn,/usr"],
            NCCL_INSTALL_PATH=[self.places["NCCL"]] * 3 + [toolkit],
        )
        chosen = {name: choose(values) for name, values in options.items() if self.random.random() < 0.4}
        return chosen | {"TF_CUDA_PATHS": ",".join(paths)}


def judged(finder, root, settings):
    """The script's findings with `root` standing for /, or None if it refuses."""
    env = {
        name: ",".join(f"{root}{each}" if each.startswith("/") else each for each in value.split(","))
        for name, value in settings.items()
    }
    wanted = ["cuda", "cudnn"] + ["tensorrt"] * (settings.get("TF_NEED_TENSORRT") == "1")
    wanted += ["nccl"] * bool(settings.get("TF_NCCL_VERSION"))
    done = subprocess.run([sys.executable, "-S", finder, *wanted], env=env, cwd=root, capture_output=True, text=True)
    if done.returncode:
        assert "Traceback" not in done.stderr, done.stderr
        return None
    return dict(line.replace(str(root), "").split(": ", 1) for line in done.stdout.splitlines())


def agrees(replay, found):
    if any(miss["pass"] == "configure" for miss in replay["misses"]):
        return found is None
    # Before 2.0 the script prints only TensorRT's major.
    return found is not None and all(
        replay["found"][key] == value or (IS_OLD and key == "tensorrt_version") for key, value in found.items()
    )


def test_replay_and_answers_on_random_layouts(finder, tmp_path):
    accepted = refused = answered = linked = 0
    for seed in range(300):
        root = tmp_path / str(seed)
        layout = Layout(root, seed)
        settings = layout.settings()
        flags = [
            word for name, value in (settings | {"HOME": "/home/user"}).items() for word in ("--env", f"{name}={value}")
        ]
        command = [os.environ["CUWHY"], "configure", "--tensorflow", RELEASE, "--root", root, "--json", *flags]
        answer = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
        found = judged(finder, root, settings)
        assert agrees(answer["search"]["present"], found), (seed, settings, answer["search"]["present"], found)
        accepted, refused = accepted + (found is not None), refused + (found is None)
        errors = [each["summary"] for each in answer["findings"] if each["severity"] == "error"]
        assert errors or answer["search"]["present"]["passes"], (seed, "refused without a finding")
        assert answer["complete"] or layout.loss, (seed, "a whole machine got no answers", errors)
        if not answer["complete"]:
            continue
        for link, target in answer["links"].items():
            (root / link[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / link[1:]).symlink_to(root / target[1:])
        kept = {name: value for name, value in settings.items() if name not in answer["unset"]}
        found = judged(finder, root, kept | answer["settings"])
        assert found and agrees(answer["search"]["proposed"], found), (seed, answer["settings"], found)
        as_saved = kept | answer["settings"] | {"CUDA_TOOLKIT_PATH": found["cuda_toolkit_path"]}
        assert judged(finder, root, as_saved), (seed, "Bazel's run of the script fails", as_saved)
        answered, linked = answered + 1, linked + bool(answer["links"])
    print(f"present: {accepted} accepted, {refused} refused; printed: {answered} accepted, {linked} through links")
    assert min(accepted, refused) >= 40 and answered >= 200 and linked >= 10
