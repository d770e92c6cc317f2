"""diff, of two machines and of many."""

import json
import shutil

import fake_packages as packages
import pytest
from fake_machine import CUWHY, HOME, LIB, SITE, answer_of, assert_refused, run


def diff(*arguments):
    return run([CUWHY, "diff", *arguments])


def break_cudnn(box):
    box.remove(f"{LIB}/libcudnn*")
    box.put(LIB, packages.cudnn("8.9.1.23", "12.3"))


@pytest.fixture
def node(tf, tmp_path):
    (tmp_path / "fleet").mkdir()

    def take(host):
        tf.write("/etc/hostname", host + "\n")
        return tf.snapshot("--keep-names", name=f"fleet/{host}.cuwhy")

    return take


def test_what_matters_comes_first(tf):
    good = tf.snapshot(name="good")
    break_cudnn(tf)
    tf.put(SITE, packages.wheel("attrs", "23.1", {}))
    tf.env["XLA_FLAGS"] = "--x"
    bad = tf.snapshot(name="bad")
    result = diff(good, bad, "--json")
    base, other = answer_of(result)["groups"]
    assert result.returncode == 1 and base["differences"] == base["errors"] == []
    found = {(each["section"], each["name"]): (each["base"], each["value"]) for each in other["differences"]}
    assert list(found)[0] == ("findings", "error[cudnn-for-other-cuda]")
    assert list(found)[-2:] == [("variables", "XLA_FLAGS"), ("packages", "attrs")]
    assert found["libraries", "libcudnn_ops_infer.so.8"] == ("8.6.0.163 for CUDA 11.8", "8.9.1.23 for CUDA 12.3")
    assert found["libraries", "libcublasLt.so.12"] == (None, "not found")
    text = diff(good, bad).stdout
    assert text.index("cudnn-for-other-cuda") < text.index("- 8.6.0.163") < text.index("+ 23.1")
    assert answer_of(diff(bad, good, "--json"))["groups"][0]["errors"][0]["code"] == "cudnn-for-other-cuda"


def test_markdown_keeps_the_differences_in_one_listing(tf):
    good = tf.snapshot(name="good")
    break_cudnn(tf)
    listings = diff(good, tf.snapshot(name="bad"), "--format", "markdown").stdout.split("```")[1::2]
    assert all(word in listings[-1] for word in ("Findings", "error[cudnn-for-other-cuda]", "libcudnn", "+ 8.9.1.23"))


def test_another_user_and_host_make_no_difference(tf):
    break_cudnn(tf)
    one = tf.snapshot(name="one")
    tf.path(HOME).rename(tf.path("/home/grace"))
    tf.env = {name: value.replace(HOME, "/home/grace") for name, value in tf.env.items()}
    tf.write("/etc/hostname", "elsewhere\n")
    result = diff(one, tf.snapshot("--keep-names", name="other"))
    assert result.returncode == 0 and "alike" in result.stdout and "cudnn-for-other-cuda" in result.stdout


def test_a_fleet_is_grouped_and_its_odd_ones_named(tf, node, tmp_path):
    tf.gpu(number=1)
    tf.env["CUDA_VISIBLE_DEVICES"] = "0"
    node("n2")
    tf.env["CUDA_VISIBLE_DEVICES"] = "1"
    node("n3")
    tf.kernel_module("535.54.03")
    node("n1")
    result = diff(tmp_path / "fleet", "--json")
    usual, odd = answer_of(result)["groups"]
    assert [[each["host"] for each in group["machines"]] for group in (usual, odd)] == [["n2", "n3"], ["n1"]]
    assert result.returncode == 1 and odd["differences"][0]["name"] == "error[driver-mismatch]"
    assert {"section": "driver", "name": "kernel module", "base": "550.54.14", "value": "535.54.03"} in odd[
        "differences"
    ]
    assert "Odd (1): n1" in diff(*(tmp_path / "fleet").iterdir()).stdout


def test_a_broken_file_does_not_hide_the_others(node, tmp_path):
    first = node("n1")
    for number in range(200):
        shutil.copy(first, tmp_path / f"fleet/copy{number}.cuwhy")
    result = diff(tmp_path / "fleet")
    assert result.returncode == 0 and "201 machines, all alike" in result.stdout
    (tmp_path / "fleet/cut.cuwhy").write_bytes(first.read_bytes()[:-9])
    result = diff(tmp_path / "fleet", "--json")
    answer = json.loads(result.stdout)
    assert result.returncode == 2 and len(answer["groups"][0]["machines"]) == 201
    assert [each["file"] for each in answer["unreadable"]] == [str(tmp_path / "fleet/cut.cuwhy")]


def test_a_machine_that_cannot_be_judged_says_so(tf):
    good = tf.snapshot(name="good")
    tf.write(f"{HOME}/venv/bin/python", "#!/bin/sh\n")
    assert "is a script" in diff(good, tf.snapshot(name="bad")).stdout


def test_names_cannot_steer_the_terminal(tf, node):
    first = node("n1")
    tf.env["XLA_FLAGS"] = "\x1b[2J"
    text = diff(first, node("n\x1b[2J")).stdout
    assert "\x1b" not in text and text.count("\\x1b[2J") >= 2


def test_command_lines_that_make_no_sense(node, tmp_path):
    assert_refused(diff(tmp_path / "fleet"), "has no *.cuwhy file")
    file = node("n1")
    assert_refused(diff(), "two snapshots")
    assert_refused(diff(file), "two snapshots")
    assert_refused(diff(file, file, "--gpu", "8.6"), "cannot take --gpu")
