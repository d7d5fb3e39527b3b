from dataclasses import replace
from random import Random

import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.datasets.corpus import builtin_corpus
from spamloop.report.truth import (
    ArmResults,
    ArmScores,
    Escape,
    Mean,
    PhaseSpan,
    ResultsRow,
    ResultsTable,
    Truth,
)
from spamloop.simulate.attacks import apply_attacks

MARKUP = "<script>document.title='ran'</script><img src=x> \u202e$\\frac$ see you at home"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def attacked(tmp_path_factory):
    """A database and its overview: 600 calm messages, then 600 with the spam in leetspeak."""
    corpus, random, clock = builtin_corpus(), Random(0), ManualClock()
    rows = random.sample(list(zip(corpus.texts, corpus.labels, strict=True)), 1600)
    path = tmp_path_factory.mktemp("report") / "attacked.db"
    with Filter.open(path, {"review": {"budget": 0.2}}, clock=clock) as live:
        live.train(*zip(*rows[1200:], strict=True))
        for start in range(0, 1200, 200):
            batch = []
            for number, (text, label) in enumerate(rows[start : start + 200], start):
                attacks = ["leet"] if label == "spam" and number >= 600 else []
                batch.append(Message(apply_attacks(attacks, text, random, []), str(number)))
            live.process(batch)
            clock.advance(3600)
            live.label_many({item.id: rows[int(item.id)][1] for item in live.queue()})
            if start in (400, 1000):
                live.retrain()
        live.process([Message(MARKUP, "markup")])
        live.label("markup", "spam")
        return path, live.overview()


@pytest.fixture
def overview(attacked):
    return attacked[1]


@pytest.fixture(scope="session")
def truth():
    calm = ArmScores(1, 600, 80, 520, 0.9, 0.05, 0.0, 1.0, 0.13, 12.0)
    calm = replace(calm, spam_stopped=0.95, ham_lost=0.0, ham_late=0.0)
    late = replace(calm, first=601, last=1201)
    lost = replace(late, spam_stopped=0.3, precision=None, cost=90.0)
    pooled = ResultsRow("live loop", "calm", *[Mean(None)] * 5, *[Mean(0.5, 0.41, 0.59)] * 3)
    return Truth(
        scenario="mine",
        description="A test.",
        seed=3,
        corpus="a corpus",
        phases=(PhaseSpan("calm", 1, 600), PhaseSpan("<b>$x^$ 攻击", 601, 1201)),
        arms=(
            ArmResults("live loop", (calm, late), (calm, late), calm),
            ArmResults("frozen model", (calm, lost), (calm, lost), replace(calm, cost=51.0)),
        ),
        escapes=(Escape(700, "calm", MARKUP, 0.01),),
        tables=(ResultsTable("Pooled over 20 seeds", (pooled,)),),
        notice="This is the built-in corpus.",
    )
