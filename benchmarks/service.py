"""The service on loopback: its rate beside an empty route, and its latency while it retrains.

With `--pages DATABASE` it times the review page on that database instead. Needs `wrk`.
"""

import argparse
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from http.cookiejar import CookieJar
from itertools import count, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks.corpora import collection
from benchmarks.scale import seconds, spliced
from benchmarks.serving import running, serving
from spamloop import Filter

CONNECTIONS, ROUNDS, ROUND_SECONDS = 32, 5, 3
LABELS, TEXTS = 20_000, 150_000
LONGEST_RETRAINING_SECONDS = 120
PAGES = ("/", "/queue", "/spam", "/messages", "/models", "/v1/status")

SCRIPT = """
local texts, sent, prefix = {}, 0, ""
function init(args)
  for line in io.lines(args[1]) do texts[#texts + 1] = line end
  prefix, sent = args[2], tonumber(args[3])
end
function request()
  sent = sent + 1
  local body = '{"id":"' .. prefix .. sent .. '","text":' .. texts[sent % #texts + 1] .. '}'
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99), latency.max,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""

browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))


class Load(NamedTuple):
    rate: float
    p99_ms: float
    worst_ms: float
    seconds: float


class Wrk:
    """Sends single messages with new ids, going on through the texts from run to run."""

    def __init__(self, folder, texts):
        self._script, self._texts = folder / "post.lua", folder / "texts.jsonl"
        self._script.write_text(SCRIPT)
        self._texts.write_text("".join(f"{json.dumps(text)}\n" for text in texts))
        self._runs, self._sent = count(), 0

    def load(self, url, longest, until=None):
        options = f"-t1 -c{CONNECTIONS} -d{longest}s --timeout 30s -s".split()
        arguments = [self._texts, f"run{next(self._runs)}-", str(self._sent)]
        command = ["wrk", *options, self._script, f"{url}/v1/messages", "--", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            if until:
                try:
                    until()
                finally:
                    wrk.send_signal(signal.SIGINT)
            requests, micros, p99, worst, errors = map(float, wrk.stdout.read().split()[-5:])
        if errors:
            raise SystemExit(f"{errors:.0f} requests to {url} failed")
        self._sent += int(requests)
        return Load(1e6 * requests / micros, p99 / 1000, worst / 1000, micros / 1e6)


def call(url, body=None):
    with browser.open(url, None if body is None else json.dumps(body).encode()) as response:
        return response.read()


def page_seconds(database, pages=PAGES):
    """The median of five loads of each page, after a first. No scheduler touches the database."""
    with serving(database, "--no-scheduler") as server:
        return {
            page: median([seconds(lambda p=page: call(server.url + p)) for _ in range(6)][1:])
            for page in pages
        }


def serve_empty_route():
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/v1/messages")
    async def nothing():
        return {}

    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def retraining_load(wrk, server):
    """Load from the start of a scheduled retraining until a second after its end."""
    ended = len(server.wait_for("Retraining ", times=0))
    queued = json.loads(call(f"{server.url}/v1/queue?limit=1"))
    call(f"{server.url}/v1/labels", {"id": queued[0]["id"], "label": "ham"})

    def until_ended():
        server.wait_for("Retraining ", ended + 1, LONGEST_RETRAINING_SECONDS)
        time.sleep(1)

    while last_run(server)["verdict"] != "running" and server.log.count("Retraining ") == ended:
        time.sleep(0.02)
    return wrk.load(server.url, LONGEST_RETRAINING_SECONDS, until_ended)


def last_run(server):
    return json.loads(call(f"{server.url}/v1/runs?limit=1"))[0]


def measure(folder):
    corpus = collection()
    print(f"Texts spliced from the {corpus.name}")
    labelled = spliced(corpus)
    with Filter.open(folder / "service.db") as spam_filter:
        spam_filter.train(*zip(*islice(labelled, LABELS), strict=True))
    wrk = Wrk(folder, [text for text, _ in islice(labelled, TEXTS)])
    (folder / "config.toml").write_text("[schedule]\nafter_labels = 1\n")
    with (
        serving(folder / "service.db", "--config", folder / "config.toml") as server,
        running([sys.executable, "-m", "benchmarks.service", "--empty-route"]) as peer,
    ):
        for url in (peer.url, server.url):
            wrk.load(url, 2)
        empty, calm = [], []
        for _ in range(2 * ROUNDS):
            before = last_run(server)
            pair = wrk.load(peer.url, ROUND_SECONDS), wrk.load(server.url, ROUND_SECONDS)
            # A drift alarm may have set off a retraining, and then the round was not calm.
            if last_run(server) == before and before["verdict"] != "running":
                empty.append(pair[0])
                calm.append(pair[1])
            if len(calm) == ROUNDS:
                break
        busy = retraining_load(wrk, server)
        verdict = last_run(server)["verdict"]
    rate, peer_rate = (median(load.rate for load in loads) for loads in (calm, empty))
    p99 = median(load.p99_ms for load in calm)
    print(
        f"{CONNECTIONS} connections: {rate:,.0f} messages/s against {peer_rate:,.0f}/s "
        f"for an empty route: {rate / peer_rate:.2f} times\n"
        f"p99: {p99:.1f} ms, and {busy.p99_ms:.1f} ms during a retraining: "
        f"{busy.p99_ms / p99:.2f} times\n"
        f"That retraining: {LABELS:,} labels, {verdict}, {busy.seconds:.0f} s at "
        f"{busy.rate:,.0f} messages/s, slowest answer {busy.worst_ms:.0f} ms"
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", metavar="DATABASE")
    parser.add_argument("--empty-route", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.empty_route:
        serve_empty_route()
    elif options.pages:
        for page, taken in page_seconds(options.pages).items():
            print(f"GET {page}: {1000 * taken:.0f} ms")
    elif not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk. Install it, as with `apt install wrk`.")
    else:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
