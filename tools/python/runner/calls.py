"""The host's tools as async functions, and their results as DataFrames."""

from __future__ import annotations

import decimal
import importlib.util
import json
import os
import re
from typing import Any

from . import channel, formulas


class ToolError(Exception):
    """A tool call failed."""

    __module__ = "builtins"


class ApprovalRequired(ToolError):
    """A tool call needs an approval that a script cannot wait for."""

    __module__ = "builtins"


class Tool:
    def __init__(self, host: channel.Channel, name: str, parameters: list[str]) -> None:
        self.__name__, self._host, self._parameters = name, host, parameters

    def __repr__(self) -> str:
        return f"<tool {self.__name__}({', '.join(self._parameters)})>"

    async def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _value(await self._call(channel.CALL, args, kwargs))

    async def df(self, /, *args: Any, **kwargs: Any) -> Any:
        """Calls the tool and returns its whole result as a DataFrame."""
        import pandas  # noqa: F401  (fail before the call has had its effect)

        kind = channel.CALL_FOR_TABLE if importlib.util.find_spec("pyarrow") else channel.CALL
        answer = await self._call(kind, args, kwargs)
        if answer.kind == channel.TABLE:
            return formulas.note_table(_from_parquet(answer.body))
        return _from_json(self.__name__, _value(answer))

    async def _call(self, kind: bytes, args: tuple[Any, ...], kwargs: dict[str, Any]) -> channel.Frame:
        if len(args) == 1 and isinstance(args[0], dict):
            kwargs = {**args[0], **kwargs}
        elif args:
            named = dict(zip(self._parameters, args))
            if len(named) < len(args) or named.keys() & kwargs.keys():
                raise TypeError(f"pass the arguments of {self!r} by name")
            kwargs = {**named, **kwargs}
        body = _encode(kwargs)
        answer = await self._host.call(kind, self.__name__.encode(), body)
        if answer.kind in (channel.ERROR, channel.UNAPPROVED):
            error = ToolError if answer.kind == channel.ERROR else ApprovalRequired
            raise error(_value(answer))
        return answer


def _value(answer: channel.Frame) -> Any:
    text = answer.body.decode(errors="replace")
    if answer.kind != channel.VALUE:
        return text
    formulas.note_json(text)
    return json.loads(text)


def _plain(value: Any) -> Any:
    """Turns what scripts commonly hold into something that JSON has."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, decimal.Decimal):
        if not value.is_finite():
            return float(value)  # for the encoder to refuse
        return int(value) if value == value.to_integral_value() else f"{_DECIMAL}{value}"
    if isinstance(value, (set, frozenset, range, type({}.keys()), type({}.values()))):
        return list(value)
    if hasattr(value, "columns"):
        table = value.reset_index() if _has_labels(value) else value
        return table.astype(object).where(table.notna(), None).to_dict("records")
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if getattr(getattr(value, "dtype", None), "kind", "") == "M" and not hasattr(value, "array"):
        return value.astype(str).tolist()  # NumPy would give nanoseconds as an integer
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a tool cannot take a value of type {type(value).__name__}: pass what JSON can hold")


def _has_labels(table: Any) -> bool:
    """Reports whether a DataFrame's index is data, as after a groupby, and not just its rows' numbers."""
    names = set(table.index.names)
    return not names <= set(table.columns) and (names != {None} or table.index.dtype.kind != "i")


# The json module can write a decimal's digits only as a string, which this marks.
_DECIMAL = os.urandom(16).hex()
_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":"))


def _encode(value: Any) -> bytes:
    text = _ENCODER.encode(value)
    return (re.sub(f'"{_DECIMAL}(.*?)"', r"\1", text) if _DECIMAL in text else text).encode()


# Integers beside NULLs become floats below this, since statsmodels fails on pandas' nullable integers.
_EXACT = 10**15


def _largest(column: Any) -> Any:
    import pyarrow.compute as pc

    return max(abs(end.as_py() or 0) for end in pc.min_max(column).values())


def _from_parquet(data: bytearray) -> Any:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.ParquetFile(pa.BufferReader(data)).read()
    columns = []
    for column in table.columns:
        if pa.types.is_decimal(column.type):
            column = _narrow(column)
        options: dict[str, Any] = {"date_as_object": False}
        if column.null_count and pa.types.is_integer(column.type) and _largest(column) >= _EXACT:
            kind = pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()
            options["types_mapper"] = {column.type: kind}.get
        columns.append(column.to_pandas(**options))
    return _frame(table.column_names, columns)


def _narrow(column: Any) -> Any:
    """Makes decimals numbers that NumPy can use, where that loses no digit."""
    import pyarrow as pa
    import pyarrow.compute as pc

    largest = _largest(column)
    if column.type.scale == 0 and largest < 2**63:
        return column.cast(pa.int64())
    if column.type.scale <= 15 and largest < 10 ** (15 - column.type.scale):
        # A direct cast can miss the nearest float; one division of exact operands cannot.
        whole = (pa.decimal128 if column.type.bit_width == 128 else pa.decimal256)(column.type.precision, 0)
        units = pa.chunked_array([chunk.view(whole) for chunk in column.chunks], whole)
        return pc.divide(units.cast(pa.int64()).cast(pa.float64()), 10.0**column.type.scale)
    return column


def _from_json(tool: str, value: Any) -> Any:
    import pandas as pd

    names = None
    if isinstance(value, dict):
        lists = [v for v in value.values() if isinstance(v, list)]
        tables = [v for v in lists if v and isinstance(v[0], (dict, list))]
        if isinstance(value.get("columns"), list) and "rows" in value:
            names, value = value["columns"], value["rows"] or []
        elif len(tables) == 1 and (len(lists) < len(value) or isinstance(tables[0][0], dict)):
            value = tables[0]
        elif len(lists) < len(value):
            value = [] if lists == [[]] else [value]  # a table that has no rows, or else one record
    if not isinstance(value, (list, dict)):
        raise TypeError(f"{tool} returned a {type(value).__name__}, which is no table: call it without .df")
    table = pd.DataFrame(value, columns=names, dtype=object)
    columns = []
    for _, column in table.items():
        if pd.api.types.infer_dtype(column) == "integer" and column.hasnans:
            largest = max(abs(n) for n in column.dropna())
            columns.append(
                column.astype(float if largest < _EXACT else "Int64" if largest < 2**63 else object)
            )
        else:
            columns.append(pd.Series(column.tolist()))
    return _frame(table.columns, columns)


def _frame(names: Any, columns: list[Any]) -> Any:
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)  # names may repeat
    frame.columns = names
    return frame
