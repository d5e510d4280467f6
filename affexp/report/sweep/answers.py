"""A sweep's opening sentences. Each is exactly true of its jobs, and none is a test."""

from collections.abc import Mapping, Sequence

import pandas as pd

from affexp.report.definitions import Definition, describe, norms_title
from affexp.report.sweep.conditions import (
    Swept,
    changes_with,
    exact_condition,
    in_words,
    is_seed,
    listed,
    sufficient_condition,
)

CAVEAT = (
    "Counts of jobs are not p-values, and “not shown” does not mean absent. A verdict that changes "
    "from one job to another is no test of a difference between them."
)
NOISY_MAP = "Noise in a map lowers its R² too, so a difference in R² need not be one of layout."
# A claim with its norms; and for each finished job whether it is supported, or None if not tested.
Claim = tuple[str, str]
States = tuple[bool | None, ...]

_MOST_DIFFERENCES, _LONGEST_ASIDE = 3, 120
# "Dimensions hold" would suggest that the jobs agree in their count.
_SUBJECTS = {"dimensions": "countable dimensionality"}


def verdict_answers(states: Mapping[Claim, States], swept: Sequence[Swept], jobs: int) -> list[str]:
    """Which claims hold across the finished jobs, and with which settings the others change.

    Args:
        states: Each claim's verdicts. Claims that agree in every job share a sentence.
        swept: What was swept in each finished job.
        jobs: The number of jobs, those that did not finish included.
    """
    names, alike = claim_names(list(states)), dict[States, list[str]]()
    for claim, verdicts in states.items():
        alike.setdefault(verdicts, []).append(names[claim])
    noun = "job" if len(swept) == jobs else "finished job"
    # What holds everywhere comes first, and what no job has tested last.
    order = sorted(alike, key=lambda one: (not any(one), set(one) == {None}, False in one))
    return [_answer(alike[verdicts], verdicts, swept, noun) for verdicts in order]


def claim_names(claims: Sequence[Claim]) -> dict[Claim, str]:
    """Each claim as a sentence's subject. The norms are named where there are several sets."""
    several = len({norms for _, norms in claims if norms}) > 1
    return {
        (claim, norms): _SUBJECTS.get(claim, claim.removesuffix(" present"))
        + (f" ({norms_title(norms)})" if several and norms else "")
        for claim, norms in claims
    }


def idle_answers(keys: Sequence[str]) -> list[str]:
    """A warning that these keys multiply the jobs without changing any verdict's evidence."""
    if not keys:
        return []
    return [
        f"The verdicts' evidence is identical for every value of {listed(keys)}, so those jobs "
        "repeat the same tests."
    ]


def range_answers(metric: Definition, values: Sequence[float | None]) -> list[str]:
    """The range of a metric over the jobs, unless its ends read the same."""
    defined = [value for value in values if value is not None]
    low, high = (metric.show(end(defined)) for end in (min, max))
    if low == high:
        return []
    jobs = f"{len(defined)} jobs" + (" that have it" if len(defined) < len(values) else "")
    return [f"{metric.name}: from {low} to {high} over the {jobs}."]


def some_jobs(what: str, swept: Sequence[Swept], chosen: Sequence[bool]) -> str:
    """A sentence such as "2 of 8 jobs failed (where seed=1)."."""
    return f"{sum(chosen)} of {_count(len(swept), 'job')} {what}{_those(swept, chosen)}."


