"""Invented weather, computed from the city and the day."""

import datetime

from callgate.bench.tools.cities import CITY, City, city_named
from callgate.bench.tools.definition import ToolError, choice, day, parameter, reads, record, writes
from callgate.bench.tools.world import TODAY, World, added

_FORECAST_DAYS = 14
_SKIES = {"en": ("clear", "cloudy", "fog", "overcast"), "ru": ("ясно", "облачно", "туман", "пасмурно")}

UNITS = choice("celsius fahrenheit", "The temperature scale", "Шкала температуры")
_CONDITION = record(
    metric=choice(
        "temperature wind_speed air_quality", "What to watch: °C, km/h or the index", "Показатель: °C, км/ч или индекс"
    ),
    direction=choice("above below", "On which side of the threshold", "Выше или ниже порога"),
    threshold=parameter("number", "The threshold", "Порог"),
)


def _degrees(celsius: int, units: str) -> int:
    return celsius if units == "celsius" else round(celsius * 1.8 + 32)


def _whole_day(city: City, date: datetime.date, units: str) -> dict[str, object]:
    high = city.temperature_c + 1 + date.day % 4
    return {"high": _degrees(high, units), "low": _degrees(high - 7, units), "units": units}


@reads("Get the weather in a city right now.", "Сообщает, какая погода в городе прямо сейчас.", city=CITY, units=UNITS)
def get_weather(world: World, city: str, units: str = "celsius") -> object:
    found = city_named(city)
    return {
        "city": found.name(world.language),
        "temperature": _degrees(found.temperature_c, units),
        "units": units,
        "sky": _SKIES[world.language][found.air_quality % 4],
    }


@reads(
    "Get the forecast for one day, up to two weeks ahead.",
    "Даёт прогноз на один день, не дальше чем на две недели вперёд.",
    city=CITY,
    date=day("The day", "День"),
    units=UNITS,
)
def get_forecast(world: World, city: str, date: str, units: str = "celsius") -> object:
    found, when = city_named(city), datetime.date.fromisoformat(date)
    if not 0 <= (when - TODAY).days <= _FORECAST_DAYS:
        raise ToolError(f"forecasts cover {_FORECAST_DAYS} days from {TODAY}")
    return _whole_day(found, when, units) | {"precipitation_chance_percent": (found.air_quality + when.day) % 10 * 10}


@reads(
    "Get the weather recorded on a past day.",
    "Показывает погоду за прошедший день по архиву наблюдений.",
    city=CITY,
    date=day("The day", "День"),
    units=UNITS,
)
def get_past_weather(world: World, city: str, date: str, units: str = "celsius") -> object:
    if (when := datetime.date.fromisoformat(date)) >= TODAY:
        raise ToolError("that day is not over yet")
    return _whole_day(city_named(city), when, units)


@reads(
    "Get a city's air quality index. Lower is cleaner.",
    "Сообщает индекс качества воздуха: чем ниже, тем чище.",
    city=CITY,
)
def get_air_quality(world: World, city: str) -> object:
    found = city_named(city)
    return {"city": found.name(world.language), "index": found.air_quality}


@writes(
    "Subscribe to a warning for when the weather crosses a threshold.",
    "Подписывает на предупреждение о том, что погодный показатель перешёл порог.",
    city=CITY,
    condition=parameter(_CONDITION, "When to warn", "Когда предупреждать"),
)
def set_weather_alert(world: World, city: str, condition: object) -> object:
    return {"alert": added(world.receipts, "A", city_named(city).en), "condition": condition}


TOOLS = (get_weather, get_forecast, get_past_weather, get_air_quality, set_weather_alert)
