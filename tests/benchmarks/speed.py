"""Measures cuwhy against the targets of docs/speed.md, and ends with status 1 if one is missed."""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fake_machine import CUWHY, HOME, put
from grown_machine import LIBRARIES, grown_machine
from measures import Command, Times, cold_bytes, lookups, own_memory, side_by_side, slowed

import stacks

ENV_DOCTOR = "env-doctor==0.3.5"
FRAMEWORKS = {"tf-broken": "tensorflow", "torchnew": "torch"}
OWN_MODULES = 200
LOCKED = ["vllm==0.36.0", "jupyterlab", "datasets", "scikit-learn", "matplotlib", "pytest"]
SHORT_RUNS = 10  # of a quick command, for each run of a slow one


@dataclass(frozen=True)
class Row:
    work: str
    cost: str
    against: str
    other_cost: str
    ratio: str
    target: str
    holds: bool

    def __str__(self) -> str:
        cells = (self.work, self.cost, self.against, self.other_cost, self.ratio, self.target)
        return f"| {' | '.join(cells)} | {'yes' if self.holds else 'NO'} |"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def share(ratio: float) -> str:
    return f"1/{1 / ratio:.0f}" if ratio < 0.1 else f"{ratio:.2f}"


def time_row(work: str, own: Times, against: str, other: Times, most: float) -> Row:
    def both(times: Times) -> str:
        return f"{duration(times.wall)} ({duration(times.cpu)})"

    wall, cpu = own.wall / other.wall, own.cpu / other.cpu
    target = share(most) if most < 1 else f"{most:g}"
    return Row(work, both(own), against, both(other), f"{share(wall)} ({share(cpu)})", target, max(wall, cpu) <= most)


def environment(stack: str, work: Path) -> dict[str, str]:
    """As if the stack were activated. Python keeps its bytecode in `work`, whether or not the installer made any."""
    path = f"{stacks.stack(stack)}/bin:/usr/local/bin:/usr/bin:/bin"
    return {"PATH": path, "HOME": str(work / "home"), "PYTHONPYCACHEPREFIX": str(work / "bytecode"), "LANG": "C.UTF-8"}


def check(stack: str, work: Path) -> Command:
    command = Command([CUWHY, "check"], environment(stack, work), (0, 1))
    answer = command.output()
    if FRAMEWORKS[stack] not in answer or ("error[cudnn-for-other-cuda]" in answer) != (stack == "tf-broken"):
        raise SystemExit(f"check does not give the expected answer on {stack}:\n{answer}")
    return command


def offline() -> list[str]:
    return ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-current-user"])]


def env_doctor(stack: str, work: Path) -> Command:
    """It judges the Python that it runs in, so it is added to the end of the stack's path, and not to the stack."""
    prefix = stacks.stack(stack)
    folder = work / f"{ENV_DOCTOR}-{stacks.site(prefix).parent.name}"
    if not (folder / "env_doctor").exists():
        stacks.pip(prefix, "install", "--target", folder, ENV_DOCTOR)
    code = "import sys; sys.path.append(sys.argv.pop(1)); from env_doctor.cli import main; sys.exit(main())"
    command = Command(
        [*offline(), prefix / "bin/python", "-c", code, folder, "check"], environment(stack, work), (0, 1, 2)
    )
    if FRAMEWORKS[stack] not in command.output():
        raise SystemExit(f"env-doctor did not judge {stack}")
    return command


def frameworks(work: Path, rounds: int) -> Iterator[Row]:
    for stack, framework in FRAMEWORKS.items():
        python, env = stacks.stack(stack) / "bin/python", environment(stack, work)
        others = {f"`import {framework}`": Command([*offline(), python, "-c", f"import {framework}"], env)}
        if framework == "torch":
            others["`collect_env`"] = Command([*offline(), python, "-m", "torch.utils.collect_env"], env)
        for command in others.values():
            command.output()
        others["`env-doctor check`"] = env_doctor(stack, work)
        turns = [turn for other in range(len(others)) for turn in [*[0] * SHORT_RUNS, other + 1]]
        own, *times = side_by_side([check(stack, work), *others.values()], turns * rounds)
        for name, other in zip(others, times, strict=True):
            yield time_row(f"`check` on {stack}", own, name, other, 1 / 50 if "import" in name else 1 / 30)


