"""Score every label from the few positions at which the labels' tokens differ."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class LabelTree:
    """The labels' token sequences, `spellings`, as a prefix tree.

    `overlap` counts the prompt's last tokens that merge with a label and so belong to it.
    """

    spellings: tuple[Tokens, ...]
    overlap: int

    @cached_property
    def nodes(self) -> list[Tokens]:
        """The prefixes that several labels share, parents first; the empty one is the root."""
        prefixes = Counter(
            tokens[:length] for tokens in self.spellings for length in range(len(tokens) + 1)
        )
        return sorted(node for node, labels in prefixes.items() if labels > 1)

    @cached_property
    def branches(self) -> list[Tokens]:
        """The nodes that no other continues. Reading these passes through all the rest."""
        parents = {node[:-1] for node in self.nodes if node}
        return [node for node in self.nodes if node not in parents]

    def score_branches(self, logits: Mapping[Tokens, Tensor]) -> Tensor:
        """The scores from each branch's logits: items x (its root and tokens) x vocabulary."""
        at_node = {
            branch[:depth]: along[:, depth]
            for branch, along in logits.items()
            for depth in range(len(branch) + 1)
        }
        return self.score(torch.stack([at_node[node] for node in self.nodes], dim=1))

    def score(self, logits: Tensor) -> Tensor:
        """Items x nodes x vocabulary logits -> items x labels log-probabilities.

        A label's score covers the shortest run of its tokens that no other label has. One that
        begins another, as "joy" begins "joyful", also has to stop: it is not continued into one.
        """
        if not self.spellings:
            return logits.new_empty((len(logits), 0), dtype=torch.float32)
        log_p = logits.float().log_softmax(-1)
        place = {node: index for index, node in enumerate(self.nodes)}
        scores = []
        for tokens in self.spellings:
            nodes = [place[tokens[:n]] for n in range(len(tokens)) if tokens[:n] in place]
            score = log_p[:, nodes, list(tokens[: len(nodes)])].sum(-1)
            if tokens in place:
                onward = [
                    other[len(tokens)]
                    for other in self.spellings
                    if other != tokens and other[: len(tokens)] == tokens
                ]
                stopping = log_p[:, place[tokens]].clone()
                stopping[:, onward] = -torch.inf
                score = score + stopping.logsumexp(-1)
            scores.append(score)
        return torch.stack(scores, dim=1)


NO_LABELS = LabelTree((), 0)
