"""Between Python's values and the bindings that componentize-py generates during a build."""

import json
import sys
from datetime import timedelta
from typing import Any

from ._types import Error, ErrorKind, Json

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def interface(name: str) -> Any:
    """The bindings of one WIT interface."""
    try:
        return sys.modules[f"wit_world.imports.{name}"]
    except KeyError:
        raise RuntimeError("there is no host outside the sandbox; test calls with `pintle test`") from None


def call(name: str, function: str, *arguments: object) -> Any:
    send = getattr(interface(name), function)
    try:
        return send(*arguments)
    except sys.modules["componentize_py_types"].Err as failure:
        error = failure.value
    delay = None if error.retry_after is None else timedelta(milliseconds=error.retry_after)
    raise Error(ErrorKind(error.kind.value), error.reason, error.message, delay)


def one(name: str, function: str, *arguments: object) -> Json:
    document: Json = json.loads(call(name, function, *arguments))
    return document


def optional(name: str, function: str, *arguments: object) -> Json | None:
    text = call(name, function, *arguments)
    return None if text is None else json.loads(text)


def many(name: str, function: str, *arguments: object) -> list[Any]:
    return [json.loads(text) for text in call(name, function, *arguments)]


def encode(value: object) -> str:
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError) as cause:
        raise Error(ErrorKind.INVALID, "InvalidJson", f"a value cannot be written as JSON: {cause}") from None
