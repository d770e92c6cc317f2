import subprocess

import pytest

pytest.register_assert_rewrite("fake_machine", "fake_jetson")

import fake_packages as packages  # noqa: E402
from codes_seen import note_codes, pytest_runtest_logreport, pytest_sessionfinish, reported_codes  # noqa: E402, F401
from elf_templates import Templates  # noqa: E402
from fake_machine import LIB, SITE, FakeMachine  # noqa: E402
from layouts import Root  # noqa: E402
from output_schema import check_output  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def documented_json():
    """Holds each JSON answer that any test gets from cuwhy to the schema."""
    unchecked = subprocess.run

    def checked(*arguments, **options):
        result = unchecked(*arguments, **options)
        check_output(result.args, result.stdout)
        note_codes(result.args, result.stdout)
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "run", checked)
        yield


@pytest.fixture
def tmp_path(tmp_path, request):
    """Only a failed test keeps its files: those of a whole run take 2 GB."""
    failed_before = request.session.testsfailed
    yield tmp_path
    if request.session.testsfailed == failed_before:
        subprocess.call(["rm", "-rf", tmp_path], stderr=subprocess.DEVNULL)


@pytest.fixture
def bare(tmp_path):
    """No GPU, no venv and no package."""
    return FakeMachine(tmp_path / "machine")


@pytest.fixture
def box(bare):
    """An RTX 3090 with its driver, and an empty venv."""
    bare.gpu()
    bare.driver()
    bare.venv()
    return bare


@pytest.fixture
def tf(box):
    """A healthy TensorFlow 2.12 on the system's CUDA 11.8 and cuDNN 8.6."""
    box.tensorflow()
    return box


@pytest.fixture
def broken(tf):
    """The system's cuDNN is for CUDA 12, and a right one lies in a wheel that TensorFlow does not look in."""
    tf.put(LIB, packages.cudnn("8.9.7.29", "12.3"))
    tf.put(SITE, packages.cudnn_wheel("8.6.0.163", "11.8"))
    return tf


@pytest.fixture
def torch(box):
    """A healthy PyTorch 2.3 with NVIDIA's wheels for CUDA 12."""
    box.put(SITE, packages.torch() | packages.cuda_wheels("12.3") | packages.cudnn_wheel("8.9.2.26", "12.3"))
    return box


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    return Templates(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def root(tmp_path, templates):
    return Root(tmp_path / "root", templates)
