"""The compiled path against its plain twin, and against itself with bounds checked."""

import hashlib
import os
import subprocess
import sys
import textwrap
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamloop.model import features
from spamloop.model.matrix import Rows
from spamloop.model.weighing import WHOLE_TOKENS, new_memo, weigh
from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import read_batch
from tests.model import reference, reference_margin

PIECES = (
    "free call fr 33 c a l 0 7 00 4 2024 12345 O I s oh double hundred one onetwo dot com net www "
    "hxxp . [ ] / : - _ , ! @ $ £ see in picture number с о ж 𝐛 中 \u200b \u0301 ' 🇬 am "
    "top Top shop autos ly xn -- // ? + ( # & B K 07700900123 12.34.5.6 FA+9qCX9VSu "
    "0a1b-2c3d-4e5f-6789 prize mg కి"
)
ANY_CHARACTER = st.characters(exclude_categories=())
TEXTS = st.lists(
    st.sampled_from(PIECES.split()) | st.just(" ") | st.text(ANY_CHARACTER, max_size=2), max_size=40
).map("".join)
SPACED = st.lists(st.sampled_from(PIECES.split()), min_size=WHOLE_TOKENS, max_size=80)
LONG_TEXTS = SPACED.map(" ; ".join)
WEIGHTS = np.random.default_rng(0).normal(0, 0.1, features.SLOTS).astype(np.float32)


def assert_read_alike(texts):
    batch, offset = read_batch(texts), 0
    for index, text in enumerate(texts):
        compiled = []
        for token in batch.tokens[batch.bounds[index] : batch.bounds[index + 1]]:
            start, end = int(token["start"]), int(token["end"])
            letters = batch.letters[start : start + token["size"]].tolist()
            spelling = "".join(chr(letter & ~t.NATIVE) for letter in letters)
            compiled.append((token["kind"], start - offset, end - offset, spelling))
        tokens, disguises = reference.read(text)
        assert compiled == [(each.kind, each.start, each.end, each.spelling) for each in tokens]
        assert batch.disguises[index] == disguises
        offset += len(text)


@settings(max_examples=200)
@given(st.lists(TEXTS | st.text(ANY_CHARACTER), max_size=4))
def test_the_reader_agrees_with_its_twin(texts):
    assert_read_alike(texts)


def test_the_reader_agrees_with_its_twin_where_spaces_were_moved(examples):
    rng = Random(0)
    solid = [text.replace(" ", "") for text in examples[0][:100]]
    texts = [" ".join(textwrap.wrap(text, rng.randint(4, 7))) for text in solid]
    assert (read_batch(texts).disguises & Disguise.SPLIT_WORD > 0).mean() > 0.5
    assert_read_alike(texts)


def test_the_reader_agrees_with_its_twin_on_real_texts(sms):
    assert_read_alike(sms[0][::5])


def read_one(text, long):
    batch = read_batch([text])
    assert len(batch.tokens) > WHOLE_TOKENS or not long
    return batch


@pytest.mark.parametrize("long", [False, True])
@settings(max_examples=25)
@given(data=st.data())
def test_the_margin_agrees_with_its_twin(long, data):
    batch = read_one(data.draw(LONG_TEXTS if long else TEXTS), long)
    expected = reference_margin.margin(batch, WEIGHTS)
    assert weigh(batch, WEIGHTS, new_memo())[0][0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("long", [False, True])
@settings(max_examples=25)
@given(data=st.data())
def test_training_sees_the_features_that_scoring_weighs(long, data):
    batch = read_one(data.draw(LONG_TEXTS if long else TEXTS), long)
    text, slots, offsets = Rows.of(batch, WEIGHTS)
    trained_on = (text @ WEIGHTS[slots] + offsets)[0]
    assert trained_on == pytest.approx(weigh(batch, WEIGHTS, new_memo())[0][0], abs=1e-4)


def test_features_change_only_with_their_version():
    texts = [PIECES, "Cl41m y0ur f r e e PRIZE, саll oh 7 7 00 900123", "Привет, 你好 a.top/x1"]
    text, slots, _ = Rows.of(read_batch(texts))
    content = slots[text.indices].tolist(), np.rint(text.data * 1e3).tolist()
    digest = hashlib.sha256(repr((content, sorted(reference.WORDS))).encode()).hexdigest()
    assert (features.VERSION, digest[:12]) == (4, "07ad7d986baf")


FUZZ = f"""
import random, numpy as np
from spamloop.config import ModelSettings
from spamloop.model import training
from spamloop.text import duplicates
rng, pieces = random.Random(0), {PIECES.split()!r} + [" "] * 12 + ["\\0", "\\ud800", "x" * 70]
texts = ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(3000)]
groups = duplicates.near_duplicate_groups(texts)
model = training.train(ModelSettings(), training.Sample.labelled(texts, groups % 2 == 0, groups))[0]
index = duplicates.NearDuplicateIndex()
for row, text in enumerate(texts):
    signatures = duplicates.signatures([text])
    model.read([text])
    index.match(signatures)
    index.add(signatures, groups[row : row + 1])
"""


@pytest.mark.slow
def test_no_kernel_leaves_its_arrays_even_with_nowhere_to_cache():
    # This locator takes only notebooks' functions, as if no folder were writable.
    variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    environment = {**os.environ, **variables, "NUMBA_OPT": "0", "PYTHONUTF8": "1"}
    subprocess.run([sys.executable, "-"], input=FUZZ.encode(), env=environment, check=True)


PRECOMPILED = """
import gc
from numba.core.dispatcher import Dispatcher
from spamloop.model import precompile

def signatures():
    kernels = [each for each in gc.get_objects() if type(each).__mro__.count(Dispatcher)]
    return {(k.__module__, s) for k in kernels if "spamloop" in k.__module__ for s in k.signatures}

precompile.main()
ahead = signatures()
import tests.warmed_up
assert signatures() == ahead
"""


def test_precompiling_covers_all_that_the_loop_needs():
    subprocess.run([sys.executable, "-c", PRECOMPILED], check=True)
