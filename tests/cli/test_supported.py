"""docs/supported.md keeps step with the descriptions."""

import importlib

from fake_machine import REPOSITORY


def test_the_table_of_packages_is_current(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "tests")
    page = importlib.import_module("census.page")
    assert page.PAGE.read_text(encoding="utf-8") == page.refreshed(), "run scripts/census --write-docs"