def difference_answers(distinct: pd.DataFrame, alpha: float, unpaired: Sequence[str]) -> list[str]:
    """How many paired differences remain after the correction, and the surest of them.

    `unpaired` are the metrics that some jobs could not be compared on.
    """
    if distinct.empty:
        return []
    found, tested = distinct[distinct["differs"]], _count(len(distinct), "paired difference")
    after = " after correction" if len(distinct) > 1 else ""
    names = list(dict.fromkeys(describe(metric).name for metric in unpaired))
    gaps = [f"That leaves out jobs that could not be paired on {listed(names)}."] if names else []
    if found.empty:
        subject = (
            f"None of the {tested} is" if len(distinct) > 1 else "The paired difference is not"
        )
        none = f"{subject} significant{after}, which does not show that the jobs are equal."
        return [none, *gaps]
    verb = "is" if len(found) == 1 else "are"
    sentences = [f"{len(found)} of {tested} {verb} significant{after}.", *gaps]
    surest = found.drop_duplicates(["setting", "first", "second", "metric"])
    for _, row in surest.head(_MOST_DIFFERENCES).iterrows():
        metric = describe(row["metric"])
        gap, low, high = (signed(row["metric"], row[end]) for end in ("difference", "low", "high"))
        given = f", given {row['given']}" if row["given"] else ""
        if len(given) > _LONGEST_ASIDE:
            given = ", given the other settings of its row in differences.csv"
        if row["seeds"] > 1:
            given += f", on average over {row['seeds']} seeds"
        sentences.append(
            f"{metric.name} goes from {metric.show(row['first_value'])} to "
            f"{metric.show(row['second_value'])} when {row['setting']} goes from {row['first']} to "
            f"{row['second']}{given}: {gap}{unit(row['metric'])} "
            f"({100 * (1 - alpha):g}% interval {low} to {high})."
            + (f" {NOISY_MAP}" if row["metric"].startswith("alignment/") else "")
        )
    return sentences


def signed(metric: str, difference: float) -> str:
    """A difference with its sign. That of two percentages is in points."""
    return format(difference, "+" + describe(metric).style.lstrip("+")).removesuffix("%")


def unit(metric: str) -> str:
    """What follows a `signed` difference."""
    return " points" if describe(metric).style.endswith("%") else ""


def _answer(names: list[str], verdicts: States, swept: Sequence[Swept], noun: str) -> str:
    subject, many = listed(names), len(names) > 1
    subject = subject[0].upper() + subject[1:]
    it, holds, is_, was = ("they", "hold", "are", "were") if many else ("it", "holds", "is", "was")
    tested = [one for one, verdict in zip(swept, verdicts, strict=True) if verdict is not None]
    supported = [verdict for verdict in verdicts if verdict is not None]
    if not tested:
        return f"{subject} {was} not tested in any {noun}."
    count, that, rest = len(tested), "", ""
    if untested := len(swept) - count:
        noun, that = "job", f" that tested {'them' if many else 'it'}"
        where = _those(swept, [verdict is None for verdict in verdicts])
        rest = f" {it.capitalize()} {was} not tested in {_count(untested, 'job')}{where}."
    if all(supported):
        every = {1: f"the only {noun}", 2: f"both {noun}s"}.get(count, f"all {count} {noun}s")
        return f"{subject} {holds} in {every}{that}.{rest}"
    if not any(supported):
        every = {1: f"the only {noun}", 2: f"either {noun}"}.get(
            count, f"any of the {count} {noun}s"
        )
        return f"{subject} {is_} not shown in {every}{that}.{rest}"
    share = f"{sum(supported)} of {count} {noun}s{that}"
    always, never = f"{it.capitalize()} always {holds}", f"{it.capitalize()} {is_} never shown"
    return f"{subject} {holds} {_when(tested, supported, share, always, never)}{rest}"


def _when(
    swept: Sequence[Swept], supported: Sequence[bool], share: str, always: str, never: str
) -> str:
    """Where a changing verdict holds. `always` and `never` open the sentences on each side."""
    keys = [key for key in swept[0] if changes_with(key, swept, supported)]
    if not keys:
        return (
            f"in {share}{_those(swept, supported)}. The jobs that disagree differ in several "
            "settings at once, so none can be singled out."
        )
    if all(map(is_seed, keys)):
        return f"in {share}. That changes with {listed(keys)} alone, so it may be chance."
    exact = exact_condition(swept, supported)
    if list(exact) == keys and not any(map(is_seed, keys)):
        then = ", and always then" if sum(supported) > 1 else ""
        return f"only when {in_words(exact)}{then} ({share})."
    text = f"in {share}. That changes with {listed(keys)}."
    for opening, side in ((always, supported), (never, [not one for one in supported])):
        conditions = (sufficient_condition(key, swept, side) for key in keys if not is_seed(key))
        if where := [in_words(condition) for condition in conditions if condition]:
            text += f" {opening} when {', or when '.join(where)}."
    return text


def _those(swept: Sequence[Swept], chosen: Sequence[bool]) -> str:
    where = in_words(exact_condition(swept, chosen))
    return f" (where {where})" if 0 < len(where) <= _LONGEST_ASIDE else ""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
