"""check FILE. The versions are real ones, whose fate is known from installing them."""

import codecs
import re

import pytest
from fake_machine import CUWHY, answer_of, assert_refused, put, run

AMPERE = ("--gpu", "8.6", "--driver", "570.86.15")
PASCAL = ("--gpu", "GTX 1080 Ti", "--driver", "535.104.05")
INDEX = "https://download.pytorch.org/whl"
# Pinned and complete, as `pip freeze` writes it.
TORCH_FROZEN = """torch==2.5.1 triton==3.1.0 nvidia-cuda-nvrtc-cu12==12.4.127 nvidia-cuda-runtime-cu12==12.4.127
nvidia-cuda-cupti-cu12==12.4.127 nvidia-cudnn-cu12==9.1.0.70 nvidia-cublas-cu12==12.4.5.8 nvidia-cufft-cu12==11.2.1.3
nvidia-curand-cu12==10.3.5.147 nvidia-cusolver-cu12==11.6.1.9 nvidia-cusparse-cu12==12.3.1.170 nvidia-nccl-cu12==2.21.5
nvidia-nvtx-cu12==12.4.127 nvidia-nvjitlink-cu12==12.4.127""".replace(" ", "\n")


class Folder:
    """Files of this computer, judged for a fake machine that has no CUDA."""

    def __init__(self, box, path):
        self.box = box
        self.path = path

    def ask(self, name, text, *flags):
        put(self.path, {name: text})
        return run(self.box.command("check", self.path / name, *flags))

    def answer(self, name, text, *flags):
        return answer_of(self.ask(name, text, *(flags or AMPERE), "--json"))

    def faults(self, name, text, *flags):
        return [each for each in self.answer(name, text, *flags)["findings"] if each["severity"] != "note"]

    def only(self, name, text, *flags):
        (fault,) = self.faults(name, text, *flags)
        return fault


@pytest.fixture
def folder(box, tmp_path):
    return Folder(box, tmp_path / "project")


def outline(finding):
    return finding["severity"], finding["code"], finding["line"], [edit["to"] for edit in finding["edits"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("torch==2.5.1\ntorchaudio", ("error", "companion-mismatch", 2, ["torchaudio==2.5.1"])),
        ("torch==2.5.1\ntorchvision==0.22.0", ("error", "companion-mismatch", 2, ["torchvision==0.20.1"])),
        ("torch==2.10.0\n\ntorchcodec==1.0.0", ("error", "companion-mismatch", 3, ["torchcodec==0.10.0"])),
        ("torch==2.1.2\nnumpy==2.1.3", ("error", "numpy-mismatch", 2, ["numpy==1.26.4"])),
        ("torch==2.1.2", ("warning", "numpy-mismatch", 1, ["numpy==1.26.4"])),
        ("torch==2.14.0", ("error", "driver-too-old", 1, ["torch==2.14.0+cu126"])),
        ("torch==2.4.1\ntransformers==5.27.1", ("error", "requirement-unmet", 2, ["transformers==5.13.1"])),
        ("torch==2.5.1\ntransformers==5.19.0", ("error", "requirement-unmet", 2, ["transformers==5.18.0"])),
        ("onnxruntime-gpu==1.22.0\nonnxruntime", ("warning", "packages-overwritten", 2, [None])),
        (
            "tensorflow[and-cuda]==2.16.2\nprotobuf==3.19.6",
            ("error", "requirement-unmet", 2, ["protobuf==4.25.9"]),
        ),
    ],
)
def test_a_fault_has_its_line_and_its_edit(folder, text, expected):
    assert outline(folder.only("requirements.txt", text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "torch==2.5.1\ntorchvision\nrequests",
        "torch==2.5.0\ntorchvision==0.20.0",
        "torch<2.9\ntorchvision\nxformers",
        "torch==2.5.1\nxformers==0.0.28.post3\nbitsandbytes==0.45.5",
        f"--index-url {INDEX}/cu118\ntorch\ntorchvision\ntorchaudio",
        "torch==2.14.0 ; sys_platform == 'darwin'\ntorch==2.8.0 ; sys_platform == 'linux'",
        "torch==2.14.0+cpu",
        "vllm==0.19.1\nprotobuf>=6.31.1,<8",
        "vllm==0.10.1\ntorch",
        "torch==2.5.1\nflash-attn==2.8.3",
        "torch>=2.0.1\ntorchvision>=0.15.2\ntriton==2.0.0",
        "--extra-index-url https://example.org/onnxruntime-cuda-12/simple\ntorch==2.5.1\nonnxruntime-gpu==1.18.1",
        "tensorflow[and-cuda]==2.16.2",
        "git+https://example.org/torch.git#egg=torch",
        TORCH_FROZEN,
        TORCH_FROZEN.replace("12.4.5.8", "12.8.4.1"),
    ],
)
def test_a_sound_list_is_quiet(folder, text):
    assert folder.faults("requirements.txt", text) == []


