"""Writes prices.json again from the installed genai-prices.

pip install --upgrade genai-prices && python scripts/prices.py
"""

from __future__ import annotations

import datetime
import json
from importlib import metadata
from pathlib import Path
from typing import Any

from genai_prices import types
from genai_prices.data import providers

Json = dict[str, Any]

VENDORS = ["anthropic", "deepseek", "google", "moonshotai", "openai", "typesafe", "zai"]
RATES = {"input": "input_mtok", "output": "output_mtok", "cached": "cache_read_mtok", "cache_write": "cache_write_mtok"}
NOT_AHEAD = "^(?!"


def clause(match: Any) -> Json:
    """A rule for a model's names. Rust's regular expressions cannot look ahead, so that becomes a `not`."""
    ((kind, value),) = vars(match).items()
    if isinstance(value, list):
        return {kind.rstrip("_"): [clause(part) for part in value]}
    if kind != "regex":
        return {kind: value.lower()}
    if value.startswith(NOT_AHEAD):
        return {"not": {"regex": "^" + value[len(NOT_AHEAD) : -1]}}
    return {"regex": value}


def in_force(model: Any, today: datetime.date) -> Any:
    """Today's prices. Where they go by the hour, the dearest."""
    if not isinstance(model.prices, list):
        return model.prices
    hourly = [one for one in model.prices if isinstance(one.constraint, types.TimeOfDateConstraint)]
    begun = [one for one in model.prices if one not in hourly and (not one.constraint or one.constraint.start_date <= today)]
    return max((one.prices for one in begun[-1:] + hourly), key=lambda prices: rate(prices.input_mtok or 0, 0))


def rate(price: Any, above: int) -> float:
    if not isinstance(price, types.TieredPrices):
        return float(price)
    return float([price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1])


def tiers(prices: Any) -> list[Json]:
    given = {name: price for name, key in RATES.items() if (price := getattr(prices, key)) is not None}
    starts = {tier.start for price in given.values() if isinstance(price, types.TieredPrices) for tier in price.tiers}
    return [{"above": start, **{name: rate(price, start) for name, price in given.items()}} for start in sorted({0} | starts)]


def models(provider: Any, today: datetime.date) -> list[Json]:
    """In their order, since the first that matches counts. One that is not priced by the token has no tiers."""
    priced = [(model, in_force(model, today)) for model in provider.models]
    return [{"names": clause(model.match), "tiers": tiers(prices) if prices.input_mtok is not None else []} for model, prices in priced]


def main() -> None:
    today = datetime.date.today()
    package = metadata.distribution("genai-prices")
    head = {
        "source": f"genai-prices {package.version}, https://github.com/pydantic/genai-prices",
        "date": today.isoformat(),
        "license": package.read_text("licenses/LICENSE"),
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in head.items()]
    lists = [
        f"{json.dumps(provider.id)}: [\n" + ",\n".join(json.dumps(model) for model in models(provider, today)) + "\n]"
        for provider in providers
        if provider.id in VENDORS
    ]
    lines.append('"lists": {\n' + ",\n".join(lists) + "\n}")
    (Path(__file__).parent.parent / "prices.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
