"""Runs a row's program, and reads from the loader's log what it loaded."""

import re
from dataclasses import dataclass
from pathlib import Path

from .environments import Environment
from .processes import Finished


@dataclass(frozen=True)
class Loaded:
    """A library, by the file name under which the loader opened it and with its links resolved."""

    name: str
    file: Path


@dataclass(frozen=True)
class RealRun:
    process: Finished
    libraries: tuple[Loaded, ...]

    @property
    def works(self) -> bool:
        return self.process.status == 0

    @property
    def files(self) -> set[Path]:
        return {library.file for library in self.libraries}


def run_program(environment: Environment, program: str, driver_stub: Path | None) -> RealRun:
    if driver_stub:
        program = f"import ctypes; ctypes.CDLL({str(driver_stub)!r})\n{program}"
    log = environment.scratch / "loader"
    process = environment.run(environment.python, "-B", "-c", program, LD_DEBUG="files", LD_DEBUG_OUTPUT=str(log))
    # Each process has a log of its own, which keeps out the compilers and other tools that an import starts.
    text = Path(f"{log}.{process.pid}").read_text(errors="replace")
    # A library whose dlopen fails is mapped, but never initialized.
    paths = [environment.home / path for path in dict.fromkeys(re.findall(r"calling init: (.+)", text))]
    return RealRun(process, tuple(Loaded(path.name, path.resolve()) for path in paths))
