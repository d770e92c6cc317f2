"""Each limit on package files and images, with cuwhy held to a cap on memory and processor time."""

import functools
import gzip
import json
import struct
import subprocess
import tarfile

import pytest
from caps import GIB, MIB, capped
from fake_machine import assert_refused
from fake_packages import Link
from image_files import COMPRESS, Layout, oci, tar


@pytest.fixture
def as_package(tmp_path):
    def ask(data):
        (tmp_path / "x.tar").write_bytes(data)
        return capped("needs", tmp_path / "x.tar")

    return ask


@pytest.fixture
def as_image(tmp_path):
    def ask(files):
        (tmp_path / "x.tar").write_bytes(tar(files))
        return capped("check", "--image", tmp_path / "x.tar")

    return ask


@pytest.fixture(params=["package", "image"])
def ask(request, as_package, as_image):
    """Takes a tar stream as a package file, or as an image's only layer."""
    return as_package if request.param == "package" else lambda layer: as_image(oci([layer], {}))


def header(name, size=0, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def sparse(name, size):
    """A file that is one hole, and so takes no room however large it is."""
    member = tarfile.TarInfo(name)
    member.pax_headers = {"GNU.sparse.size": str(size), "GNU.sparse.numblocks": "1", "GNU.sparse.map": f"{size},0"}
    return member.tobuf(tarfile.PAX_FORMAT)


def zeros_file(name, size):
    """zstd frames can be strung together, so a bomb costs no time to make."""
    piece = min(size, 16 * MIB)
    return COMPRESS["zstd"](header(name, size)) + frame_of_zeros(piece) * (size // piece)


@functools.cache
def frame_of_zeros(size):
    return COMPRESS["zstd"](bytes(size))


def zip_listing(count, size):
    """Only a directory: limits are checked before any member is read."""
    wide = struct.pack("<HHQ", 1, 8, size) if size else b""
    entry = struct.pack("<4s20xIHH14x", b"PK\1\2", 0xFFFFFFFF if size else 0, 1, len(wide)) + b"a" + wide
    return entry * count + struct.pack("<4s8xII2x", b"PK\5\6", len(entry) * count, 0)


def test_too_many_entries(ask):
    entries = COMPRESS["zstd"](header("./", kind=tarfile.DIRTYPE) * 10_000) * 201
    assert_refused(ask(entries), "2000000 entries", "limit")


def test_too_large_a_member(ask):
    assert_refused(ask(gzip.compress(header("a", 8 * GIB + 1) + bytes(MIB))), "8 GiB", "limit")


def test_too_large_in_all(ask):
    assert_refused(ask(b"".join(sparse(f"a{number}", 8 * GIB) for number in range(33))), "256 GiB", "limit")


def test_the_layers_of_an_image_count_together(as_image):
    assert_refused(as_image(oci([sparse("a", 8 * GIB) + bytes(1024)] * 33, {})), "256 GiB", "limit")


def test_the_limits_of_a_zip_file(as_package):
    assert_refused(as_package(zip_listing(2_000_001, 0)), "2000000 entries", "limit")
    assert_refused(as_package(zip_listing(1, 8 * GIB + 1)), "8 GiB", "limit")
    assert_refused(as_package(zip_listing(33, 8 * GIB)), "256 GiB", "limit")


def test_too_long_a_name(ask):
    assert_refused(ask(tar({"a" * 4097: ""})), "4096 bytes", "limit")
    assert_refused(ask(tar({"a": Link("b" * 4097)})), "4096 bytes", "limit")


def test_too_many_bytes_of_names(ask):
    link = tar({"a": Link("b" * 4096)}).rstrip(b"\0")
    link += bytes(-len(link) % 512)
    assert_refused(ask(COMPRESS["zstd"](link * 1000) * 66), "256 MiB", "limit")


@pytest.mark.parametrize("depth", [4, 40])
def test_compression_within_compression(as_package, depth):
    data = tar({"a": ""})
    for _ in range(depth):
        data = gzip.compress(data)
    assert_refused(as_package(data), "nested more than 3", "limit")


def test_indexes_within_indexes(as_image):
    layout = Layout()
    entry = layout.image([tar({"a": ""})], {})
    for _ in range(3):
        entry = layout.index(entry)
    assert as_image(layout.finish(entry)).returncode == 0
    assert_refused(as_image(layout.finish(layout.index(entry))), "nested more than 3", "limit")


def test_the_limits_of_an_image(as_image):
    layout = Layout()
    wide = layout.index(*[layout.index(*[layout.index()] * 40)] * 40)
    assert_refused(as_image(layout.finish(wide)), "1000 manifests", "limit")
    assert_refused(as_image({"index.json": json.dumps([0] * 2 * MIB)}), "4 MiB", "limit")
    assert_refused(as_image(oci([tar({})] * 501, {})), "500 layers", "limit")
    assert_refused(as_image(oci([tar({"a/" * 600 + "b": ""})], {})), "512 deep", "limit")
    long_window = subprocess.check_output(["zstd", "--long=28"], input=tar({}))
    assert_refused(as_image(oci([long_window], {})), "128 MiB", "limit")


def test_a_bomb_within_the_limits_is_read_in_bounded_memory(ask):
    """Twice the cap in one library, and more than the cap in files of a kind that is kept."""
    records = b"".join(zeros_file(f"p{number}/version.py", 4 * MIB) for number in range(150))
    result = ask(zeros_file("lib/libcudnn.so.8", GIB) + records + COMPRESS["zstd"](bytes(1024)))
    assert (result.returncode, result.stderr) == (0, "")


def test_a_bomb_in_place_of_a_text_file(as_image):
    assert_refused(as_image(oci([zeros_file("etc/os-release", GIB)], {})), "64 MiB", "limit")
