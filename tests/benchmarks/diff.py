#!/usr/bin/env python3
"""tests/benchmarks/diff.py CUWHY SNAPSHOT

Times `cuwhy diff` on fleets of 100 and 1,000 machines made from one snapshot: with one odd machine in twenty, and with
no two alike. It prints processor time, the least of several runs, so that other work disturbs it little.
"""

import gzip
import resource
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

SIZES = (100, 1000)
RUNS = 5


def make_fleet(folder: Path, snapshot: bytes, size: int, odd_every: int) -> None:
    unpacker = zlib.decompressobj(31)
    head = unpacker.decompress(snapshot)
    for number in range(size):
        own = f"host\tnode{number}\n" + (f"trait\tvariables\tODD\t{number}\n" if number % odd_every == 0 else "")
        (folder / f"node{number}.cuwhy").write_bytes(gzip.compress(head + own.encode()) + unpacker.unused_data)


def seconds(cuwhy: str, folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([cuwhy, "diff", folder], stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 1:
        sys.exit(f"cuwhy diff ended with status {done.returncode}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(cuwhy: str, snapshot: str) -> None:
    for title, odd_every in (("one in 20 odd", 20), ("no two alike", 1)):
        times = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                make_fleet(Path(folder), Path(snapshot).read_bytes(), size, odd_every)
                times.append(min(seconds(cuwhy, Path(folder)) for _ in range(RUNS)))
        ratio = times[1] / times[0]
        print(f"{title}: {times[0]:.3f} s for {SIZES[0]}, {times[1]:.3f} s for {SIZES[1]}, ratio {ratio:.1f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
