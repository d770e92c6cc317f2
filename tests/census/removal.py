"""Deletes a needed library, and holds cuwhy to what the program then does."""

from collections.abc import Iterator
from pathlib import Path

from .answers import Cuwhy, Finding
from .real_run import RealRun, run_program
from .verdicts import BadRow, Complaint


def unversioned(name: str) -> str:
    """A file, its SONAME and its link for the linker have this in common: libcublas.so of libcublas.so.12.4."""
    stem, ending, _ = name.partition(".so.")
    return stem + ending.rstrip(".")


def names_one_of(finding: Finding, names: set[str]) -> bool:
    return any(name in text for name in names for text in (finding.library, finding.path, finding.summary))


def judge_removal(cuwhy: Cuwhy, sound: RealRun, driver_stub: Path | None) -> Iterator[Complaint]:
    row, package = cuwhy.row, cuwhy.row.package.name
    paths = cuwhy.environment.files_like(row.remove)
    if not paths:
        raise BadRow(f"no file matches {row.remove}")
    names = {unversioned(path.name) for path in paths}
    files = {path.resolve() for path in paths}
    before = cuwhy.findings(package)
    for path in paths:
        path.unlink()  # It is a hard link into a cache, so it must not be written to.
    broken = run_program(cuwhy.environment, row.program, driver_stub)

    copies = {library.file for library in broken.libraries if unversioned(library.name) in names} - sound.files
    if broken.works and copies:
        for copy in sorted(copies - {item.file for item in cuwhy.tree()}):
            yield Complaint(f"without {row.remove}, {copy} loads, which the tree lacks", cuwhy.text("tree", package))
        return
    if broken.works and files & broken.files:
        raise BadRow(f"the program still loads the file that {row.remove} linked to")

    # A finding of the sound install, such as the expected error, says nothing about the removal.
    first = next((f for f in cuwhy.findings(package) if f.code != row.expect), None)
    if first and first not in before and names_one_of(first, names):
        return
    if not broken.works:
        outcome = f"fails ({broken.process.last_words})"
    elif files & sound.files:
        outcome = "runs without it"
    else:
        outcome = "runs, and never loaded it"
    yield Complaint(
        f"without {row.remove} the program {outcome}, and the first finding is {first or 'none'}",
        cuwhy.text("check", package),
    )
