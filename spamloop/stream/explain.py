"""The stages up to the policy for one text, with the reasons for its score. Stores nothing."""

from dataclasses import replace

from spamloop.config import Config
from spamloop.model.categories import Categoriser
from spamloop.model.signals import SIGNALS
from spamloop.model.version import Model
from spamloop.records import CATEGORIES, Disguise, Explanation, Message, Reason
from spamloop.storage.causes import OF_CODES, RULE
from spamloop.storage.messages import ROUTES
from spamloop.stream import policy
from spamloop.stream.categories import categorise
from spamloop.stream.history import RecentActivity, signals
from spamloop.stream.intake import checked_batch
from spamloop.stream.read import read
from spamloop.stream.rules import RuleSet
from spamloop.stream.score import score


def explain(
    message: Message,
    model: Model,
    categoriser: Categoriser,
    config: Config,
    rules: RuleSet,
    activity: RecentActivity,
    now: float,
) -> Explanation:
    found = read(checked_batch([message]), model.classifier, categoriser, config.region)
    evidence = signals(found, model, activity.of(found, count=False))
    p_spam = score(found, evidence, model).p_spam
    baseline, reasons = model.classifier.explain(found.batch.texts[0])
    weights = (evidence.values[0] * model.classifier.signal_weights).tolist()
    named = zip(SIGNALS.values(), weights, strict=True)
    reasons += [Reason(0, 0, "", signal.reason, weight) for signal, weight in named if weight]
    reasons.sort(key=lambda reason: -abs(reason.weight))
    slope = model.calibration.slope
    categories, codes, p_routed = categorise(found, p_spam, model, categoriser)
    matched = rules.match_batch(found, now).rules
    routes = policy.decide(p_routed, model.thresholds, None, matched, codes, p_routed > p_spam)
    return Explanation(
        route=ROUTES[routes.route[0]],
        p_spam=float(p_spam[0]),
        log_odds=float(model.log_odds(found.text.margins, evidence.values)[0]),
        baseline=slope * baseline + model.calibration.intercept,
        reasons=tuple(replace(reason, weight=slope * reason.weight) for reason in reasons),
        disguises=Disguise(int(found.text.disguises[0])),
        rule_id=int(routes.cause_id[0]) if routes.cause[0] == RULE else None,
        category=CATEGORIES[categories[0]],
        cause=OF_CODES.get(int(routes.cause[0])),
    )
