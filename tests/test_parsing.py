from datetime import datetime

import pytest

from spamloop.errors import InputError
from spamloop.parsing import parse_message
from spamloop.records import Message
from spamloop.stream.intake import checked_batch

SIX_PM = 1_706_724_000


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (SIX_PM, SIX_PM),
        (f"{SIX_PM}.5", SIX_PM + 0.5),
        (SIX_PM * 1000, SIX_PM),
        ("2024-01-31T18:00:00Z", SIX_PM),
        ("2024-01-31 19:00+01:00", SIX_PM),
        ("20240131", SIX_PM - 18 * 3600),
        (datetime(2024, 1, 31, 18), SIX_PM),
        (-1, None),
        (1e300, None),
        ("", None),
    ],
)
def test_a_time_means_the_same_in_a_payload_and_in_the_library(written, meant):
    assert parse_message({"text": "a", "sent_at": written}).sent_at == meant
    assert checked_batch([Message("a", sent_at=written)]).sent_at == [meant]


@pytest.mark.parametrize("written", ["private words", float("nan"), "inf", [], 10**400])
def test_what_is_no_time_is_refused_and_not_quoted(written):
    with pytest.raises(InputError, match="ISO 8601") as error:
        parse_message({"text": "a", "sent_at": written})
    assert "private" not in str(error.value)


def test_account_and_recipient_arrive():
    message = parse_message({"text": "a", "account": 7, "recipient": "+44\x001", "other": []})
    batch = checked_batch([message, Message("b")])
    assert (batch.accounts, batch.recipients) == (["7", None], ["+441", None])


def test_a_gateways_own_use_of_those_names_costs_no_message():
    message = parse_message({"text": "a", "account": {"id": 7}, "recipient": "+441," * 100})
    assert (message.text, message.account, message.recipient) == ("a", None, None)
