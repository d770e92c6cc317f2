"""The command line: chooses the rows, and prints a line for each."""

import argparse
import os
import signal
import subprocess
import sys
import textwrap
import time
from collections import Counter
from pathlib import Path

from . import REPOSITORY, page
from .answers import NoAnswer
from .rows import BadTable, Row, described, pins, undescribed
from .trial import complaints
from .verdicts import BadRow, Complaint, Skipped


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/census", description="Holds cuwhy to what real packages do.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these packages")
    add("--ci", action="store_true", help="only the rows with in_ci")
    add("--cuwhy", type=Path, default=REPOSITORY / "build/release/cuwhy", metavar="PATH", help="the program to judge")
    add("--shared-cache", action="store_true", help="keep all downloads in the installers' own caches")
    add("--verbose", action="store_true", help="below a row that fails, show what cuwhy or the program printed")
    add("--write-docs", action="store_true", help="rewrite the table of docs/supported.md, and install nothing")
    return parser


def chosen_rows(names: list[str], only_ci: bool) -> list[Row]:
    rows = described() + undescribed()
    if unknown := set(names) - {row.package.name for row in rows}:
        raise BadTable(f"no row is for {', '.join(sorted(unknown))}")
    rows = [row for row in rows if (not names or row.package.name in names) and (row.in_ci or not only_ci)]
    if not rows:
        raise BadTable("none of the chosen rows has in_ci")
    return sorted(rows, key=lambda row: sorted(row.base))


def try_row(row: Row, cuwhy: Path, shares_cache: bool) -> tuple[str, list[Complaint]]:
    found: list[Complaint] = []
    try:
        for complaint in complaints(row, cuwhy, shares_cache):
            found.append(complaint)
    except Skipped as reason:
        return "skipped", [Complaint(str(reason))]
    except BadRow as fault:
        return "BAD ROW", [*found, fault.complaint]
    except NoAnswer as error:
        found.append(Complaint(str(error)))
    except subprocess.TimeoutExpired as late:
        found.append(Complaint(f"{Path(late.cmd[0]).name} takes more than {late.timeout:.0f} s"))
    return ("FAILED" if found else "passed"), found


def take_census(rows: list[Row], cuwhy: Path, shares_cache: bool, verbose: bool) -> int:
    counts: Counter[str] = Counter()
    for row in rows:
        start = time.monotonic()
        verdict, found = try_row(row, cuwhy, shares_cache)
        counts[verdict] += 1
        installs = " ".join([*row.conda, *pins(row.install)] or pins(row.base))
        label = row.package.name + (f" ({installs})" if installs else "")
        reasons = ": " + "; ".join(complaint.text for complaint in found) if found else ""
        print(f"{verdict:7} {time.monotonic() - start:4.0f} s  {label}{reasons}", flush=True)
        for complaint in found:
            if verbose and complaint.details:
                print(textwrap.indent(complaint.details.rstrip(), "    "), flush=True)
    failed = counts["FAILED"] + counts["BAD ROW"]
    print(f"census: {counts['passed']} passed, {failed} failed, {counts['skipped']} skipped")
    return 1 if failed else 0


def main() -> int:
    if sys.platform != "linux":  # This also ends mypy's run for Windows.
        sys.exit("The census runs only on Linux.")
    parser = make_parser()
    options = parser.parse_intermixed_args()
    try:
        if options.write_docs:
            page.PAGE.write_text(page.refreshed(), encoding="utf-8")
            return 0
        rows = chosen_rows(options.names, options.ci)
    except BadTable as error:
        parser.error(str(error))
    if not (options.cuwhy.is_file() and os.access(options.cuwhy, os.X_OK)):
        parser.error(f"{options.cuwhy} is no program: run scripts/build release, or name one with --cuwhy")
    # An exit unwinds, and so deletes the environment of the moment.
    for stop in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    return take_census(rows, options.cuwhy.absolute(), options.shared_cache, options.verbose)


sys.exit(main())
