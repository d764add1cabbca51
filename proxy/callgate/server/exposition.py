"""Writes metrics in Prometheus's text format. The first scrape imports it, since the client library slows a start."""

import asyncio
from collections.abc import Iterable
from itertools import accumulate, islice

from msgspec import Struct
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from callgate.server.metrics import FAMILIES, Family, Samples, Series

_SERIES_A_STEP = 200  # about 3 ms of writing text, after which other clients get their turn


async def text_of(samples: Samples) -> bytes:
    pieces = []
    for family in FAMILIES:
        series = samples[family.name]
        if family.kind == "histogram":  # these have few series
            pieces.append(_text(_histogram(family, series)))
            continue
        heading, rest = _text(_plain(family, {})), iter(series.items())
        pieces.append(heading)
        while step := dict(islice(rest, _SERIES_A_STEP)):
            pieces.append(_text(_plain(family, step)).removeprefix(heading))
            await asyncio.sleep(0)
    return b"".join(pieces)


def _values(labels: Iterable[str | int]) -> list[str]:
    """An empty agent is left out where it would be the only label, so that `name value` stays a line to search for."""
    values = list(map(str, labels))
    return [] if values == [""] else values


def _plain(family: Family, series: Series) -> Metric:
    kind = CounterMetricFamily if family.kind == "counter" else GaugeMetricFamily
    metric = kind(f"callgate_{family.name}", family.help, labels=family.all_labels)
    for labels, value in series.items():
        metric.add_metric(_values(labels), value)
    return metric


def _histogram(family: Family, series: Series) -> Metric:
    metric = HistogramMetricFamily(f"callgate_{family.name}", family.help, labels=family.all_labels)
    bounds = [*map(str, family.buckets_s), "+Inf"]
    for *labels, last in series:
        if last == "sum":
            counts = accumulate(series.get((*labels, index), 0) for index in range(len(bounds)))
            metric.add_metric(_values(labels), list(zip(bounds, counts, strict=True)), series[*labels, last])
    return metric


class _OneMetric(Struct):
    """The least that the client library takes for a registry."""

    metric: Metric

    def collect(self) -> list[Metric]:
        return [self.metric]


def _text(metric: Metric) -> bytes:
    return generate_latest(_OneMetric(metric))
