"""The limits of docs/limits.md that are not about archives, and small files that claim to hold a lot."""

import json
import os
import struct
import tarfile

import pytest
from caps import GIB, MIB, capped, is_sanitized
from fake_elf import library
from fake_machine import HOME, LIB, SITE, answer_of, assert_refused
from image_files import oci, tar
from snapshot_files import write_parts

ABSENT = "ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory\n"
NEEDED, HASH, STRINGS, SYMBOLS, STRINGS_SIZE, VERSION_NEEDS = 1, 4, 5, 6, 10, 0x6FFFFFFE
DATA = 176  # where raw_elf puts its data


def ask(machine, *arguments):
    return capped(*machine.command(*arguments)[1:])


def codes(machine):
    return [each["code"] for each in answer_of(ask(machine, "check", "--json"))["findings"]]


def raw_elf(strings=b"\0", tags=(), data=b"", sections=()):
    """A library that no linker would write. `sections` are a name's place in `strings`, an offset and a size."""
    strings_at = DATA + len(data)
    tags = [*tags, (STRINGS, strings_at), (STRINGS_SIZE, len(strings)), (0, 0)]
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in tags)
    at = strings_at + len(strings)
    end = at + len(dynamic)
    sections = [(0, strings_at, len(strings)), *sections] if sections else []
    head = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQI6H", 3, 62, 1, 0, 64, end, 0, 64, 56, 2, 64, len(sections), 0)
    head += struct.pack("<II6Q", 1, 4, 0, 0, 0, end, end, 1)
    head += struct.pack("<II6Q", 2, 4, at, at, at, len(dynamic), len(dynamic), 1)
    table = b"".join(struct.pack("<II16xQQ24x", name, 1, offset, size) for name, offset, size in sections)
    return head + data + strings + dynamic + table


def linking(names):
    strings, tags = bytearray(1), []
    for name in names:
        tags.append((NEEDED, len(strings)))
        strings += name.encode() + b"\0"
    return raw_elf(bytes(strings), tags)


def test_a_text_file_of_64_mib(tf):
    file = tf.path("/etc/os-release")
    os.truncate(file, 64 * MIB)
    assert codes(tf) == []
    os.truncate(file, 64 * MIB + 1)
    assert_refused(ask(tf, "check"), "/etc/os-release", "64 MiB, the limit")


@pytest.mark.parametrize(
    ("filler", "words"),
    [("\n", ["/etc/ld.so.preload", "1000000 lines, the limit"]), (" ", ["2000000 items, the limit"])],
)
def test_a_text_file_of_many_pieces(tf, filler, words):
    tf.write("/etc/ld.so.preload", "a" + filler * 30 * MIB + "b")
    assert_refused(ask(tf, "check"), *words)


def test_a_log_of_4_gib(tmp_path):
    (tmp_path / "log").write_text(ABSENT)
    os.truncate(tmp_path / "log", 4 * GIB + 1)
    assert_refused(capped("explain", tmp_path / "log"), "limit of 4 GiB")


def test_a_graph_of_100000_objects(tmp_path):
    """In an image, where a file takes no mapping: the kernel allows a process only 65,530 of those."""
    groups = {f"/{group}": [f"/{group}-{number}" for number in range(25_000)] for group in "abcd"}
    leaf, members = raw_elf(), []
    template = bytearray(tar({"x": leaf})[:1024])
    rest = sum(template[100:148]) + 8 * ord(" ") + sum(template[156:512])
    for name in (name.encode() for names in groups.values() for name in names):
        template[:100], template[148:156] = name.ljust(100, b"\0"), b"%06o\0 " % (rest + sum(name))
        members.append(bytes(template))
    assert tarfile.TarInfo.frombuf(members[0][:512], "utf-8", "strict").name == "/a-0"
    top = tar({"top.so": linking(groups), **{name: linking(names) for name, names in groups.items()}})
    (tmp_path / "image.tar").write_bytes(tar(oci([b"".join(members) + top], {})))
    slack = 4 if is_sanitized() else 1  # it pads and tracks each of millions of small allocations
    result = capped("tree", "--linked-only", "/top.so", "--image", tmp_path / "image.tar", slack=slack)
    assert_refused(result, "100000 objects", "the limit")


@pytest.mark.parametrize(("links", "found"), [(40, []), (41, ["dangling-symlink"])])
def test_a_chain_of_40_links(tf, links, found):
    """As in the kernel, so it is a fault of the machine."""
    name = "/usr/local/cuda-11.8/lib64/libcufft.so.10"
    tf.write("/chain/0", library("libcufft.so.10"))
    for number in range(1, links):
        tf.link(f"/chain/{number}", str(number - 1))
    tf.link(name, f"/chain/{links - 1}")
    assert codes(tf) == found


def test_a_pattern_that_multiplies(tf):
    tf.remove(f"{LIB}/libcudnn*")
    tf.put("/d", {f"{number}/file": "" for number in range(400)})
    tf.write("/etc/ld.so.conf", "include /d" + "/*/.." * 3 + "/*\n")
    assert_refused(ask(tf, "check"), "100000 paths, the limit")


def test_a_path_longer_than_the_kernel_takes(tf):
    tf.write(f"{SITE}/long.pth", "/a" * MIB + "\n")
    tf.write("/etc/ld.so.preload", "/a" * 50_000 + "\n")
    assert ask(tf, "check").returncode == 0


