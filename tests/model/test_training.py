from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest

from spamloop.config import ModelSettings
from spamloop.inert import MAX_TEXT_LENGTH
from spamloop.model.splits import duplicate_free_split
from spamloop.model.training import Sample, train
from spamloop.model.version import Model
from spamloop.text.duplicates import near_duplicate_groups

ODD = ["", " ", "\x00", "\ud83d", "a\u200b", "£" * 9, "Fr33 c@ll 0800 [dot] com", "win 1 " * 300]


def fit(settings, texts, is_spam, weights=None):
    labels = Sample.labelled(texts, is_spam, np.arange(len(texts)))
    return train(settings, labels if weights is None else labels._replace(weights=weights))[0]


def reloaded(model):
    return Model.from_bytes(model.kind, model.to_bytes(), model.evidence.to_json())


@pytest.fixture(params=["default", "eight", "bayes"])
def settings(request):
    return ModelSettings(kind=request.param)


def test_batches_singles_reloads_and_refits_agree(settings, examples):
    model = fit(settings, *examples)
    texts = ODD + examples[0][:600]
    margins = model.margins(texts).tolist()
    assert [model.margins([text])[0] for text in texts] == margins
    assert model.read(texts).margins.tolist() == margins
    assert reloaded(model).margins(texts).tolist() == margins
    assert fit(settings, *examples).to_bytes() == model.to_bytes()
    assert len(model.margins([])) == len(model.read([]).words) == 0


def test_reasons_are_spans_that_add_up_strongest_first(settings, examples):
    model = fit(settings, *examples)
    for text in [*ODD, *examples[0][:50], " ".join(examples[0][:20])]:
        baseline, reasons = model.explain(text)
        weights = [reason.weight for reason in reasons]
        assert baseline + sum(weights) == pytest.approx(model.margins([text])[0])
        assert weights == sorted(weights, key=abs, reverse=True)
        assert all(r.text == text[r.start : r.end] and r.reads_as for r in reasons)


def test_a_reason_shows_what_a_disguise_reads_as(default_model):
    _, reasons = default_model.explain("🎁 a fr33 prize")
    readings = {(r.start, r.text, r.reads_as) for r in reasons}
    assert readings >= {(4, "fr33", "free"), (0, "", "digits or signs for letters")}


def test_held_out_margins_know_nothing_of_the_group(settings):
    rng = Random(0)
    nonsense = [
        " ".join("".join(rng.choices("bcdfghjk", k=7)) for _ in range(6)) for _ in range(200)
    ]
    is_spam, groups = np.tile(np.arange(200) % 2 == 0, 2), np.tile(np.arange(200), 2)
    _, held_out = train(settings, Sample.labelled(nonsense * 2, is_spam, groups))
    assert ((held_out > np.median(held_out)) == is_spam).mean() < 0.62


@pytest.mark.parametrize("texts", [["a", "b", "win", "won"], [""] * 4, ODD[:4]])
def test_two_groups_of_each_class_are_enough(settings, texts):
    model, held_out = train(settings, Sample.labelled(texts, np.arange(4) >= 2, np.arange(4)))
    assert np.isfinite([*held_out, *model.text_log_odds(ODD)]).all()


def test_weight_decides_between_conflicting_labels(examples):
    settings = ModelSettings()
    texts, is_spam = [*examples[0], "txt zebra", "txt zebra"], np.append(examples[1], [True, False])
    ones = np.ones(len(examples[0]))
    as_spam, as_ham = (
        fit(settings, texts, is_spam, np.append(ones, pair)).text_log_odds(["txt zebra"])[0]
        for pair in ([500, 1], [1, 500])
    )
    assert as_spam > as_ham + 5


def test_unseen_words_are_counted(default_model):
    reading = default_model.read(["you qzxv, 12 wvvq!"])
    assert (reading.words[0], reading.unseen_words[0]) == (3, 2)


def test_threads_can_share_a_model(default_model, examples):
    fresh = reloaded(default_model)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fresh.margins, [examples[0]] * 8))
    assert (np.array(results) == default_model.margins(examples[0])).all()


@pytest.mark.parametrize("unit", ["a", "a ", "1 ", "a.", "ж", "中", "\u200b", "oh ", "[.]", "a1"])
def test_the_longest_texts_are_scored(default_model, unit):
    assert np.isfinite(default_model.read([unit * (MAX_TEXT_LENGTH // len(unit))]).margins).all()


def test_spam_in_another_script_is_learnt_from_few_and_partly_wrong_labels(examples):
    rng = Random(0)
    common = "вы сегодня для на это уже ваш и только"
    vocabularies = "мама дома ужин поезд опоздаю купи хлеб", "приз скидка кредит акция бонус займ"

    def write(count):
        is_spam = np.arange(count) % 2 == 1
        pools = [vocabularies[int(spam)].split() for spam in is_spam]
        return [
            " ".join(rng.choices(common.split(), k=4) + rng.sample(p, 3)) for p in pools
        ], is_spam

    (texts, is_spam), (test, truth) = write(100), write(200)
    assert (fit(ModelSettings(), *examples).text_log_odds(test) < 0).all()
    labels = np.append(examples[1], is_spam ^ (np.arange(100) < 10))
    weights = np.append(np.ones(len(examples[0])), np.full(100, 3.0))
    model = fit(ModelSettings(), examples[0] + texts, labels, weights)
    assert ((model.text_log_odds(test) > 0) == truth).mean() > 0.9


def test_on_the_real_collection(sms):
    texts, is_spam = np.array(sms[0], object), sms[1]
    groups = near_duplicate_groups(sms[0])
    rows, test = duplicate_free_split(groups, 4000, seed=0)
    labels = Sample.labelled(list(texts[rows]), is_spam[rows], groups[rows])
    model, _ = train(ModelSettings(), labels)

    def called(some):
        return model.text_log_odds(list(some)) > 0

    spam, ham = texts[test][is_spam[test]], texts[test][~is_spam[test]]
    assert called(spam).mean() > 0.92
    assert called(ham).mean() < 0.005
    padded = [" ".join([*ham[i : i + 4], text, *ham[i + 4 : i + 8]]) for i, text in enumerate(spam)]
    assert called(padded).mean() > 0.75
    innocent = ["My number is 07700900461", "Позвони маме +7 900 555 01 23", "我晚点到家" * 500]
    innocent += ["Call me on 07700 900123", "STOP 12345"]
    assert not called([*innocent, " ".join(ham[:300])]).any()
