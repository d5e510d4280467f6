"""Does adding an emotion's vector raise that emotion's word, and at what cost?"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.steering.verdict import BROKEN_PERPLEXITY, LEAST_DIRECTIONS
from affexp.analyses.vectors.extraction import (
    emotion_vectors,
    layer_of,
    neutral_components,
    token_scale,
    vectors_key,
    writer_of,
)
from affexp.data.cells import listing
from affexp.data.masking import mask
from affexp.data.spelling import caseless
from affexp.data.unlabelled import neutral_texts
from affexp.errors import Undefined
from affexp.numerics.vectors.contrasts import contrasts, means_of, unit_rows
from affexp.numerics.vectors.own_words import each_word_p, own_shift, own_word_p, word_ranks
from affexp.results import Findings, Omitted, Verdict, attempt
from affexp.settings import Settings
from affexp.study.stages import Study

CLAIM = "vector steering"
TOP = 3
# Fewer labels have too few orders for a small p.
LEAST_LABELS = 5
# Perplexity is measured on the openings of the first few neutral texts.
PERPLEXITY_TEXTS, PERPLEXITY_TOKENS = 4, 32


@dataclass(frozen=True, eq=False)
class Shifts:
    """How much each direction changes each word's log-probability, directions x words.

    `tested` is for vectors from the texts that do not name their label, and is `fitted` where none
    does. `perplexity` is the unsteered one, and the costs are factors on it for each direction.
    """

    fitted: np.ndarray
    tested: np.ndarray | Omitted
    random: np.ndarray
    perplexity: float
    fitted_cost: np.ndarray
    random_cost: np.ndarray


def analyse(study: Study, order: np.ndarray) -> Findings:
    """`order` arranges the kept classes in the tables."""
    shifts = attempt(_wanted_shifts, study)
    if isinstance(shifts, Omitted):
        untested = (Verdict(CLAIM, None, shifts.reason),)
        return Findings(omitted={"vectors/steering": shifts.reason}, verdicts=untested)
    labels, ranks = np.array(study.selection.classes), np.diagonal(word_ranks(shifts.fitted))
    steered, words = np.repeat(order, len(order)), np.tile(order, len(order))
    matrix = {"steered": labels[steered], "word": labels[words]}
    own = {
        "label": labels,
        "shift": np.diagonal(shifts.fitted),
        "rank": ranks,
        "p": each_word_p(shifts.fitted, shifts.random),
        "perplexity_ratio": shifts.fitted_cost,
    }
    tables = {
        "vector_steering": pd.DataFrame(matrix | {"shift": shifts.fitted[steered, words]}),
        "vector_own_words": pd.DataFrame(own).iloc[order].reset_index(drop=True),
    }
    metrics = {
        "vectors/steering_own_shift": np.diagonal(shifts.fitted).mean(),
        "vectors/steering_shift": own_shift(shifts.fitted),
        "vectors/perplexity": shifts.perplexity,
        "vectors/perplexity_ratio": float(np.median(shifts.fitted_cost)),
        "vectors/perplexity_ratio_random": float(np.median(shifts.random_cost)),
    }
    top = {
        "vectors/steering_top3": (ranks <= TOP).mean(),
        "vectors/steering_top3_random": (word_ranks(shifts.random) <= TOP).mean(),
    }
    trivial = dict.fromkeys(top, f"every word is among the top {TOP} of so few labels.")
    findings = Findings(top) if len(labels) > TOP else Findings(omitted=trivial)
    return findings | Findings(metrics, tables=tables) | judge(shifts, study.settings)


def judge(shifts: Shifts, settings: Settings) -> Findings:
    """The verdict and its p."""
    tested, reason = shifts.tested, ""
    if len(shifts.fitted) < LEAST_LABELS:
        reason = f"the test needs {LEAST_LABELS} kept classes."
    elif len(shifts.random) < LEAST_DIRECTIONS:
        reason = f"too few random directions. Set vectors.random_directions={LEAST_DIRECTIONS}."
    if reason or isinstance(tested, Omitted):
        reason = tested.reason if isinstance(tested, Omitted) else reason
        untested = (Verdict(CLAIM, None, reason),)
        return Findings(omitted={"vectors/steering_p": reason}, verdicts=untested)
    p = own_word_p(tested, shifts.random, settings.analysis.permutations, settings.seed)
    cost = np.median(shifts.fitted_cost)
    evidence = (
        f"a vector raises its own word by {own_shift(tested):+.2f} nats over the others, "
        f"p = {p:.2g}; perplexity ×{cost:.2f}"
    )
    if not np.array_equal(tested, shifts.fitted):
        evidence += "; from the texts that do not name their label"
    if broken := cost > BROKEN_PERPLEXITY:
        evidence += "; that breaks the model, so lower vectors.strength"
    verdict = Verdict(CLAIM, p < settings.analysis.alpha and not broken, evidence, p=p)
    return Findings({"vectors/steering_p": p}, verdicts=(verdict,))


def _wanted_shifts(study: Study) -> Shifts:
    if study.settings.vectors.steer is False:
        raise Undefined("vectors.steer is false.")
    writer_of(study)
    shown = {caseless(label): word for label, word in study.settings.prompt.label_words.items()}
    words = [shown.get(caseless(label), label).strip() for label in study.selection.classes]
    texts = neutral_texts(study.settings.vectors.neutral)[:PERPLEXITY_TEXTS]
    return _shifts(study, layer_of(study), words, texts)


@cached("vectors.strength", "vectors.prompts", "vectors.random_directions", data=vectors_key)
def _shifts(study: Study, layer: int, words: list[str], texts: tuple[str, ...]) -> Shifts:
    from affexp.lm.pushes import Pusher

    settings, place = study.settings.vectors, study.layers.index(layer)
    fitted, unnamed = emotion_vectors(study)[place], attempt(_unnamed_vectors, study, layer, words)
    draw = np.random.default_rng([study.settings.seed, 2])
    random = draw.normal(size=(settings.random_directions, fitted.shape[1]))
    sets = [np.zeros_like(fitted[:1]), fitted, random]
    sets += [unnamed] if isinstance(unnamed, np.ndarray) else []
    ends = np.cumsum([len(one) for one in sets])
    pushes = settings.strength * token_scale(study).norms[place] * unit_rows(np.vstack(sets))
    # Equal pushes are run once, so that rounding cannot tell them apart.
    distinct, rows = np.unique(pushes, axis=0, return_inverse=True)
    pusher = Pusher(writer_of(study).load(), layer)
    scores = pusher.words(settings.prompts, words, distinct).mean(axis=1)[rows]
    _, own, others, *tested = np.split(scores - scores[0], ends[:-1])
    needed, rows = np.unique(rows[: ends[2]], return_inverse=True)
    perplexity = pusher.perplexities(texts, PERPLEXITY_TOKENS, distinct[needed])[rows]
    _, *costs = np.split(perplexity / perplexity[0], ends[:2])
    verdicts = unnamed if isinstance(unnamed, Omitted) else [own, *tested][-1]
    return Shifts(own, verdicts, others, perplexity[0], *costs)


def _unnamed_vectors(study: Study, layer: int, words: list[str]) -> np.ndarray | None:
    """The vectors without the texts that hold a form of their label, or None where none does.

    Even an untrained model passes a word's embedding on to its output.
    """
    texts, members, kept = study.readings.texts or (), study.selection.members, []
    for label, word, items in zip(study.selection.classes, words, members, strict=True):
        # No Latin letter before it, so that scripts without spaces match too.
        named = re.compile(f"(?<![a-z]){re.escape(caseless(word))}")
        own = [texts[item] for item in items]
        pairs = zip(own, mask(own, (label, word)), strict=True)
        kept.append(
            items[[text == masked and not named.search(caseless(text)) for text, masked in pairs]]
        )
    if sum(map(len, kept)) == sum(map(len, members)):
        return None
    if always := [word for word, items in zip(words, kept, strict=True) if not len(items)]:
        raise Undefined(
            f"every text of {listing(always)} names its label, and any model repeats a word. "
            "Use texts that do not, or set dataset.mask_emotion_words=true."
        )
    axes = neutral_components(study)[study.layers.index(layer)]
    return contrasts(means_of(study.readings.layer(layer), kept), axes)
