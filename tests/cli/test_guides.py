"""The sessions shown in the README and under docs/ are what cuwhy prints at 80 columns.

With CUWHY_REWRITE_GUIDES=1 the pages get the present output instead. Read the difference before you commit it.
"""

import os
import re
import shlex

import guide_machines
import pytest
from fake_machine import CUWHY, REPOSITORY, on_terminal, run

COLUMNS = 80
README = REPOSITORY / "README.md"
PAGES = [README, *sorted((REPOSITORY / "docs").rglob("*.md"))]
WITH_SESSIONS = [page for page in PAGES if page.parent.name == "guides" or "<!-- machine" in page.read_text()]
PIECE = re.compile(r"<!-- machine: (?P<machine>\w+) -->|^```console\n(?P<session>.*?)^```$", re.DOTALL | re.MULTILINE)


def answer(box, line):
    """Carries out one line of a session: cuwhy, an export, or an echo into cuwhy."""
    words = shlex.split(line.replace("\\\n", ""))
    if words[0] == "export":
        name = words[1].split("=")[0]
        box.env[name] = run(["/bin/sh", "-c", f'{line}; printf %s "${name}"'], box.env).stdout
        return ""
    log = box.root.with_suffix(".log")
    log.write_text(words[1] + "\n" if words[0] == "echo" else "")
    with log.open() as piped:
        command = box.command(*words[words.index("cuwhy") + 1 :] or ["check"])
        return on_terminal(command, {"NO_COLOR": "1", "PATH": os.defpath}, COLUMNS, stdin=piped)


def replayed(text, folder):
    box = None

    def replay(piece):
        nonlocal box
        if piece["machine"]:
            box = getattr(guide_machines, piece["machine"])(folder / f"machine{piece.start()}")
            return piece[0]
        lines = re.findall(r"^\$ ((?:.*\\\n)*.*)", piece["session"], re.MULTILINE)
        return "```console\n" + "".join(f"$ {line}\n{answer(box, line)}" for line in lines) + "```"

    return PIECE.sub(replay, text)


@pytest.mark.parametrize("page", WITH_SESSIONS, ids=lambda page: page.stem)
def test_the_page_shows_what_cuwhy_prints(page, tmp_path):
    text = page.read_text()
    assert "```console\n$ " in text
    present = replayed(text, tmp_path)
    if os.environ.get("CUWHY_REWRITE_GUIDES"):
        page.write_text(present)
    assert page.read_text() == present


def test_help_fits_the_terminal():
    overview = on_terminal([CUWHY, "--help"], {}, COLUMNS)
    pages = [on_terminal([CUWHY, name, "--help"], {}, COLUMNS) for name in re.findall(r"^  (\w+)  ", overview, re.M)]
    assert pages and [line for page in [overview, *pages] for line in page.splitlines() if len(line) > COLUMNS] == []


@pytest.mark.parametrize("arguments", [["tree"], ["list"], ["needs"], ["why", "cublasLt"], ["check"]])
def test_reports_are_folded_to_the_terminal_and_lose_no_word(arguments, tmp_path):
    box = guide_machines.right_cudnn_one_folder_further(tmp_path / "machine")
    shown = on_terminal(box.command(*arguments), {"NO_COLOR": "1"}, COLUMNS)
    assert [line for line in shown.splitlines() if len(line) > COLUMNS] == []
    assert shown.replace("│", " ").split() == box.cuwhy(*arguments).stdout.replace("│", " ").split()


def test_the_readme_lists_every_page():
    links = set(re.findall(r"\]\((docs/[^)#]*)", README.read_text()))
    pages = [page for folder in ("docs", "docs/guides", "docs/commands") for page in (REPOSITORY / folder).glob("*.md")]
    assert {str(page.relative_to(REPOSITORY)) for page in pages} - links == set()


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
