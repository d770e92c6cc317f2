"""Makes a row's environment, and deletes it with all that was downloaded for it."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .nvidia import newest_cuda
from .processes import Finished, run
from .rows import Row, pins
from .verdicts import BadRow, Skipped

PYTHON = "3.11"
INSTALL_SECONDS = 1800
RUN_SECONDS = 600
# These would let the caller's own setup into the process, or send the package's caches out of the scratch folder.
UNSET = ("LD_", "PYTHON", "XDG_", "CONDA_", "VIRTUAL_ENV")


@dataclass(frozen=True)
class Environment:
    scratch: Path
    is_conda: bool

    @property
    def prefix(self) -> Path:
        return self.scratch / "env"

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    def run(self, *command: str | Path, **more_variables: str) -> Finished:
        """Runs it as if the environment were active. The program and cuwhy both get these variables."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith(UNSET)}
        variables["PATH"] = f"{self.prefix}/bin:{os.environ['PATH']}"
        variables["HOME"] = variables["TMPDIR"] = str(self.home)
        variables["CONDA_PREFIX" if self.is_conda else "VIRTUAL_ENV"] = str(self.prefix)
        return run(command, variables | more_variables, self.home, RUN_SECONDS)

    def files_like(self, pattern: str) -> list[Path]:
        """The files and links whose path ends as the pattern does."""
        depth = pattern.count("/") + 1
        paths = (Path(folder, name) for folder, _, names in os.walk(self.prefix) for name in names)
        return sorted(path for path in paths if fnmatchcase("/".join(path.parts[-depth:]), pattern))


def call_installer(environment: Environment, variables: dict[str, str], *command: str | Path) -> None:
    done = run(command, {**os.environ, "TMPDIR": str(environment.home), **variables}, environment.home, INSTALL_SECONDS)
    if done.status != 0:
        raise BadRow(f"it does not install: {done.last_words}", done.output + done.errors)


def install(environment: Environment, row: Row, shares_cache: bool) -> None:
    cache = environment.scratch / "cache"
    own_cache = {
        "UV_CACHE_DIR": f"{cache}/uv",
        "CONDA_PKGS_DIRS": f"{cache}/conda",
        "MAMBA_ROOT_PREFIX": f"{cache}/root",
    }
    variables = {} if shares_cache else own_cache
    if row.conda:
        conda = variables | {"CONDA_OVERRIDE_CUDA": newest_cuda(row.driver)}
        options = ["--yes", "--override-channels", "--channel=conda-forge", f"--prefix={environment.prefix}"]
        call_installer(environment, conda, "micromamba", "create", *options, f"python={PYTHON}", *row.conda)
    else:
        call_installer(environment, variables, "uv", "venv", "--quiet", f"--python={PYTHON}", environment.prefix)
    uv = ["uv", "pip", "install", "--quiet", "--link-mode=hardlink", f"--python={environment.python}"]
    if row.base:
        call_installer(environment, {}, *uv, *row.base)
    if row.install:
        # The base is named again, so that uv refuses a row that would replace it.
        call_installer(environment, variables, *uv, *pins(row.base), *row.install)
    shutil.rmtree(cache, ignore_errors=True)


@contextmanager
def installed(row: Row, shares_cache: bool) -> Iterator[Environment]:
    if row.conda and not shutil.which("micromamba"):
        raise Skipped("micromamba is not on PATH")
    # Hard links need the file system of uv's cache.
    shared = Path(subprocess.check_output(["uv", "cache", "dir", "--color=never"], text=True).strip()).resolve()
    shared.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="cuwhy-census-", dir=shared.parent) as scratch:
        environment = Environment(Path(scratch), is_conda=bool(row.conda))
        environment.home.mkdir()
        try:
            install(environment, row, shares_cache)
            yield environment
        finally:
            if row.conda:
                # This takes it off the list of environments that micromamba keeps below HOME.
                remove = ["micromamba", "env", "remove", "--yes", f"--prefix={environment.prefix}"]
                run(remove, os.environ, environment.home, RUN_SECONDS)
