"""Runs the scripts of one conversation, in turn, in one namespace.

Nothing here is a guard: a script can change all of it, so the host trusts none of it.
"""

from __future__ import annotations

import ast
import asyncio
import builtins
import contextlib
import gc
import importlib
import inspect
import json
import linecache
import os
import runpy
import site
import sys
import traceback
import types
from collections.abc import Iterator
from typing import Any

from . import calls, channel, formulas, libraries, notices, outputs

SCRIPT = "<script "
MAX_FRAMES = 6


def main(settings: dict[str, Any]) -> None:
    """Takes orders until the host goes. interpreter.go defines the settings."""
    host = channel.Channel()
    prepare(settings)
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    loop = asyncio.new_event_loop()
    for module in ("numpy", "pandas", "pyarrow.parquet", "matplotlib.pyplot"):
        if host.waiting():  # no longer a spare: the script imports what it needs
            break
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    gc.freeze()
    notices.take()  # those of the imports are not a script's
    if settings["later"]:
        sys.meta_path.append(libraries.InstallOnImport(host, settings["later"], settings["laterModules"]))

    tools: dict[str, Any] = {}
    number = 0
    while True:
        order = host.order()
        if order.kind == channel.TOOLS:
            for spelling in tools:
                vars(builtins).pop(spelling, None)
            tools = {t["as"]: calls.Tool(host, t["name"], t["parameters"]) for t in json.loads(order.body)}
            vars(builtins).update(tools)  # there, a variable of the same name only hides a tool
        elif order.kind == channel.RESTORE:
            end = order.body.index(0)
            outputs.restore(order.body[:end].decode(), memoryview(order.body)[end + 1 :])
        else:
            number += 1
            run(host, loop, order.body.decode(errors="replace"), f"{SCRIPT}{number}>", vars(script))


def prepare(settings: dict[str, Any]) -> None:
    for folder in settings["sites"] or []:
        if folder not in sys.path:
            site.addsitedir(folder)
    for folder in (outputs.WORK, os.environ["TMPDIR"]):
        os.makedirs(folder, exist_ok=True)
    os.chdir(outputs.WORK)
    sys.path.append(outputs.WORK)
    sys.argv = [""]
    set_up = {"matplotlib.pyplot": outputs.set_up_pyplot, "pandas": libraries.set_up_pandas}
    if settings["font"]:
        set_up["matplotlib.font_manager"] = libraries.fall_back_on(settings["font"])
    if settings["confined"]:
        set_up.update(libraries.WITHOUT_PROCESSES, **{"sqlite3.dbapi2": libraries.set_up_sqlite})
    sys.meta_path.insert(0, libraries.SetUpOnImport(set_up, formulas.SET_UP))
    notices.collect_warnings()
    # Modes, times and attributes cannot be changed here, which would otherwise fail shutil.copy.
    vars(os).update(dict.fromkeys(("chmod", "fchmod", "utime", "listxattr"), lambda *_, **__: []))
    vars(builtins).update(run_script=run_script)
    vars(builtins).update(
        asyncio=asyncio, json=json, ToolError=calls.ToolError, ApprovalRequired=calls.ApprovalRequired
    )


def run_script(path: str, *args: object) -> None:
    """Does in this process what `python path args` would, for the scripts of skills."""
    argv, sys.argv = sys.argv, [path, *map(str, args)]
    folder = os.path.dirname(os.path.abspath(path))
    sys.path.insert(0, folder)
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as exit:
        if exit.code not in (None, 0):
            raise
    finally:
        sys.argv = argv
        sys.path.remove(folder)
        for name, module in list(sys.modules.items()):  # another skill may have a module of the same name
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(os.path.join(folder, "")):
                del sys.modules[name]


def run(
    host: channel.Channel, loop: asyncio.AbstractEventLoop, code: str, name: str, scope: dict[str, Any]
) -> None:
    out = sys.stdout = sys.stderr = host.printer()
    asyncio.set_event_loop(loop)
    failure = ""
    try:
        with stopping_tasks(loop):
            value = evaluate(loop, code, name, scope)
        if value is not None:
            print(value if isinstance(value, str) else repr(value), file=out)
    except SystemExit as exit:
        if exit.code not in (None, 0):
            failure = explain(exit)
    except BaseException as error:
        failure = explain(error)
    try:
        try:
            outputs.close_figures(save=not failure)
        finally:
            outputs.send_files(host)
    except Exception as error:
        failure += explain(error)
    if not out.closed:
        out.flush()
    if lines := notices.take():
        host.send(channel.NOTICES, "\n".join(lines).encode(errors="backslashreplace"))
    host.send(channel.FAILED if failure else channel.DONE, failure.encode(errors="backslashreplace"))


def evaluate(loop: asyncio.AbstractEventLoop, code: str, name: str, scope: dict[str, Any]) -> Any:
    """Runs code and returns its last expression.

    Code without a top-level await runs outside the loop, so that it may call asyncio.run.
    """
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    tree = ast.parse(code, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    parts = [compile(tree, name, "exec", flags, dont_inherit=True)]
    if isinstance(last, ast.Expr):
        parts.append(compile(ast.Expression(last.value), name, "eval", flags, dont_inherit=True))

    async def in_loop() -> Any:
        for part in parts:
            value = eval(part, scope)
            if part.co_flags & inspect.CO_COROUTINE:
                value = await value
        return value

    if any(part.co_flags & inspect.CO_COROUTINE for part in parts):
        value = loop.run_until_complete(in_loop())
    else:
        value = [eval(part, scope) for part in parts][-1]
    if inspect.isawaitable(value):  # a last line that lacks its await
        value = loop.run_until_complete(value)
    return value


@contextlib.contextmanager
def stopping_tasks(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Cancels the tasks that a script leaves behind."""
    try:
        yield
    finally:
        if tasks := asyncio.all_tasks(loop):
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.wait(tasks, timeout=1))


def explain(error: BaseException) -> str:
    """Returns a traceback of the scripts' own lines."""
    report = traceback.TracebackException.from_exception(error, lookup_lines=False)
    pending = [report]
    while pending:
        part = pending.pop()
        part.stack[:] = [frame for frame in part.stack if frame.filename.startswith(SCRIPT)][-MAX_FRAMES:]
        if part.__cause__ and not any(f.filename.startswith(SCRIPT) for f in part.__cause__.stack):
            part.__cause__, part.__suppress_context__ = None, True  # internal to a library
        pending += filter(
            None, [part.__cause__, part.__context__, *(getattr(part, "exceptions", None) or [])]
        )
    return "".join(report.format())
