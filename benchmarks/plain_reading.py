"""The usual ways to get pooled activations from transformers, nnsight and TransformerLens.

Imports nothing of affexp. `python -m benchmarks.plain_reading WORK.json` times the two peers, so
it can run in their own environment: TransformerLens needs an older transformers than affexp does.
"""

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from benchmarks.timing import seconds

# Token ids, and the start and end of the tokens to pool.
Item = tuple[list[int], int, int]
Read = Callable[[Sequence[Item]], Tensor]


def _inputs(items: Sequence[Item], device: Any) -> tuple[dict[str, Tensor], Tensor]:
    rows = [torch.tensor(ids) for ids, _, _ in items]
    ids = pad_sequence(rows, batch_first=True)
    mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
    weights = torch.zeros(len(items), 1, ids.shape[1])
    for row, (_, start, stop) in enumerate(items):
        weights[row, 0, start:stop] = 1 / (stop - start)
    return {"input_ids": ids.to(device), "attention_mask": mask.to(device)}, weights.to(device)


def _pool(states: Sequence[Tensor], weights: Tensor) -> Tensor:
    return torch.stack([weights @ state.float() for state in states]).cpu()


@torch.inference_mode()
def batched(network: Any, items: Sequence[Item]) -> Tensor:
    """One pass, with no KV cache and the output head on the last positions only."""
    inputs, weights = _inputs(items, network.device)
    last = inputs["attention_mask"].sum(dim=1).unique() - 1
    output = network(**inputs, output_hidden_states=True, logits_to_keep=last, use_cache=False)
    output.logits.float().log_softmax(-1)
    return _pool(output.hidden_states[1:], weights)


@torch.inference_mode()
def states_only(network: Any, items: Sequence[Item]) -> Tensor:
    """The same pass without the output head, for when no answer is needed."""
    inputs, weights = _inputs(items, network.device)
    output = network.base_model(**inputs, output_hidden_states=True, use_cache=False)
    return _pool(output.hidden_states[1:], weights)


@torch.inference_mode()
def two_passes(network: Any, items: Sequence[Item]) -> Tensor:
    """The paper's way: generate the answer, then read. Two tokens are the least that end a word."""
    inputs, weights = _inputs(items, network.device)
    network.generate(**inputs, max_new_tokens=2, do_sample=False)
    return _pool(network(**inputs, output_hidden_states=True).hidden_states[1:], weights)


def rate(read: Read, items: Sequence[Item], batch_size: int, token_budget: int) -> float:
    """Items a second, in batches sorted by length.

    Evenly spaced batches worth `token_budget` tokens are timed, and the time is scaled by the
    padded tokens of all batches.
    """
    ordered = sorted(items, key=lambda item: len(item[0]))
    batches = [ordered[start : start + batch_size] for start in range(0, len(items), batch_size)]
    tokens = [len(batch) * len(batch[-1][0]) for batch in batches]
    count = min(len(batches), max(1, round(token_budget * len(batches) / sum(tokens))))
    chosen = [int((index + 0.5) * len(batches) / count) for index in range(count)]
    read(ordered[:1])
    elapsed = sum(seconds(partial(read, batches[index]))[0] for index in chosen)
    return len(items) / (elapsed * sum(tokens) / sum(tokens[index] for index in chosen))


def _nnsight(name: str, dtype: torch.dtype, device: str) -> Read:
    from nnsight import NNsight
    from transformers import AutoModelForCausalLM

    model = NNsight(AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device))

    def read(items: Sequence[Item]) -> Tensor:
        inputs, weights = _inputs(items, device)
        states = []
        with torch.no_grad(), model.trace(**inputs, logits_to_keep=1, use_cache=False):
            for block in model.model.layers:
                states.append(block.output)
        return _pool(states, weights)

    return read


def _transformer_lens(name: str, dtype: torch.dtype, device: str) -> Read:
    from transformer_lens.model_bridge import TransformerBridge

    model = TransformerBridge.boot_transformers(name, dtype=dtype, device=device)
    names = [f"blocks.{layer}.hook_out" for layer in range(model.cfg.n_layers)]

    @torch.no_grad()
    def read(items: Sequence[Item]) -> Tensor:
        inputs, weights = _inputs(items, device)
        _, cache = model.run_with_cache(
            inputs["input_ids"], attention_mask=inputs["attention_mask"], names_filter=names
        )
        return _pool([cache[name] for name in names], weights)

    return read


if __name__ == "__main__":
    work = json.loads(Path(sys.argv[1]).read_text())
    rates = {}
    for peer, build in {"nnsight": _nnsight, "transformer_lens": _transformer_lens}.items():
        if find_spec(peer):
            read = build(work["model"], getattr(torch, work["dtype"]), work["device"])
            rates[peer] = rate(read, work["items"], work["batch_size"], work["token_budget"])
    print(json.dumps(rates))
