"""The cities that the weather, the clock and the map know."""

import re

from msgspec import Struct

from callgate.bench.languages import folded
from callgate.bench.tools.definition import ToolError, text


class City(Struct, frozen=True):
    en: str
    ru: str
    utc_offset_h: int
    temperature_c: int
    air_quality: int
    other_names: tuple[str, ...] = ()

    def name(self, language: str) -> str:
        return self.ru if language == "ru" else self.en


CITIES = (
    City("Berlin", "Берлин", 1, 7, 34),
    City("Hamburg", "Гамбург", 1, 6, 27),
    City("Lisbon", "Лиссабон", 0, 17, 22, ("Lisboa",)),
    City("Prague", "Прага", 1, 8, 48, ("Praha",)),
    City("Vienna", "Вена", 1, 9, 31, ("Wien",)),
    City("London", "Лондон", 0, 11, 42),
    City("Paris", "Париж", 1, 12, 53),
    City("Madrid", "Мадрид", 1, 19, 45),
    City("Rome", "Рим", 1, 16, 51, ("Roma",)),
    City("Oslo", "Осло", 1, -2, 14),
    City("Helsinki", "Хельсинки", 2, -4, 12),
    City("Moscow", "Москва", 3, -3, 58),
    City("Saint Petersburg", "Санкт-Петербург", 3, -1, 39, ("St Petersburg", "Петербург", "Питер")),
    City("Kazan", "Казань", 3, -6, 36),
    City("Istanbul", "Стамбул", 3, 13, 67),
    City("Tbilisi", "Тбилиси", 4, 14, 72),
    City("Dubai", "Дубай", 4, 29, 96),
    City("Almaty", "Алматы", 5, 4, 118, ("Алма-Ата",)),
    City("Tokyo", "Токио", 9, 15, 29),
    City("Chicago", "Чикаго", -5, 3, 44),
)


def _key(name: str) -> str:
    """A country after a comma or in brackets is dropped."""
    return re.sub(r"\W", "", re.split(r"[,(]", folded(name))[0])


_BY_NAME = {_key(name): city for city in CITIES for name in (city.en, city.ru, *city.other_names)}

CITY = text(
    "The city's name", "Название города в именительном падеже", spelling=lambda name: _BY_NAME.get(_key(name), name)
)


def city_named(name: str) -> City:
    if _key(name) not in _BY_NAME:
        raise ToolError(f"there is no data for the city {name}")
    return _BY_NAME[_key(name)]
