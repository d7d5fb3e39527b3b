"""The drift report: one HTML page that needs no script and no network, and the same as JSON."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup
from pydantic_core import to_jsonable_python

from spamloop.errors import InputError
from spamloop.monitor.overview import Overview
from spamloop.monitor.trends import Trend
from spamloop.report import verdict
from spamloop.report.page import first_bytes, render, save, with_code
from spamloop.report.truth import Backtest, Truth
from spamloop.report.truth_verdict import backtest_verdict

_SUMMARY_OPENING = b'{\n "verdict"'
_LONGEST_VERDICT = 65_536
_PAGES = {
    "review": ("/queue", "Queue"),
    "review list --in labelled": ("/messages?view=labelled", "Labelled messages"),
    "templates": ("/templates", "Templates"),
    "retrain": ("/models", "Models"),
    "models": ("/models", "Models"),
    "accounts": ("/accounts", "Accounts"),
    "rules list": ("/rules", "Rules"),
}
_COMMAND = re.compile("`spamloop ([^`]+)`")


@dataclass(frozen=True, slots=True)
class Reader:
    """Who the report is for: a browser on the review site, or a shell that needs `flags`."""

    flags: str = ""
    served: bool = False

    def commands(self, sentence: str) -> str:
        """
        >>> Reader("--db a.db").commands("Run `spamloop retrain`.")
        'Run `spamloop retrain --db a.db`.'
        """
        flags = f" {self.flags}" if self.flags else ""
        return _COMMAND.sub(lambda found: f"`spamloop {found[1]}{flags}`", sentence)

    def html(self, sentence: str) -> Markup:
        page = with_code(self.commands(sentence))
        for command, (address, name) in _PAGES.items() if self.served else ():
            page = page.replace(with_code(f"`spamloop {command}`"), self.link(name, address))
        return page

    def link(self, text: str, address: str, **query: object) -> Markup:
        """Only the text, in a file. The served report is shown in a frame."""
        if not self.served:
            return Markup("{}").format(text)
        address += f"?{urlencode(query)}" if query else ""
        return Markup('<a href="{}" target="_top">{}</a>').format(address, text)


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
    opening = first_bytes(beside, _LONGEST_VERDICT)
    if path.name != "report.html" and re.search(b'\n "(simulation|backtest)": {', opening):
        beside = path.with_name(f"{path.stem}.summary.json")
    if not _SUMMARY_OPENING.startswith(first_bytes(beside, len(_SUMMARY_OPENING))):
        raise InputError(f"{beside} is not a report's. Move it, or choose another --out.")
    save(path, report_html(overview, truth, backtest, flags))
    save(beside, json.dumps(summary(overview, truth, backtest, flags), indent=1) + "\n")
    return beside


def summary(
    overview: Overview,
    truth: Truth | None = None,
    backtest: Backtest | None = None,
    flags: str = "",
) -> dict[str, Any]:
    said = _verdict(overview, truth, backtest)
    figures = {
        "verdict": replace(said, action=Reader(flags).commands(said.action)),
        "simulation": truth,
        **({"backtest": backtest} if backtest else {}),
        **vars(overview),
        "outcomes": (truth or overview).outcomes,
    }
    return dict(to_jsonable_python(figures))


def report_html(
    overview: Overview,
    truth: Truth | None = None,
    backtest: Backtest | None = None,
    flags: str = "",
    *,
    served: bool = False,
) -> str:
    """Its styles are inline, so a content security policy must allow those and nothing more."""
    from spamloop.report.charts import Charts

    # Words that rose together share their example, and so one row.
    rising: dict[str, list[Trend]] = {}
    for trend in overview.rising_words:
        rising.setdefault(trend.examples[0], []).append(trend)
    return render(
        "spamloop.report",
        "drift.html",
        overview=overview,
        truth=truth,
        backtest=backtest,
        verdict=_verdict(overview, truth, backtest),
        charts=Charts(overview, truth, bool(backtest.span) if backtest else truth is None),
        rising_words=rising.values(),
        say=verdict,
        reader=Reader(flags, served),
    )


def _verdict(overview: Overview, truth: Truth | None, backtest: Backtest | None) -> verdict.Verdict:
    if backtest:
        return replace(verdict.verdict(overview), **backtest_verdict(backtest, truth))
    return verdict.verdict(overview, truth)
