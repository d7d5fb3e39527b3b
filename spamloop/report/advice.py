"""What to do next, as commands that run as they stand or as links on the served page."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

from markupsafe import Markup

from spamloop.monitor.estimates import labels_to_settle
from spamloop.monitor.overview import FEWEST_LABELS, FEWEST_MESSAGES, Overview
from spamloop.report.formats import counted
from spamloop.report.page import with_code
from spamloop.report.truth_verdict import Tone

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


def often_unanswered(overview: Overview) -> bool:
    return 4 * overview.queue.expired > overview.queue.answered


def next_steps(overview: Overview, tone: Tone) -> str:
    status, episode, steps = overview.status, overview.episode, []
    if status.waiting:
        steps.append(f"Label the {counted(status.waiting, 'item')} waiting: `spamloop review`.")
    if episode and episode.status == "open" and episode.only_labels:
        steps.append("Check that those labels are right: `spamloop review list --in labelled`.")
    elif overview.state == "changed":
        steps.append("Label the commonest wordings that no label covers: `spamloop templates`.")
    if status.new_labels:
        changes = counted(status.new_labels, "change")
        steps.append(f"Learn from {changes} to the labels: `spamloop retrain`.")
    if often_unanswered(overview):
        steps.append("Many items expire unanswered, so review more often.")
    elif tone == "bad" or (
        overview.state != "too few" and _labels_lacking(overview) > status.waiting
    ):
        steps.append("For more labels, raise `review.per_day` or `review.budget`.")
    if overview.imitations or (episode and episode.accounts):
        steps.append("See which accounts deserve a look: `spamloop accounts`.")
    if rules := len(overview.contradicted_rules):
        steps.append(f"Reviewers contradict {counted(rules, 'rule')}: `spamloop rules list`.")
    if status.last_run and status.last_run.verdict in ("failed", "refused", "rejected", "missed"):
        steps.append(
            f"The last retraining was not used ({status.last_run.verdict}): `spamloop models`."
        )
    if overview.state == "too few":
        steps.append(f"Report on more traffic: the monitors need {FEWEST_MESSAGES} messages.")
    if tone == "good":
        return " ".join(steps) or "Nothing now. Answer the review queue as it fills."
    return " ".join(steps) or "Answer the queue as it fills, then report again: `spamloop review`."


def _labels_lacking(overview: Overview) -> int:
    recent = overview.recent
    if recent and overview.enough_labels:
        return labels_to_settle(recent)
    return FEWEST_LABELS - (overview.overall.labels if overview.overall else 0)
