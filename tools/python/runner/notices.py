"""Warnings and remarks, which follow a script's output, one line for each kind."""

from __future__ import annotations

import logging
import re
import warnings
from collections import Counter
from typing import Any

MAX_KINDS, MAX_LENGTH = 10, 400

# Two warnings are of one kind if they differ only in these.
_PARTICULARS = re.compile(r"""\([^()]*\)|'[^']*'|"[^"]*"|-?\d[\d.]*(?:e[+-]?\d+)?""")

_first: dict[str, str] = {}
_counts: Counter[str] = Counter()


def add(text: str) -> None:
    line = " ".join(text.split())[:MAX_LENGTH]
    kind = _PARTICULARS.sub("", line)
    _first.setdefault(kind, line)
    _counts[kind] += 1


def take() -> list[str]:
    """Returns the lines for what has been added since the last call."""
    lines = [
        line + (f" ({_counts[kind]} like this)" if _counts[kind] > 1 else "") for kind, line in _first.items()
    ]
    _first.clear()
    _counts.clear()
    if len(lines) > MAX_KINDS:
        lines[MAX_KINDS:] = [f"and {len(lines) - MAX_KINDS} other kinds of warning"]
    return [f"[{line}]" for line in lines]


def collect_warnings() -> None:
    """Takes in Python's warnings, and those that libraries log."""

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        add(f"{category.__name__}: {message}")

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            add(self.format(record))

    warnings.showwarning = show
    logging.lastResort = Handler(logging.WARNING)
