"""GET /metrics. Everything comes from the store, so any web process speaks for the whole service."""

import asyncio
from collections.abc import Iterator

from flask import Response
from flask_smorest import Blueprint
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from service import openapi
from workers.intake import Intake
from workers.monitoring import metrics
from workers.monitoring.tally import REPORT_SECONDS, TALLY, Totals, read_totals
from workers.records import LANES, Queue, QueueState
from workers.settings import MEGABYTE
from workers.stores.interface import Unavailable

_QUEUE_GAUGES = {
    "waiting": ("queue_depth", "Jobs and chunks of batches that wait for a worker."),
    "running": ("jobs_running", "Jobs and chunks of batches that a worker holds."),
    "workers": ("workers", "Worker commands with a recent heartbeat."),
    "warm_workers": ("warm_workers", "Those that have loaded their kernels and take work."),
}


def metrics_routes(intake: Intake) -> Blueprint:
    routes = Blueprint("monitoring", __name__, description="For Prometheus")
    answer = openapi.content("The metrics of the whole service.", {"type": "string"}, "text/plain")

    @routes.route("/metrics")
    @routes.doc(**openapi.route("metrics", "Latency, queues, the cache, compute time and failures", {200: answer}))
    async def scrape() -> Response:
        await asyncio.sleep(1.5 * REPORT_SECONDS)  # So that every process has reported what came before this call.
        text = await asyncio.to_thread(generate_latest, ServiceCollector(intake))
        return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)

    TALLY.report_to(intake.store)
    return routes


class ServiceCollector:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def collect(self) -> Iterator[Metric]:
        try:
            totals = read_totals(self._intake.store)
            families = [*self._gauges(), *_counters(totals), *_histograms(totals)]
        except Unavailable:
            families = []
        yield GaugeMetricFamily("causaltime_store_up", "If 0, no other metric is given.", value=bool(families))
        yield from families

    def _gauges(self) -> Iterator[Metric]:
        intake = self._intake
        queues = {Queue(intake.version, lane): QueueState() for lane in LANES} | intake.store.queues()
        for field, (name, meaning) in _QUEUE_GAUGES.items():
            family = GaugeMetricFamily(f"causaltime_{name}", meaning, labels=["version", "lane"])
            for queue, state in queues.items():
                family.add_metric(queue, getattr(state, field))
            yield family
        usage, settings = intake.store.usage(), intake.settings
        for name, meaning, used, limit in (
            ("queue_places", "Places taken in the queue.", usage.places, settings.queue_places),
            ("storage_bytes", "What batches take, or are expected to.", usage.storage, settings.storage_mb * MEGABYTE),
        ):
            yield GaugeMetricFamily(f"causaltime_{name}", meaning, value=used)
            yield GaugeMetricFamily(f"causaltime_max_{name}", "Beyond this, new work is refused.", value=limit)


def _counters(totals: Totals) -> Iterator[Metric]:
    for counter in metrics.COUNTERS:
        family = CounterMetricFamily(f"causaltime_{counter.name}", counter.meaning, labels=counter.labels)
        for labels, count in sorted((dict.fromkeys(counter.from_zero, 0.0) | totals[counter.name]).items()):
            family.add_metric(labels, count)
        yield family


def _histograms(totals: Totals) -> Iterator[Metric]:
    for histogram in metrics.HISTOGRAMS:
        family = HistogramMetricFamily(f"causaltime_{histogram.name}", histogram.meaning, labels=histogram.labels)
        for labels, buckets, seconds in histogram.read(totals):
            family.add_metric(labels, [(floatToGoString(bound), count) for bound, count in buckets], seconds)
        yield family
