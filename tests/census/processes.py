"""Runs a command with a time limit, and leaves none of its children behind."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Finished:
    pid: int
    status: int
    output: str
    errors: str

    @property
    def last_words(self) -> str:
        """The status, and the last line that starts as Python's exceptions and the installers' errors do."""
        lines = re.findall(r"(?m)^(?:[\w.]*Error|error)\b.*", self.errors) or self.errors.strip().splitlines()
        return f"status {self.status}" + (f", {lines[-1].strip()}" if lines else "")


def run(command: Sequence[str | Path], variables: Mapping[str, str], folder: Path, seconds: int) -> Finished:
    """Raises subprocess.TimeoutExpired after so many seconds."""
    if sys.platform != "linux":  # This also ends mypy's run for Windows.
        sys.exit("The census runs only on Linux.")
    with subprocess.Popen(
        command,
        env=variables,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    return Finished(process.pid, process.returncode, output, errors)
