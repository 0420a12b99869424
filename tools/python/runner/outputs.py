"""What a script gives back besides text: figures, and the files that it leaves in its folder."""

from __future__ import annotations

import itertools
import os
import stat
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import channel

WORK = os.path.abspath("work")

_numbers = itertools.count(1)
_sent: dict[str, tuple[int, int, int]] = {}


def _set_up_pyplot(plt: Any) -> None:
    savefig = plt.Figure.savefig

    def save(figure: Any, fname: Any, *args: Any, **kwargs: Any) -> None:
        savefig(figure, fname, *args, **kwargs)
        if isinstance(fname, (str, os.PathLike)) and os.path.abspath(fname).startswith(WORK):
            figure.saved |= os.path.splitext(fname)[1].lower() in (".png", ".jpg", ".jpeg")

    plt.Figure.savefig, plt.Figure.saved = save, False
    plt.show = lambda *_, **__: close_figures(save=True)


def _set_up_pandas(pd: Any) -> None:
    pd.options.display.width, pd.options.display.max_columns = 200, 60


class SetUpOnImport:
    """An import hook, so that a script which needs neither package does not wait for them."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        set_up = {"matplotlib.pyplot": _set_up_pyplot, "pandas": _set_up_pandas}.get(name)
        if set_up is None or (spec := PathFinder.find_spec(name, path)) is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_set_up(module: Any) -> None:
            execute(module)
            set_up(module)

        loader.exec_module = execute_and_set_up
        return spec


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


def send_files(host: channel.Channel) -> None:
    """Sends the files that are new or have changed, oldest first."""
    changed = []
    for folder, folders, names in os.walk(WORK):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names):
            info = os.lstat(path)
            version = (info.st_mtime_ns, info.st_size, info.st_ino)
            if stat.S_ISREG(info.st_mode) and _sent.get(path) != version:
                changed.append((version, path))
    for version, path in sorted(changed):
        _sent[path] = version
        with open(path, "rb") as file:
            host.send(channel.FILE, file.read(), os.fsencode(os.path.relpath(path, WORK)))
