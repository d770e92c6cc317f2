"""Faults of Python's own that stop a GPU package. Where a test says that an import fails, a real Python agrees."""

import random
import subprocess
import sys

import fake_packages as packages
import pytest
from fake_elf import calls, gpu_code, holds, library
from fake_machine import CONDA_SITE, HOME, SITE, replay, text_of
from fake_packages import MODULE, wheel
from snapshot_files import parts_of


def app(code, *requires, **more):
    return wheel("app", "1.0", {"app/__init__.py": code, **more}, requires)


def really_imports(box, module="app"):
    command = [sys.executable, "-BS", "-c", f"import sys; sys.path.insert(0, sys.argv[1]); import {module}"]
    return subprocess.run([*command, box.path(SITE)], capture_output=True).returncode == 0


def errors(box, *arguments):
    return [each for each in box.findings(*arguments) if each["severity"] == "error"]


BROKEN = {
    "a module": "import helper.gone",
    "a name": "from helper import gone",
    "in brackets": "from helper.core import (\n    run,  # it's there\n    gone as other,\n)",
    "after a docstring": '"""It says \\""" and \'\'\'\nimport os\n"""\nfrom helper.core import gone',
    "through its own module": "from . import inner",
    "a function's local": "from helper.core import local",
}
HARMLESS = {
    "a name that is there": "from helper.core import run, LIMIT, Kind, chosen",
    "a submodule": "from helper import core",
    "under try": "try:\n    import helper.gone\nexcept ImportError:\n    pass",
    "in a function": "def later():\n    import helper.gone",
    "in a string": 'TEXT = """\nimport helper.gone\n"""',
    "from __getattr__": "from helper.lazy import anything",
    "from a star": "from helper.star import run",
    "a registered module": "import helper.alias.old",
    "from a finder": "import finding.made_up",
    "a global": "from helper.core import late",
}
FINDER = """import sys, importlib.machinery as m
class Finder:
    def find_spec(self, name, *_): return m.ModuleSpec(name, None, is_package=True) if "made_up" in name else None
sys.meta_path.append(Finder())
"""
HELPER = {
    "finding/__init__.py": "from . import hook",
    "finding/hook.py": FINDER,
    "helper/__init__.py": "",
    "helper/core.py": "LIMIT: int = 1\nif LIMIT:\n    chosen = 2\nclass Kind: pass\n"
    "def run():\n    global late\n    late = local = 1\nrun()\n",
    "helper/lazy.py": "def __getattr__(name):\n    return name\n",
    "helper/star.py": "from .core import *\n",
    "helper/alias/__init__.py": "import sys, os\nsys.modules[__name__ + '.old'] = os\n",
}


@pytest.mark.parametrize("case", [*BROKEN, *HARMLESS])
def test_an_unmet_requirement_is_an_error_only_if_an_import_must_fail(box, case):
    code = (BROKEN | HARMLESS)[case]
    box.put(SITE, app(code, "helper<2", **{"app/inner.py": "import helper.gone"}) | wheel("helper", "2.1", HELPER))
    assert really_imports(box) == (case in HARMLESS)
    (finding,) = box.findings("app")
    assert (finding["code"], finding["severity"]) == ("requirement-unmet", "note" if case in HARMLESS else "error")
    assert finding["summary"] == "helper is 2.1, but app 1.0 requires helper<2"


def test_no_import_that_works_is_called_broken(box):
    seeded = random.Random(15)
    statements = [*BROKEN.values(), *HARMLESS.values(), *HARMLESS.values()]
    box.put(SITE, wheel("helper", "2.1", HELPER))
    for _ in range(8):
        code = "\r\n".join(seeded.sample(statements, 3))
        box.put(SITE, app(code, **{"app/inner.py": "import helper.gone"}))
        assert really_imports(box) == (not errors(box, "app")), code


def test_a_framework_is_not_named_for_its_broken_requirement_to_be_found(tf):
    tf.put(SITE, packages.tensorflow(requires=["protobuf>=3.20.3,<5"]))
    tf.write(f"{SITE}/tensorflow/__init__.py", "from google.protobuf.internal import builder\n")
    tf.put(
        SITE,
        wheel("protobuf", "3.19.6", packages.below("google/protobuf", {"__init__.py": "", "internal/__init__.py": ""})),
    )
    finding = tf.assert_finds("error", "requirement-unmet", "protobuf is 3.19.6", "line 1, imports builder")
    assert finding["fix"]["commands"][0].endswith("pip install protobuf==4.25.9")
    tf.write(f"{SITE}/google/protobuf/internal/builder.py", "")
    tf.assert_healthy(notes=["requirement-unmet"])
    assert "whether unmet requirements break an import" in text_of(tf.json("check")["coverage"]["not_checked"])


