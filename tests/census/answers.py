"""Asks cuwhy about an environment."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .environments import Environment
from .processes import Finished
from .rows import Row


class NoAnswer(Exception):
    """cuwhy crashed, or could not answer the question."""


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    summary: str
    library: str
    path: str

    def __str__(self) -> str:
        return f"{self.severity}[{self.code}]: {self.summary}"


@dataclass(frozen=True)
class TreeObject:
    name: str
    file: Path | None
    loads_at_import: bool
    is_optional: bool


@dataclass(frozen=True)
class Cuwhy:
    program: Path
    environment: Environment
    row: Row

    def run(self, *words: str) -> Finished:
        machine = ["--gpu", self.row.gpu, "--driver", self.row.driver]
        return self.environment.run(self.program, *words, "--python", self.environment.prefix, *machine)

    def text(self, *words: str) -> str:
        return f"$ cuwhy {' '.join(words)}\n{self.run(*words).output}"

    def answer(self, *words: str) -> Any:
        done = self.run(*words, "--json")
        if done.status not in (0, 1):
            said = " ".join((done.errors or done.output).split())
            raise NoAnswer(f"cuwhy {' '.join(words)} ends with status {done.status}: {said}")
        return json.loads(done.output)

    def findings(self, *target: str) -> list[Finding]:
        return [
            Finding(item["code"], item["severity"], item["summary"], item["library"] or "", item["path"] or "")
            for item in self.answer("check", *target)["findings"]
        ]

    def tree(self) -> list[TreeObject]:
        return [
            TreeObject(
                name=Path(item["path"] or item["name"]).name,
                file=Path(item["real_path"]) if item["real_path"] else None,
                loads_at_import=item["when"] != "first-use" and item["certainty"] != "possible",
                is_optional=item["need"] == "optional",
            )
            for item in self.answer("tree", self.row.package.name)["objects"]
        ]
