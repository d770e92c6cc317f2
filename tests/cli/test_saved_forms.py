"""Settings files as editors and people leave them. Each is read as its real reader would."""

import json

import fake_packages as packages
import pytest
from fake_builds import Disk
from fake_elf import library
from fake_machine import LIB, SITE, run


@pytest.mark.parametrize("line", ["{}\r\n", "  {}  \n", "{}", "\ufeff{}\n", "\ufeff\n{}\n"])
def test_ld_so_conf(tf, line):
    """Running ldconfig is offered only where the real one then finds the folder."""
    tf.remove(f"{LIB}/libcudnn*")
    tf.ldconfig()
    tf.put("/opt/cudnn/lib", packages.cudnn("8.6.0.163", "11.8"))
    tf.write("/etc/ld.so.conf.d/cudnn.conf", line.format("/opt/cudnn/lib"))
    code = tf.findings()[0]["code"]
    tf.ldconfig()
    is_cached = "/opt/cudnn/lib" in run(["/sbin/ldconfig", "-p", "-C", tf.path("/etc/ld.so.cache")]).stdout
    assert code == ("stale-loader-cache" if is_cached else "library-not-on-path")


@pytest.mark.parametrize("line", ["{}={}  \n", "{}={}\t\r\n", "  {}={}", "{}='{}'\n"])
def test_cmake_cache(tmp_path, line):
    disk = Disk(tmp_path)
    disk.toolkit("/opt/cuda", "10.1")
    disk.write("/app/CMakeLists.txt")
    for nvcc, is_gone in (("/opt/cuda/bin/nvcc", False), ("/gone/nvcc", True)):
        disk.write("/app/build/CMakeCache.txt", line.format("CMAKE_CUDA_COMPILER:FILEPATH", nvcc))
        assert ("no longer exists" in json.dumps(disk.ask("/app", "--for", "cmake")["findings"])) == is_gone


RECORD_FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    # The first row then lies across the end of a piece that is read at once.
    "long start": lambda text: ("X-Note: " + "a" * 32_750 + "\n" + text).encode(),
}


@pytest.mark.parametrize("form", RECORD_FORMS)
def test_a_wheels_records(torch, form):
    """Plain `check` reads them ahead and in pieces."""
    files = packages.wheel(
        "acme", "1.0", {"acme/__init__.py": "", "acme/_C.so": library("_C.so", needs=["libcudart.so.9.0"])}
    )
    files["acme-1.0.dist-info/RECORD"] = RECORD_FORMS[form]("acme/_C.so,,\n")
    files["acme-1.0.dist-info/METADATA"] = RECORD_FORMS[form]("Requires-Dist: absent>=1\n")
    torch.put(SITE, files)
    summaries = " ".join(each["summary"] for each in torch.findings())
    assert "libcudart.so.9.0" in summaries and "absent>=1" in summaries
