"""Calibrates a fitted classifier on the true distribution of traffic."""

import math
from dataclasses import dataclass

import numpy as np

from spamloop.model import posterior, version
from spamloop.model.calibration import (
    Bools,
    Calibration,
    Floats,
    fit_calibration,
    fit_line,
    sigmoid,
)
from spamloop.model.classifier import Reading
from spamloop.model.training import Fit
from spamloop.retrain.examples import FEWEST_PER_CLASS, Examples

# Block only where the posterior is this sure that blocking pays, or that the cap holds.
_CONFIDENCE = 0.85
_CAP_CONFIDENCE = 0.9
_UNFAMILIAR_AFTER_ALARM = 0.3
_FEWEST_MESSAGES = 50
_Z = np.linspace(-15.0, 30.0, 91)


@dataclass(frozen=True, slots=True)
class Calibrator:
    """The seed set gives the starting point. Labels that the filter asked for then move it."""

    examples: Examples
    held_out: Reading
    seed: Bools
    start: Calibration
    traffic_z: Floats
    unfamiliar: float
    expected_shift: float

    @classmethod
    def of(cls, examples: Examples, fit: Fit) -> "Calibrator":
        seed, held_out = examples.is_seed, fit.held_out
        if np.bincount(examples.is_spam[seed], minlength=2).min() < FEWEST_PER_CLASS:
            seed = np.ones_like(seed)
        start = fit_calibration(held_out.margins[seed], examples.is_spam[seed])
        if len(examples.recent_traffic) < _FEWEST_MESSAGES:
            return cls(
                examples, held_out, seed, start, start.log_odds(held_out.margins[seed]), 0, 0
            )
        recent = fit.classifier.read(examples.recent_traffic)
        z, unfamiliar = start.log_odds(recent.margins), _unfamiliarity(recent, held_out, seed)
        changed = examples.recent_alarms - {"spam-like scores"}
        if changed - {"disguises"}:
            unfamiliar = max(unfamiliar, _UNFAMILIAR_AFTER_ALARM)
        shift = posterior.shift_by_spam_rate(z, start.spam_rate)
        # Spam that evades looks like a falling spam rate, so after an alarm only labels count.
        return cls(examples, held_out, seed, start, z, unfamiliar, 0.0 if changed else shift)

    def calibration(self, usable: Bools) -> Calibration:
        """The calibration that follows from the `usable` labels alone."""
        return self._line(self._posterior(usable))

    def evidence(self) -> version.CalibrationBounds:
        from sklearn.metrics import roc_auc_score

        belief = self._posterior(np.ones_like(self.seed))
        calibration = self._line(belief)
        margins = (_Z - self.start.intercept) / self.start.slope
        cautious = belief.quantile(belief.log_odds(_Z), 1 - _CONFIDENCE)
        seed_margins, seed_spam = self.held_out.margins[self.seed], self.examples.is_spam[self.seed]
        ambiguous = _ambiguous_zone(seed_margins, seed_spam)
        return version.CalibrationBounds(
            calibration=calibration,
            margins=margins.tolist(),
            cautious_log_odds=np.maximum.accumulate(cautious).tolist(),
            ham_above=self._ham_above(belief, margins).tolist(),
            from_traffic=len(belief.mass) > 1,
            ambiguous=ambiguous,
            seed_rates=version.signal_rates(version.flags(self.held_out, ambiguous)[self.seed]),
            seed_size=len(seed_margins),
            seed_auc=float(roc_auc_score(seed_spam, seed_margins)),
        )

    def _posterior(self, usable: Bools) -> posterior.Posterior:
        examples = self.examples
        sampled = usable & (examples.sampling_weight > 0)
        if not sampled.any() and self.unfamiliar < 0.5:
            return posterior.Posterior(np.ones(1), np.array([self.expected_shift]), np.ones(1))
        z = self.start.log_odds(self.held_out.margins[sampled])
        counts = posterior.stabilised(z, examples.sampling_weight[sampled])
        return posterior.fit_posterior(
            z,
            examples.is_spam[sampled],
            counts * examples.freshness[sampled],
            min(max(self.unfamiliar, 0.03), 0.97),
            self.expected_shift,
        )

    def _line(self, belief: posterior.Posterior) -> Calibration:
        """The straight line nearest to the posterior mean, where the traffic is."""
        z, counts = np.unique(posterior.rounded(self.traffic_z), return_counts=True)
        p_spam = belief.mean_probability(z)
        if len(belief.mass) == 1:
            scale, shift = float(belief.scale[0]), float(belief.shift[0])
        else:
            # A little weight everywhere settles the line when all traffic scores alike.
            line = fit_line(
                np.append(z, _Z),
                np.append(p_spam, belief.mean_probability(_Z)),
                np.append(counts, np.full(len(_Z), 1e-4 * counts.sum())),
            )
            scale, shift = line.slope, line.intercept
        spam_rate = float(np.clip(counts @ p_spam / counts.sum(), 1e-4, 1 - 1e-4))
        return Calibration(
            scale * self.start.slope, scale * self.start.intercept + shift, spam_rate
        )

    def _ham_above(self, belief: posterior.Posterior, margins: Floats) -> Floats:
        """The worse of what the posterior expects of the traffic and what the seed set shows."""
        cells = np.clip(np.searchsorted(_Z, self.traffic_z, "right") - 1, 0, None)
        ham = sigmoid(-belief.log_odds(_Z)) * np.bincount(cells, minlength=len(_Z))
        above = np.cumsum(ham[:, ::-1], axis=1)[:, ::-1]
        expected = belief.quantile(above / above[:, :1], _CAP_CONFIDENCE)
        seed_ham = np.sort(self.held_out.margins[self.seed & ~self.examples.is_spam])
        return np.maximum(expected, 1 - np.searchsorted(seed_ham, margins) / len(seed_ham))


def _unfamiliarity(recent: Reading, held_out: Reading, seed: Bools) -> float:
    """From 0 to 1, as new words grow commoner in the traffic than within the seed set."""

    def unseen_share(reading: Reading, rows: Bools) -> float:
        # New words in a disguised text point to an attack, not to another kind of traffic.
        rows = rows & (reading.disguises == 0)
        return float(reading.unseen_words[rows].sum() / max(reading.words[rows].sum(), 1))

    everything = np.ones(len(recent.margins), np.bool_)
    ratio = (unseen_share(recent, everything) + 0.02) / (unseen_share(held_out, seed) + 0.02)
    return 1 / (1 + math.exp(-8 * math.log(ratio / 1.35)))


def _ambiguous_zone(margins: Floats, is_spam: Bools) -> list[float]:
    ends = np.quantile(margins[~is_spam], 0.985), np.quantile(margins[is_spam], 0.2)
    return sorted(map(float, ends))
