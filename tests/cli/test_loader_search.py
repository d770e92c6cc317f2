"""cuwhy's loader against the real one. CUWHY_LAYOUTS sets the number of random layouts."""

import os

import pytest
from elf_templates import DAMAGED, FOREIGN, Elf
from layouts import PROGRAM, check_against_loader
from random_layout import RandomLayout

LAYOUTS = int(os.environ.get("CUWHY_LAYOUTS", "60"))


@pytest.mark.parametrize("seed", range(LAYOUTS))
def test_random_layout(root, seed, record_property):
    record_property("outcome", check_against_loader(RandomLayout(root, seed).fill()))
    root.remove()


@pytest.mark.parametrize("kind", [*FOREIGN, *DAMAGED])
def test_foreign_files_are_passed_over_and_damaged_ones_stop_the_search(root, kind):
    good = root.templates.build(Elf(soname="libant.so.1"))
    root.write(PROGRAM, Elf("program", needed=["libant.so.1"], runpath="/opt/bad:/opt/good"))
    root.write("/opt/bad/libant.so.1", (FOREIGN | DAMAGED)[kind](good))
    root.write("/opt/good/libant.so.1", good)
    assert check_against_loader(root) == ("starts" if kind in FOREIGN else "damaged")
