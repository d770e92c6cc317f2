"""The variables that `cuwhy env` offers, judged by the real loader and by real shells."""

import json
import os
import random
import subprocess

import pytest
from elf_templates import DAMAGED, FOREIGN, STEMS, Elf, soname
from layouts import PROGRAM, Root
from random_layout import RandomLayout

LAYOUTS = int(os.environ.get("CUWHY_BROKEN_LAYOUTS", "20"))
SHELLS = {"sh": ["sh", "-c"], "fish": ["fish", "--no-config", "-c"]}
HOSTILE = [
    "two words",
    "it's",
    'say "hi"',
    "$HOME ${HOME} $(echo x) `echo x` (echo x)",
    "back\\slash \\' \\\\ \\n \\",
    "line\nbreak\n",
    "tab\tand\rreturn",
    "größe 库 🙂 ‘curly’",
    os.fsdecode(b"latin1 \xe9\xff"),
    "* ? [a] {a,b} ~ # ! & | < > %s",
]


def break_layout(root, seed):
    """A chain of libraries, each with a right copy somewhere, and at least one fault on the way to them."""
    chance = random.Random(seed)
    stems = STEMS[: chance.randint(1, 4)]
    entries = []

    def user_of(index):
        if index == len(stems):
            return {}
        stem = stems[index]
        return {
            "needed": [soname(stem)],
            "imports": {"call": f"{stem}_call", "data": f"{stem}_data"},
            "version": chance.choice([None, (soname(stem), "V2")]),
        }

    root.write(PROGRAM, Elf("program", rpath=chance.choice([None, None, "/opt/old/lib"]), **user_of(0)))
    for index, stem in enumerate(stems):
        name, home = soname(stem), chance.choice(["/opt/kit/lib", f"/opt/{stem}/lib", f"/usr/local/{stem}/lib64"])
        right = root.templates.build(
            Elf("V2", soname=name, exports=[f"{stem}_call", f"{stem}_data"], **user_of(index + 1))
        )
        faults = ["off the path", "shadowed", "malformed entry", "foreign", "damaged", "dangling"]
        fault = chance.choice(faults + ["none"] * 3 * (index > 0))
        root.write(f"{'/usr/lib' if fault == 'none' else home}/{name}", right)
        wrong_folder = chance.choice(["/opt/old/lib", "/opt/kit/lib", f"/opt/old-{stem}"])
        wrong_folder = "/opt/old/lib" if wrong_folder == home else wrong_folder
        wrong = f"{wrong_folder}/{name}"
        if fault == "malformed entry":
            entries.append(
                chance.choice([os.path.dirname(home), f"{home}/{name}", f'"{home}"', f" {home}", home + "x"])
            )
        elif fault == "shadowed":
            root.write(wrong, Elf("V1", soname=name))
        elif fault == "dangling":
            root.link(wrong, "gone")
        elif fault in ("foreign", "damaged"):
            root.write(wrong, chance.choice(list((FOREIGN if fault == "foreign" else DAMAGED).values()))(right))
        if fault in ("shadowed", "dangling", "foreign", "damaged"):
            entries += [wrong_folder, home][: chance.randint(1, 1 + (fault in ("shadowed", "damaged")))]
    if entries:
        root.env["LD_LIBRARY_PATH"] = chance.choice("::;").join(entries + chance.choice([[], [], [""]]))


def check_offer(root):
    """Asserts that the loader accepts what is offered as a whole fix, and says whether there was one."""
    offer = json.loads(root.cuwhy("env", "--json").stdout)
    if offer["remaining"]:
        return False
    env = {name: value for name, value in (root.env | offer["env"]).items() if value is not None}
    started = root.run(env)
    assert started.returncode == 0, (root.env, offer, started.stderr)
    return bool(offer["env"])


def test_the_loader_accepts_every_environment_offered_for_a_broken_layout(tmp_path, templates, record_property):
    fixed = 0
    for seed in range(LAYOUTS):
        root = Root(tmp_path / str(seed), templates)
        break_layout(root, seed)
        fixed += check_offer(root)
        root.remove()
    record_property("fixed", fixed)
    assert fixed > LAYOUTS / 2


@pytest.mark.parametrize("seed", range(LAYOUTS))
def test_the_loader_accepts_every_environment_offered_for_any_layout(root, seed, record_property):
    record_property("fixed", check_offer(RandomLayout(root, seed).fill()))
    root.remove()


def library_path_after(shell, script, home):
    command = [*SHELLS[shell], script + b"printenv --null LD_LIBRARY_PATH"]
    env = {"PATH": os.defpath, "HOME": home, "LC_ALL": "C.UTF-8"}
    return os.fsdecode(subprocess.run(command, env=env, capture_output=True, check=True).stdout[:-1])


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_a_hostile_folder_name_survives_the_shell(root, tmp_path, shell, name):
    added, kept = f"/opt/{name}", f"/srv/{name}"
    root.write(PROGRAM, Elf("program", needed=["libant.so.1", "libbee.so.1"]))
    root.write(f"{added}/libant.so.1", Elf(soname="libant.so.1"))
    root.write(f"{kept}/libbee.so.1", Elf(soname="libbee.so.1"))
    root.env["LD_LIBRARY_PATH"] = kept
    value = library_path_after(shell, root.cuwhy("env", "--shell", shell).stdout, tmp_path)
    assert sorted(value.split(":")) == [added, kept]
    assert root.run({"LD_LIBRARY_PATH": value}).returncode == 0


@pytest.mark.parametrize("name", ["a:b", "a;b", "$LIB", "${ORIGIN}", "x$PLATFORM"])
def test_a_folder_that_the_loader_would_misread_is_not_offered_as_it_is(root, name):
    root.write(PROGRAM, Elf("program", needed=["libant.so.1"]))
    root.write(f"/opt/{name}/libant.so.1", Elf(soname="libant.so.1"))
    assert root.run({"LD_LIBRARY_PATH": f"/opt/{name}"}).returncode != 0
    check_offer(root)