@pytest.mark.parametrize(
    "text",
    ["torch==2.6.0\ntorch>=2.7", "tensorflow==2.15.1\nnumpy>=2", "torch==2.10.0\ntensorflow[and-cuda]==2.22.1"],
)
def test_what_uv_cannot_resolve_is_an_error(folder, text):
    assert folder.faults("requirements.txt", text, "--gpu", "A100", "--driver", "580")[0]["severity"] == "error"


def test_a_frozen_list_is_wrong_only_where_that_does_harm(folder):
    fault = folder.only("requirements.txt", TORCH_FROZEN.replace("2.21.5", "2.18.1"))
    assert outline(fault) == ("error", "requirement-unmet", 12, ["nvidia-nccl-cu12==2.21.5"])
    fault = folder.only("requirements.txt", TORCH_FROZEN + "\nnvidia-nccl-cu11==2.14.3")
    assert outline(fault) == ("error", "packages-overwritten", 15, [None])


def test_another_major_of_cudnn_is_no_cudnn(folder):
    fault = folder.only("requirements.txt", "torch==2.5.1\nctranslate2==4.4.0")
    assert (fault["code"], fault["line"]) == ("library-missing", 2) and "libcudnn.so.8" in fault["summary"]


def test_the_edits_of_several_findings_fit_together(folder):
    text = "torch==2.14.0\ntorchvision==0.20.1\ntorchaudio==2.5.1\n"
    for fault in folder.faults("requirements.txt", text, *PASCAL):
        for edit in fault["edits"]:
            text = re.sub(rf"(?m)^{edit['to'].split('==')[0]}==.*", edit["to"], text)
    assert folder.faults("requirements.txt", text, *PASCAL) == []


def test_an_edit_to_pypis_build_keeps_the_version(folder):
    fault = folder.only("requirements.txt", "torch==2.9.0+cu130", "--gpu", "8.6", "--driver", "550.54.14")
    assert [edit["to"] for edit in fault["edits"]] == ["torch==2.9.0"]


def test_each_gpu_of_a_mixed_cluster_must_be_served(folder):
    fault = folder.only("requirements.txt", "torch==2.5.1", "--gpu", "A100", "--gpu", "RTX 5090", "--driver", "580")
    assert (fault["severity"], fault["code"]) == ("error", "gpu-arch-unsupported") and "5090" in fault["summary"]


def test_a_python_without_a_wheel(folder):
    fault = folder.faults("requirements.txt", "torch==2.1.2\nnumpy<2", *AMPERE, "--python-version", "3.12")[0]
    assert fault["summary"] == "torch 2.1.2 has no wheel for Python 3.12"


