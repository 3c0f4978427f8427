"""The engines that run the SQL export, behind one interface."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import mofn
from mofn.grammar.export.sql.dialects import DIALECTS

TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE PRECISION"}


class Database:
    def __init__(self, name, connection, dialect="standard", mark="?"):
        self.name, self.connection, self.dialect, self.mark = name, connection, dialect, mark

    def select(self, kb, rows, *, types=None, **options):
        """What the export gives for a DataFrame, whose columns may be given SQL types."""
        rows = rows.assign(position=range(len(rows)))  # a table has no order
        types = {name: TYPES.get(rows[name].dtype.kind, "TEXT") for name in rows} | (types or {})
        cells = [
            [None if is_null(cell) else cell for cell in row]
            for row in rows.astype(object).to_numpy().tolist()
        ]
        self.store(options.get("table", "data"), types, cells)
        return self.query(kb, **options)

    def store(self, table, types, cells):
        table, columns = quoted(table), ", ".join(f"{quoted(n)} {t}" for n, t in types.items())
        marks = ", ".join([f"({', '.join([self.mark] * len(types))})"] * len(cells))
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE TABLE {table} ({columns})")
        self.run(f"INSERT INTO {table} VALUES {marks}", [cell for row in cells for cell in row])

    def query(self, kb, keep=(), **options):
        """The same for the rows last stored."""
        text = mofn.export(kb, "sql", dialect=self.dialect, keep=[*keep, "position"], **options)
        rows, titles = self.fetch(text)
        frame = pd.DataFrame(rows, columns=titles, dtype=object)
        return frame.sort_values("position", ignore_index=True).drop(columns="position")

    def fetch(self, query):
        cursor = self.run(query)
        return cursor.fetchall(), [column[0] for column in cursor.description]

    def run(self, *statement):
        return self.connection.execute(*statement)


class Spark(Database):
    def store(self, table, types, cells):
        sql, own = DIALECTS["spark"], {"TEXT": "STRING", "DOUBLE PRECISION": "DOUBLE"}
        texts = (
            ["NULL" if cell is None else sql.string(str(cell)) for cell in row] for row in cells
        )
        rows = self.connection.sql("VALUES " + ", ".join(f"({', '.join(row)})" for row in texts))
        casts = (f"CAST(col{n} AS {own.get(t, t)})" for n, t in enumerate(types.values(), 1))
        rows.selectExpr(*casts).toDF(*types).createOrReplaceTempView(sql.name(table))

    def fetch(self, query):
        result = self.connection.sql(query)
        return result.collect(), result.columns


def is_null(cell):
    return cell is None or cell != cell


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def connect(name):
    if name == "postgresql":
        psycopg = pytest.importorskip("psycopg")
        with postgresql_server() as socket:
            options = {"user": "tests", "dbname": "postgres", "autocommit": True}
            with psycopg.connect(host=socket, port=5432, **options) as connection:
                yield Database(name, connection, "postgresql", "%s")
    elif name == "spark":
        builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
        with tempfile.TemporaryDirectory() as folder:
            settings = {"spark.ui.enabled": "false", "spark.sql.warehouse.dir": folder}
            settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
            with builder.config(map=settings).getOrCreate() as session:
                yield Spark(name, session, "spark")
    else:
        opened = duckdb.connect(config={"threads": 1}) if name == "duckdb" else sqlite3.connect("")
        with closing(opened):
            yield Database(name, opened)


@contextmanager
def postgresql_server():
    """A private server, which listens only on a socket in the temporary folder that it yields."""
    found = shutil.which("pg_ctl") or max(
        Path("/usr/lib").glob("postgresql/*/bin/pg_ctl"), default=0
    )
    if not found:
        pytest.skip("needs the PostgreSQL server")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def control(*arguments):
            command = [found, "--silent", "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        control("init", "-o", "--no-sync -U tests -A trust -E UTF8 --no-locale")
        control("start", "-l", "log", "-o", f"-k {folder} -p 5432 -h '' -F")
        try:
            yield folder
        finally:
            control("stop", "-m", "immediate")
