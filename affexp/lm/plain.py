"""Read padded batches with the model's own masks: right for any architecture and length."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from affexp.lm.forward import ForwardOutput, Task, logits_at, summing
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import Prompt


def padded(
    model: LanguageModel, sequences: Sequence[Sequence[int]], side: str = "right"
) -> dict[str, Tensor]:
    """The model's `input_ids` and `attention_mask` for sequences of unequal length."""
    rows = [torch.tensor(ids) for ids in sequences]
    filler = model.tokenizer.pad_token_id or 0
    ids = pad_sequence(rows, True, filler, side)
    mask = pad_sequence([torch.ones_like(row) for row in rows], True, 0, side)
    return {"input_ids": ids.to(model.device), "attention_mask": mask.to(model.device)}


def generate(
    model: LanguageModel, prompts: Sequence[Sequence[int]], **options: object
) -> list[list[int]]:
    """Each prompt's new tokens, up to the first stop token."""
    causal = model.kind == "causal"
    inputs = padded(model, prompts, "left" if causal else "right")
    output = model.network.generate(**inputs, **options)
    stops = model.stop_tokens
    return [
        tokens[: next((n for n, token in enumerate(tokens) if token in stops), None)]
        for tokens in output[:, inputs["input_ids"].shape[1] if causal else 1 :].tolist()
    ]


def read_plain(task: Task, prompts: Sequence[Prompt]) -> ForwardOutput:
    """Read a batch with one prompt in each row."""
    model = task.model
    inputs = padded(model, [prompt.ids for prompt in prompts])
    weights = torch.zeros(len(prompts), 1, inputs["input_ids"].shape[1])
    for row, prompt in enumerate(prompts):
        weights[row, 0, prompt.pooled(task.pooling)] = 1
    with summing(task, inputs["input_ids"], weights) as sums:
        states = (model.network.base_model if model.kind == "causal" else model.body)(**inputs)
    scores = torch.empty(len(prompts), 0)
    if task.labels.spellings:
        at_node: dict[tuple[int, ...], Tensor] = {}
        for branch in task.labels.branches:
            if model.kind == "causal":
                logits = _branch_logits(task, prompts, branch)
            else:
                start = model.network.generation_config.decoder_start_token_id
                logits = model.network(
                    encoder_outputs=states,
                    attention_mask=inputs["attention_mask"],
                    decoder_input_ids=padded(model, [(start, *branch)] * len(prompts))["input_ids"],
                    use_cache=False,
                ).logits
            at_node |= {branch[:depth]: logits[:, depth] for depth in range(len(branch) + 1)}
        scores = task.labels.score(torch.stack([at_node[node] for node in task.labels.nodes], 1))
    continuations = []
    if task.new_tokens:
        new = generate(model, [prompt.ids for prompt in prompts], max_new_tokens=task.new_tokens)
        continuations = [_up_to_answer(task, ids) for ids in new]
    return ForwardOutput(torch.stack(sums)[:, :, 0], scores.cpu(), continuations)


def _up_to_answer(task: Task, tokens: list[int]) -> list[int]:
    """The tokens up to where packed reading stops."""
    return tokens[: next((n for n in range(len(tokens)) if task.is_answer(tokens[:n])), None)]


def _branch_logits(task: Task, prompts: Sequence[Prompt], branch: tuple[int, ...]) -> Tensor:
    """The logits after each prompt, and after each token of the branch."""
    stems = [prompt.ids[: len(prompt.ids) - task.labels.overlap] for prompt in prompts]
    last = torch.tensor([len(stem) - 1 for stem in stems])
    return logits_at(
        task.model,
        torch.arange(len(stems))[:, None],
        last[:, None] + torch.arange(len(branch) + 1),
        **padded(task.model, [[*stem, *branch] for stem in stems]),
        use_cache=False,
    )
