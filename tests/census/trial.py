"""All that the census does for one row."""

from collections.abc import Iterator
from pathlib import Path

from . import nvidia
from .answers import Cuwhy
from .comparisons import false_findings, tree_differences
from .environments import installed
from .real_run import run_program
from .removal import judge_removal
from .rows import Row
from .verdicts import BadRow, Complaint, Skipped


def complaints(row: Row, cuwhy_program: Path, shares_cache: bool) -> Iterator[Complaint]:
    if row.untried:
        raise Skipped(row.untried)
    if row.is_empty:
        raise BadRow("nothing to install, and no reason for that in untried")
    driver_stub = nvidia.driver_stub() if row.needs_driver else None
    if row.needs_driver and not driver_stub:
        raise Skipped("no CUDA toolkit here has stubs/libcuda.so")

    with installed(row, shares_cache) as environment:
        sound = run_program(environment, row.program, driver_stub)
        if not sound.works:
            raise BadRow(f"the program fails on the sound install: {sound.process.last_words}", sound.process.errors)
        cuwhy = Cuwhy(cuwhy_program, environment, row)
        yield from false_findings(cuwhy)
        yield from false_findings(cuwhy, row.package.name)
        if row.package.is_described:
            yield from tree_differences(cuwhy, sound)
        if row.remove:
            yield from judge_removal(cuwhy, sound, driver_stub)
        elif row.package.is_described and not row.expect:
            raise BadRow("it names no library to remove")