def test_what_the_catalog_lacks_is_not_checked(folder):
    answer = folder.answer("requirements.txt", "torch==9.1.0\ndeepspeed==0.15.0")
    gaps = {each["what"]: each["reason"] for each in answer["coverage"]["not_checked"]}
    assert answer["findings"] == [] and answer["coverage"]["packages"] == []
    assert gaps["torch 9.1.0"].startswith("newer than the catalog of 20") and "deepspeed 0.15.0" in gaps


def test_includes_and_constraints_are_followed(folder):
    put(folder.path, {"base.txt": "-r requirements.txt\n\ntorchaudio==2.1.2\n", "pins.txt": "torch==2.5.1\n"})
    fault = folder.only("requirements.txt", "-r base.txt\n-c pins.txt\ntorch\n")
    assert (fault["path"], fault["line"]) == (str(folder.path / "base.txt"), 3)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("first", "caf\xe9").encode("latin-1"),
        lambda text: text.replace("2.5.1", "2.5.1 \\\n    --hash=sha256:00").replace("# first\n", "").encode(),
    ],
)
def test_a_file_as_people_save_it(folder, save):
    fault = folder.only("requirements.txt", save("# first\ntorch==2.5.1\ntorchaudio==2.1.2  # old\n"))
    assert outline(fault) == ("error", "companion-mismatch", 3, ["torchaudio==2.5.1"])


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("requirements.txt", "torch\ntorch = 2.1 please", ["line 2", "not a requirement"]),
        ("pyproject.toml", "[project]\nname = \n", ["line 2"]),
        ("uv.lock", "version = 1\n<<<<<<< HEAD\n", ["line 2"]),
        ("environment.yml", "name: a\ndependencies: [a\n  - b: c: d", ["line 3"]),
        ("other.yml", "steps: []", ["neither"]),
        ("Dockerfile", "FROM python\npip install torch", ["line 2", "no instruction"]),
    ],
)
def test_a_broken_file_gets_its_line_and_the_cause(folder, name, text, words):
    assert_refused(folder.ask(name, text), *words)


@pytest.mark.parametrize(
    "rest", ["torch==2.14.0", "x @ https://ada:secret@example.org/x-1.whl y z", "-r https://ada:secret@a/b"]
)
def test_a_password_is_never_printed(folder, rest):
    text = f"--extra-index-url https://ada:secret@example.org/whl/cu130\n{rest}"
    for flags in ([], ["--json"]):
        result = folder.ask("requirements.txt", text, *AMPERE, "--verbose", *flags)
        assert result.stdout + result.stderr and "secret" not in result.stdout + result.stderr


PYPROJECT = f"""[project]
requires-python = ">=3.11"
dependencies = ["requests"]

[project.optional-dependencies]
new = ["torch==2.14.0"]
old = ["torch==2.14.0"]

[tool.uv.sources]
torch = [{{ index = "a", extra = "new" }}, {{ index = "b", extra = "old" }}]

[[tool.uv.index]]
name = "a"
url = "{INDEX}/cu130"
explicit = true

[[tool.uv.index]]
name = "b"
url = "{INDEX}/cu126"
explicit = true
"""


def test_of_several_builds_the_one_for_the_machine_is_judged(folder):
    answer = folder.answer("pyproject.toml", PYPROJECT)
    assert answer["findings"] == [] and any('"old"' in remark for remark in answer["remarks"])
    assert outline(folder.only("pyproject.toml", PYPROJECT, *AMPERE, "--extra", "new"))[:3] == (
        "error",
        "driver-too-old",
        6,
    )
    assert_refused(folder.ask("pyproject.toml", PYPROJECT, "--extra", "nwe"), "new and old")


def test_poetrys_own_table(folder):
    text = '[tool.poetry.dependencies]\npython = "^3.10"\ntorch = "~2.1"\nnumpy = "2.1.3"\n'
    assert outline(folder.only("pyproject.toml", text))[:3] == ("error", "numpy-mismatch", 4)


