import pytest

from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import read_batch
from spamloop.text.words import disguises, words

PITCH = "claim your free prize now call 07700900123"


@pytest.mark.parametrize(
    ("text", "disguise"),
    [
        ("Cl41m y0ur fr33 pr1z3 n0w, c4ll 07700900123", Disguise.LEET),
        ("C1@im your fr€€ pr!ze now, ca11 07700900123", Disguise.LEET),
        ("Clаim yοur frее рrize nоw, саll 07700900123", Disguise.LOOK_ALIKE),
        (
            "Cl\u2062aim yo\u200bur fr\u2068ee pri\xadze now, call 07700\u2060900123",
            Disguise.INVISIBLE,
        ),
        ("𝐜𝐥𝐚𝐢𝐦 𝐲𝐨𝐮𝐫 𝐟𝐫𝐞𝐞 𝐩𝐫𝐢𝐳𝐞 𝐧𝐨𝐰, 𝐜𝐚𝐥𝐥 07700900123", Disguise.STYLED),
        ("ᴄʟᴀɪᴍ ʏᴏᴜʀ ғʀᴇᴇ ᴘʀɪᴢᴇ ɴᴏᴡ, ᴄᴀʟʟ 07700900123", Disguise.STYLED),
        ("ⓒⓛⓐⓘⓜ ｙｏｕｒ 🅵🆁🅴🅴 🄿🅁🄸🅉🄴 🅝🅞🅦 ⒞⒜⒧⒧ ⓪❼❼⓪⓪➈⓪⓪➊➋➌", Disguise.STYLED),
        ("Claim your f̶r̶e̶e̶ p̲r̲i̲z̲e̲ now, call 07700900123", Disguise.STYLED),
        ("Cl-aim your f r e e pr.iz e now, ca_ll 07700900123", Disguise.SPLIT_WORD),
        ("C.l.a.i.m y.o.u.r f.r.3.3 p*r*1*z*е now, call 07700900123", Disguise.SPLIT_WORD),
        ("Claim your free prize now, call 0_77 OO-9.0.0 l23", Disguise.HIDDEN_NUMBER),
        (
            "Claim your free prize now, call oh double seven zero zero nine 00 one two three",
            Disguise.HIDDEN_NUMBER,
        ),
        (
            "Claim your free prize now, call oh sevn seben oh oh niner oh oh won to tree",
            Disguise.HIDDEN_NUMBER,
        ),
        (
            "Claim your free prize now, call zerosevenseven zerozeronine 00 onetwothree",
            Disguise.HIDDEN_NUMBER,
        ),
        ("Claim your free prize now, call 0️⃣7️⃣7️⃣0️⃣0️⃣9️⃣0️⃣0️⃣1️⃣2️⃣3️⃣", Disguise.STYLED),
    ],
)
def test_a_disguise_is_seen_through_and_noted(text, disguise):
    assert " ".join(words(text)) == PITCH
    assert disguise in Disguise(int(disguises([text])[0]))


@pytest.mark.parametrize(
    "link",
    [
        "hxxp://prizes[.]com",
        "http://prizes dot com",
        "http://prizes (dot) com",
        "http://prizes . com",
        "h t t p://prizes d0t c o m",
    ],
)
def test_a_disguised_link_reads_as_the_plain_one(link):
    assert words(link) == words("http://prizes.com") == ["http", "prizes", "com"]
    assert disguises([link])[0] & Disguise.HIDDEN_LINK


@pytest.mark.parametrize(
    "text", ["see picture", "call the number in the photo", "to claim [image]"]
)
def test_a_pointer_to_a_picture_is_noted(text):
    assert disguises([text])[0] == Disguise.PICTURE


@pytest.mark.parametrize(
    "text",
    [
        "Přijdu později, zůstaň prosím u dětí",
        "Сорри, опоздаю, скинь адрес в WhatsApp",
        "А он с нами? Пришли SMSку",
        "Est-ce que tu viens? Dis-moi, vas-tu au ciné",
        "Θα σε δω το βράδυ στο σπίτι",
        "فردا می\u200cبینمت",
        "我晚点到家，你先吃饭",
        "ＬＩＮＥで送った、１０時に",
        "see you all sunday 👨\u200d👩\u200d👧 🇬🇧🇫🇷",
        "c u 2moro b4 8, gr8 nite m8",
        "r u in? any1 there 4 the 1st day",
        "table for two at seven or eight?",
        "it's 70p or £1.50, from 5am on 25/12/2026 12:30",
        "e-mail me, or ring 0161 496 0732 or (555) 010-2345",
        "<#> Your code: 4829. FA+9qCX9VSu",
        "నేను officeకి వెళ్తున్నాను, meetingలో ఉన్నాను",
        "Track it at https://post.example/t/fr33-a1b2c3/x.y.z.w",
        "Card XX4410, ref DTI156276S22, gate B17",
        "the flat is 45m², see my photo at https://example.com/a",
    ],
)
def test_ordinary_writing_shows_no_disguise(text):
    assert disguises([text])[0] == 0


def test_words_that_the_lexicon_lacks_are_joined_by_shape():
    text = "t0nez z o r b pz.ri_e"
    assert words(text) == ["tonez", "zorb", "pzrie"]
    assert disguises([text])[0] == Disguise.LEET | Disguise.SPLIT_WORD


def test_other_scripts_keep_their_spelling():
    assert words("Сорри, скинь адрес") == ["сорри", "скинь", "адрес"]


def test_hardly_any_real_ham_shows_a_disguise(sms):
    texts, is_spam = sms
    assert (disguises(texts)[~is_spam] != 0).mean() < 0.005


@pytest.mark.parametrize(
    "link",
    [
        *(f"parcel-fix.{ending}" for ending in ("com", "shop", "icu", "online/a", "autos")),
        *("xn--80aaa0a.xn--p1ai", "посылка-тут.рф", "usps.delivery/a", "203.0.113.7/pay"),
    ],
)
def test_any_public_ending_makes_a_link(link):
    assert t.LINK in read_batch([f"Claim your voucher at {link}"]).tokens["kind"]


@pytest.mark.parametrize("text", ["ok.so be it", "All done.Top up later", "Rs.1.250.000.000"])
def test_a_missing_space_makes_no_link(text):
    assert t.LINK not in read_batch([text]).tokens["kind"]


def test_of_a_path_only_words_are_read():
    assert words("a.co.uk/claim-Xq7/9fr33?u=1 now") == ["a", "co", "uk", "claim", "now"]


def test_moved_spaces_are_put_back():
    text = "Youh avewo nafr eepri ze.Cal l07700900123 nowt ocla imyou rcashre ward"
    proper = "You have won a free prize. Call 07700900123 now to claim your cash reward"
    assert (words(text), disguises([text])[0]) == (words(proper), Disguise.SPLIT_WORD)


def test_a_phone_number_scores_the_same_however_it_is_dialled(default_model):
    numbers = ["07700 900123", "+447700900123", "0044 7700 900123", "+44 (0)7700 900123"]
    assert len(set(default_model.margins([f"Call me on {number}" for number in numbers]))) == 1
