"""Times column lineage beside sqlglot's, on the views of the warehouses in a git export.

cargo build --release && python scripts/bench_sql_lineage.py FOLDER

Both get the same files: the views that sqlglot can read, and the tables. Ours is a whole process that reads the
files and prints every link. sqlglot is compiled and already imported, has the texts in memory, and traces all of a
view's columns at once.
"""

import json
import logging
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from bench_tools import PRODUCT, milliseconds

RUNS = 5


def schema_of(tables: list[str]) -> MappingSchema:
    schema = MappingSchema(dialect="tsql")
    for text in tables:
        created = sqlglot.parse(text.split("\nGO")[0], dialect="tsql")[0]
        if isinstance(created, exp.Create) and isinstance(created.this, exp.Schema):
            columns = {column.name: "int" for column in created.this.expressions if isinstance(column, exp.ColumnDef)}
            schema.add_table(created.this.this, columns, match_depth=False)
    return schema


def traced_columns(view: str, schema: MappingSchema) -> int:
    created = sqlglot.parse_one(view.split("\nGO")[0], dialect="tsql")
    return len(lineage(None, created.expression, schema=schema, dialect="tsql"))


def main() -> None:
    logging.disable(logging.WARNING)
    export = Path(sys.argv[1])
    tables = {file: file.read_text(encoding="utf-8-sig") for file in export.glob("**/*.Warehouse/*/Tables/*.sql")}
    views = {file: file.read_text(encoding="utf-8-sig") for file in export.glob("**/*.Warehouse/*/Views/*.sql")}
    schema = schema_of(list(tables.values()))
    for file, text in list(views.items()):
        try:
            traced_columns(text, schema)
        except (sqlglot.errors.SqlglotError, AttributeError) as error:
            print(f"Left out {file.name}: {str(error).splitlines()[0]}")
            del views[file]

    def theirs() -> int:
        schema = schema_of(list(tables.values()))
        return sum(traced_columns(text, schema) for text in views.values())

    with tempfile.TemporaryDirectory() as folder:
        for file in [*tables, *views]:
            copy = Path(folder) / file.relative_to(export)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)

        def ours() -> bytes:
            return subprocess.check_output([PRODUCT, "lineage", folder, "--json"])

        columns = {row[0] for row in json.loads(ours())["rows"] if row[1] == "derived_from"}
        our_time, their_time = (statistics.median(milliseconds(run) for _ in range(RUNS)) for run in (ours, theirs))
    print(f"{len(views)} views and {len(tables)} tables")
    print(f"fabric-mcp: {our_time:,.0f} ms, {len(columns)} columns with a source")
    print(f"sqlglot: {their_time:,.0f} ms, {theirs()} columns")
    print(f"{their_time / our_time:.0f} times as fast")


if __name__ == "__main__":
    main()
