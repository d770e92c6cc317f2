"""The list of codes, the sources, the pages and the tests keep step with each other."""

import re

import pytest
import tomllib
from fake_machine import CUWHY, REPOSITORY, answer_of, command_names, run

CODES = tomllib.loads((REPOSITORY / "data/codes.toml").read_text())["codes"]
NAME = r'"([a-z]+(?:-[a-z]+)+)"'


def text_below(folder, *patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in (REPOSITORY / folder).rglob(pattern))


def test_the_pages_are_those_of_the_codes():
    assert sorted(page.stem for page in (REPOSITORY / "docs/codes").glob("*.md")) == sorted(CODES)


def test_help_prints_each_page():
    for code in CODES:
        page = answer_of(run([CUWHY, "help", code, "--json"])).get("page", "")
        assert page.startswith(f"# {code}\n") and "## How to fix it" in page, code


def test_every_code_is_named_in_a_test():
    tests = text_below("tests", "test_*.py", "log_samples.py", "*_test.cpp")
    assert [code for code in CODES if f'"{code}"' not in tests] == []


def test_every_code_in_the_sources_is_listed():
    """A code is the first argument of a Finding or of a function that makes one, or is assigned to a `code`."""
    sources = text_below("src", "*.cpp", "*.h")
    makers = "|".join({*re.findall(r"\bFinding&? (?:\w+::)?(\w+)[({]", sources), "Finding", "start"})
    emitted = set(re.findall(rf"\b(?:{makers})[({{]\s*(?:[\w*&().?:,\s]*,\s*)?{NAME}", sources))
    for statement in re.findall(r"\bcode (?:=|==|!=) [^;,)]*|\bstring code_of\(.*?\n}", sources, re.DOTALL):
        emitted |= set(re.findall(NAME, statement))
    in_data = set(re.findall(rf"\bcode = {NAME}", text_below("data", "*.toml")))
    assert {"cudnn-for-other-cuda", "no-gpu", "driver-stub", "corrupt-library", "library-missing"} <= emitted
    assert (emitted | in_data) - set(CODES) == set()


def test_every_listed_code_is_emitted():
    sources = text_below("src", "*.cpp")
    tables = "\n".join(path.read_text() for path in (REPOSITORY / "data").glob("*.toml") if path.stem != "codes")
    assert [code for code in CODES if f'"{code}"' not in sources + tables] == []


def test_every_command_has_a_page():
    assert {"check", "needs", "fix", "help"} <= set(command_names())
    assert [name for name in command_names() if not (REPOSITORY / f"docs/commands/{name}.md").is_file()] == []


def test_every_command_has_help():
    for name in command_names():
        usage = run([CUWHY, name, "--help"])
        assert usage.returncode == 0 and f"cuwhy {name}" in usage.stdout
        assert name in run([CUWHY, "help", name]).stdout


@pytest.mark.parametrize(
    ("table", "section", "call"),
    [
        ("builds", "since", r"checkout_?\.has|\bif \(has|return has"),
        ("glibc", "since", "glibc_since"),
        ("cuda", "since", "cuda_since"),
        ("frameworks", "tensorflow_since", "tensorflow_since"),
    ],
)
def test_each_named_version_is_in_its_table_and_is_used(table, section, call):
    named = set(tomllib.loads((REPOSITORY / f"data/{table}.toml").read_text())[section])
    calls = re.findall(rf'(?:{call})\(\s*(?:[\w.]+ \? )?("\w+"(?: : "\w+")?)\)', text_below("src", "*.cpp"))
    assert set(re.findall(r"\w+", " ".join(calls))) == named
