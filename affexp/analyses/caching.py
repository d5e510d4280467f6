"""Compute an analysis once for the same code, data and settings."""

import inspect
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, cast

from affexp.cache import content_key
from affexp.cache.code import Code
from affexp.cache.values import decode, encode
from affexp.study.stages import Study

Function = TypeVar("Function", bound=Callable[..., Any])


def cached(
    *keys: str, data: Callable[[Study], object] = attrgetter("key")
) -> Callable[[Function], Function]:
    """Cache what `function(study, *arguments)` returns.

    The cache key covers the function's module with all that it imports, the arguments, the seed,
    `data(study)` and the values of these config `keys`. The key "norms" stands for the ratings too.
    By default, `data` is the activations, answers, layers, selection and probes. An argument that
    has a `key` is known by it.
    """

    def decorate(function: Function) -> Function:
        code = Code(inspect.getfile(function))

        @wraps(function)
        def lookup(study: Study, *arguments: Any) -> Any:
            settings = [_setting(study, key) for key in ("seed", *keys)]
            given = [getattr(argument, "key", argument) for argument in arguments]
            key = content_key(code.key, function.__qualname__, data(study), settings, given)
            stored = study.cache.get_or_compute(
                "analyses", key, lambda: encode(function(study, *arguments))
            )
            return decode(stored)

        return cast(Function, lookup)

    return decorate


def _setting(study: Study, key: str) -> object:
    if key == "norms":
        return study.settings.norms.min_classes, [asdict(norms) for norms in study.norms]
    value = attrgetter(key)(study.settings)
    return value.model_dump() if hasattr(value, "model_dump") else value
