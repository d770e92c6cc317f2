"""The codes, the commands and their pages keep step. codes_seen.py makes sure that each code is really reported."""

import re

import pytest
import tomllib
from fake_machine import CUWHY, REPOSITORY, answer_of, command_names, run

CODES = answer_of(run([CUWHY, "help", "--json"]))["codes"]


def text_below(folder, *patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in (REPOSITORY / folder).rglob(pattern))


def test_the_pages_are_those_of_the_codes():
    assert sorted(page.stem for page in (REPOSITORY / "docs/codes").glob("*.md")) == sorted(CODES)


def test_help_prints_each_page():
    for code in CODES:
        page = answer_of(run([CUWHY, "help", code, "--json"])).get("page", "")
        assert page.startswith(f"# {code}\n") and "## How to fix it" in page, code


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
    ],
)
def test_each_named_version_is_in_its_table_and_is_used(table, section, call):
    named = set(tomllib.loads((REPOSITORY / f"data/{table}.toml").read_text())[section])
    calls = re.findall(rf'(?:{call})\(\s*(?:[\w.]+ \? )?("\w+"(?: : "\w+")?)\)', text_below("src", "*.cpp"))
    assert set(re.findall(r"\w+", " ".join(calls))) == named
