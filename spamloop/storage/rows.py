"""Helpers for reading and writing many rows."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar, TypeVarTuple, cast

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    bindparam,
    func,
    or_,
    select,
    text,
    types,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

_T = TypeVar("_T")
_Ts = TypeVarTuple("_Ts")

# Well under the limit on bound variables of either database.
_VARIABLES_PER_STATEMENT = 10_000
_ROWS_PER_INSERT, _FEWEST_WRITTEN_OUT = 100, 200
_POSTGRES_TYPES: dict[type, str] = {
    types.BigInteger: "int8",
    types.Boolean: "bool",
    types.Double: "float8",
    types.Integer: "int4",
    types.LargeBinary: "bytea",
    types.SmallInteger: "int2",
    types.Text: "text",
}


def contains(column: Column[str], search: str) -> ColumnElement[bool]:
    """Ignores case. SQLite folds only ASCII, so other letters are tried in their usual forms."""
    forms = [] if search.isascii() else [search.lower(), search.capitalize(), search.upper()]
    return or_(*(column.icontains(form, autoescape=True) for form in sorted({search, *forms})))


def chunks(values: Sequence[_T]) -> Iterator[Sequence[_T]]:
    for start in range(0, len(values), _VARIABLES_PER_STATEMENT):
        yield values[start : start + _VARIABLES_PER_STATEMENT]


def listed(column: ColumnElement[Any], numbers: Sequence[int]) -> ColumnElement[bool]:
    """Whole numbers are safe to write out, and binding thousands is several times slower."""
    if len(numbers) < _FEWEST_WRITTEN_OUT:  # Each written list is a new statement to compile.
        return column.in_(numbers)
    return column.op("IN", is_comparison=True)(text(f"({','.join(map(str, map(int, numbers)))})"))


def among(
    connection: Connection, query: Select[*_Ts], column: ColumnElement[Any], values: Sequence[Any]
) -> Iterator[Row[*_Ts]]:
    """The rows of `query` whose `column` has one of `values`, however many those are."""
    for chunk in chunks(values):
        yield from connection.execute(_where_in(query, column), {"among": list(chunk)})


def change(
    connection: Connection, statement: Any, column: Any, numbers: Sequence[int], **values: Any
) -> None:
    """Run an update or a delete on the rows whose `column` has one of `numbers`."""
    if len(numbers) >= _FEWEST_WRITTEN_OUT:
        for chunk in chunks(numbers):
            connection.execute(statement.where(listed(column, chunk)), values)
    elif numbers:
        connection.execute(_where_in(statement, column), {"among": list(numbers), **values})


@lru_cache(128)
def _where_in(query: Select[*_Ts], column: ColumnElement[Any]) -> Select[*_Ts]:
    """Building a statement takes longer than running a short one."""
    return query.where(column.in_(bindparam("among", expanding=True)))


def quickly(connection: Connection, statement: Any, **values: Any) -> Sequence[Any]:
    """Run a statement that every batch needs. On SQLite it goes straight to the driver, which takes
    a tenth of the time: so it gives plain tuples, and takes no list as a value."""
    if not isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        result = connection.execute(statement, values)
        return result.all() if result.returns_rows else []
    sql, constants = _for_sqlite(statement, tuple(values))
    return driver.execute(sql, constants | values).fetchall()


@cache
def _for_sqlite(statement: Any, names: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"), column_keys=names)
    return str(compiled), compiled.params


def value(connection: Connection, statement: Any, **values: Any) -> Any:
    """The one value that a statement gives, `quickly`."""
    return quickly(connection, statement, **values)[0][0]


def last_key(connection: Connection, key: Column[Any]) -> int:
    return int(value(connection, _largest(key)) or 0)


@cache
def _largest(key: Column[Any]) -> Select[Any]:
    return select(func.max(key))


def insert_columns(
    connection: Connection,
    table: Table,
    columns: Mapping[str, Sequence[Any]],
    constants: Mapping[str, Any] | None = None,
    zero_is_null: Collection[str] = (),
) -> None:
    """Insert rows given column by column, as plain Python values, with `constants` in each.

    `sqlite3` takes several times as long to bind None as a number, hence `zero_is_null`.
    """
    constants = constants or {}
    count = len(next(iter(columns.values())))
    if not count:
        return
    if connection.dialect.name != "sqlite":
        repeated = {name: [one] * count for name, one in constants.items()}
        nulled = {name: [one or None for one in columns[name]] for name in zero_is_null}
        _copy_into_postgres(connection, table, {**columns, **repeated, **nulled})
        return
    # Many rows a statement is about twice as fast in SQLite as one row each.
    # OR FAIL spares it a journal of each statement's pages: an error ends the transaction anyway.
    width = len(columns)
    flat: list[Any] = [None] * (count * width)
    for position, values in enumerate(columns.values()):
        flat[position::width] = values
    picked = [
        f"nullif(column{n}, 0)" if name in zero_is_null else f"column{n}"
        for n, name in enumerate(columns, 1)
    ]
    whole = count - count % _ROWS_PER_INSERT
    for start, stop, size in ((0, whole, _ROWS_PER_INSERT), (whole, count, 1)):
        if stop > start:
            values_clause = ",".join([f"({','.join('?' * width)})"] * size)
            connection.exec_driver_sql(
                f"INSERT OR FAIL INTO {table.name} ({', '.join([*constants, *columns])}) "
                f"SELECT {'?, ' * len(constants)}{', '.join(picked)} FROM (VALUES {values_clause})",
                [
                    (*constants.values(), *flat[row * width : (row + size) * width])
                    for row in range(start, stop, size)
                ],
            )


def _copy_into_postgres(
    connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]
) -> None:
    import psycopg

    statement = f"COPY {table.name} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)"
    driver = cast(psycopg.Connection, connection.connection.driver_connection)
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types([_POSTGRES_TYPES[type(table.c[name].type)] for name in columns])
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)
    except psycopg.Error as error:
        # SQLAlchemy has no COPY, so it has not seen the error.
        if driver.broken:
            connection.invalidate()
        raise DBAPIError.instance(statement, None, error, psycopg.Error) from None


def append(
    connection: Connection,
    table: Table,
    columns: Mapping[str, Sequence[Any]],
    constants: Mapping[str, Any] | None = None,
) -> range:
    """Like `insert_columns`, numbering the rows after the last. Returns their keys."""
    (key,) = table.primary_key
    first = last_key(connection, key) + 1
    keys = range(first, first + len(next(iter(columns.values()))))
    insert_columns(connection, table, {key.name: keys, **columns}, constants)
    return keys


def append_one(connection: Connection, table: Table, values: Mapping[str, Any]) -> int:
    (key,) = table.primary_key
    number = last_key(connection, key) + 1
    connection.execute(table.insert(), {key.name: number, **values})
    return number
