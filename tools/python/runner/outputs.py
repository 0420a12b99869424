"""What a script gives back besides text: figures, and the files that it leaves in its folder."""

from __future__ import annotations

import contextlib
import gc
import io
import itertools
import os
import stat
import sys
from typing import Any

from . import channel

WORK = os.path.abspath("work")

_numbers = itertools.count(1)
_sent: dict[str, tuple[int, int, int]] = {}


def set_up_pyplot(plt: Any) -> None:
    savefig = plt.Figure.savefig

    def save(figure: Any, fname: Any, *args: Any, **kwargs: Any) -> None:
        savefig(figure, fname, *args, **kwargs)
        if isinstance(fname, (str, os.PathLike)) and os.path.abspath(fname).startswith(WORK):
            figure.saved |= os.path.splitext(fname)[1].lower() in (".png", ".jpg", ".jpeg")

    plt.Figure.savefig, plt.Figure.saved = save, False
    plt.show = lambda *_, **__: close_figures(save=True)


def close_figures(*, save: bool) -> None:
    """Closes the open figures, after saving those that the script has not saved as an image."""
    plt = sys.modules.get("matplotlib.pyplot")
    if plt is None or not plt.get_fignums():
        return
    try:
        for figure in map(plt.figure, plt.get_fignums() if save else []):
            if figure.get_axes() and not figure.saved:
                names = (os.path.join(WORK, f"figure-{n}.png") for n in _numbers)
                figure.savefig(next(n for n in names if not os.path.lexists(n)), bbox_inches="tight")
    finally:
        plt.close("all")


def restore(name: str, content: memoryview) -> None:
    """Puts back a file that an earlier interpreter made, without sending it again."""
    path = os.path.join(WORK, name)
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
        _sent[path] = _version(os.lstat(path))


def _version(info: os.stat_result) -> tuple[int, int, int]:
    return info.st_mtime_ns, info.st_size, info.st_ino


def send_files(host: channel.Channel) -> None:
    """Sends the files that are new or have changed, oldest first."""
    paths = []
    for folder, folders, names in os.walk(WORK):
        folders[:] = [name for name in folders if name != "__pycache__"]
        paths += [os.path.join(folder, name) for name in names]
    unclosed = _flush_open_files() if paths else set()
    changed = []
    for path in paths:
        info = os.lstat(path)
        version = _version(info)
        if stat.S_ISREG(info.st_mode) and _sent.get(path) != version:
            changed.append((version, path, (info.st_dev, info.st_ino) in unclosed))
    for version, path, is_open in sorted(changed):
        _sent[path], name = version, os.path.relpath(path, WORK)
        if is_open:  # an archive, say, gets its index only when it is closed
            print(f"[{name} is still open, so it may be incomplete. Close it.]", file=host.printer())
        with open(path, "rb") as file:
            host.send(channel.FILE, file.read(), os.fsencode(name))


def _flush_open_files() -> set[tuple[int, int]]:
    """Writes out what scripts have not closed, as Python would at its exit, and identifies those files."""
    kinds = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}
    unclosed = set()
    for file in [thing for thing in gc.get_objects() if type(thing) in kinds]:
        with contextlib.suppress(OSError, ValueError):  # closed, or not a file
            if file.writable():
                info = os.fstat(file.fileno())
                unclosed.add((info.st_dev, info.st_ino))
                file.flush()
    return unclosed
