"""Gives the fuzz targets their seeds, and each input that has ever shown a fault."""

from pathlib import Path

import pytest
from caps import capped
from fake_machine import CUWHY, REPOSITORY
from fuzz_seeds import MAKERS, write_seeds

FOUND = sorted((REPOSITORY / "tests/fuzz/found").glob("*/*"))


def replay(*arguments):
    result = capped(*arguments, program=Path(CUWHY).with_name("fuzz_replay"))
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_each_target_has_seeds():
    assert replay() == sorted(MAKERS)


@pytest.mark.parametrize("target", MAKERS)
def test_seeds_are_healthy(target, tmp_path):
    """From seeds that a target refuses, a fuzzer would not get far."""
    seeds = write_seeds(target, tmp_path)
    assert replay(target, *seeds) == ["read"] * len(seeds)


@pytest.mark.parametrize("file", FOUND, ids=[f"{file.parent.name}/{file.name}" for file in FOUND])
def test_what_was_found_stays_fixed(file):
    assert replay(file.parent.name, file) in (["read"], ["refused"])
