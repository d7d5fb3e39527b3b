"""The drift report: one HTML page that needs no script and no network, and the same as JSON."""

import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from spamloop.errors import InputError
from spamloop.monitor.overview import Overview
from spamloop.monitor.trends import Trend
from spamloop.report import episode_text
from spamloop.report.advice import Reader
from spamloop.report.charts import charts
from spamloop.report.page import first_bytes, render, save
from spamloop.report.truth import Backtest, Truth
from spamloop.report.truth_verdict import backtest_verdict
from spamloop.report.verdict import Verdict, verdict
from spamloop.text.codes import mask_codes

_SUMMARY_OPENING = b'{\n "verdict"'
_LONGEST_VERDICT = 65_536


def write_report(
    overview: Overview,
    path: Path,
    truth: Truth | None = None,
    backtest: Backtest | None = None,
    flags: str = "",
) -> Path:
    """Write the page to `path`, and `summary.json` beside it. Returns the summary's path.

    `flags`, such as "--db run.db", are added to the commands that the report advises.
    """
    beside = path.parent / "summary.json"
    if path == beside:
        raise InputError("The page cannot be named summary.json. Choose another --out.")
    # A simulation's truth cannot be had again from its database, so it goes only with its page.
    if path.name != "report.html" and _holds_simulation(beside):
        beside = path.with_name(f"{path.stem}.summary.json")
    if not _SUMMARY_OPENING.startswith(first_bytes(beside, len(_SUMMARY_OPENING))):
        raise InputError(f"{beside} is not a report's. Move it, or choose another --out.")
    save(path, report_html(overview, truth, backtest, flags))
    save(beside, json.dumps(summary(overview, truth, backtest, flags), indent=1) + "\n")
    return beside


def _holds_simulation(summary_file: Path) -> bool:
    opening = first_bytes(summary_file, _LONGEST_VERDICT)
    return b'\n "simulation": {' in opening or b'\n "backtest": {' in opening


def summary(
    overview: Overview,
    truth: Truth | None = None,
    backtest: Backtest | None = None,
    flags: str = "",
) -> dict[str, Any]:
    said = _verdict(overview, truth, backtest)
    said = replace(said, action=Reader(flags).commands(said.action))
    opening = {"verdict": _plain(said), "simulation": _plain(truth)}
    if backtest:
        opening["backtest"] = _plain(backtest)
    return {**opening, **_plain(overview)} | ({"outcomes": _plain(truth.outcomes)} if truth else {})


def report_html(
    overview: Overview,
    truth: Truth | None = None,
    backtest: Backtest | None = None,
    flags: str = "",
    *,
    served: bool = False,
) -> str:
    """Its styles are inline, so a content security policy must allow those and nothing more."""
    return render(
        "spamloop.report",
        "drift.html",
        overview=overview,
        truth=truth,
        backtest=backtest,
        verdict=_verdict(overview, truth, backtest),
        charts=charts(overview, truth, backtest) if overview.stretches else {},
        rising_words=_by_example(overview.rising_words),
        episode_text=episode_text,
        reader=Reader(flags, served),
    )


def _verdict(overview: Overview, truth: Truth | None, backtest: Backtest | None) -> Verdict:
    if backtest:
        return replace(verdict(overview), **backtest_verdict(backtest, truth))
    return verdict(overview, truth)


def _by_example(trends: list[Trend]) -> list[list[Trend]]:
    """Words that rose together share their example, and so one row."""
    rows: dict[str, list[Trend]] = {}
    for trend in trends:
        rows.setdefault(trend.examples[0], []).append(trend)
    return list(rows.values())


def _plain(value: Any, key: object = "") -> Any:
    """Like `dataclasses.asdict`, but named tuples and settings keep their names too."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, BaseModel):
        value = value.model_dump()
    elif hasattr(value, "_asdict"):
        # Scripts know a message's flags by their released name.
        value = {"marks" if key == "flags" else key: item for key, item in value._asdict().items()}
    if isinstance(value, str) and key == "text":
        return mask_codes(value)
    if isinstance(value, dict):
        return {key: _plain(item, key) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
