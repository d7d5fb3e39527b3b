"""The peer of the loop: what anyone could write in an afternoon with scikit-learn.

A logistic regression on the local labels alone, over hashed character 3- to 5-grams, the sender,
its kind, links' domains and endings, and the starter's log-odds as one more feature. It blocks
above log-odds 2, and spends 70% of its reviews on the most doubtful, one for each template.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from spamloop import Message
from spamloop.text.contacts.find import find_contacts
from spamloop.text.contacts.senders import sender_kind
from spamloop.text.duplicates import signatures

STEP, BLOCK, DOUBTFUL_SHARE = 200, 2.0, 0.7


def features(messages: Sequence[Message], prior: np.ndarray):
    texts = [message.text for message in messages]
    grams = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**16)
    named = []
    for message, contacts in zip(messages, find_contacts(texts), strict=True):
        hosts = [each.partition("/")[0] for each in contacts.split() if each.startswith("host:")]
        endings = [host.rpartition(".")[2] for host in hosts]
        named.append([f"from {message.sender}", sender_kind(message.sender), *hosts, *endings])
    words = grams.transform([re.sub(r"\d", "0", text) for text in texts])
    others = FeatureHasher(2**14, input_type="string").transform(named)
    return hstack([words, 0.5 * others, 0.2 * prior[:, None]], format="csr")


def routes(messages, is_spam, prior, budget: float, seed: int) -> list[str]:
    """`prior` is the starter's log-odds of each message."""
    matrix, wording = (
        features(messages, prior),
        signatures([one.text for one in messages]).fingerprints,
    )
    generator, known, found = np.random.default_rng(seed), [], []
    for start in range(0, len(messages), STEP):
        rows = np.arange(start, min(start + STEP, len(messages)))
        log_odds = prior[rows]
        if len(set(is_spam[known])) == 2:
            model = LogisticRegression(C=30, solver="liblinear").fit(matrix[known], is_spam[known])
            log_odds = model.decision_function(matrix[rows])
        by_doubt = rows[np.argsort(np.abs(log_odds))]
        distinct = by_doubt[np.sort(np.unique(wording[by_doubt], return_index=True)[1])]
        reviews = round(budget * len(rows))
        held = distinct[: round(DOUBTFUL_SHARE * reviews)]
        audited = generator.permutation(np.setdiff1d(rows, held))[: reviews - len(held)]
        known += [*held, *audited]
        decided = np.where(log_odds > BLOCK, "spam", "inbox")
        found += np.where(np.isin(rows, held), "review", decided).tolist()
    return found
