"""The SMPP proxy's health, from the report that it keeps in the database."""

from spamloop.records import SmppStatus
from spamloop.storage import spool
from spamloop.storage.database import Connection

# It reports every two seconds, unless the database keeps it waiting.
_SILENT_SECONDS = 15


def status(connection: Connection, now: float) -> tuple[SmppStatus | None, list[str]]:
    """With its problems. None if no proxy has ever run on this database."""
    if not (report := spool.report(connection)):
        return None, []
    running = report["running"] and now - report["at"] < _SILENT_SECONDS
    stages = dict.fromkeys([spool.HELD, spool.READY, spool.PART, spool.RECEIPT], 0)
    stages |= spool.by_stage(connection)
    problems = []
    if not running and (waiting := sum(stages.values())):
        problems.append(
            f"The SMPP proxy is not running, and its spool has {waiting:,} to pass on. "
            "Start `spamloop smpp`."
        )
    if running and report["trouble"]:
        problems.append(f"The SMPP proxy has no bind to {report['upstream']}: {report['trouble']}.")
    bound, binds = running and report["bound"], running * report["binds"]
    ends = report["listen"], report["upstream"]
    return SmppStatus(running, *ends, bound, binds, stages, report["counts"]), problems
