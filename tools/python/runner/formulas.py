"""Keeps data from becoming a formula in a workbook or a CSV file.

A writer cannot tell data from a formula that the script means to write. So text
that a spreadsheet would evaluate is noted where it is known to be data: in a
tool's result, and in a DataFrame that is read. The writers then keep that text as
text, however it reaches them. The rest of a DataFrame's text is data only while
the DataFrame is saved, so that a script can still write the same formula to a cell.
"""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import notices

_STARTS = ("=", "{=", "+", "-", "@", "\t", "\r")
_IN_JSON = re.compile(r'"(?:[-=+@]|\{=|\\[tr])(?:[^"\\]|\\.)*"')
# A sign alone, or a signed amount such as -$1,200, +3.5% or -2e-07, is harmless.
_AMOUNT = re.compile(r"[+-]+|[+-][$€£¥]?(?:[\d.,]+(?:[eE][+-]?\d+)? ?(?:%|\w{0,3})|inf|Infinity)")

_data: set[str] = set()
_saving: list[set[str]] = []  # the text of each DataFrame that is being saved


def _note(texts: Iterable[str], into: set[str] = _data) -> None:
    into.update(text for text in texts if not _AMOUNT.fullmatch(text))


@contextlib.contextmanager
def _saved_text() -> Iterator[set[str]]:
    texts: set[str] = set()
    _saving.append(texts)
    try:
        yield texts
    finally:
        _saving[:] = [other for other in _saving if other is not texts]


def note_json(source: str) -> None:
    _note(map(json.loads, _IN_JSON.findall(source)))


def note_table(table: Any, into: set[str] = _data) -> Any:
    """Notes the text in the cells and labels of a DataFrame, a Series or a dict of them, and returns it."""
    import pandas as pd

    if isinstance(table, dict):
        for sheet in table.values():
            note_table(sheet, into)
    elif isinstance(table, (pd.DataFrame, pd.Series)):
        frame = pd.DataFrame(table)
        parts = [column for _, column in frame.items()]
        for labels in (frame.index, frame.columns):
            parts += [pd.Series(labels.names), *map(labels.get_level_values, range(labels.nlevels))]
        for part in parts:
            if part.dtype.kind in "OU":
                text = pd.Series(part.array)
                if not isinstance(text.dtype, pd.StringDtype):
                    text = text.astype(object).map(str)
                _note(text[text.str.startswith(_STARTS, na=False)] if len(text) else (), into)
    return table


def _is_data(value: Any) -> bool:
    return isinstance(value, str) and (value in _data or any(value in texts for texts in _saving))


def _around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function, if this version of the library has it, by one that is first given the original."""

    def install(replacement: Callable[..., Any]) -> None:
        if original := getattr(owner, name, None):
            setattr(owner, name, functools.wraps(original)(lambda *a, **k: replacement(original, *a, **k)))

    return install


def _say_kept() -> None:
    notices.add(
        "Text from the data that begins with = stays text. To write a formula, set a cell of the sheet."
    )


def _set_up_pandas(pd: Any) -> None:
    for reader in ("read_excel", "read_json", "read_parquet", "read_sql", "read_sql_query"):
        _around(pd, reader)(lambda read, *a, **k: note_table(read(*a, **k)))

    @_around(pd, "read_csv")
    def _(read: Any, *args: Any, **kwargs: Any) -> Any:
        table = read(*args, **kwargs)
        if _quoted and isinstance(table, pd.DataFrame):  # a script reads back what it wrote
            table = table.replace(_quoted).rename(index=_quoted, columns=_quoted)
        return note_table(table)

    @_around(pd.core.generic.NDFrame, "to_csv")
    def _(write: Any, table: Any, *args: Any, **kwargs: Any) -> Any:
        with _saved_text() as texts:
            return write(note_table(table, texts), *args, **kwargs)

    def write_cells(write: Any, writer: Any, cells: Iterable[Any], *args: Any, **kwargs: Any) -> None:
        def noted(cell: Any) -> Any:
            if (text := str(cell.val)).startswith(("=", "{=")):
                texts.add(text)
            return cell

        with _saved_text() as texts:
            write(writer, map(noted, cells), *args, **kwargs)

    for engine in (pd.io.excel._openpyxl.OpenpyxlWriter, pd.io.excel._xlsxwriter.XlsxWriter):
        _around(engine, "_write_cells")(write_cells)

    @_around(pd.io.excel._xlsxwriter.XlsxWriter, "__init__")
    def _(init: Any, writer: Any, *args: Any, **kwargs: Any) -> None:
        init(writer, *args, **kwargs)
        # A link can start a program, and one too long or too many is dropped.
        writer.book.strings_to_urls = False


def _set_up_openpyxl(cells: Any) -> None:
    @_around(cells.Cell, "_bind_value")
    def _(bind: Any, cell: Any, value: Any) -> None:
        bind(cell, value)
        if cell.data_type == "f" and _is_data(value):
            cell.data_type = "s"
            _say_kept()


def _set_up_openpyxl_rows(rows: Any) -> None:
    _around(rows, "dataframe_to_rows")(lambda convert, df, *a, **k: convert(note_table(df), *a, **k))


def _set_up_xlsxwriter(worksheet: Any) -> None:
    @_around(worksheet.Worksheet, "_write_token_as_string")
    def _(write: Any, sheet: Any, token: str, row: int, column: int, *args: Any) -> Any:
        if token.startswith(("=", "{=")) and _is_data(token):
            _say_kept()
            return sheet._write_string(row, column, *args)
        return write(sheet, token, row, column, *args)


_quoted: dict[str, str] = {}  # the text that each cell of a CSV file stands for


def _quote(value: Any) -> Any:
    if not _is_data(value):
        return value
    notices.add(
        "In a CSV file, text from the data that a spreadsheet would evaluate got a leading apostrophe."
    )
    _quoted["'" + value] = value
    return "'" + value


class _CSVWriter:
    def __init__(self, writer: Any) -> None:
        self._writer, self.dialect = writer, writer.dialect

    def writerow(self, row: Iterable[Any]) -> Any:
        return self._writer.writerow(map(_quote, row) if _data or any(_saving) else row)

    def writerows(self, rows: Iterable[Iterable[Any]]) -> None:
        self._writer.writerows((map(_quote, row) for row in rows) if _data or any(_saving) else rows)


def _set_up_csv(csv: Any) -> None:
    _around(csv, "writer")(lambda make, *a, **k: _CSVWriter(make(*a, **k)))


SET_UP: dict[str, Callable[[Any], None]] = {
    "pandas": _set_up_pandas,
    "openpyxl.cell.cell": _set_up_openpyxl,
    "openpyxl.utils.dataframe": _set_up_openpyxl_rows,
    "xlsxwriter.worksheet": _set_up_xlsxwriter,
    "csv": _set_up_csv,
}
