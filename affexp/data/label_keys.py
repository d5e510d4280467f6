"""Settings that are keyed by label, such as `prompt.label_words` and `norms.words`."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from affexp.data.goemotions import SENTIMENT
from affexp.data.spelling import caseless
from affexp.data.word_forms import is_listed, listed_forms
from affexp.errors import AffexpError


def refuse_mistyped(setting: str, keys: Collection[str], labels: Sequence[str]) -> None:
    """Refuse a key that is no label of this corpus but was evidently meant to be one.

    One table may serve several corpora, so a key that resembles no label passes. So does an
    emotion word of its own, such as `approval` beside `disapproval`, and so do GoEmotions' labels
    in a table that has them all, as the presets do.

    Args:
        setting: The setting's name, for the message.
        keys: Its keys.
        labels: The corpus's labels.

    Example:
        refuse_mistyped("norms.words", settings.norms.words, corpus.labels)
    """
    given = {caseless(name): name for name in keys}
    known = {caseless(label): label for label in labels}
    preset = SENTIMENT.keys() if SENTIMENT.keys() <= given.keys() else set()
    for name in sorted(given.keys() - known.keys() - preset):
        if is_listed(name):
            near = [form for form in listed_forms(name) if form in known and form not in given]
        else:
            near = [label for label in known if _likeness(name, label)]
        if near:
            meant = known[max(near, key=lambda label: _likeness(name, label))]
            raise AffexpError(
                f"{setting} names {given[name]!r}, which is no label. Did you mean {meant!r}? "
                f"The labels are: {', '.join(labels)}."
            )


def _likeness(first: str, second: str) -> float:
    """How alike two words are, up to 1, or 0 if no slip of the hand makes one of the other."""
    ratio, gap = SequenceMatcher(None, first, second).ratio(), abs(len(first) - len(second))
    # In a word of three letters, one wrong letter already brings the ratio down to 2/3.
    least = 0.6 if len(first) == len(second) == 3 else 0.75
    return ratio if ratio >= least and gap <= 2 else 0
