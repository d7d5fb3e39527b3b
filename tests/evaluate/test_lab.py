"""The threshold lab, in a real browser, against the figures that Python counted."""

from dataclasses import asdict

import pytest

from spamloop.config import Config
from spamloop.evaluate.page import passport_html
from spamloop.evaluate.passport import Passport
from spamloop.evaluate.trial import GroupedTexts, fresh_trial
from spamloop.files import read_labelled


@pytest.fixture(scope="module")
def issued(labelled_file):
    file, config = read_labelled(labelled_file), Config().updated({"model": {"kind": "eight"}})
    trial = fresh_trial(GroupedTexts.of(file.texts, file.labels), "random", config)
    passport = Passport("messages.tsv", trial, config, None, 0.7)
    return passport.two_way, passport_html(passport, trial)


@pytest.fixture
def figures(issued, page):
    page.set_content(issued[1])
    page.wait_for_selector("#lab")
    return issued[0]


def shown(page, name):
    return page.inner_text(f"[data-show={name}]")


def matrix(page):
    cells = page.locator("#lab [data-cell]").all()
    return {cell.get_attribute("data-cell"): int(cell.inner_text()) for cell in cells}


def slide(page, name, log_odds):
    page.locator(f"[name={name}]").fill(str(log_odds))


def test_opens_on_the_passports_own_figures_and_follows_the_threshold(page, figures):
    assert matrix(page) == asdict(figures.operating_point.confusion)
    assert shown(page, "cost") == f"{figures.operating_point.cost:,.1f}"
    assert shown(page, "reviewedCost") == f"{figures.band.cost:,.1f}"
    assert shown(page, "held").startswith(f"{figures.band.messages.hits}, ")

    slide(page, "block", 0)
    assert figures.at_half.confusion != figures.operating_point.confusion
    assert matrix(page) == asdict(figures.at_half.confusion)
    assert shown(page, "bestCost") == f"{figures.operating_point.cost:,.1f}"


@pytest.mark.parametrize(("handle", "cost"), [("block", "cost"), ("low", "reviewedCost")])
def test_handles_can_be_dragged(page, figures, handle, cost):
    before = shown(page, cost)
    page.hover(f"[data-handle={handle}]")
    chart = page.locator("#lab-scores").bounding_box()
    page.mouse.down()
    page.mouse.move(chart["x"] + 5, chart["y"] + 50)
    page.mouse.up()
    assert shown(page, handle) == "0.00001"
    assert shown(page, cost) != before


def test_costs_move_the_best_threshold_and_band(page, figures):
    page.fill("[name=blocked_ham]", "3")
    page.fill("[name=review]", "0.3")
    page.fill("[name=missed_spam]", "-1")
    assert (shown(page, "best"), shown(page, "block")) == ("0.750", "0.952")
    page.click("[name=optimal]")
    assert [shown(page, name) for name in ("low", "block", "high")] == ["0.300", "0.750", "0.900"]


def test_spam_rate_reweighs_the_classes_and_leaves_recall_until_the_model_is_told(page, figures):
    recall = shown(page, "recall")
    slide(page, "rate", 0)
    counts = matrix(page)
    assert counts["tp"] + counts["fn"] == pytest.approx(counts["fp"] + counts["tn"], abs=2)
    assert shown(page, "recall") == recall
    page.check("[name=recalibrate]")
    assert matrix(page)["tp"] > counts["tp"]


def test_drift_loses_spam_and_leaves_ham_alone(page, figures):
    slide(page, "block", 0)
    calm = matrix(page)
    page.check("[name=drift]")
    attacked = matrix(page)
    assert attacked["tp"] < calm["tp"]
    assert (attacked["fp"], attacked["tn"]) == (calm["fp"], calm["tn"])


def test_the_threshold_and_rate_can_be_typed_and_reset(page, figures):
    threshold = page.get_by_label("Block from", exact=True)
    threshold.clear()
    threshold.press_sequentially("0.50")
    assert (threshold.input_value(), matrix(page)) == ("0.50", asdict(figures.at_half.confusion))
    threshold.fill("7")
    assert shown(page, "block") == "0.500"
    threshold.fill("1")
    assert (matrix(page)["tp"], matrix(page)["fp"]) == (0, 0)
    page.get_by_label("Spam rate (%)").fill("50")
    counts = matrix(page)
    assert counts["fn"] == pytest.approx(counts["tn"], abs=1)
    page.fill("[name=blocked_ham]", "3")
    page.check("[name=drift]")
    page.get_by_text("Reset everything").click()
    assert matrix(page) == asdict(figures.operating_point.confusion)
    assert (threshold.input_value(), shown(page, "best")) == ("0.952", "0.952")


def test_fits_a_phone(page, figures):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