UV_LOCK = """version = 1
requires-python = ">=3.11"

[[package]]
name = "app"
version = "1"
source = { virtual = "." }
dependencies = [
    { name = "torch", version = "2.14.0", source = { registry = "https://a/simple" }, marker = "os_name == 'nt'" },
    { name = "torch", version = "2.5.1", source = { registry = "https://a/simple" }, marker = "os_name != 'nt'" },
    { name = "torchaudio" },
]

[[package]]
name = "torch"
version = "2.14.0"
source = { registry = "https://a/simple" }

[[package]]
name = "torch"
version = "2.5.1"
source = { registry = "https://a/simple" }

[[package]]
name = "torchaudio"
version = "2.11.0"
source = { registry = "https://a/simple" }
wheels = [
    { url = "https://a/torchaudio.whl", hash = "sha256:00" },
]
"""
FLAT_LOCK = '[[{0}]]\nname = "torch"\nversion = "2.5.1"\n\n[[{0}]]\nname = "torchaudio"\nversion = "2.11.0"\n'
PIXI_LOCK = """version: 6
environments:
  default:
    packages:
      linux-64:
      - conda: https://a/conda-forge/linux-64/python-3.11.9-h0_0_cpython.conda
      - pypi: https://a/torch-2.5.1-cp311-cp311-manylinux1_x86_64.whl
      - pypi: https://a/torchaudio-2.11.0-cp311-cp311-manylinux_2_28_x86_64.whl
packages: []
"""


@pytest.mark.parametrize(
    ("name", "text", "line", "advice"),
    [
        ("uv.lock", UV_LOCK, 25, "uv add torchaudio==2.5.1"),
        ("poetry.lock", FLAT_LOCK.format("package"), 6, "poetry add torchaudio==2.5.1"),
        ("pdm.lock", FLAT_LOCK.format("package"), 6, "pdm add torchaudio==2.5.1"),
        ("pylock.toml", FLAT_LOCK.format("packages"), 6, "torchaudio==2.5.1"),
        ("pixi.lock", PIXI_LOCK, 8, "pixi add --pypi torchaudio==2.5.1"),
        ("environment.yml", "dependencies:\n- pip\n- pip:\n  - torch==2.5.1\n  - torchaudio\n", 5, "torchaudio==2.5.1"),
    ],
)
def test_each_format(folder, name, text, line, advice):
    fault = folder.only(name, text)
    assert (fault["code"], fault["line"]) == ("companion-mismatch", line) and advice in fault["advice"][0]


def test_condas_cuda_is_held_against_the_driver(folder):
    text = "dependencies:\n  - python=3.11\n  - pytorch=2.5.1\n  - pytorch-cuda=12.4\n"
    assert folder.faults("environment.yml", text) == []
    assert folder.only("environment.yml", text, "--driver", "470.82.01")["code"] == "driver-too-old"


def test_pixi_without_cuda_has_locked_the_cpus_build(folder):
    text = re.sub(r"- pypi.*\n.*", "- conda: https://a/linux-64/pytorch-2.5.1-cpu_mkl_py311_h0_0.conda", PIXI_LOCK)
    assert outline(folder.only("pixi.lock", text))[:3] == ("warning", "cpu-only-build", 7)


