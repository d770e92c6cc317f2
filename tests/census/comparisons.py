"""Holds cuwhy's answers about a sound install to the real run."""

from collections.abc import Iterator

from . import nvidia
from .answers import Cuwhy
from .real_run import RealRun
from .verdicts import Complaint


def false_findings(cuwhy: Cuwhy, *target: str) -> Iterator[Complaint]:
    row = cuwhy.row
    # A package that is reported without being named gives its expected error in both checks.
    may_expect = bool(target) or (row.package.is_described and not row.package.is_quiet)
    faults = [finding for finding in cuwhy.findings(*target) if finding.severity != "note"]
    expected = next((f for f in faults if may_expect and f.severity == "error" and f.code == row.expect), None)
    texts = [str(finding) for finding in faults if finding is not expected]
    if target and row.expect and not expected:
        texts.append(f"no error[{row.expect}]")
    if texts:
        question = " ".join(["check", *target])
        yield Complaint(f"{question} gives {', and '.join(texts)}", cuwhy.text("check", *target))


def tree_differences(cuwhy: Cuwhy, real: RealRun) -> Iterator[Complaint]:
    tree = cuwhy.tree()
    in_tree = {item.file for item in tree}
    by_name = {library.name: library.file for library in real.libraries if not nvidia.is_driver(library.name)}
    wrong = {
        item.name: item.file
        for item in tree
        # An optional attempt may fail before another finds the library.
        if item.loads_at_import and (item.file or not item.is_optional)
        if item.name in by_name and item.file not in real.files
    }
    texts = [f"has {name} as {file or 'missing'}, but {by_name[name]} loads" for name, file in wrong.items()]
    texts += [
        f"lacks {library.file}"
        for library in real.libraries
        if nvidia.is_library(library.name) and library.file not in in_tree and library.name not in wrong
    ]
    if texts:
        yield Complaint(f"the tree {', and '.join(texts)}", cuwhy.text("tree", cuwhy.row.package.name))