def vllm(work: Path, rounds: int) -> Iterator[Row]:
    env = environment("vllm", work)
    own = Command([CUWHY, "check", "--gpu", "8.6", "--driver", "580.95.05"], env)
    other = Command([stacks.uv(), "pip", "check", "--python", stacks.stack("vllm") / "bin/python"], env, (0, 1))
    if "vllm" not in own.output():
        raise SystemExit("vllm was not judged")
    other.output()
    times, others = side_by_side([own, other], [0, 1] * SHORT_RUNS * rounds)
    # The target is the user's wait. Two threads share the work, so processor time is shown but not held to it.
    row = time_row("`check` on vllm", times, "`uv pip check`", others, 1.5)
    yield replace(row, target="1.5 by the clock", holds=times.wall <= 1.5 * others.wall)
    count = lookups(own)
    yield Row("its path lookups", f"{count:,}", "", "", "", "1,500", count <= 1500)
    times, others = side_by_side([slowed(own), slowed(other)], [0, 1] * rounds)
    row = time_row("the same with 1 ms for each lookup", times, "`uv pip check`", others, 1)
    yield replace(row, target="1 s", holds=times.wall < 1)


def home(work: Path, _rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        machine = grown_machine(Path(folder), 1)
        listing = Command(machine.command("list"), {})
        usual = lookups(listing)
        machine.put(f"{HOME}/data", {f"class{number}/sample.txt": "" for number in range(12_000)})
        more = lookups(listing) - usual
    yield Row("lookups for a data set of 12,000 folders at home", f"{more:,}", "", "", "", "2,500", more <= 2500)


def growth(work: Path, rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        pair = []
        machines = [grown_machine(Path(folder, str(times)), times) for times in (10, 1)]
        for times, machine in zip((10, 1), machines, strict=True):
            found = [each for each in machine.json("tree")["objects"] if "libpart" in (each["path"] or "")]
            pair.append(Command(machine.command("check"), {}, (1,)))
            if len(found) != LIBRARIES * times or "tried in simulation" not in pair[-1].output():
                raise SystemExit("the fake machine was not judged in full")
        large, usual = side_by_side(pair, [0, 1] * SHORT_RUNS * rounds)
        yield time_row("`check` at ten times the size", large, "the usual size", usual, 10)
        for words in (["fix"], ["snapshot", "-o", str(Path(folder, "saved"))]):
            commands = [Command(machine.command(*words), {}, (0, 1)) for machine in machines]
            large, usual = side_by_side(commands, [0, 1] * 2 * rounds)
            yield time_row(f"`{words[0]}` at ten times the size", large, "the usual size", usual, 10)
        more, less = map(own_memory, pair)
        costs = (megabytes(more), "the usual size", megabytes(less))
        yield Row("own memory at ten times the size", *costs, share(more / less), "10", more <= 10 * less)


def own_module(number: int) -> str:
    """About 10 kB, with the imports that such a file has."""
    head = f'"""Part {number}."""\nimport os, sys, json\nfrom typing import Any\nimport torch\nimport torch.nn as nn\n'
    head += "".join(f"from . import part{each}\n" for each in (2 * number + 1, 2 * number + 2) if each < OWN_MODULES)
    body = """
def step{0}(model: nn.Module, batch: dict[str, Any], scale: float = 1.0) -> torch.Tensor:
    # Padding does not count towards the loss.
    logits = model(batch["input"].to("cpu"), mask=batch.get("mask"))
    if scale != 1.0:
        print(f"step {0}: scaling {{logits.shape}} by {{scale:.2f}}", file=sys.stderr)
    return torch.nn.functional.cross_entropy(logits * scale, batch["label"])
"""
    return head + "".join(map(body.format, range(25)))


def program(work: Path, rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        parts = {f"app/part{number}.py": own_module(number) for number in range(OWN_MODULES)}
        put(
            folder, parts | {"app/__init__.py": "", "large.py": "import app.part0", "small.py": own_module(OWN_MODULES)}
        )
        env = environment("torchnew", work)
        pair = [Command([CUWHY, "check", Path(folder, name)], env, (0, 1)) for name in ("large.py", "small.py")]
        if not all("built for CUDA" in command.output() for command in pair):
            raise SystemExit("check did not come to the program's torch")
        large, small = side_by_side(pair, [0, 1] * SHORT_RUNS * rounds)
    row = time_row(f"`check` on a program of {OWN_MODULES} modules", large, "one of them", small, 1)
    holds = max(large.wall - small.wall, large.cpu - small.cpu) < 0.05
    yield replace(row, target="50 ms more", holds=holds)


def memory(work: Path, _rounds: int) -> Iterator[Row]:
    for stack in FRAMEWORKS:
        size = own_memory(check(stack, work))
        yield Row(f"own memory on {stack}", megabytes(size), "", "", "", "100 MB", size < 100e6)


def cold(work: Path, _rounds: int) -> Iterator[Row]:
    for stack in FRAMEWORKS:
        objects = json.loads(Command([CUWHY, "tree", "--json"], environment(stack, work), (0, 1)).output())["objects"]
        graph = {Path(each["real_path"]) for each in objects if each["real_path"] and each["certainty"] != "possible"}
        size = sum(file.stat().st_size for file in graph)
        # A fix may come from a stack beside this one.
        beside = stacks.HOME.glob("*/lib/libcudnn*")
        read = cold_bytes(check(stack, work), [stacks.stack(stack)], [*graph, *beside])
        if read == 0:
            raise SystemExit(f"the file system of {stacks.HOME} keeps its cache, or does not count reads")
        costs = (megabytes(read), f"its {len(graph)} libraries", megabytes(size))
        yield Row(f"read from disk on {stack}", *costs, f"{read / size:.1%}", "3%", read <= 0.03 * size)


def catalog(work: Path, rounds: int) -> Iterator[Row]:
    uv, project, env = stacks.uv(), work / "locked", {"PATH": "/usr/bin:/bin", "HOME": str(work / "home")}
    if not (project / "uv.lock").exists():
        project.mkdir(exist_ok=True)
        head = '[project]\nname = "locked"\nversion = "1"\nrequires-python = "==3.11.*"\n'
        (project / "pyproject.toml").write_text(f"{head}dependencies = {json.dumps(LOCKED)}\n")
        stacks.run(uv, "lock", "--project", project)
    size = (project / "uv.lock").read_text().count("[[package]]")
    hardware = ["--gpu", "RTX 4090", "--driver", "570.86.15"]
    commands = [
        Command([uv, "export", "--frozen", "--project", project], env),
        Command([*offline(), CUWHY, "check", project / "uv.lock", *hardware], env, (0, 1)),
        Command([*offline(), CUWHY, "pick", "vllm", "torchvision", "torchaudio", "xformers", *hardware], env),
    ]
    if not all("vllm" in command.output() for command in commands):
        raise SystemExit("vllm was not judged")
    export, *own = side_by_side(commands, [0, 1, 2] * SHORT_RUNS * rounds)
    titles = [f"`check` on a uv.lock of {size} packages", "`pick` of four packages"]
    for title, times, most in zip(titles, own, (0.05, 0.1), strict=True):
        row = time_row(title, times, "`uv export --frozen`", export, 1)
        yield replace(row, target=f"{most * 1000:.0f} ms", holds=times.wall < most)


def main() -> int:
    groups = {group.__name__: group for group in (frameworks, vllm, home, growth, program, memory, cold, catalog)}
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="a folder for env-doctor and Python's bytecode")
    parser.add_argument("--rounds", type=int, default=5, help="how often each slow command runs (5)")
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups)}; all by default")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not set(arguments.groups) <= set(groups):
        parser.error(f"--rounds takes 1 or more, and the groups are {', '.join(groups)}")
    work = arguments.work.resolve()
    (work / "home").mkdir(parents=True, exist_ok=True)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores. Processor time is in brackets.\n")
    print("| Work | Cost | Against | Its cost | Ratio | At most | Holds |\n|---|---|---|---|---|---|---|", flush=True)
    holds = True
    for name in arguments.groups or groups:
        for row in groups[name](work, arguments.rounds):
            print(row, flush=True)
            holds = holds and row.holds
    return 0 if holds else 1


if __name__ == "__main__":
    raise SystemExit(main())
