import pytest

from spamloop import Message
from spamloop.errors import InputError
from tests.storage.helpers import HAM


def test_a_cursor_beyond_the_end_is_reported(holding):
    holding.label(holding.process([Message(HAM)])[0].id, "ham")
    assert holding.outcomes(1) == []
    with pytest.raises(InputError, match="cursor 2 is beyond the end of the outcomes, which is 1"):
        holding.outcomes(2)
    with pytest.raises(InputError, match="beyond the end"):
        holding.mark_outcomes_read("reader", 2)
