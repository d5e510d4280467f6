"""Read padded batches with the model's own masks: right for any architecture and length."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from affexp.lm.forward import ForwardOutput, Task, logits_at, summing
from affexp.lm.label_tree import Tokens
from affexp.lm.loading import LanguageModel
from affexp.lm.prompts import Prompt

_in_batches: WeakKeyDictionary[LanguageModel, bool] = WeakKeyDictionary()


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
    if causal and len(prompts) > 1 and not generates_in_batches(model):
        return [generate(model, [ids], **options)[0] for ids in prompts]
    inputs = padded(model, prompts, "left" if causal else "right")
    output = model.network.generate(**inputs, **options)
    stops = model.stop_tokens
    return [
        tokens[: next((n for n, token in enumerate(tokens) if token in stops), None)]
        for tokens in output[:, inputs["input_ids"].shape[1] if causal else 1 :].tolist()
    ]


def generates_in_batches(model: LanguageModel) -> bool:
    """Whether a prompt goes on in a padded batch as it does alone. RWKV reads the padding."""
    if model.network.is_backend_compatible():
        return True
    if model not in _in_batches:
        ids = model.tokenizer("A short trial, and then a longer one.").input_ids

        def log_p(*prompts: Sequence[int]) -> Tensor:
            inputs = padded(model, prompts, "left")
            steps = {"min_new_tokens": 2, "max_new_tokens": 2}
            output = model.network.generate(
                **inputs, **steps, output_logits=True, return_dict_in_generate=True
            )
            return torch.stack(output.logits)[:, 0].float().log_softmax(-1)

        alone, beside = log_p(ids[:3]), log_p(ids[:3], ids)
        limit = 1e-3 if model.is_exact else 0.1
        _in_batches[model] = bool((beside - alone).abs().mean() <= limit)
    return _in_batches[model]


def read_plain(task: Task, prompts: Sequence[Prompt]) -> ForwardOutput:
    """Read a batch with one prompt in each row."""
    model, labels = task.model, task.labels
    weights = task.pooling_weights(prompts)
    at_branch: dict[Tokens, Tensor] = {}
    given = {}
    if model.kind == "causal" and labels.spellings and not labels.overlap:
        # No token sees what follows it, so the pass that pools can score the first branch too.
        first = labels.branches[0]
        ids = padded(model, [[*prompt.ids, *first] for prompt in prompts])["input_ids"]
        with summing(task, ids, pad(weights, (0, len(first)))) as sums:
            at_branch[first] = _branch_logits(task, prompts, first)
    else:
        inputs = padded(model, [prompt.ids for prompt in prompts])
        with summing(task, inputs["input_ids"], weights) as sums:
            if model.kind == "causal":
                model.network.base_model(**inputs, use_cache=False)
            else:
                given = {"encoder_outputs": model.body(**inputs)}
    for branch in labels.branches:
        if model.kind != "causal":
            started = padded(model, [(model.decoder_start, *branch)] * len(prompts))
            at_branch[branch] = model.network(
                **given,
                attention_mask=inputs["attention_mask"],
                decoder_input_ids=started["input_ids"],
                use_cache=False,
            ).logits
        elif branch not in at_branch:
            at_branch[branch] = _branch_logits(task, prompts, branch)
    scores = labels.score_branches(at_branch) if at_branch else torch.empty(len(prompts), 0)
    continuations = []
    if task.new_tokens:
        whole = [prompt.ids for prompt in prompts]
        new = generate(model, whole, max_new_tokens=task.new_tokens, **given)
        continuations = [_up_to_answer(task, ids) for ids in new]
    return ForwardOutput(torch.stack(sums)[:, :, 0], scores.cpu(), continuations)


def plain_passes(task: Task) -> int:
    """How often `read_plain` takes a causal model through each prompt."""
    labels = task.labels
    return max(1, len(labels.branches) + bool(labels.overlap)) + bool(task.new_tokens)


def _up_to_answer(task: Task, tokens: list[int]) -> list[int]:
    """The tokens up to where packed reading stops."""
    return tokens[: next((n for n in range(len(tokens)) if task.is_answer(tokens[:n])), None)]


def _branch_logits(task: Task, prompts: Sequence[Prompt], branch: Tokens) -> Tensor:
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
