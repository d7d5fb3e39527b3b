"""Mailbox categories: a softmax over the default model's features, with a weight for each class."""

import io
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from spamloop.arrays import Array, Floats
from spamloop.compiled import kernel, signed
from spamloop.model import features as f
from spamloop.model.matrix import Rows
from spamloop.records import CATEGORIES
from spamloop.text import codes
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import TokenBatch, read_batch, read_chunks
from spamloop.text.reader.tokens import slot_of

PACKAGED = Path(__file__).with_name("starter") / "categories.npz"
CODE = CATEGORIES.index("code")

_CLASSES = len(CATEGORIES)
_OTHERS = [one for one in range(_CLASSES) if one != CODE]
# Neighbouring slots share a row of weights. The last row is the bias.
_FOLD_BITS = 4
_ROWS = 2 ** (f.HASH_BITS - _FOLD_BITS) + 1
_MEMO_BITS = 15
# Added to the logit of "code", by `codes.Evidence`. It carries over to languages never trained on.
_CODE_EVIDENCE = np.array([-4.0, 0.0, 4.0, 8.0])
_PRIOR_VARIANCE = 8.0
_MOST_STEPS = 80


class Categoriser:
    def __init__(self, weights: Array | None = None) -> None:
        self.weights = np.zeros((_ROWS, _CLASSES), np.float32) if weights is None else weights
        self._local = threading.local()

    def categories(self, texts: Sequence[str]) -> Array:
        """Positions in `CATEGORIES`."""
        return np.asarray(self._all_logits(texts).argmax(axis=1))

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Shape (n, 4). Each row sums to 1."""
        from scipy.special import softmax

        return np.asarray(softmax(self._all_logits(texts), axis=1))

    def _all_logits(self, texts: Sequence[str]) -> Floats:
        return np.concatenate([self.logits(*chunk) for chunk in read_chunks(texts)])

    def logits(self, texts: Sequence[str], batch: TokenBatch) -> Floats:
        """Shape (n, 4), of texts that have been read."""
        logits, has_digits = self._weigh(batch)
        # Looking for a code is slow, so it is done only where the answer can depend on it.
        lead = code_lead(logits)
        open_rows = has_digits & (-lead <= _CODE_EVIDENCE.max()) & (-lead >= _CODE_EVIDENCE.min())
        leads = zip(np.flatnonzero(open_rows).tolist(), lead[open_rows].tolist(), strict=True)
        rows = [row for row, its in leads if its > 0 or codes.may_have_cue(texts[row])]
        found = [codes.evidence(texts[row]) for row in rows]
        logits[~has_digits, CODE] += _CODE_EVIDENCE[codes.Evidence.NO_CODE]
        logits[rows, CODE] += _CODE_EVIDENCE[np.fromiter(found, np.intp)]
        return logits

    def word_logits(self, texts: Sequence[str]) -> Floats:
        """The same by wording alone, whether or not there is a code."""
        return np.concatenate([self._weigh(batch)[0] for _, batch in read_chunks(texts)])

    def _weigh(self, batch: TokenBatch) -> tuple[Floats, Array]:
        if not hasattr(self._local, "memo"):
            size = 2**_MEMO_BITS
            self._local.memo = np.zeros(size, np.int64), np.zeros((size, _CLASSES), np.float32)
        count = len(batch.disguises)
        logits, has_digits = np.zeros((count, _CLASSES)), np.zeros(count, np.bool_)
        recent = np.zeros(2**f.REPEAT_BITS, np.int64)
        scratch = np.empty(f.MOST_TOKEN_FEATURES, np.int64), np.empty(f.MOST_TOKEN_FEATURES)
        known, sums = self._local.memo
        _sum(*batch[:3], self.weights, known, sums, recent, *scratch, logits, has_digits)
        return logits, has_digits

    def fitted(self, texts: Sequence[str], targets: Floats, shares: Floats) -> Self:
        """The posterior mode, with these weights as the prior's mean.

        `targets` (n, 4) has each text's probabilities, and `shares` how many texts it counts as.
        """
        from scipy.optimize import minimize
        from scipy.special import log_softmax

        rows, used = _sparse_rows(texts)
        offsets = rows @ self.weights[used]
        # Without the penalty, or the words of texts that have no code would teach nothing.
        offsets[:, CODE] += _CODE_EVIDENCE.clip(0)[[codes.evidence(text) for text in texts]]

        def loss(flat: Floats) -> tuple[float, Floats]:
            change = flat.reshape(-1, _CLASSES)
            logs = log_softmax(offsets + rows @ change, axis=1)
            value = flat @ flat / (2 * _PRIOR_VARIANCE) - shares @ (targets * logs).sum(axis=1)
            errors = shares[:, None] * (np.exp(logs) - targets)
            return value, (rows.T @ errors + change / _PRIOR_VARIANCE).ravel()

        start, options = np.zeros(len(used) * _CLASSES), {"maxiter": _MOST_STEPS, "maxcor": 5}
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        weights = self.weights.copy()
        weights[used] += best.reshape(-1, _CLASSES)
        return type(self)(weights.astype(np.float16).astype(np.float32))

    def to_bytes(self) -> bytes:
        stored = io.BytesIO()
        np.savez_compressed(stored, features=f.VERSION, weights=self.weights.astype("<f2"))
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self | None:
        """None if it was fitted on another version of the features."""
        with np.load(io.BytesIO(blob), allow_pickle=False) as stored:
            usable = stored["features"] == f.VERSION
            return cls(stored["weights"].astype(np.float32)) if usable else None


def code_lead(logits: Floats) -> Floats:
    """How far "code" is ahead of the best other category."""
    return np.asarray(logits[:, CODE] - logits[:, _OTHERS].max(axis=1))


@cache
def packaged() -> Categoriser:
    found = Categoriser.from_bytes(PACKAGED.read_bytes())
    if found is None:
        raise RuntimeError(f"The features have changed since {PACKAGED} was built. Rebuild it.")
    return found


def _sparse_rows(texts: Sequence[str]) -> tuple[Array, Array]:
    """The texts' features, and the row of weights that each column stands for."""
    from scipy.sparse import csr_array, hstack

    batch = read_batch(texts)
    text, slots, _ = Rows.of(batch._replace(disguises=np.zeros_like(batch.disguises)))
    used, columns = np.unique(slots >> _FOLD_BITS, return_inverse=True)
    entries = text.data, columns[text.indices], text.indptr
    parts = [csr_array(entries, (len(texts), len(used))), csr_array(np.ones((len(texts), 1)))]
    return hstack(parts, format="csr"), np.append(used, _ROWS - 1)


