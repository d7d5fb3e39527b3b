import gc
import threading

import pytest

from spamloop import Filter, Message
from spamloop.background import begin, collector_paused
from spamloop.datasets.corpus import builtin_corpus

MANY = 2_000


def test_a_large_batch_is_read_as_its_messages_are_in_small_ones():
    texts = builtin_corpus().texts[::3][:600]
    messages = [Message(f"{text} at shop{n % 7}.top", f"m{n}") for n, text in enumerate(texts)]

    def read(size):
        with Filter.open(":memory:", {"review": {"budget": 0, "allowance": 0}}) as spam_filter:
            batches = (messages[at : at + size] for at in range(0, len(messages), size))
            return [
                (decision.id, decision.p_spam, decision.category, decision.route)
                for batch in batches
                for decision in spam_filter.process(batch)
            ]

    assert len(messages) == 600
    assert read(600) == read(50)


def test_nobody_waits_behind_the_work_of_another():
    started, release = threading.Event(), threading.Event()

    def slow():
        started.set()
        release.wait(60)
        return threading.current_thread()

    first = begin(slow, MANY)
    assert started.wait(60)
    assert begin(threading.current_thread, MANY)() is threading.current_thread()
    release.set()
    assert first() is not threading.current_thread()


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        begin(lambda: 1 / 0, MANY)()


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_is_left_as_the_program_had_it(collecting):
    gc.enable() if collecting else gc.disable()
    try:
        with pytest.raises(ZeroDivisionError), collector_paused():
            assert not gc.isenabled()
            raise ZeroDivisionError
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
