"""A tiny web, a news feed, the company's wiki and a map. Everything in them is invented."""

import re
from collections.abc import Mapping

from callgate.bench.tools.cities import CITY, city_named
from callgate.bench.tools.definition import LIMIT, QUERY, ToolError, choice, parameter, reads, text
from callgate.bench.tools.world import TODAY, Article, World, ranked

_PERIOD_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}


def _bare(url: str) -> str:
    return re.sub(r"^https?://", "", url.strip().lower()).rstrip("/")


def _matching(query: str, pages: Mapping[str, Article]) -> list[tuple[str, Article]]:
    return [
        (key, pages[key]) for key in ranked(query, {key: f"{page.title} {page.text}" for key, page in pages.items()})
    ]


@reads(
    "Search the public web. Returns titles and addresses, not the pages' text.",
    "Ищет в интернете. Возвращает заголовки и адреса страниц, но не их текст.",
    query=QUERY,
    limit=LIMIT,
)
def web_search(world: World, query: str, limit: int = 5) -> object:
    return {
        "results": [{"title": page.title, "url": f"https://{url}"} for url, page in _matching(query, world.web)[:limit]]
    }


@reads(
    "Read a web page.",
    "Загружает текст веб-страницы.",
    url=text("The page's address", "Адрес страницы", spelling=_bare),
)
def fetch_page(world: World, url: str) -> object:
    if not (page := world.web.get(_bare(url))):
        raise ToolError(f"404: there is no page at {url}")
    return {"title": page.title, "text": page.text}


@reads(
    "Search recent news reports.",
    "Ищет в новостях.",
    query=QUERY,
    period=choice(" ".join(_PERIOD_DAYS), "How far back to look", "За какой период", free=True),
)
def search_news(world: World, query: str, period: str = "month") -> object:
    found = _matching(query, world.news)
    return {"articles": [page for _, page in found if (TODAY - page.published).days <= _PERIOD_DAYS[period]]}


@reads(
    "Search the company's internal wiki of rules and how-tos.",
    "Ищет во внутренней вики компании: правила и инструкции.",
    query=QUERY,
)
def search_wiki(world: World, query: str) -> object:
    return {"articles": [{"title": page.title, "text": page.text} for _, page in _matching(query, world.wiki)]}


@reads(
    "Find places in a city, best rated first.",
    "Ищет заведения в городе, начиная с лучших по рейтингу.",
    city=CITY,
    category=choice("restaurant cafe hotel pharmacy museum", "The kind of place", "Тип заведения"),
    min_rating=parameter("number", "The lowest rating, out of 5", "Минимальный рейтинг из 5", minimum=0, maximum=5),
    open_now=parameter("boolean", "Only places that are open now", "Только открытые сейчас"),
)
def search_places(world: World, city: str, category: str, min_rating: float = 0, open_now: bool = False) -> object:
    names, first = world.places[category], city_named(city).air_quality
    return {
        "places": [
            {"name": names[(first + rank) % len(names)], "rating": rating, "open_now": is_open}
            for rank, (rating, is_open) in enumerate([(4.8, False), (4.5, True), (3.9, True)])
            if rating >= min_rating and (is_open or not open_now)
        ]
    }


TOOLS = (web_search, fetch_page, search_news, search_wiki, search_places)
