"""Prometheus metrics. They hold counts and times, and no text or id."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from spamloop.clock import Clock
from spamloop.filter import Filter
from spamloop.records import Decision, Message


class Metrics:
    def __init__(self, spam_filter: Filter, clock: Clock) -> None:
        self._filter, self._clock = spam_filter, clock
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self.answers: Counter[int] = Counter()
        self._commit_seconds = Histogram(
            "spamloop_commit_seconds",
            "Time to score and commit one group of requests.",
            buckets=(0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5),
            registry=self._registry,
        )
        self._commit_size = Histogram(
            "spamloop_commit_messages",
            "Messages in one commit.",
            buckets=(1, 4, 16, 64, 256, 1024),
            registry=self._registry,
        )

    def measured_process(self, messages: list[Message]) -> list[Decision]:
        with self._commit_seconds.time():
            decisions = self._filter.process(messages)
        self._commit_size.observe(len(messages))
        return decisions

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status, now = self._filter.status(), self._clock.now()
        if outcomes := status.outcomes:
            for name, (low, high) in outcomes.intervals.items():
                share = f"Share of {name.replace('_', ' ')} in the latest traffic"
                bounds = {"estimate": getattr(outcomes, name), "low": low, "high": high}
                yield _family(f"{name}_ratio", f"{share}, with its 95% interval.", "bound", bounds)
            waits = {"50": outcomes.median_wait, "95": outcomes.p95_wait}
            yield _family("ham_wait_seconds", "The wait of ham that waited.", "percentile", waits)
        routes = {"inbox": status.inbox, "spam": status.blocked, "review": status.held}
        yield _family("messages_total", "Stored messages by route on arrival.", "route", routes)
        shadow = {"spam": status.shadow_blocked, "review": status.shadow_held}
        yield _family("shadow_messages_total", "Routes not taken in shadow mode.", "route", shadow)
        answers = self.answers.copy()
        yield _family("http_responses_total", "This server's answers.", "status", answers)
        run, oldest = status.last_run, status.oldest_waiting_at
        figures = [
            ("id_conflicts_total", "Messages that came with the id of another.", status.conflicts),
            ("queue_items", "Items that wait for a label.", status.waiting),
            ("queue_oldest_seconds", "Age of the oldest item.", now - oldest if oldest else 0),
            ("labels", "Messages with a label.", status.ham_labels + status.spam_labels),
            ("new_labels", "Label events since the last retraining.", status.new_labels),
            ("model_version", "The active model, or 0.", status.model and status.model.version),
            ("last_run_timestamp_seconds", "Start of the last retraining.", run and run.at),
            ("last_run_failed", "1 if it failed.", run and run.verdict == "failed"),
            ("problems", "Problems that `spamloop status` lists.", len(status.problems)),
        ]
        if proxy := status.smpp:
            yield _family("smpp_events_total", "What the proxy has done.", "event", proxy.events)
            yield _family("smpp_spool", "PDUs in the spool.", "stage", proxy.spool)
            figures += [
                ("smpp_up", "1 if the SMPP proxy runs.", proxy.running),
                ("smpp_upstream_bound", "1 if bound.", proxy.upstream_bound),
                ("smpp_binds", "Clients' binds.", proxy.binds),
            ]
        for name, meaning, value in figures:
            yield _family(name, meaning, "", {"": value or 0})


def _family(name: str, meaning: str, label: str, values: Mapping[Any, float | None]) -> Metric:
    """What is not known has no sample, since a zero would be taken for a result."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"spamloop_{name}", meaning, labels=[label] if label else [])
    for key, value in values.items():
        if value is not None:
            family.add_metric([str(key)], value)
    return family