def test_a_module_that_has_gone_is_found_without_any_pin(box):
    box.put(SITE, app("import helper.gone", "helper") | wheel("helper", "2.1", HELPER))
    box.assert_finds(
        "error", "requirement-unmet", "app imports helper.gone, which helper 2.1 does not have", given=["app"]
    )


def test_a_missing_module_may_be_one_that_a_package_carries(box):
    box.put(SITE, app("import six"))
    box.assert_finds("error", "requirement-unmet", "app imports six, which is not installed", given=["app"])
    carrying = "import sys\nsys.path.append(__path__[0] + '/vendor')\nimport six"
    box.put(SITE, app(carrying, **{"app/vendor/six.py": ""}))
    assert really_imports(box)
    box.assert_healthy("app")


def transformers(utilities="", requires=()):
    files = {"transformers/__init__.py": "", "transformers/utils/import_utils.py": utilities}
    return wheel("transformers", "4.57.6", files, requires)


def test_transformers_switches_off_an_old_torch(torch):
    torch.put(SITE, transformers('warn(f"Disabling PyTorch because PyTorch >= 2.2 is required")'))
    torch.assert_healthy()
    torch.put(SITE, transformers('warn(f"Disabling PyTorch because PyTorch >= 2.6 is required")'))
    torch.assert_finds("error", "requirement-unmet", "torch is 2.3.1, but transformers 4.57.6 needs torch>=2.6")


@pytest.mark.parametrize(("name", "severity"), [("tokenizers", "error"), ("rich", "note")])
def test_a_package_that_tests_a_version_itself(torch, name, severity):
    torch.put(SITE, transformers(requires=[f"{name}<0.20"]) | wheel(name, "0.21.0", {}))
    torch.assert_finds(severity, "requirement-unmet", f"{name} is 0.21.0")


def test_extras_and_markers_decide_what_is_required(torch):
    requires = ["hub[fast]", "pywin32; sys_platform == 'win32'", "flax; extra == 'flax'"]
    torch.put(SITE, transformers(requires=requires) | wheel("hub", "1.0", {}, ["xet; extra == 'fast'"]))
    assert [each["summary"] for each in torch.findings()] == ["xet is not installed, but hub 1.0 requires it"]


@pytest.mark.parametrize(
    "marker",
    [
        "extra == 'Very_Fast'",
        'extra=="very.fast"',
        "'very-fast' == extra",
        "extra == 'slow' or extra == 'very-fast'",
        "python_version >= '3' and extra == 'very_fast'",
        "(os_name == 'nt' or os_name == 'posix') and extra == 'very-fast'",
        "(extra == 'slow' or extra == 'very-fast') and os_name == 'posix'",
        "(os_name == 'nt' and extra == 'slow') or extra == 'very-fast'",
        "extra == 'slow' or (os_name == 'posix' and extra == 'very-fast')",
        "extra == 'slow' and os_name != '(' or extra == 'very-fast'",
        "extra == 'slow'or'very-fast' == extra",
    ],
)
def test_an_extra_in_any_spelling(torch, marker):
    hub = wheel("hub", "1.0", {}, [f"xet; {marker}", "zed; extra == 'very-fast-too'"])
    torch.put(SITE, transformers(requires=["hub[very-fast]"]) | hub)
    assert [each["summary"] for each in torch.findings()] == ["xet is not installed, but hub 1.0 requires it"]


OLD, NEW = "numpy.core._multiarray_umath", "numpy._core._multiarray_umath"


def asking_for(*modules):
    weak = "__attribute__((weak)) void PyImport_ImportModule(void);"  # the fake Python defines nothing
    return holds(*modules) + weak + "void start(void) { PyImport_ImportModule(); }"


@pytest.mark.parametrize(
    ("numpy", "asks", "fails"), [("2.1.3", [OLD], True), ("2.1.3", [NEW, OLD], False), ("1.26.4", [OLD], False)]
)
def test_numpy_2_under_a_build_for_numpy_1(torch, numpy, asks, fails):
    module = library("_C.so", asking_for(*asks), ["libtorch_python.so"], runpath="$ORIGIN/lib")
    torch.put(SITE, wheel("numpy", numpy, {}) | {f"torch/_C{MODULE}": module})
    if fails:
        torch.assert_finds("error", "numpy-mismatch", "numpy is 2.1.3, but torch 2.3.1 was built for NumPy 1")
    else:
        torch.assert_healthy()


def test_a_dependency_that_was_built_for_numpy_1_is_blamed(box):
    box.put(SITE, app("import tables.core") | wheel("numpy", "2.0.0", {}))
    box.put(
        SITE,
        wheel("tables", "3.8", {"tables/__init__.py": "", f"tables/core{MODULE}": library("core.so", asking_for(OLD))}),
    )
    box.assert_finds("error", "numpy-mismatch", "tables 3.8 was built for NumPy 1", given=["app"])


