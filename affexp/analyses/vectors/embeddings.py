"""The input embeddings as a rival, with every advantage that a layer has but its computation."""

from collections.abc import Iterator, Sequence

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.vectors.extraction import model_of, neutral_key
from affexp.data.unlabelled import neutral_texts
from affexp.numerics.vectors.contrasts import held_out_hits, leading_components, means_of
from affexp.study.stages import Study


@cached(data=lambda study: (study.readings.key, study.selection.key, neutral_key(study)))
def embedding_hits(study: Study) -> np.ndarray:
    """The held-out hits of the most accurate way to use the embeddings.

    A layer is denoised, and has read the whole text wherever it is pooled. So the embeddings are
    tried raw and denoised, and averaged over the pooled tokens and over the whole text.
    """
    readings, members, settings = study.readings, study.selection.members, study.settings
    assert readings.embeddings is not None
    views, denoisings = [readings.embeddings()], list[np.ndarray | None]([None])
    width = views[0].shape[1]
    if study.prompted and settings.protocol.pooling != "text":
        tokens = _token_embeddings(study, readings.texts or (), width)
        views.append(np.array([some.mean(axis=0) for some in tokens]))
    if neutral_key(study):
        texts = neutral_texts(settings.vectors.neutral)
        scatter = np.cov(np.vstack(list(_token_embeddings(study, texts, width))), rowvar=False)
        denoisings.append(leading_components(scatter, settings.vectors.neutral_variance))
    folds = study.selection.folds
    found = [held_out_hits(x, members, folds, axes) for x in views for axes in denoisings]
    return max(found, key=lambda hits: means_of(hits, members).mean())


def _token_embeddings(study: Study, texts: Sequence[str], width: int) -> Iterator[np.ndarray]:
    from affexp.lm.tokenwise import input_embeddings

    reader = model_of(study).reader()
    for prompt in map(reader.prompter.prompt, texts):
        yield input_embeddings(reader.task.model, [prompt.ids[at] for at in prompt.text], width)
