"""Short ways to load a source in a test."""

from functools import cache

from affexp.data.sources import load_source
from affexp.settings import make_settings

_defaults = cache(make_settings)


def section(group, **keys):
    defaults = getattr(_defaults(), group)
    return type(defaults).model_validate(defaults.model_dump() | keys)


def load(name, path=None, **keys):
    path = path if path is None or isinstance(path, list) else str(path)
    return load_source(section("dataset", name=name, path=path, **keys))


def items_of(corpus):
    return [
        (text, corpus.labels[gold]) for text, gold in zip(corpus.texts, corpus.gold, strict=True)
    ]
