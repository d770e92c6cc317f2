"""Installs real packages, runs them, and compares what happens with what cuwhy says."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