def test_a_variable_that_doubles_with_each_line(tf):
    tf.write(f"{HOME}/.bashrc", "A=/a\n" + "A=$A:${A}\n" * 60 + "B=/opt\nexport LD_LIBRARY_PATH=${B}/old\n")
    tf.write("/opt/old/libcufft.so.10", "")
    tf.env["LD_LIBRARY_PATH"] = "/opt/old"
    assert ".bashrc, line 63" in ask(tf, "check", "--json").stdout


def test_a_name_that_fills_a_line(tf):
    info = tf.path(f"{SITE}/tensorflow/python/platform/build_info.py")
    info.write_text("__all__ = [" + "'cuda_version', " * 200_000 + "]\n" + info.read_text())
    header = tf.path(f"{SITE}/tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h")
    header.write_text("// " + "TF_CUDNN_VERSION " * 200_000 + "\n" + header.read_text())
    (package,) = answer_of(ask(tf, "needs", "--json"))["packages"]
    assert (package["cuda"], package["cudnn"]) == ("11.8", "8.6")


@pytest.mark.parametrize("shape", ["list", "map", "deep"])
def test_a_notebook_of_many_values(tmp_path, shape):
    filler = {
        "list": json.dumps([{}] * 200_000),
        "map": json.dumps(dict.fromkeys(range(200_000))),
        "deep": "[" * 200_000 + "]" * 200_000,
    }[shape]
    cells = json.dumps([{"outputs": [{"output_type": "stream", "text": ABSENT}]}], indent=1)
    (tmp_path / "a.ipynb").write_text(f'{{"cells": {cells},\n"metadata": {filler}}}')
    answer = answer_of(capped("explain", "--log-only", "--json", tmp_path / "a.ipynb"))
    assert answer["findings"][0]["code"] == "library-missing"


LONG = b"\0" + b"n" * 60_000 + b"\0"


@pytest.mark.parametrize("table", ["needed", "versions"])
def test_library_names_that_share_their_bytes(tf, table):
    needs = struct.pack("<HHIII", 1, 0, 1, 16, 0) + struct.pack("<IHHII", 0, 0, 2, 1, 16) * 30_000 + bytes(16)
    tags = [(NEEDED, 1)] * 30_000 if table == "needed" else [(VERSION_NEEDS, DATA)]
    tf.write("/usr/local/cuda-11.8/lib64/libcufft.so.10", raw_elf(LONG, tags, needs))
    assert codes(tf) == ["corrupt-library"]


def symbol_table(count, chain):
    """`count` imports of the first name, and a hash table in which each symbol leads to `chain`."""
    table = struct.pack("<III", 1, count, 1) + struct.pack("<I", chain) * count
    return [(HASH, DATA), (SYMBOLS, DATA + len(table))], table + struct.pack("<IB19x", 1, 0x12) * count


def test_symbols_that_share_their_name(bare):
    bare.write("/libx.so", raw_elf(LONG, *symbol_table(30_000, 0)))
    assert answer_of(ask(bare, "tree", "--json", "/libx.so"))["objects"][0]["path"] == "/libx.so"


def test_a_hash_chain_that_loops(bare):
    tags, data = symbol_table(50, 1)
    bare.write("/liby.so", raw_elf(b"\0name\0", tags, data[:4] + b"\xff" * 4 + data[8:]))
    bare.write("/libx.so", raw_elf(b"\0name\0/liby.so\0", [*tags, (NEEDED, 6)], data[:8] + bytes(4) + data[12:]))
    assert "/liby.so" in [each["path"] for each in answer_of(ask(bare, "tree", "--json", "/libx.so"))["objects"]]


def test_sections_that_all_cover_the_file(bare):
    data = b"a.so." * MIB
    bare.write("/libx.so", raw_elf(b"\0.rodata\0", data=data[:MIB], sections=[(1, DATA, MIB)] * 60_000))
    assert answer_of(ask(bare, "tree", "--json", "/libx.so"))["objects"][0]["path"] == "/libx.so"


def test_cache_entries_that_share_their_name(tf):
    count = 30_000
    name = 48 + 24 * count + 1
    head = b"glibc-ld.so.cache1.1" + struct.pack("<I24x", count)
    tf.write("/etc/ld.so.cache", head + struct.pack("<III12x", 0x303, name, name) * count + LONG)
    assert codes(tf)[0] == "stale-loader-cache"


@pytest.mark.parametrize(
    ("body", "words"),
    [(b"[x]\n" * 500_001, "500000 blocks"), (b"x\n" * 2_000_001, "values"), (b"\t" * 2_000_001, "values")],
    ids=["blocks", "lines", "cells"],
)
def test_a_snapshot_of_many_pieces(tmp_path, body, words):
    assert_refused(capped("check", "--from", write_parts(tmp_path / "a", b"", body)), words, "the limit")


def test_a_snapshot_that_is_a_bomb(tmp_path):
    assert_refused(capped("check", "--from", write_parts(tmp_path / "a", b"", bytes(129 * MIB))), "128 MiB, the limit")


def test_too_little_address_space_is_no_fault_of_the_library(tf):
    os.truncate(tf.path("/usr/local/cuda-11.8/lib64/libcufft.so.10"), 3 * GIB)
    tf.assert_healthy()
    if is_sanitized():
        pytest.skip("AddressSanitizer cannot start under ulimit -v")
    assert_refused(ask(tf, "check"), "libcufft.so.10", "ulimit -v")