RUNTIME = "FROM nvidia/cuda:12.4.1-runtime-ubuntu22.04\n"
DEVEL = RUNTIME.replace("runtime", "devel")
SLIM = "FROM python:3.11-slim\n"
STUBS = "/usr/local/cuda/lib64/stubs"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SLIM + "RUN pip install torch==2.8.0 torchvision", []),
        (SLIM + "RUN pip install \\\n  torch==2.5.1 \\\n  # sound\n  torchaudio", [("companion-mismatch", 5)]),
        ("ARG V=13.0.0\nFROM nvidia/cuda:${V}-base-ubuntu24.04", [("driver-too-old", 2)]),
        ("FROM nvidia/cuda:13.0.0-devel-ubuntu24.04 AS build\n" + SLIM, []),
        (RUNTIME + "RUN pip install flash-attn --no-build-isolation", [("toolchain-missing", 2)]),
        (DEVEL + "RUN pip install flash-attn --no-build-isolation", []),
        (RUNTIME + "RUN apt-get install -y cuda-nvcc-12-4 && pip install flash-attn", []),
        (RUNTIME + "RUN pip install llama-cpp-python", []),
        (RUNTIME + 'RUN CMAKE_ARGS="-DGGML_CUDA=on" pip install llama-cpp-python', [("toolchain-missing", 2)]),
        (SLIM + "RUN pip install vllm==0.11.0", [("toolchain-missing", 2)]),
        (SLIM + "RUN apt-get install -y gcc\nRUN pip install vllm==0.11.0", []),
        (RUNTIME + "RUN apt-get install -y nvidia-driver-535", [("driver-mismatch", 2)]),
        (DEVEL + f"RUN ln -s libcuda.so {STUBS}/libcuda.so.1\nENV LD_LIBRARY_PATH={STUBS}", [("driver-stub", 3)]),
        (DEVEL + f"RUN LD_LIBRARY_PATH={STUBS} make", []),
        (RUNTIME + "RUN pip install ctranslate2==4.6.0", [("library-missing", 2)]),
        (RUNTIME.replace("-runtime", "-cudnn-runtime") + "RUN pip install ctranslate2==4.6.0", []),
        (SLIM + "RUN <<END\nset -e\npip install torch==2.14.0\nEND", [("driver-too-old", 4)]),
        (SLIM + f"RUN pip install torch --index-url {INDEX}/cu126\nRUN pip install torch", []),
        (SLIM + "RUN pip install torch --index-url ${INDEX}", []),
        (DEVEL + "RUN pip install torch==2.5.1\nRUN pip install vllm==0.11.0", []),
        (SLIM + f"RUN pip config set global.index-url {INDEX}/cu126\nRUN pip install torch", []),
        (SLIM + "RUN pip install torch==2.14.0 && pip uninstall -y torch", []),
        (SLIM + 'RUN bash -c "pip install torch==2.14.0"', [("driver-too-old", 2)]),
        (RUNTIME + "RUN conda install -y cuda", []),
        ("FROM python:3.11-alpine\nRUN pip install torch==2.8.0", [("platform-unsupported", 1)]),
        ("FROM example.org/own-image\nRUN pip install torch", []),
        ("FROM pytorch/pytorch:2.0.1-cuda11.7-cudnn8-runtime", []),
    ],
)
def test_a_dockerfile(folder, text, expected):
    assert [(each["code"], each["line"]) for each in folder.faults("Dockerfile", text)] == expected


