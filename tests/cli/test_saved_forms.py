"""Settings files as editors and people leave them. Each is read as its real reader would."""

import json

import fake_packages as packages
import pytest
from fake_builds import Disk
from fake_machine import LIB, run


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
