"""Writes a batch of records in one commit. Runs on the recorder's thread."""

from copy import copy
from functools import lru_cache
from itertools import chain
from typing import Any

from django.db import Error, IntegrityError, connection, transaction

from postern.calls.admission import Admission, admit
from postern.calls.models import Call
from postern.calls.record import COLUMNS, OUTCOME_COLUMNS, Record
from postern.runtime import events

MAX_BATCH = 256
_DURABILITY = {
    "sqlite": {True: "PRAGMA synchronous = FULL", False: "PRAGMA synchronous = NORMAL"},
    "postgresql": {True: "RESET synchronous_commit", False: "SET synchronous_commit = off"},
}


def write(outcomes: list[Record], admissions: list[Admission]) -> list[Admission]:
    """Returns the admissions, decided. Writing the same batch twice changes nothing."""
    for _ in range(3):
        try:
            return _write(outcomes, admissions)
        except IntegrityError:
            continue  # Another worker stored the same request first. The next try joins it.
        except Error:
            connection.close()  # After a database restart, the first batch meets a dead connection.
            break
    return _write(outcomes, admissions)


def _write(outcomes: list[Record], admissions: list[Admission]) -> list[Admission]:
    announced = [record for record in outcomes if record.asked_for_again]
    if not admissions and not announced:
        _upsert(outcomes)
        return []
    # A try that is rolled back must leave no mark on the next.
    admissions = [Admission(copy(each.record), doubts=each.doubts) for each in admissions]
    # What is about to be sent must survive a power cut. An outcome need only survive the process.
    _set_durable(bool(admissions))
    try:
        with transaction.atomic():
            _upsert(outcomes)
            if admissions:
                admit(admissions)
                _upsert([admission.record for admission in admissions if admission.is_new])
            for record in announced:
                events.announce("call", record.id)
    finally:
        _set_durable(False)
    return admissions


def _set_durable(durable: bool) -> None:
    _execute(_DURABILITY[connection.vendor][durable])


def _upsert(records: list[Record]) -> None:
    if rows := {record.id: record.row() for record in records}:
        _execute(_statement(connection.vendor, len(rows)), list(chain.from_iterable(rows.values())))


def _execute(statement: str, values: list[Any] | None = None) -> None:
    """On the driver's own connection: the ORM would cost more than all the rest of a call."""
    if connection.connection is None:
        connection.ensure_connection()
        _set_durable(False)
    with connection.wrap_database_errors:
        connection.connection.execute(statement, values or ())


@lru_cache(maxsize=MAX_BATCH)
def _statement(vendor: str, rows: int) -> str:
    """One statement for all rows, so that this thread takes the interpreter's lock only once."""
    table = Call._meta.db_table
    row = f"({', '.join(['?' if vendor == 'sqlite' else '%s'] * len(COLUMNS))})"
    outcome = ", ".join(f"{column} = excluded.{column}" for column in OUTCOME_COLUMNS)
    # Once a call has stopped taking joins, another may hold its place in the unique index.
    outcome = outcome.replace("excluded.joinable", f"excluded.joinable AND {table}.joinable")
    return (
        f"INSERT INTO {table} ({', '.join(COLUMNS)}) VALUES {', '.join([row] * rows)} "  # noqa: S608
        f"ON CONFLICT (id) DO UPDATE SET {outcome} "
        f"WHERE excluded.finished_at IS NOT NULL AND {table}.settled_by = ''"
    )
