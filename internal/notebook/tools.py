"""The tools that the scripts call, without reckon."""

from __future__ import annotations

import builtins
import datetime
import decimal
import importlib.machinery
import json
import keyword
import os
import re
import sqlite3
import subprocess
import sys
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit


class Installer:
    """Installs a driver, or a package that reckon gives to scripts, when an import finds it missing."""

    packages: ClassVar[dict[str, str]] = {
        "PIL": "pillow",
        "docx": "python-docx",
        "psycopg": "psycopg[binary]",
        "sklearn": "scikit-learn",
        "yaml": "pyyaml",
        **{
            name: name for name in ("duckdb", "pymysql", "pandas", "numpy", "pyarrow", "scipy", "statsmodels")
        },
        **{name: name for name in ("matplotlib", "seaborn", "jinja2", "tabulate")},
        **{name: name for name in ("openpyxl", "xlsxwriter", "xlrd", "lxml")},
    }

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        package = self.packages.pop(name, None)  # each is tried once
        if package is None:
            return None
        print(f"Installing {package}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", package], check=False)
        importlib.invalidate_caches()
        return importlib.machinery.PathFinder.find_spec(name)


sys.meta_path.append(Installer())
pd = importlib.import_module("pandas")


class ToolError(Exception):
    """A tool call failed."""


def locate_file(path: str) -> Path:
    """Finds a file by its path, or by the end of that if it or its folder was put beside the notebook."""
    parts = Path(path).parts
    for start in range(len(parts)):
        found = Path(*parts[start:])
        if found.is_file():
            if start > 0:
                print(f"Reading {found} in place of {path}", file=sys.stderr)
            return found
    raise FileNotFoundError(
        f"{path} is missing: put it beside the notebook, or change its path in the first cell"
    )


def connect(database: dict[str, Any]) -> Any:
    """Opens a database for reading. A server's password comes from PGPASSWORD or MYSQL_PWD."""
    dialect, location = database["dialect"], database["location"]
    if dialect.startswith("SQLite"):
        return sqlite3.connect(locate_file(location).absolute().as_uri() + "?mode=ro", uri=True)
    if dialect.startswith("PostgreSQL"):
        options = "-c default_transaction_read_only=on"
        return importlib.import_module("psycopg").connect(location, autocommit=True, options=options)
    if not dialect.startswith("DuckDB"):
        url = urlsplit(location)
        return importlib.import_module("pymysql").connect(
            host=url.hostname,
            port=url.port or 3306,
            user=unquote(url.username or ""),
            password=os.environ.get("MYSQL_PWD", ""),
            database=unquote(url.path[1:]),
            init_command="SET SESSION TRANSACTION READ ONLY",
        )
    connection = importlib.import_module("duckdb").connect()
    for table, path in database["tables"].items():
        connection.read_parquet(str(locate_file(path).absolute())).create_view(table.strip('"'))
    return connection


def plain(value: Any) -> Any:
    """Returns a value as a script gets it from JSON."""
    if isinstance(value, decimal.Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return str(value)
    return value


class Query:
    """query_database."""

    def __init__(self, databases: list[dict[str, Any]]) -> None:
        self.databases = databases
        self.connections: dict[str, Any] = {}

    def choose(self, sql: str, name: str) -> dict[str, Any]:
        """Returns the database of that name, or else the first that has the most of the query's tables."""

        def fit(database: dict[str, Any]) -> tuple[bool, int, bool]:
            tables = (re.escape(table.strip('"')) for table in database["tables"])
            named = sum(bool(re.search(rf"\b{table}\b", sql, re.IGNORECASE)) for table in tables)
            return database["name"].lower() == name.lower(), named, bool(database["location"])

        return max(self.databases, key=fit)

    def run(self, sql: Any, database: str) -> tuple[list[str], list[Any]]:
        if isinstance(sql, dict):
            sql, database = sql["sql"], sql.get("database", "")
        chosen = self.choose(sql, database)
        if chosen["name"] not in self.connections:
            self.connections[chosen["name"]] = connect(chosen)
        cursor = self.connections[chosen["name"]].cursor()
        try:
            cursor.execute(sql)
            return [column[0] for column in cursor.description], list(cursor.fetchall())
        except Exception as error:
            raise ToolError(str(error)) from error

    async def __call__(self, sql: Any, database: str = "") -> dict[str, Any]:
        columns, rows = self.run(sql, database)
        values = [[plain(value) for value in row] for row in rows]
        return {"columns": columns, "rows": values, "truncated": False, "notes": []}

    async def df(self, sql: Any, database: str = "") -> Any:
        columns, rows = self.run(sql, database)
        series = [column_of([row[i] for row in rows]) for i in range(len(columns))]
        frame = pd.DataFrame(dict(enumerate(series)))
        frame.columns = columns
        return frame


def column_of(values: list[Any]) -> Any:
    """Returns a column with the type that reckon gives it."""
    kinds = {type(value) for value in values if value is not None}
    if kinds and kinds <= {datetime.date, datetime.datetime}:
        return pd.to_datetime(pd.Series(values))
    values = [plain(value) for value in values]
    too_long_for_floats = kinds == {int} and None in values and any(abs(n or 0) >= 10**15 for n in values)
    return pd.Series(values, dtype="Int64" if too_long_for_floats else None)


class Recorded:
    """Any other tool: it gives the result that it gave in the run."""

    def __init__(self, name: str, results: dict[str, str]) -> None:
        self.name = name
        self.results = [(json.loads(arguments), result) for arguments, result in results.items()]

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for arguments, result in self.results:
            if arguments == {**dict(zip(arguments, args)), **kwargs} or args == (arguments,):
                try:
                    return json.loads(result)
                except ValueError:
                    return result
        raise ToolError(f"{self.name} needs reckon, and the record does not have this result in full")

    async def df(self, *args: Any, **kwargs: Any) -> Any:
        return pd.json_normalize(await self(*args, **kwargs))


def prepare(
    databases: list[dict[str, Any]], files: dict[str, str], recorded: dict[str, dict[str, str]]
) -> dict[str, Any]:
    """Links the user's files under data/, and returns the tools by the names that scripts use."""
    pd.options.display.width, pd.options.display.max_columns = 200, 60
    pd.options.display.float_format = lambda x: f"{x:.15g}" if abs(x) >= 1000 else f"{x:.7g}"
    for name, path in files.items():
        try:
            file = locate_file(path)
        except FileNotFoundError as error:  # the scripts may not need this one
            print(error, file=sys.stderr)
            continue
        link = Path("data", name)
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(file, link.parent.resolve()))
        elif not link.samefile(file):
            raise FileExistsError(f"{link} is not {path}: run the notebook in another folder")
    tools: dict[str, Any] = {"query_database": Query(databases)}
    for tool, results in recorded.items():
        name = tool.replace("-", "_")
        tools[name + "_" * (keyword.iskeyword(name) or hasattr(builtins, name))] = Recorded(tool, results)
    return tools
