"""How something that was found in each job relates to the settings that were swept."""

from collections.abc import Hashable, Sequence
from itertools import combinations

Swept = dict[str, str]
# For each key, the values that it may have.
Condition = dict[str, list[str]]

_MOST_KEYS = 3


def is_seed(key: str) -> bool:
    return key.rpartition(".")[2] == "seed"


def changes_with(key: str, swept: Sequence[Swept], found: Sequence[Hashable]) -> bool | None:
    """Whether two jobs that differ in this key alone find different things.

    None where no two jobs differ in it alone.
    """
    lines = _lines(key, swept, found)
    if len(lines) == len(swept):
        return None
    return any(len(set(values)) > 1 for values in lines)


def compares_all(key: str, swept: Sequence[Swept], values: set[str]) -> bool:
    """Whether some jobs that differ in this key alone have all these values between them."""
    return any(set(line) == values for line in _lines(key, swept, [one[key] for one in swept]))


def _lines(key: str, swept: Sequence[Swept], found: Sequence[Hashable]) -> list[list[Hashable]]:
    """What was found in each set of jobs that agree in all keys but this one."""
    lines: dict[Hashable, list[Hashable]] = {}
    for settings, value in zip(swept, found, strict=True):
        others = frozenset(item for item in settings.items() if item[0] != key)
        lines.setdefault(others, []).append(value)
    return list(lines.values())


def exact_condition(swept: Sequence[Swept], chosen: Sequence[bool]) -> Condition:
    """The shortest condition that the chosen jobs meet and no other does. It may be empty."""
    inside = [settings for settings, is_chosen in zip(swept, chosen, strict=True) if is_chosen]
    outside = [settings for settings, is_chosen in zip(swept, chosen, strict=True) if not is_chosen]
    values = {key: list(dict.fromkeys(one[key] for one in inside)) for key in inside[0]}
    narrowing = [key for key in values if any(one[key] not in values[key] for one in outside)]
    for size in range(1, _MOST_KEYS + 1):
        for keys in combinations(narrowing, size):
            if not any(all(one[key] in values[key] for key in keys) for one in outside):
                return {key: values[key] for key in keys}
    return {}


def sufficient_condition(key: str, swept: Sequence[Swept], chosen: Sequence[bool]) -> Condition:
    """The key's values that several jobs have, all of them chosen. Empty if there are none."""
    by_value: dict[str, list[bool]] = {}
    for settings, is_chosen in zip(swept, chosen, strict=True):
        by_value.setdefault(settings[key], []).append(is_chosen)
    values = [value for value, jobs in by_value.items() if len(jobs) > 1 and all(jobs)]
    return {key: values} if values else {}


def in_words(condition: Condition) -> str:
    """As in "analysis.items=correct and seed is 0 or 1"."""
    return " and ".join(
        f"{key}={values[0]}" if len(values) == 1 else f"{key} is {listed(values, 'or')}"
        for key, values in condition.items()
    )


def listed(words: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]
