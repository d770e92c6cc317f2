"""The schema itself. conftest.py holds every JSON answer of the other tests to it."""

import subprocess

import jsonschema
import pytest
from fake_machine import CUWHY, command_names, put
from output_schema import COMMANDS, SCHEMA, assert_documented


def test_it_is_a_schema():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


def test_it_defines_every_command():
    assert set(command_names()) - set(COMMANDS) == {"run"}, "run answers only with an error"


def test_every_key_is_described():
    def undescribed(node):
        for name, value in node.get("properties", {}).items() if isinstance(node, dict) else ():
            if "description" not in value and "$ref" not in value:
                yield name
        for value in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from undescribed(value)

    assert list(undescribed(SCHEMA)) == []


def test_as_published_it_allows_additions_but_no_changes(tf):
    tf.remove("/usr/local/cuda-11.8/lib64/libcufft.so.10")
    answer, published = tf.json("check"), jsonschema.Draft202012Validator(SCHEMA)
    answer["findings"][0]["novelty"] = 1
    published.validate(answer)
    with pytest.raises(AssertionError, match="novelty"):
        assert_documented("check", answer)
    answer["findings"][0]["severity"] = "fatal"
    assert not published.is_valid(answer)


def test_an_undocumented_key_fails_whichever_test_meets_it(tmp_path):
    put(tmp_path, {"cuwhy": """#!/bin/sh\nprintf '{\\n  "schema": 1, "codes": [], "novelty": 1}'\n"""})
    subprocess.run([CUWHY, "help", "--json"], capture_output=True)
    with pytest.raises(AssertionError, match="output.schema.json"):
        subprocess.run([tmp_path / "cuwhy", "help", "--json"], capture_output=True)
