"""python -m cuwhy: the cuwhy program, with this interpreter as the one to inspect."""

import os
import signal
import subprocess
import sys

from . import _process

_UNANSWERED = 2


def _main() -> int:
    try:
        command = _process.command(sys.argv[1:])
        if sys.platform == "win32":
            # Windows has no exec. Ctrl+C reaches the program too, which decides what it means.
            signal.signal(signal.SIGINT, lambda number, frame: None)
            return subprocess.call(command)
        # Python ignores these, and what `cuwhy run` starts would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], command)
    except OSError as fault:
        print("cuwhy: " + _process.describe_failed_start(fault), file=sys.stderr)
        return _UNANSWERED


if __name__ == "__main__":
    sys.exit(_main())
