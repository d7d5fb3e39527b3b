"""A gateway's side of the broker, and workers as real processes, for tests and benchmarks.

It uses nats-py's own JetStream calls, and nothing of `spamloop.gateways.nats`.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile

from tests.servers import wait_until


class Gateway:
    def __init__(self, server, prefix):
        self.url, self._server, self._prefix = f"{server.url}/{prefix}", server, prefix
        self.reader = f"nats {prefix}"

    def call(self, action):
        """Run `action(jetstream)` on a connection of its own, which no restart has broken."""
        import nats

        async def connected():
            async with await nats.connect(self._server.url, allow_reconnect=False) as client:
                return await action(client.jetstream(timeout=60))

        return asyncio.run(connected())

    def stream(self, name):
        return f"{self._prefix}_{name}".upper()

    def subjects(self, *names):
        return [f"{self._prefix}.{name}" for name in names]

    def prepare(self, subjects="in", **consumer):
        """Make the incoming stream and the consumer beforehand, as an operator may."""

        async def make(jetstream):
            stream, subject = self.stream("in"), f"{self._prefix}.{subjects}"
            await jetstream.add_stream(name=stream, subjects=[subject], retention="workqueue")
            await jetstream.add_consumer(
                stream, durable_name="spamloop", max_ack_pending=100_000, **consumer
            )

        self.call(make)

    def limit_pulls(self, **limits):
        """By the wire API, since nats-py's consumers lack these settings."""
        import nats

        stream = self.stream("in")
        config = {"durable_name": "spamloop", "ack_policy": "explicit", **limits}
        request = json.dumps({"stream_name": stream, "config": config}).encode()

        async def make():
            async with await nats.connect(self._server.url) as client:
                await client.jetstream().add_stream(name=stream, subjects=self.subjects("in"))
                subject = f"$JS.API.CONSUMER.DURABLE.CREATE.{stream}.spamloop"
                made = json.loads((await client.request(subject, request, 60)).data)
                assert made["config"].items() >= limits.items()

        asyncio.run(make())

    def send(self, payloads, headers=None):
        async def publish(jetstream):
            subject = f"{self._prefix}.in"
            encoded = (p if isinstance(p, bytes) else json.dumps(p).encode() for p in payloads)
            receipts = [await jetstream.publish_async(subject, e, headers=headers) for e in encoded]
            await asyncio.wait_for(asyncio.gather(*receipts), 120)

        self.call(publish)

    def size(self, name):
        return self.call(lambda js: js.stream_info(self.stream(name))).state.messages

    def unacknowledged(self):
        """Not the stream's size: a killed server can bring back what was acknowledged."""
        consumer = self.call(lambda js: js.consumer_info(self.stream("in"), "spamloop"))
        return consumer.num_pending + consumer.num_ack_pending

    def wait_until_acknowledged(self, seconds=90):
        wait_until(lambda: not self.unacknowledged(), seconds, pause=0.25)

    def read(self, name):
        """Every message in a stream."""

        async def everything(jetstream):
            count = (await jetstream.stream_info(self.stream(name))).state.messages
            reader = await jetstream.subscribe(
                f"{self._prefix}.*", stream=self.stream(name), ordered_consumer=True
            )
            return [await reader.next_msg(60) for _ in range(count)]

        return self.call(everything)

    def published(self):
        """Decisions and outcomes, each with the last part of its subject."""
        return [
            {"subject": message.subject.rpartition(".")[2], **json.loads(message.data)}
            for message in self.read("out")
        ]


class WorkerProcess(subprocess.Popen):
    def __init__(self, url, database, *options):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-m", "spamloop", "stream", url, "--db", database, *options]
        super().__init__(command, stdout=self._log, stderr=self._log)

    def output(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def wait_for(self, words):
        wait_until(lambda: words in self.output() or self.poll() is not None)
        assert words in self.output(), self.output()
        return self

    def __exit__(self, *_):
        self.kill()
        self.wait()
        self._log.close()
