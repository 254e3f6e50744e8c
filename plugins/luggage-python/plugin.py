"""Keeps a packing list for each Luggage."""

import math
import re
from decimal import Decimal
from typing import TypedDict

from pintle import Context, Error, ErrorKind, Object, Outcome, kube

KEY = re.compile(r"(?!\.$|\.\.)[A-Za-z0-9._-]{1,253}")


class Item(TypedDict):
    name: str
    weightKg: float


class Spec(TypedDict, total=False):
    capacityKg: float
    items: list[Item]


def reconcile(luggage: Object[Spec], _: Context) -> Outcome:
    items, capacity = luggage["spec"].get("items", []), luggage["spec"].get("capacityKg", math.inf)
    data = packing_list(items)
    # Summed in whole milligrams, so that 0.1 and 0.2 fit into 0.3.
    total = sum(math.floor(item["weightKg"] * 1e6 + 0.5) for item in items) / 1e6
    status = {"itemCount": len(items), "totalWeightKg": total}
    if total > capacity:
        message = f"the items weigh {plain(total)} kg and the capacity is {plain(capacity)} kg; take some out"
        return Outcome.stalled("Overweight", message, status=status)
    metadata = {"name": f"{luggage['metadata']['name']}-packing-list"}
    kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    return Outcome.ready(status=status)


def packing_list(items: list[Item]) -> dict[str, str]:
    data: dict[str, str] = {}
    for item in items:
        name = item["name"]
        if not KEY.fullmatch(name):
            advice = "use 1 to 253 ASCII letters, digits, '-', '_' and '.', and start with a letter"
            raise Error(ErrorKind.INVALID, "InvalidItem", f'"{name}" cannot name an item; {advice}')
        if name in data:
            raise Error(ErrorKind.INVALID, "DuplicateItem", f'two items are named "{name}"; rename one')
        data[name] = plain(item["weightKg"])
    return data


def plain(number: float) -> str:
    return f"{Decimal(repr(number)).normalize():f}"
