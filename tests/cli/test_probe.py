"""check --probe, on a fake torch whose behaviour each test chooses. tests/real runs the real frameworks."""

import json
import os
import subprocess

import pytest
from fake_elf import library
from fake_machine import CUWHY, make_venv, put, run
from fake_packages import wheel

TORCH = """
import types
from . import version

class Tensor:
    def __init__(self, value): self.value = value
    def __matmul__(self, other): return Tensor(64)
    def mean(self): return self
    def backward(self): pass
    def item(self): return self.value

def ones(*shape, device, requires_grad=False):
    assert device == "cuda"
    return Tensor(1)

cuda = types.SimpleNamespace(is_available=lambda: True)
nn = types.SimpleNamespace(functional=types.SimpleNamespace(conv2d=lambda image, kernel: Tensor(27)))
"""


def check(folder, behaviour, *options):
    package = make_venv(folder) / "torch"
    package.mkdir()
    (package / "version.py").write_text("__version__ = '2.3.1'\ncuda = '12.1'\n")
    (package / "__init__.py").write_text(TORCH + behaviour)
    command = [CUWHY, "check", "--python", folder, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def probe(folder, behaviour, *options):
    done = check(folder, behaviour, "--probe", "--json", *options)
    answer = json.loads(done.stdout)
    (only,) = answer["probes"]
    return (only["outcome"], only["step"], only["imports"]), answer, done.returncode


def test_working_framework(tmp_path):
    assert probe(tmp_path, "")[0] == ("works", "convolution", True)


@pytest.mark.skipif(os.path.exists("/proc/driver/nvidia/gpus"), reason="this machine has a GPU")
def test_without_a_gpu_the_import_is_still_judged(tmp_path):
    assert probe(tmp_path, "cuda.is_available = lambda: False")[0] == ("no-gpu", "devices", True)


def test_failed_import_is_explained(tmp_path):
    outcome, answer, status = probe(
        tmp_path, "raise ImportError('libgomp.so.1: cannot allocate memory in static TLS block')"
    )
    assert (outcome, status) == (("failed", "import", False), 1)
    assert "static-tls-exhausted" in [each["code"] for each in answer["findings"]]


def test_abort_in_the_convolution_is_explained(tmp_path):
    dying = "import os\nnn.functional.conv2d = lambda *_: (print('CUDA out of memory', flush=True), os._exit(134))"
    outcome, answer, _ = probe(tmp_path, dying)
    assert outcome == ("failed", "convolution", True)
    assert "gpu-memory-exhausted" in [each["code"] for each in answer["findings"]]


def test_wrong_result_is_a_failure(tmp_path):
    done = check(tmp_path, "Tensor.__matmul__ = lambda *_: Tensor(float('nan'))", "--probe")
    assert done.returncode == 1
    assert "the product gave nan" in done.stdout
    assert "No problem found" not in done.stdout


def test_time_limit(tmp_path):
    outcome, _, status = probe(tmp_path, "import time\ntime.sleep(200)", "--timeout", "1")
    assert (outcome[0], status) == ("timed-out", 1)


def test_nothing_runs_without_the_option(tmp_path):
    check(tmp_path, f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("options", [["--timeout", "5"], ["--probe", "--timeout", "0"], ["--probe", "--root", "/"]])
def test_refusals(tmp_path, options):
    assert check(tmp_path, "", *options).returncode == 2


def site_of(folder):
    return next(folder.glob("lib/python*/site-packages"))


def rerun(folder, *options):
    return run([CUWHY, "check", "--python", folder, "--probe", *options])


def test_probes_stand_before_the_one_verdict(tmp_path):
    check(tmp_path, "raise ImportError('libnccl.so.99: cannot open shared object file: No such file or directory')")
    put(site_of(tmp_path), {"torch/_C.so": library("_C.so", needs=["libnccl.so.99"])})
    put(site_of(tmp_path), {"nvidia/nccl/lib/libnccl.so.99": library("libnccl.so.99")})
    shown = rerun(tmp_path).stdout
    assert shown.count("More: cuwhy help") == 1
    assert shown.index("probe: torch") < shown.index("More: cuwhy help") < shown.index("All fixes")


def test_an_import_that_works_withdraws_the_prediction_that_it_fails(tmp_path):
    predicted = json.loads(check(tmp_path, "", "--json", "--gpu", "8.6").stdout)["findings"]
    assert [each["code"] for each in predicted] == ["library-missing"]  # the fake has no _C module
    done = rerun(tmp_path, "--json", "--gpu", "8.6")
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["findings"]) == (0, [])
    assert "but importing torch works" in answer["remarks"][-1]
    assert answer["probes"][0]["outcome"] == "no-gpu"


def failing(folder, code, requires=()):
    put(make_venv(folder), wheel("transformers", "4.40.0", {"transformers/__init__.py": code}, requires))
    put(site_of(folder), wheel("hub", "2.0", {"hub/__init__.py": ""}))
    done = rerun(folder, "--json", "--gpu", "8.6")
    assert done.returncode == 1
    return json.loads(done.stdout)["findings"][0]


def test_a_package_without_a_script_is_imported_and_its_failure_shown(tmp_path):
    finding = failing(tmp_path, "1 / 0")
    assert (finding["code"], finding["evidence"]) == ("import-failed", ["ZeroDivisionError: division by zero"])


def test_a_failed_import_proves_an_unmet_requirement_harmful(tmp_path):
    finding = failing(tmp_path, "import hub\nhub.download", ["hub<1"])
    assert (finding["severity"], finding["code"]) == ("error", "requirement-unmet")
    assert finding["summary"] == "hub is 2.0, but transformers 4.40.0 requires hub<1"