@kernel
def _sum(
    tokens: Array,
    letters: Array,
    bounds: Array,
    weights: Array,
    known: Array,
    sums: Array,
    recent: Array,
    slots: Array,
    values: Array,
    logits: Array,
    has_digits: Array,
) -> None:
    """`known` and `sums` remember the summed weights of recent tokens."""
    for text in range(len(logits)):
        before = signed(0)
        for index in range(bounds[text], bounds[text + 1]):
            token = tokens[np.uint64(index)]
            identity, key = f.identity(token), f.pair_key(token)
            place = np.uint64(slot_of(identity, _MEMO_BITS))
            if known[place] != identity:
                known[place], count = identity, f.token_features(token, letters, slots, values)
                for one in range(_CLASSES):
                    total = 0.0
                    for entry in range(count):
                        total += weights[np.uint64(slots[entry] >> _FOLD_BITS), one] * values[entry]
                    sums[place, one] = total
            is_new = not f.is_repeat(recent, identity, text)
            pair = np.uint64(f.pair_slot(before, key) >> _FOLD_BITS)
            for one in range(_CLASSES):
                logits[text, one] += sums[place, one] * is_new + weights[pair, one]
            has_digits[text] |= token["kind"] == t.NUMBER or token["disguises"] != 0
            before = key
        scale = f.length_scale(bounds[text + 1] - bounds[text])
        for one in range(_CLASSES):
            logits[text, one] = logits[text, one] * scale + weights[-1, one]