@pytest.mark.parametrize(
    ("file", "hides"),
    [("torch/__init__.py", True), ("torch/notes.py", False), ("random.py", True), ("train.py", False)],
)
def test_what_lies_in_the_working_folder(torch, file, hides):
    torch.write(file, "")
    assert [each["code"] for each in torch.findings()] == ["package-shadowed"] * hides


@pytest.mark.parametrize("by_finder", [False, True])
def test_an_editable_install(torch, by_finder):
    source = f"{HOME}/src/vision"
    pointers = {"__editable__.torchvision-0.18.1.pth": f"{source}\n"}
    if by_finder:
        finder = f"import sys\nMAPPING: dict[str, str] = {{'torchvision': '{source}/torchvision'}}\n"
        pointers = {
            "__editable__.torchvision-0.18.1.pth": "import __editable___torchvision_0_18_1_finder\n",
            "__editable___torchvision_0_18_1_finder.py": finder,
        }
    torch.put(SITE, wheel("torchvision", "0.18.1", pointers))
    torch.assert_finds("error", "package-incomplete", "editable install, and its source folder is gone")
    module = library("_C.so", calls("_ZN3c104GoneEv"), ["libc10.so"])
    torch.put(source, {"torchvision/__init__.py": "", "torchvision/_C.so": module})
    torch.assert_finds("error", "companion-mismatch", "torchvision 0.18.1 was built for another torch", source)


def test_an_old_copy_in_the_users_site_hides_the_one_that_suits(box):
    box.conda()
    box.put(CONDA_SITE, app("from typing_extensions import TypeIs", "typing-extensions>=4.10"))
    box.put(CONDA_SITE, wheel("typing-extensions", "4.12.0", {"typing_extensions.py": "globals()['TypeIs'] = 1"}))
    box.assert_healthy("app")
    old = wheel("typing-extensions", "4.5.0", {"typing_extensions.py": "globals()['Self'] = 1"})
    box.put(f"{HOME}/.local/lib/python3.11/site-packages", old)
    finding = box.assert_finds("error", "requirement-unmet", "comes before 4.12.0", given=["app"])
    assert finding["fix"]["commands"] == ["export PYTHONNOUSERSITE=1"]


@pytest.mark.parametrize(("version", "severity"), [("2.2.3", "warning"), ("3.0.0", "note")])
def test_a_whole_major_release_behind_is_a_warning(box, version, severity):
    box.put(SITE, app("import helper", "helper>=3.1") | wheel("helper", version, HELPER))
    box.assert_finds(severity, "requirement-unmet", given=["app"])


def test_the_build_whose_python_files_won_decides(box):
    def faiss(name, module, code):
        files = {"faiss/__init__.py": "", "faiss/loader.py": name, f"faiss/{module}": library("swig.so", code)}
        return wheel(name, "1.9.0", files)

    for_gpu, for_cpu = (
        faiss("faiss-gpu-cu12", "_swigfaiss.so", gpu_code("sm_86")),
        faiss("faiss-cpu", f"_swigfaiss{MODULE}", ""),
    )
    box.put(SITE, for_gpu | for_cpu)
    box.assert_finds(
        "error",
        "packages-overwritten",
        "come from faiss-cpu",
        "not be able to use the GPU",
        "install faiss-gpu-cu12 alone",
    )


def test_torch_moves_within_its_cuda_and_with_its_companions(torch):
    torch.put(
        SITE,
        transformers("Disabling PyTorch because PyTorch >= 2.6 is") | packages.torch_extension("torchvision", "0.18.1"),
    )
    torch.put(SITE, app("", "transformers", "torch"))
    for target in ([], ["app"]):
        finding = torch.assert_finds("error", "requirement-unmet", given=target)
        assert finding["fix"]["commands"][0].endswith("install torch==2.10.0 torchvision==0.25.0")


def test_the_imports_of_a_named_editable_install_are_followed(box):
    box.put(SITE, wheel("app", "1.0", {"__editable__.app-1.0.pth": f"{HOME}/src\n"}) | wheel("helper", "2.1", HELPER))
    box.write(f"{HOME}/src/app/__init__.py", "import helper.gone")
    box.assert_finds("error", "requirement-unmet", "helper.gone", given=["app"])


def test_a_snapshot_has_no_string_or_comment_of_a_module(box):
    registering = 'import sys\nfrom . import inner\nKEY = "sk_SECRET"  # SECRET\nsys.modules["x"] = sys\n'
    inner = '# the global password is SECRET\nTEXT = """\nglobal key is SECRET\n"""\nimport helper.gone\n'
    box.put(SITE, app(registering, **{"app/inner.py": inner}) | wheel("helper", "2.1", HELPER))
    file = box.snapshot("app")
    assert b"SECRET" not in b"".join(parts_of(file))
    assert "helper.gone" in replay(file, "check").stdout
