"""Arrays stored under content keys, in atomic, checksummed files."""

from affexp.cache.keys import content_key
from affexp.cache.store import Arrays, Cache, Entry

__all__ = ["Arrays", "Cache", "Entry", "content_key"]
