"""Score every token of a text or a chat with the emotion vectors of a finished run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from affexp.analyses.vectors.saved import FILE, EmotionVectors
from affexp.data.chats import Chat, as_text_or_chat
from affexp.data.origins import unused_name
from affexp.errors import AffexpError
from affexp.numerics.vectors.contrasts import unit_rows
from affexp.study.prompted import PromptedModel

if TYPE_CHECKING:
    from affexp.lm.passages import Passage

Folder = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Tracer:
    """A run's vectors, with the texts and chats to trace already tokenised by its model."""

    vectors: EmotionVectors
    passages: list["Passage"]
    prompted: PromptedModel

    @classmethod
    def of(
        cls,
        vectors: EmotionVectors,
        sources: Mapping[str, str | Chat],
        model: Folder | None,
        device: str,
        trust_remote_code: bool,
    ) -> "Tracer":
        """The tracer of `sources`, each under the name of its place. This loads the model."""
        if vectors.source is None:
            raise AffexpError(
                "These vectors come from ready-made features, so there is no model to read a text. "
                "Repeat the run on a dataset of texts."
            )
        prompted = vectors.source.reopen(FILE, model, device, trust_remote_code)
        from affexp.lm.passages import PassageEncoder

        loaded, passages = prompted.load(), []
        encoder = PassageEncoder(loaded, prompted.question)
        for place, source in sources.items():
            try:
                passages.append(encoder.passage(source))
            except AffexpError as error:
                raise AffexpError(f"{place}: {error}") from None
            if (count := len(passages[-1].ids)) > loaded.context_length:
                raise AffexpError(
                    f"{place} takes {count:,} tokens, and the model reads at most "
                    f"{loaded.context_length:,}. Split it."
                )
        return cls(vectors, passages, prompted)

    def scores(self, layers: Sequence[int]) -> list[np.ndarray]:
        """For each passage, these layers x tokens x labels."""
        from affexp.lm.tokenwise import TokenReader

        vectors, site = self.vectors, self.prompted.settings.protocol.site
        places = [vectors.place(layer) for layer in layers]
        reader = TokenReader(self.prompted.load(), site, [vectors.layers[n] for n in places])
        sequences = [passage.ids for passage in self.passages]
        traces = reader.projections(sequences, unit_rows(vectors.vectors[places]), "Tracing")[0]
        for trace in traces:
            for index, place in enumerate(places):
                trace[index] = vectors.scaled(trace[index], place)
        return traces


def trace_emotions(
    folder: Folder,
    text: str | Sequence[Mapping[str, str]],
    *,
    layer: int | None = None,
    template: bool = False,
    model: Folder | None = None,
    device: str = "auto",
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """Each token's score for each emotion, in standard deviations of the corpus's tokens.

    A text is read in the run's own prompt, and a chat in the model's chat template.

    Args:
        folder: The folder of a run with `analysis=vectors`.
        text: One text, or a chat: a list of messages, each with a `role` and a `content`.
        layer: An analysed layer; by default the run's `vectors.layer`.
        template: True keeps the tokens around the text too, and marks them in the index.
        model: The new place of a model folder that has moved.
        device: Where the model runs: auto, cpu, mps, cuda or cuda:N.
        trust_remote_code: Whether the model's own Python code may run.

    Returns:
        A row for each token, indexed by its `position` in the prompt: `token`, then a column for
        each emotion. The tokens of a text, joined, are that text.

    Example:
        trace = trace_emotions("RUN_FOLDER", "The door opened, and nobody was there.")
        trace.nlargest(3, "frightened")
    """
    vectors, sources = EmotionVectors.load(folder), {"text": as_text_or_chat(text, "text")}
    layers = [vectors.layers[vectors.place(layer)]]
    tracer = Tracer.of(vectors, sources, model, device, trust_remote_code)
    [passage], [[scores]] = tracer.passages, tracer.scores(layers)
    own = {"token", "position", "template"}
    taken = {*own, *vectors.labels}
    names = [unused_name(name, taken) if name in own else name for name in vectors.labels]
    table = pd.DataFrame(scores, columns=names).rename_axis("position")
    table.insert(0, "token", passage.pieces)
    if template:
        return table.set_index(pd.Index(passage.template, name="template"), append=True)
    return table[~passage.template]
