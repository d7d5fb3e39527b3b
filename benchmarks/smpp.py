"""The SMPP proxy beside itself with filtering off: rate, processor time, memory and delay.

Linux only, since it reads /proc.
"""

import argparse
import asyncio
import os
import struct
import tempfile
from collections import Counter
from contextlib import ExitStack
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from benchmarks.corpora import collection
from benchmarks.scale import spliced
from benchmarks.serving import proxying
from spamloop import Filter
from tests.smpp_peers import RESPONSE, SUBMIT, TRANSCEIVER, framed, sm

BINDS, WINDOW, TEXTS, STEADY_RATE = 10, 10, 200_000, 200
HEADER = struct.Struct(">IIII")


class End(asyncio.Protocol):
    """As an SMSC it accepts everything at once. As a client it calls `answered`."""

    ids = count(1)

    def __init__(self):
        self._rest, self._numbers, self._sent_at = b"", count(1), {}
        self.answered = lambda end, status, seconds: None

    def connection_made(self, transport):
        self.transport = transport

    def send(self, command, body):
        self._sent_at[sequence := next(self._numbers)] = perf_counter()
        self.transport.write(framed(command, body, sequence))

    def data_received(self, data):
        data, at, answers = self._rest + data, 0, []
        while at + 16 <= len(data):
            length, command, status, sequence = HEADER.unpack_from(data, at)
            if at + length > len(data):
                break
            at += length
            if command & RESPONSE:
                self.answered(self, status, perf_counter() - self._sent_at.pop(sequence))
            else:
                answers.append(framed(command | RESPONSE, b"%x\0" % next(self.ids), sequence))
        self._rest = data[at:]
        self.transport.write(b"".join(answers))

    async def settle(self):
        while self._sent_at:
            await asyncio.sleep(0.005)


async def load(port, bodies, seconds, rate=None):
    """Each response's seconds: with every window full, or else at a steady `rate`."""
    loop, delays, statuses, ends = asyncio.get_running_loop(), [], Counter(), []

    def answered(end, status, delay):
        delays.append(delay)
        statuses[status] += 1
        if not rate and perf_counter() < until:
            end.send(SUBMIT, next(bodies))

    for number in range(BINDS):
        _, end = await loop.create_connection(End, "127.0.0.1", port)
        end.send(TRANSCEIVER, b"client%d\0secret\0\0\x34\0\0\0" % number)
        await end.settle()
        end.answered = answered
        ends.append(end)
    until = (start := perf_counter()) + seconds
    for sent, end in enumerate(
        islice(cycle(ends), int(rate * seconds) if rate else BINDS * WINDOW)
    ):
        if rate:
            await asyncio.sleep(start + sent / rate - perf_counter())
        end.send(SUBMIT, next(bodies))
    for end in ends:
        await end.settle()
        end.transport.close()
    assert statuses[0] > 0.99 * len(delays), statuses
    return delays, perf_counter() - start


def usage(proxy):
    """Its processor seconds so far, and its resident megabytes."""
    fields = Path(f"/proc/{proxy.process.pid}/stat").read_text().split()
    seconds = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[23]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def start(folder, name, judge, upstream, corpus):
    with Filter.open(database := Path(folder, f"{name}.db")) as spam_filter:
        spam_filter.train(corpus.texts, corpus.labels)
    (config := Path(folder, f"{name}.toml")).write_text(
        f"[smpp]\nupstream = '127.0.0.1:{upstream}'\nsystem_id = 'a'\npassword = 'b'\n"
        f"judge = {judge}\nwindow = {BINDS * WINDOW}\n[smpp.accounts]\n"
        + "".join(f"client{number} = 'secret'\n" for number in range(BINDS))
    )
    return proxying(database, config)


async def measure(rounds, seconds):
    corpus, loop = collection(), asyncio.get_running_loop()
    # Only ham, since refusing spam would spare the filtering proxy the trip to the SMSC.
    texts = islice((text for text, label in spliced(corpus) if label == "ham"), TEXTS)
    made = [
        sm(t.encode("latin-1", "replace")[:160], coding=3, to=f"4477{n:08}")
        for n, t in enumerate(texts)
    ]
    smsc = (await loop.create_server(End, "127.0.0.1", 0)).sockets[0].getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        proxies, bodies, rows = {}, {}, {}
        for name, judge in (("on", ["outgoing"]), ("off", [])):
            starting = start(folder, name, judge, smsc, corpus)
            proxies[name] = await asyncio.to_thread(stack.enter_context, starting)
            bodies[name], rows[name] = cycle(made), []
            await load(int(proxies[name].url), bodies[name], 1)
        for _ in range(rounds):
            for name, proxy in proxies.items():
                before, _ = usage(proxy)
                delays, took = await load(int(proxy.url), bodies[name], seconds)
                after, megabytes = usage(proxy)
                cost = 1e6 * (after - before) / len(delays)
                rows[name].append((len(delays) / took, cost, megabytes, len(delays), delays))
        rates = {name: median(row[0] for row in rows[name]) for name in rows}
        for name, proxy in proxies.items():
            _, costs, megabytes, counts, delays = zip(*rows[name], strict=True)
            steady, _ = await load(int(proxy.url), bodies[name], 2 * seconds, STEADY_RATE)
            print(
                f"Filtering {name}: {rates[name]:,.0f} a second, {median(costs):.0f} µs of CPU each"
            )
            print(
                f"  MB after each round: {[round(m) for m in megabytes]}; {sum(counts):,} messages"
            )
            print(f"  Full windows: {spread([one for each in delays for one in each])}")
            print(f"  At {STEADY_RATE} a second: {spread(steady)}")
        direct, _ = await load(smsc, cycle(made), seconds, STEADY_RATE)
        print(f"No proxy, at {STEADY_RATE} a second: {spread(direct)}")
        print(f"Ratio of rates: {rates['on'] / rates['off']:.2f}. Load: {os.getloadavg()[0]:.1f}")
        await asyncio.to_thread(stack.close)


def spread(delays):
    return f"median {1e3 * median(delays):.1f} ms, p99 {1e3 * quantiles(delays, n=100)[98]:.1f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=5)
    asyncio.run(measure(**vars(parser.parse_args())))
