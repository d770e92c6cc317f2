"""Text that would be markup, or a command to a terminal, if it were not escaped."""

import fake_packages as packages
from fake_machine import FakeMachine

PIECES = (
    "<script>alert(1)</script> <img src=x onerror=alert(1)> </details></pre> \"'&lt ``` `` `a` **b** _c_ ~~d~~ [e](f) "
    "g|h i\\|j \\N @someone #12 www.example.invalid é"
)
# An escape sequence, a C1 control, a right-to-left override, and a byte that is not UTF-8.
HOSTILE = PIECES + " \x1b[2J\x9b\u202e\udcff!"
SHOWN = PIECES + r" \x1b[2J\xc2\x9b\xe2\x80\xae\xff!"
LOG = f"ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory {PIECES} :x: $a$\n"


def plant(machine: FakeMachine) -> str:
    """Puts a toolkit and cuDNN into a hostile folder, first on the path, and spoils one of its files."""
    folder = f"/opt/{HOSTILE}"
    machine.path(folder).parent.mkdir(parents=True)
    machine.path("/usr/local/cuda-11.8/lib64").rename(machine.path(folder))
    machine.put(folder, packages.cudnn("8.6.0.163", "11.8"))
    machine.write(f"/opt/first/{HOSTILE}/libcusparse.so.11", "")
    machine.env["LD_LIBRARY_PATH"] = f"/opt/first/{HOSTILE}:{folder}"
    return folder
