"""Prints a PNG of the page for a fake machine whose cuDNN is for another CUDA. scripts/screenshot runs it."""

import sys
import tempfile
from pathlib import Path

import fake_packages as packages
from browser import Browser
from fake_machine import LIB, SITE, FakeMachine


def photograph(folder: Path) -> bytes:
    machine = FakeMachine(folder / "machine")
    machine.gpu()
    machine.driver()
    machine.venv()
    machine.put(SITE, packages.tensorflow() | packages.cudnn_wheel("8.6.0.163", "11.8"))
    machine.put(LIB, packages.cudnn("8.9.7.29", "12.3"))
    machine.toolkit("11.8")
    page = folder / "page.html"
    page.write_text(machine.cuwhy("check", "--format", "html").stdout)
    browser = Browser(folder / "profile")
    try:
        browser.open(page, width=1100, scale=1.5)
        return browser.screenshot(browser.box(".finding")["bottom"] + 18)
    finally:
        browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.stdout.buffer.write(photograph(Path(scratch)))
