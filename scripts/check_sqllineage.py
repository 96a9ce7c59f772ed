"""Compares column lineage with the cases in sqllineage's tests (MIT, github.com/reata/sqllineage).

check_sqllineage.py BINARY CHECKOUT

A case counts if sqlfluff parses it as T-SQL or as Spark SQL. It runs as a warehouse script or a notebook cell. sqlfluff
takes some forms for T-SQL that only Spark has, so one dialect's agreement is enough. sqllineage gives only the two
ends of a chain, so ours are joined up first.
"""

import inspect
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import sqlfluff

Column = tuple[str, str]
Pair = tuple[Column, Column]


@dataclass
class Case:
    name: str
    sql: str
    expected: list[Pair]
    tables: dict[str, list[str]]
    dialects: list[str]


def column(name: str, table: str | None) -> Column:
    return ((table or "").lower().split(".")[-1], name.lower())


def load(file: Path, names: dict[str, Any]) -> dict[str, Any]:
    """Runs a test file with our stand-ins for sqllineage and for its helpers."""
    helpers = MagicMock(unsafe=True, **names)
    for module in re.findall(r"^from (sqllineage\S*) import", file.read_text(encoding="utf-8"), re.MULTILINE):
        sys.modules[module] = helpers
    sys.modules["helpers"] = helpers
    scope: dict[str, Any] = {}
    exec(re.sub(r"from (\.+|tests\.)helpers", "from helpers", file.read_text(encoding="utf-8")), scope)
    return scope


def cases(checkout: Path) -> Iterator[Case]:
    calls: list[tuple[str, list[Pair], dict[str, list[str]], bool]] = []

    def record(sql: str, column_lineages: Any = None, *_: Any, metadata_provider: Any = None, **__: Any) -> None:
        is_lateral = os.environ.get("SQLLINEAGE_LATERAL_COLUMN_ALIAS_REFERENCE") == "1"
        calls.append((sql, list(column_lineages or []), metadata_provider or {}, is_lateral))

    names = {
        "ColumnQualifierTuple": column,
        "assert_column_lineage_equal": record,
        "generate_metadata_providers": lambda tables: [tables],
        "DummyMetaDataProvider": lambda tables=None: tables,
    }
    shared = load(checkout / "tests/conftest.py", names)["_data_warehouse_schemas"]
    for file in sorted((checkout / "tests/sql/column").rglob("test_*.py")):
        for name, test in load(file, names).items():
            if not name.startswith("test_") or not callable(test):
                continue
            given = {
                mark.args[0]: mark.args[1] for mark in getattr(test, "pytestmark", []) if mark.name == "parametrize"
            }
            parameters = list(inspect.signature(test).parameters)
            for values in itertools.product(*(given.get(parameter, [shared]) for parameter in parameters)):
                test(*values)
            # The same text is often given once for each of several dialects.
            for sql, expected, tables, is_lateral in {call[0]: call for call in calls}.values():
                yield Case(name, sql, expected, tables, ["sparksql"] if is_lateral else ["tsql", "sparksql"])
            calls.clear()


def is_valid(sql: str, dialect: str) -> bool:
    try:
        sqlfluff.parse(sql + "\n", dialect=dialect)
    except sqlfluff.api.APIParsingError:
        return False
    return True


def write_export(folder: Path, case: Case, dialect: str) -> None:
    tables = dict(case.tables)
    # sqllineage names a column after its expression. Only a table that exists can take one, so it is declared.
    if any(" " in name or "(" in name for _, (_, name) in case.expected):
        tables[case.expected[0][1][0]] = list(dict.fromkeys(name for _, (_, name) in case.expected))
    quoted = "[{}] int" if dialect == "tsql" else "`{}` int"
    declared = [f"CREATE TABLE {table} ({', '.join(map(quoted.format, names))});\n" for table, names in tables.items()]
    if dialect == "tsql":
        files = {"W.Warehouse/Tables/all.sql": "".join(declared), "W.Warehouse/load.sql": case.sql}
    else:
        files = {"N.Notebook/notebook-content.sql": f"%%sql\n{''.join(declared)}{case.sql}"}
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
        (folder / path.split("/")[0] / ".platform").write_text("{}", encoding="utf-8")


def ends(binary: str, folder: Path) -> set[Pair]:
    def of_label(label: str) -> Column:
        table, name = label.rsplit("/column:", 1)
        return column(name, table.rsplit(":", 1)[1])

    rows = json.loads(subprocess.check_output([binary, "lineage", folder, "--json"]))["rows"]
    links = {(of_label(row[2]), of_label(row[0])) for row in rows if row[1] == "derived_from"}
    chains = set(links)
    while longer := {(start, end) for start, middle in chains for other, end in links if other == middle} - chains:
        chains |= longer
    sources, targets = {start for start, _ in links}, {end for _, end in links}
    return {(start, end) for start, end in chains if start not in targets and end not in sources}


def differences(binary: str, case: Case, dialect: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        write_export(Path(folder), case, dialect)
        found = ends(binary, Path(folder))
    # A star, or a column whose table is not known, is no link between two stored columns. A star covers any name.
    stars = {(start[0], end[0]) for start, end in case.expected if start[1] == "*"}
    expected = {(start, end) for start, end in case.expected if start[0] and "*" not in (start[1], end[1])}
    extra = {(start, end) for start, end in found - expected if (start[0], end[0]) not in stars or start[1] != end[1]}
    return [f"only theirs: {pair}" for pair in sorted(expected - found)] + [
        f"only ours: {pair}" for pair in sorted(extra)
    ]


def main() -> None:
    binary, checkout = sys.argv[1], Path(sys.argv[2])
    agreed = valid = everything = 0
    for case in cases(checkout):
        everything += 1
        outcomes = [differences(binary, case, dialect) for dialect in case.dialects if is_valid(case.sql, dialect)]
        valid += bool(outcomes)
        agreed += [] in outcomes
        if outcomes and [] not in outcomes:
            print(f"{case.name}: {' '.join(case.sql.split())}", *outcomes[0], sep="\n  ")
    print(f"{agreed} of {valid} valid cases agree; {everything - valid} more are neither T-SQL nor Spark SQL")


if __name__ == "__main__":
    main()
