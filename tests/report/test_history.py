from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.report.drift import report_html, summary
from tests.synthetic import Traffic, trained


def test_thresholds_in_force_rollbacks_and_contradicted_rules_are_shown(tmp_path):
    clock, traffic = ManualClock(), Traffic()
    with trained(tmp_path / "a.db", clock) as spam_filter:
        for step in (lambda: spam_filter.retrain(force=True), spam_filter.rollback, list):
            spam_filter.process(traffic.messages(200))
            clock.advance(60)
            step()
        spam_filter.add_rule("block", contains="<lunch>")
        spam_filter.process([Message("out for <lunch>", "lunch")])
        spam_filter.label("lunch", "ham")
    with Filter.open(tmp_path / "a.db", {"routing": {"band": [0.25, 0.75]}}, clock=clock) as later:
        overview = later.overview()
    changes = [(one.first_message, one.version, one.rollback) for one in overview.activations]
    assert changes == [(1, 1, False), (201, 2, False), (401, 1, True)]
    page = report_html(overview)
    assert "blocks from 0.750 and reviews between 0.250 and 0.750" in page
    assert "</i>rolled back" in page
    assert "block contains &#34;&lt;lunch&gt;&#34;" in page
    assert "contradict 1 rule" in summary(overview)["verdict"]["action"]