@pytest.mark.parametrize(
    ("steps", "origin"),
    [
        ("WORKDIR /app\nCOPY svc/ .\nRUN {pip} r.txt", "svc/r.txt"),
        ("COPY . /app\nWORKDIR /app\nWORKDIR svc\nRUN {pip} r.txt", "svc/r.txt"),
        ("COPY . /app\nWORKDIR /app\nRUN cd svc && {pip} r.txt", "svc/r.txt"),
        ("COPY . /app\nWORKDIR /app\nRUN cd svc\nRUN {pip} r.txt", "r.txt"),
        ("COPY r.txt /a/\nCOPY svc/r.txt /b/\nRUN {pip} /a/r.txt", "r.txt"),
        ("COPY r.txt /a/\nCOPY svc/*.txt /a/\nRUN {pip} /a/r.txt", "svc/r.txt"),
        ("COPY svc/r.txt /tmp/other.txt\nRUN {pip} /tmp/other.txt", "svc/r.txt"),
        ("RUN --mount=type=bind,source=svc/r.txt,target=/r.txt {pip} /r.txt", "svc/r.txt"),
        ("FROM scratch AS a\nCOPY . /s\nFROM python:3.11\nCOPY --from=a /s/svc /t\nRUN {pip} /t/r.txt", "svc/r.txt"),
        ("COPY svc/r.txt .\nRUN {pip} /workspace/r.txt", "svc/r.txt"),
        ("WORKDIR $HOME/app\nCOPY svc $HOME/app\nRUN {pip} ~/app/r.txt", "svc/r.txt"),
        ("COPY . /app\nWORKDIR /app\nRUN pushd svc && popd && sh -c 'cd svc' && {pip} r.txt", "r.txt"),
        ('COPY --chown=a:b ["svc/r.tx[t]", "/app/"]\nRUN {pip} /app/r.txt', "svc/r.txt"),
        ("COPY svc/r.txt /a/\nFROM python:3.11\nRUN --mount=from=0,src=/a,dst=/b {pip} /b/r.txt", "svc/r.txt"),
        pytest.param("COPY a b c d svc/r.txt ./\nRUN true\n" * 100 + "RUN {pip} r.txt", "svc/r.txt", id="many"),
        ("RUN git clone https://example.invalid/o /o && {pip} /o/r.txt", None),
        ("RUN git clone https://example.invalid/o && cd o && {pip} r.txt", None),
    ],
)
def test_a_dockerfile_is_judged_by_the_file_that_it_copies(folder, steps, origin):
    put(folder.path, dict.fromkeys(["r.txt", "svc/r.txt"], "torch==2.5.1\ntorchaudio==2.1.2\n"))
    faults = folder.faults("Dockerfile", SLIM + steps.format(pip="pip install -r"))
    assert [each["path"] for each in faults] == ([str(folder.path / origin)] if origin else [])


def test_a_dockerfile_brings_in_its_requirements(folder):
    put(folder.path, {"gpu.txt": "torch==2.5.1\ntorchaudio==2.1.2\n"})
    fault = folder.only("Dockerfile", SLIM + "COPY gpu.txt /app/\nRUN pip install -r /app/gpu.txt")
    assert (fault["path"], fault["line"]) == (str(folder.path / "gpu.txt"), 2)


@pytest.mark.parametrize(
    ("more", "codes"),
    [
        ("", ["container-without-gpu"]),
        ("    gpus: all\n", []),
        ("    deploy: {resources: {reservations: {devices: [{capabilities: [gpu]}]}}}\n", []),
    ],
)
def test_a_compose_service_must_ask_for_its_gpu(folder, more, codes):
    put(folder.path, {"Dockerfile": RUNTIME})
    text = "services:\n  store:\n    image: postgres\n  train:\n    build: .\n" + more
    assert [(each["code"], each["line"]) for each in folder.faults("compose.yaml", text)] == [(c, 4) for c in codes]


def test_resolve_judges_what_the_installer_answers(tmp_path):
    put(tmp_path, {"requirements.txt": "whisper-thing\n", "bin/uv": "#!/bin/sh\necho torch==2.1.2; echo numpy==2.1.3"})
    (tmp_path / "bin/uv").chmod(0o755)
    command = [CUWHY, "check", tmp_path / "requirements.txt", "--resolve", "--python-version", "3.11", "--json"]
    assert answer_of(run(command, {"PATH": str(tmp_path / "bin")}))["findings"][0]["code"] == "numpy-mismatch"
    assert_refused(run(command[:-1], {"PATH": "/nowhere"}), "cannot run uv")


def test_other_commands_point_to_check(box):
    assert_refused(box.cuwhy("fix", "requirements.txt"), "cuwhy check requirements.txt")


def test_a_release_is_judged_by_its_label(box):
    assert box.needs("torch==2.8.0")["cuda"] == "12.8"
    assert box.needs("torch==2.8.0+cu126")["cuda"] == "12.6"
    assert "sm_60" in box.needs("torch==2.8.0+cu126")["architectures"]
    assert_refused(box.cuwhy("needs", "torch==9.0"), "catalog of 20")
