"""The plain twin of the features and the scoring kernel, in Python's unbounded integers."""

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from spamloop.model import features as f
from spamloop.model import weighing
from spamloop.text.reader import tokens as t

GRAM, PAIR, SHAPE, DIGITS, LONG, CAPITALS, CONTACT, KIND, BAG = (n << 40 for n in range(1, 10))


def hashed(key, *letters):
    for letter in letters:
        key = ((key ^ letter) * 0x5851F42D4C957F2D + 2**63) % 2**64 - 2**63
    return key


def top(key, bits=f.HASH_BITS):
    return key % 2**64 >> (64 - bits)


def national(digits):
    """Without the country code, as long as phonenumbers knows it to be, and the trunk zero."""
    if len(digits) < 9:
        return digits
    rest = digits.removeprefix("00")
    if rest[0] != "0" and (rest != digits or len(digits) >= 11):
        rest = rest[next((n for n in (1, 2) if int(rest[:n]) in COUNTRY_CODE_TO_REGION_CODE), 3) :]
    return rest.removeprefix("0")


def own_features(kind, letters, capitals):
    key = hashed(t.EMPTY_KEY, *letters)
    if kind in (t.SYMBOL, t.IDEOGRAPH):
        return [(key, 1.0)]
    if kind == t.NUMBER:
        own = national("".join(map(chr, letters))).encode()
        size, (first, second) = min(len(own), 11), (own * 2)[:2]
        found = [(hashed(t.EMPTY_KEY, *own), 0.4), (DIGITS, 0.3), (hashed(SHAPE, size), 0.6)]
        found += [(hashed(SHAPE, size, first), 0.4), (hashed(SHAPE, size, first, second), 0.3)]
        return found + [(CONTACT, 0.5), (hashed(LONG, len(letters) >= 9), 0.6)] * (
            len(letters) >= 5
        )
    edged = [ord(" "), *letters[: f.LONGEST_WORD], ord(" ")]
    grams = [edged[i : i + n] for n in (2, 3, 4) for i in range(len(edged) - n + 1)]
    found = [(key, 0.7), *((hashed(GRAM, *gram), 0.6) for gram in grams)]
    bag = sum({1 << letter % 61 for letter in letters[: f.LONGEST_WORD]})
    found += [(hashed(BAG, bag), 2.0)] * (len(letters) >= 3)
    contact = [(CONTACT, 0.5), (hashed(KIND, kind), 0.6)]
    return found + [(CAPITALS, 0.5)] * capitals + contact * (kind != t.WORD)


def token_weights(batch, weights):
    recent, before = {}, 0
    for token in batch.tokens:
        kind, size = int(token["kind"]), int(token["size"])
        letters = batch.letters[token["start"] :][:size].tolist()
        capitals = size > 1 and int(token["traits"]) & (t.LATIN | t.LOWER) == t.LATIN
        identity = hashed(t.EMPTY_KEY, *letters, kind + 8 * capitals)
        repeated = recent.get(top(identity, f.REPEAT_BITS)) == identity
        recent[top(identity, f.REPEAT_BITS)] = identity
        own = [] if repeated else own_features(kind, letters, capitals)
        rough_length = 9 if size >= 9 else min(size, 5)
        key = rough_length if kind == t.NUMBER else hashed(t.EMPTY_KEY, *letters)
        pair = float(weights[top(hashed(PAIR, before, key))])
        yield pair + sum(float(weights[top(hashed(k, k >> 32))]) * value for k, value in own)
        before = key


def margin(batch, weights):
    """Of a batch of one text, without the bias."""
    parts = list(token_weights(batch, weights))
    result = sum(parts) * f.length_scale(len(parts))
    if len(parts) > weighing.WHOLE_TOKENS:
        spans = [parts[i:j] for j in range(len(parts) + 1) for i in range(j + 1)]
        best, size = max(
            (sum(span) - weighing.TOKEN_PENALTY * len(span), len(span)) for span in spans
        )
        passage = best * f.length_scale(max(size, weighing.SHORTEST_PASSAGE))
        share = weighing.MOST_PASSAGE_SHARE * (1 - weighing.WHOLE_TOKENS / len(parts))
        result += share * (passage - result)
    bits = [bit for bit in range(f.DISGUISE_KINDS) if batch.disguises[0] >> bit & 1]
    slots = [f.DISGUISE_SLOT + bit for bit in bits] + [f.ANY_DISGUISE_SLOT] * bool(bits)
    return result + float(weights[slots].sum())
