"""What a run has found, as the Markdown that MLflow shows at the top of its page."""

import re
from collections.abc import Iterator, Mapping, Sequence

from affexp.report.naming import DEMO_MARK
from affexp.results import Outcome, Verdict

# MLflow cuts a tag here, which could be inside an escape.
_LONGEST = 8000
_SPECIAL = re.compile(
    r"""[\\`*\[\]<>&|~$¨]             # markup anywhere; MLflow's Markdown reserves the last two
    | _(?![^\W_]) | (?<![^\W_])_      # emphasis, which does not begin inside a word
    | ^[\W\d]                         # a heading or a list
    | @ | :(?=\S) | (?<=www)\.        # what would become a link or an emoji
    """,
    re.IGNORECASE | re.VERBOSE,
)


def describe_run(outcome: Outcome) -> list[str]:
    """The paragraphs that give a run's verdicts: first in short, then each with its evidence."""
    verdicts = outcome.findings.verdicts
    warnings = [as_text(notice) for notice in outcome.notices if DEMO_MARK in notice]
    if not verdicts:
        return [*warnings, *map(as_text, outcome.findings.statements)]
    # A list, since MLflow draws a table with no space between its columns.
    rows = [f"- {as_text(str(verdict))}" for verdict in verdicts]
    return [" ".join(_in_short(verdicts)) or "No claim was tested.", *warnings, "\n".join(rows)]


def description(paragraphs: Sequence[str], links: Mapping[str, str]) -> str:
    """As much of the paragraphs as MLflow keeps, with the links, which are given by their titles.

    They follow the first paragraph, since MLflow folds all but a few lines away.
    """
    linked = " · ".join(f"[{title}]({route})" for title, route in links.items())
    text = "\n\n".join(filter(None, [*paragraphs[:1], linked, *paragraphs[1:]]))
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1].rpartition(" ")[0] + "…"


def as_text(text: str) -> str:
    """Markdown that shows the text as it is, on one line."""
    return _SPECIAL.sub(lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def _in_short(verdicts: Sequence[Verdict]) -> Iterator[str]:
    has_several_norms = len({verdict.norms for verdict in verdicts if verdict.norms}) > 1
    for supported, heading in ((True, "Supported"), (False, "Not shown")):
        claims = [
            f"{one.claim} ({one.norms})" if one.norms and has_several_norms else one.claim
            for one in verdicts
            if one.supported == supported
        ]
        if claims:
            yield f"{heading}: {as_text(', '.join(claims))}."
