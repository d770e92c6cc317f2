import sys
from pathlib import Path

# The stand-in machines and packages are those of tests/cli.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))
