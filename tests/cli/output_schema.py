"""Holds cuwhy's JSON to schema/output.schema.json, read strictly: a key or value that it does not list is a fault."""

import functools
import itertools
import json
import os
from collections.abc import Sequence
from typing import Any

import jsonschema
from fake_machine import REPOSITORY

SCHEMA = json.loads((REPOSITORY / "schema/output.schema.json").read_text())
COMMANDS = [each["$ref"].removeprefix("#/$defs/") for each in SCHEMA["anyOf"]]
OPENING = '{\n  "schema": 1'


def closed(schema: Any) -> Any:
    """With references written out, which also validates faster, and with no room for additions."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return closed(SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")])
    strict = {key: closed(value) for key, value in schema.items() if key != "description"}
    if "properties" in schema:
        strict["properties"] = {name: closed(value) for name, value in schema["properties"].items()}
        strict.setdefault("additionalProperties", False)
    if "examples" in schema:
        strict["enum"] = schema["examples"] + [None] * ("null" in schema["type"])
    return strict


@functools.cache
def validator(command: str) -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(closed(SCHEMA["$defs"][command]))


def assert_documented(command: str, answer: dict[str, Any]) -> None:
    fault = jsonschema.exceptions.best_match(validator("error" if "error" in answer else command).iter_errors(answer))
    assert not fault, f"schema/output.schema.json, {command}: at {list(fault.absolute_path)}: {fault.message[-300:]}"


def check_output(arguments: Sequence[Any] | str, output: str | bytes | None) -> None:
    """Takes any finished process, and passes over all but cuwhy's JSON answers."""
    if not output or os.fsdecode(output[: len(OPENING)]) != OPENING or isinstance(arguments, str):
        return
    words = itertools.dropwhile(lambda word: "cuwhy" not in os.path.basename(word), map(os.fsdecode, arguments))
    if next(words, None):
        assert_documented(next((word for word in words if word in COMMANDS), "check"), json.loads(output))
