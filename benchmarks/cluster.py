"""Workers on PostgreSQL and JetStream, beside consumers that only acknowledge.

It starts both servers itself, on loopback, with their default durability.
"""

import argparse
import asyncio
import json
import tempfile
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from random import Random
from time import perf_counter
from uuid import UUID

import psycopg

from benchmarks.corpora import collection
from benchmarks.scale import BATCH, spliced
from spamloop import Config, Filter, Message
from spamloop.clock import SystemClock
from spamloop.gateways.nats.connection import connect
from spamloop.gateways.nats.topology import Broker
from spamloop.storage.database import Database
from tests.databases import copy
from tests.jetstream import Gateway, WorkerProcess
from tests.servers import Nats, Postgres, wait_until


class TimedDatabase(Database):
    locked_seconds = 0.0

    @contextmanager
    def write(self):
        with super().write() as connection:
            start = perf_counter()
            yield connection
        self.locked_seconds += perf_counter() - start


def filled(broker: Nats, prefix: str, messages: list[Message]) -> Gateway:
    gateway = Gateway(broker, prefix)

    async def fill():
        async with connect(Broker(gateway.url)) as connection:
            for start in range(0, len(messages), BATCH):
                batch = ({"text": m.text, "id": m.id} for m in messages[start : start + BATCH])
                await connection.publish(
                    [(f"{prefix}.in", json.dumps(m).encode(), None) for m in batch]
                )

    asyncio.run(fill())
    return gateway


def acknowledging_in_batches(gateway: Gateway) -> float:
    async def drain():
        async with connect(Broker(gateway.url)) as connection:
            left, start = count, perf_counter()
            while left > 0:
                batch = await connection.fetch(BATCH)
                await connection.acknowledge(batch)
                left -= len(batch)
            return perf_counter() - start

    count = gateway.unacknowledged()
    return count / asyncio.run(drain())


def acknowledging_with_stock_calls(gateway: Gateway) -> float:
    async def drain(jetstream):
        consumer = await jetstream.pull_subscribe_bind("spamloop", gateway.stream("in"))
        left, start = count, perf_counter()
        while left > 0:
            for message in await consumer.fetch(min(BATCH, left), timeout=30):
                await message.ack()
                left -= 1
        return perf_counter() - start

    count = gateway.unacknowledged()
    return count / gateway.call(drain)


def working(gateway: Gateway, database: str, workers: int) -> float:
    """The rate from when all workers have started and a tenth is done, to the end."""
    count = gateway.unacknowledged()
    with ExitStack() as stack:
        started = [
            stack.enter_context(WorkerProcess(gateway.url, database)) for _ in range(workers)
        ]
        for worker in started:
            worker.wait_for("Taking")
        wait_until(lambda: gateway.unacknowledged() <= 0.9 * count, pause=0.25)
        left, start = gateway.unacknowledged(), perf_counter()
        gateway.wait_until_acknowledged(1800)
        rate = left / (perf_counter() - start)
    with Filter.open(database) as spam_filter:
        if not spam_filter.status().messages == count <= gateway.size("out"):
            raise SystemExit("Not every message was stored and published.")
    return rate


def costs_of_a_message(database: str, messages: list[Message]) -> None:
    def sizes() -> tuple[int, int, int]:
        with psycopg.connect(database) as connection:
            return connection.execute(
                "SELECT pg_database_size(current_database()), pg_relation_size('messages_by_id'), "
                "pg_current_wal_lsn() - '0/0'"
            ).fetchone()

    with closing(TimedDatabase(database)) as timed:
        spam_filter = Filter(timed, Config(), SystemClock())
        spam_filter.process(messages[:BATCH])
        before, timed.locked_seconds, count = sizes(), 0.0, len(messages) - BATCH
        for start in range(BATCH, len(messages), BATCH):
            spam_filter.process(messages[start : start + BATCH])
    stored, index, log = ((now - then) / count for now, then in zip(sizes(), before, strict=True))
    text = sum(len(message.text.encode()) for message in messages) / len(messages)
    locked = timed.locked_seconds / count
    print(f"under the write lock: {1e6 * locked:.1f} µs a message, so at most {1 / locked:,.0f}/s")
    print(f"bytes a message: {stored:.0f} stored ({text:.0f} text, {index:.0f} id index)", end="")
    print(f", {log:.0f} of write-ahead log")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    count, corpus, rng = parser.parse_args().messages, collection(), Random(0)
    texts = islice(spliced(corpus), count)
    messages = [Message(text, str(UUID(int=rng.getrandbits(128)))) for text, _ in texts]
    with tempfile.TemporaryDirectory() as folder, Postgres(fsync=True) as server, Nats() as broker:
        with Filter.open(Path(folder, "trained.db")) as spam_filter:
            spam_filter.train(corpus.texts, corpus.labels)

        def trained() -> str:
            copy(Path(folder, "trained.db"), database := server.new_database())
            return database

        stock = acknowledging_with_stock_calls(filled(broker, "stock", messages))
        print(f"only acknowledging, with nats-py's fetch: {stock:,.0f}/s")
        peer = acknowledging_in_batches(filled(broker, "peer", messages))
        print(f"only acknowledging, with the workers' fetch: {peer:,.0f}/s", flush=True)
        for workers in (1, 2):
            gateway = filled(broker, f"workers{workers}", messages)
            rate = working(gateway, trained(), workers)
            print(f"{workers} working: {rate:,.0f}/s, {rate / peer:.2f} of that", flush=True)
        out = gateway.call(lambda jetstream: jetstream.stream_info(gateway.stream("out"))).state
        print(f"bytes a decision in the broker: {out.bytes / out.messages:.0f}")
        costs_of_a_message(trained(), messages)


if __name__ == "__main__":
    main()
