"""What can come of a row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Complaint:
    """Something that cuwhy got wrong. The details are for --verbose."""

    text: str
    details: str = ""


class BadRow(Exception):
    """The row proves nothing about cuwhy: it does not install, does not run, or removes the wrong file."""

    def __init__(self, text: str, details: str = "") -> None:
        super().__init__(text)
        self.complaint = Complaint(text, details)


class Skipped(Exception):
    """The row is untried, or needs something that this machine lacks."""
