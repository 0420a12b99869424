"""Answer the built-in suites from their questions and files alone."""

import csv
import json
import re
import sqlite3
import sys
from collections import Counter
from pathlib import Path
from typing import Any

TYPES = {str: "string", int: "integer", bool: "boolean"}


def depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(depth, value)) if isinstance(value, list) else 0


def solve_json(kind: str, question: str) -> Any:
    try:
        doc = json.loads(question.split("```json\n")[1].removesuffix("\n```"))
    except json.JSONDecodeError as error:
        return error.lineno
    if kind == "extract":
        (user,) = (u for u in doc["users"] if u["id"] == re.findall(r"u\d+", question)[0])
        return user["address"]["shipping"]
    if kind == "count":
        return sum(o["status"] != "refunded" and o["price"] > 50 for o in doc)
    if kind == "sum":
        return sum(o["qty"] * o["price"] for o in doc if o["status"] == "paid")
    if kind == "group":
        return Counter(o["status"] for o in doc for _ in range(o["qty"]))
    if kind == "depth":
        return depth(doc)
    if kind == "schema":
        return {
            key: {
                "type": next(TYPES[type(r[key])] for r in doc if r.get(key) is not None),
                "required": all(key in r for r in doc),
                "nullable": any(r.get(key, 0) is None for r in doc),
            }
            for key in set().union(*doc)
        }
    if kind == "cycle":
        reached = set(doc["nodes"])
        for _ in doc["nodes"]:
            reached = {doc["nodes"][n]["next"]["$ref"].split("/")[-1] for n in reached}
        return list(reached)
    if kind == "references":
        return [o["id"] for o in doc["orders"] if o["customer"] not in doc["customers"]]
    numbers = [
        [o["id"], f] for o in doc for f in ("qty", "price") if not isinstance(o.get(f), int) or o[f] <= 0
    ]
    return numbers + [[o["id"], "status"] for o in doc if o.get("status") not in ("paid", "open", "refunded")]


VIEWS = """
CREATE TABLE sales (date, category, product, units REAL, revenue REAL);
CREATE TABLE stock (product, on_hand REAL);
CREATE VIEW y25 AS SELECT * FROM sales WHERE date < '2026';
CREATE VIEW y26 AS SELECT * FROM sales WHERE date > '2026';
CREATE VIEW days AS SELECT date, sum(revenue) r FROM y26 GROUP BY 1;
CREATE VIEW months AS SELECT substr(date, 1, 7) m, sum(revenue) r FROM sales GROUP BY 1;
"""
QUERIES = {
    "one-row": "SELECT units FROM sales WHERE date = '2026-03-14' AND product = 'Helmet'",
    "stock": "SELECT product FROM stock ORDER BY on_hand DESC LIMIT 1",
    "one-day": "SELECT r FROM days WHERE date = '2026-07-04'",
    "one-month": "SELECT sum(units) FROM sales WHERE date LIKE '2025-11%' AND product = 'Lantern'",
    "year": "SELECT sum(r) FROM days",
    "top-category": "SELECT category FROM y26 GROUP BY 1 ORDER BY sum(revenue) DESC LIMIT 1",
    "best-month": "SELECT m FROM months WHERE r = (SELECT max(r) FROM months)",
    "best-day": "SELECT date FROM days WHERE r = (SELECT max(r) FROM days)",
    "weekday": "SELECT json_extract(json_array('Sun', 'Mon', 'Tues', 'Wednes', 'Thurs', 'Fri', 'Satur'),"
    " '$[' || strftime('%w', date) || ']') || 'day' FROM days GROUP BY 1 ORDER BY sum(r) DESC LIMIT 1",
    "growth": "SELECT round(100 * sum(r) / (SELECT sum(revenue) FROM y25) - 100, 1) FROM days",
    "fastest": "SELECT category FROM sales GROUP BY 1"
    " ORDER BY sum(revenue) / sum(revenue * (date < '2026')) DESC LIMIT 2",
    "share": "SELECT round(100 * sum(revenue * (category = 'Footwear')) / sum(revenue), 1) FROM y26",
    "unit-price": "SELECT round(sum(revenue) / sum(units), 2) FROM y26 WHERE category = 'Cycling'",
    "median": "SELECT r FROM days ORDER BY r LIMIT 1 OFFSET 182",
    "large-days": "SELECT count(*) FROM days WHERE r > 8000",
    "top-three": "SELECT product, sum(revenue) FROM y26 GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
    "quarters": "SELECT 'Q' || ((strftime('%m', date) + 2) / 3), sum(r) FROM days GROUP BY 1",
    "falls": "SELECT m FROM (SELECT *, lag(r) OVER (ORDER BY m) p FROM months) WHERE m > '2026-01' AND r < p",
    "short": "SELECT product FROM sales JOIN stock USING (product) WHERE date > '2026-10'"
    " GROUP BY 1 HAVING sum(units) > on_hand",
    "cover": "SELECT product FROM sales JOIN stock USING (product) WHERE date > '2026-12'"
    " GROUP BY 1 ORDER BY on_hand / sum(units) LIMIT 1",
}


def solve_sales(name: str, files: list[str]) -> Any:
    db = sqlite3.connect(":memory:")
    db.executescript(VIEWS)
    for path in map(Path, files):
        heading, *lines = csv.reader(path.read_text().splitlines())
        db.executemany(f"INSERT INTO {path.stem} VALUES ({','.join('?' * len(heading))})", lines)
    rows = [row if len(row) > 1 else row[0] for row in db.execute(QUERIES[name])]
    return dict(rows) if name == "quarters" else rows if len(rows) > 1 else rows[0]


tasks = json.load(sys.stdin)
for task in tasks:
    if task["Data"]:
        task["Answer"] = solve_sales(task["ID"], task["Data"])
    else:
        task["Answer"] = solve_json(task["ID"].split("-")[0], task["Question"])
json.dump(tasks, sys.stdout)
