import asyncio
import threading

from spamloop import Filter, Message
from spamloop.errors import InputError, StorageUnavailableError
from spamloop.stream import group_commit as commits


def numbered(*requests):
    return [[Message(str(number)) for number in request] for request in requests]


def submit_together(process, requests):
    async def run():
        group = commits.GroupCommit(process)
        return await asyncio.gather(*map(group.submit, requests), return_exceptions=True)

    return asyncio.run(run())


def test_concurrent_requests_share_commits_and_get_their_own_answers(monkeypatch):
    monkeypatch.setattr(commits, "MAX_GROUP", 7)
    groups, requests = [], numbered([1], [], [2, 3, 4], [5, 6], [7, 8], [9])
    assert submit_together(lambda batch: groups.append(batch) or batch, requests) == requests
    assert groups == numbered([1, 2, 3, 4, 5, 6], [7, 8, 9])


def test_a_group_is_bounded_by_characters_too(monkeypatch):
    monkeypatch.setattr(commits, "MOST_CHARACTERS", 4)
    groups, requests = [], numbered([10], [20], [3], [44444], [5])
    submit_together(lambda batch: groups.append(batch) or batch, requests)
    assert groups == numbered([10, 20], [3], [44444], [5])


def test_one_bad_request_does_not_fail_its_group(address):
    with Filter.open(address) as spam_filter:

        def process(messages):
            if any(message.id == "bad" for message in messages):
                raise InputError("Refused.")
            return spam_filter.process(messages)

        ids = ["a", None, "bad", "a", "b"]
        a, unnamed, bad, again, b = submit_together(process, [[Message("hi", id)] for id in ids])
        assert isinstance(bad, InputError)
        assert (a, b[0].id, len(unnamed)) == (again, "b", 1)
        assert spam_filter.status().messages == 3


def test_an_outage_is_waited_out_once_for_all(monkeypatch):
    monkeypatch.setattr(commits, "MAX_GROUP", 2)
    attempts = []

    def process(messages):
        attempts.append(messages)
        raise StorageUnavailableError("Locked.")

    answers = submit_together(process, numbered([1], [2], [3], [4], [5]))
    assert [type(answer) for answer in answers] == [StorageUnavailableError] * 5
    assert attempts == numbered([1, 2])


def test_senders_that_keep_coming_back_end_up_in_one_group(monkeypatch):
    monkeypatch.setattr(commits, "_GATHER_SECONDS", 60)
    groups, late_has_come = [], threading.Event()

    def process(batch):
        late_has_come.wait()
        groups.append([message.text for message in batch])
        return batch

    async def run():
        group = commits.GroupCommit(process)

        async def sender(name, times):
            if name == "late":
                await asyncio.sleep(0)
                asyncio.get_running_loop().call_soon(late_has_come.set)
            for _ in range(times):
                await group.submit([Message(name)])
                await asyncio.sleep(0)

        await asyncio.gather(sender("early", 3), sender("late", 2))

    asyncio.run(run())
    assert [sorted(group) for group in groups] == [["early"], *[["early", "late"]] * 2]


def test_waiting_work_is_bounded(monkeypatch):
    monkeypatch.setattr(commits, "MAX_WAITING", 3)
    first, refused, last = submit_together(list, numbered([1, 2], [3, 4], [5]))
    assert [first, last] == numbered([1, 2], [5])
    assert isinstance(refused, StorageUnavailableError)
    assert "Nothing was stored" in str(refused)
