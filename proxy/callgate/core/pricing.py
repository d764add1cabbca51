"""What tokens cost. Prices come from the genai-prices library, offline, or from the user.

The library takes a third of a second to import and a third of a millisecond to price a reply. So it is imported only
by `load_library`, and is asked for a model's rates, which are remembered; a reply then costs a few multiplications.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from callgate.core.exchanges import Attempt, Exchange
from callgate.core.replies import Iteration, Usage
from callgate.core.reviews import Review

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

_MILLION = 1e6
_PERIOD_S = 900  # prices change with the date, and some on the half hour
_MAX_NAME_CHARS = 200
_MAX_TOKENS = 1 << 32  # more is an upstream's mistake


class Rates(Struct, frozen=True):
    """USD a million tokens. A kind of token with no rate of its own costs what the wider kind does."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_1h: float | None = None
    reasoning: float | None = None
    request_usd: float = 0.0

    def cost_of(self, usage: Usage | Iteration) -> float:
        write = self.input if self.cache_write is None else self.cache_write
        total = max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0) * self.input
        total += usage.cached_tokens * (self.input if self.cache_read is None else self.cache_read)
        total += usage.cache_write_tokens * write + usage.output_tokens * self.output
        if self.cache_write_1h is not None:
            total += min(usage.cache_write_1h_tokens, usage.cache_write_tokens) * (self.cache_write_1h - write)
        if self.reasoning is not None:
            total += min(usage.reasoning_tokens, usage.output_tokens) * (self.reasoning - self.output)
        return total / _MILLION + self.request_usd


class Prices(Struct, frozen=True):
    """Prices replies and exchanges in USD. None always means unknown."""

    own: Mapping[str, Rates] = {}  # by model, as served or as requested; they go before the library's

    def cost_of(self, usage: Usage, model: str, *, at: float, url: str = "", requested: str = "") -> float | None:
        """The cost of one reply by `model`, from the endpoint at `url`, at the Unix time `at`."""
        if not _is_counted(usage):
            return None
        total = 0.0
        works: tuple[Usage | Iteration, ...] = (usage, *usage.iterations)
        for work in works:
            served, asked = (work.model, "") if isinstance(work, Iteration) and work.model else (model, requested)
            if (rates := self.own.get(served) or self.own.get(asked)) is None:
                name = (served or asked)[:_MAX_NAME_CHARS]
                for start, each in _tiers_of(url, name, usage.service_tier, int(at // _PERIOD_S)):
                    rates = each if work.input_tokens > start else rates
            if rates is None or work.input_tokens + work.output_tokens >= _MAX_TOKENS:
                return None
            total += rates.cost_of(work)
        return total

    def priced(self, exchange: Exchange, url: str = "") -> Exchange:
        """The exchange with the cost of each attempt and review. A route that is only forwarded has none."""
        if not exchange.dialect:
            return exchange
        return replace(exchange, attempts=tuple([self._attempt(one, exchange, url) for one in exchange.attempts]))

    def _attempt(self, attempt: Attempt, exchange: Exchange, url: str) -> Attempt:
        at, cost = exchange.started_at, None
        if _is_counted(attempt.usage):
            cost = self.cost_of(attempt.usage, attempt.model, at=at, url=url, requested=exchange.model)
        elif attempt.held or not 200 <= (attempt.status or 0) < 300:
            cost = 0.0  # no model was called, or the provider refused
        reviews = attempt.reviews and tuple(self._review(review, at) for review in attempt.reviews)
        return replace(attempt, cost_usd=cost, reviews=reviews)

    def _review(self, review: Review, at: float) -> Review:
        cost = 0.0 if review.outcome == "error" else self.cost_of(review.usage, review.model, at=at, url=review.url)
        return replace(review, cost_usd=cost)


def _is_counted(usage: Usage) -> bool:
    return bool(usage.input_tokens or usage.output_tokens or usage.iterations)


def has_tokens(exchange: Exchange) -> bool:
    """Whether pricing it may need the library."""
    return any(_is_counted(one.usage) or one.reviews for one in exchange.attempts)


@cache
def load_library() -> "list[Provider]":
    """The providers that the library ships with. Nothing is fetched."""
    from genai_prices.data import providers

    return providers


def is_library_loaded() -> bool:
    return bool(load_library.cache_info().currsize)


@lru_cache(maxsize=512)
def _model_of(url: str, name: str) -> "ModelInfo | None":
    """The price list is that of the provider at the URL. Behind a gateway it is that of the model's maker."""
    providers, name = load_library(), name.lower()
    provider = next((one for one in providers if re.match(one.api_pattern, url)), None)
    prefix, _, rest = name.partition("/")
    if provider is None and (provider := next((one for one in providers if rest and one.id == prefix), None)):
        name = rest
    provider = provider or next((one for one in providers if one.model_match and one.model_match.is_match(name)), None)
    return provider.find_model(name, all_providers=providers) if provider else None


@lru_cache(maxsize=512)
def _tiers_of(url: str, name: str, service_tier: str, period: int) -> tuple[tuple[int, Rates], ...]:
    """The rates, each with the number of input tokens above which it holds. Empty if they are unknown."""
    if not (model := _model_of(url, name)):
        return ()
    context = {"service_tier": service_tier, "speed": service_tier} if service_tier else None
    price = model.get_prices(datetime.fromtimestamp(period * _PERIOD_S, UTC), context)
    listed = [value for value in vars(price).values() if value is not None]
    if listed and price.input_mtok is None and price.output_mtok is None:
        return ()  # it is sold by the second or the page; a free model lists nothing
    starts = {-1, *(tier.start for value in listed for tier in getattr(value, "tiers", ()))}
    return tuple((start, _rates_above(price, start)) for start in sorted(starts))


def _rates_above(price: "ModelPrice", start: int) -> Rates:
    from genai_prices.types import calc_unit_price

    def rate(key: str) -> float | None:
        value = getattr(price, key)
        return None if value is None else float(calc_unit_price(value, 1, start + 1, 1))

    return Rates(
        rate("input_mtok") or 0.0,
        rate("output_mtok") or 0.0,
        rate("cache_read_mtok"),
        rate("cache_write_mtok"),
        rate("cache_write_1h_mtok"),
        rate("output_reasoning_mtok"),
        (rate("requests_kcount") or 0.0) / 1000,
    )
