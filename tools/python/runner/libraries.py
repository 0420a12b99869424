"""Adjusts libraries as they are imported, so that ordinary code works in the sandbox."""

from __future__ import annotations

import contextlib
import functools
import importlib
import logging
import os
import pathlib
import queue
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import channel, outputs

SetUp = Callable[[Any], None]


class SetUpOnImport:
    """An import hook, so that a script waits only for the packages that it uses."""

    def __init__(self, *tables: Mapping[str, SetUp]) -> None:
        self._tables = tables

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        steps = [table[name] for table in self._tables if name in table]
        if not steps or (spec := PathFinder.find_spec(name, path)) is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_set_up(module: Any) -> None:
            execute(module)
            for step in steps:
                step(module)

        loader.exec_module = execute_and_set_up
        return spec


class InstallOnImport:
    """The last import hook. It has the host install the large packages when one is first needed."""

    def __init__(self, host: channel.Channel, folder: str, modules: list[str]) -> None:
        self._host, self._folder, self._modules = host, folder, modules

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in self._modules or self._folder in sys.path:
            return None
        answer = self._host.ask(channel.INSTALL)
        if answer.kind == channel.ERROR:
            raise ImportError(answer.body.decode(errors="replace"), name=name)
        sys.path.append(self._folder)
        importlib.invalidate_caches()
        return PathFinder.find_spec(name)


def set_up_pandas(pd: Any) -> None:
    pd.options.display.width, pd.options.display.max_columns = 200, 60
    # pandas would show 12345678.91 as 1.234568e+07, and the model would answer with that.
    pd.options.display.float_format = lambda x: f"{x:.15g}" if abs(x) >= 1000 else f"{x:.7g}"


def set_up_sqlite(dbapi2: Any) -> None:
    """Lets a read-only file in WAL mode be opened, for which SQLite would make two more beside it."""
    connect = dbapi2.connect

    @functools.wraps(connect)
    def connect_to_given(database: Any, *args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(OSError, TypeError, ValueError):  # no file, or not one of the user's
            path = pathlib.Path(re.sub(r"^file:|\?.*", "", database) if kwargs.get("uri") else database)
            with path.open("rb") as file:
                logged = file.read(20)[18:] == b"\2\2"
            if logged and not path.resolve().is_relative_to(os.path.realpath(os.path.dirname(outputs.WORK))):
                database, kwargs["uri"] = path.absolute().as_uri() + "?immutable=1", True
        return connect(database, *args, **kwargs)

    dbapi2.connect = connect_to_given


def fall_back_on(font: str) -> SetUp:
    """Returns what adds a font for the characters that a chart's own fonts lack.

    It is not set in rcParams, which scripts and seaborn's themes overwrite.
    """

    def set_up(font_manager: Any) -> None:
        fallback = font
        if font.endswith("NotoSansCJK-Regular.ttc") and hasattr(font_manager, "FontPath"):
            fallback = font_manager.FontPath(font, 2)  # the face with the shapes of Simplified Chinese
        with contextlib.suppress(AttributeError):  # before matplotlib 3.6, which has no fallback
            find = font_manager.FontManager._find_fonts_by_props
            font_manager.FontManager._find_fonts_by_props = lambda *a, **k: [*find(*a, **k), fallback]
            # Scripts name fonts such as SimHei for these characters, and need not hear that they are missing.
            logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)

    return set_up


# A pool of processes becomes one thread. With more, its tasks would race for the
# globals and the random state of which each process would have had a copy.


def _set_up_multiprocessing(multiprocessing: Any) -> None:
    def pool(
        processes: int | None = None, initializer: Any = None, initargs: Any = (), *_: Any, **__: Any
    ) -> Any:
        from multiprocessing.pool import ThreadPool

        return ThreadPool(1, initializer, initargs)

    # The originals need shared memory. Even a pool of threads takes its lock from here.
    locks = ("Lock", "RLock", "Semaphore", "BoundedSemaphore", "Condition", "Event", "Barrier")
    replacements = {name: getattr(threading, name) for name in locks}
    replacements.update(Pool=pool, Queue=queue.Queue, JoinableQueue=queue.Queue)
    for name, replacement in replacements.items():
        setattr(multiprocessing.context.BaseContext, name, staticmethod(replacement))
        setattr(multiprocessing, name, replacement)


def _set_up_executor(process: Any) -> None:
    from concurrent.futures import ThreadPoolExecutor

    class ProcessPoolExecutor(ThreadPoolExecutor):
        def __init__(
            self,
            max_workers: int | None = None,
            mp_context: Any = None,
            initializer: Any = None,
            initargs: Any = (),
            **_: Any,
        ) -> None:
            super().__init__(1, initializer=initializer, initargs=initargs)

    process.ProcessPoolExecutor = ProcessPoolExecutor


WITHOUT_PROCESSES: dict[str, SetUp] = {
    "multiprocessing": _set_up_multiprocessing,
    "concurrent.futures.process": _set_up_executor,
}
