"""Tell the user when most of what a model writes names no label."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from affexp.console import say
from affexp.data.corpus import NO_ANSWER
from affexp.lm.question import Question

FIRST_ANSWERS = 24
_EXAMPLES = 3


def mostly_unmatched(answers: Sequence[int] | np.ndarray) -> bool:
    """Whether more than half of the answers name no label."""
    return 2 * int(np.count_nonzero(np.equal(answers, NO_ANSWER))) > len(answers)


def unmatched_notice(
    answers: Sequence[int] | np.ndarray,
    written: Sequence[str | None] | None,
    question: Question,
    prompt: str,
) -> str:
    """How many answers name no label, the commonest of them, and the remedies for this prompt."""
    failed = np.flatnonzero(np.equal(answers, NO_ANSWER)).tolist()
    said = [text for item in failed if written and (text := written[item]) is not None]
    notice = f"{len(failed):,} of {len(answers):,} answers name no label, and so count as wrong."
    if said:
        shown = Counter(repr(text) if text.strip() else "nothing" for text in said)
        examples = (text for text, _ in shown.most_common(_EXAMPLES))
        notice += f" The model wrote, for example: {', '.join(examples)}."
    notice += " Set protocol.answer=score, which takes the likeliest label."
    if not prompt.endswith(question.cue):
        notice += " Or set protocol.cue_in_reply=true, so that nothing follows the cue."
    elif 2 * sum(question.match(text) != NO_ANSWER for text in said) > len(failed):
        notice += " Or set protocol.answer=generate, which skips what comes before the first word."
    elif not question.chat:
        notice += " Or, for a chat model, set prompt.chat=true and protocol.cue_in_reply=true."
    return notice


class AnswerWatch:
    """Takes the answers batch by batch, and speaks once, as soon as enough of them mostly fail."""

    def __init__(self, question: Question, prompt: str) -> None:
        self._question, self._prompt = question, prompt
        self._answers: list[int] = []
        self._written: list[str] = []
        self._has_spoken = False

    def __call__(self, answers: Sequence[int], written: Sequence[str]) -> None:
        if self._has_spoken:
            return
        self._answers += answers
        self._written += written
        if len(self._answers) >= FIRST_ANSWERS and mostly_unmatched(self._answers):
            notice = unmatched_notice(self._answers, self._written, self._question, self._prompt)
            say(f"So far, {notice} Reading goes on; Ctrl-C stops it.")
            self._has_spoken = True
