"""The sentences on a run's data, and on how its model read them."""

import re
from collections.abc import Mapping
from typing import Any

from affexp.report.export.prose import code, number
from affexp.report.export.references import corpus_cited, model_cited
from affexp.report.naming import model_name
from affexp.report.sweep.conditions import listed
from affexp.results import Outcome

_SITES = {"block": "block", "attention": "block's attention", "mlp": "block's MLP"}
_POOLINGS = {
    "text": "averaged over the text's tokens",
    "prompt": "averaged over all tokens of the prompt",
    "last": "at the prompt's last token",
    "late": "averaged from the text's 50th token or from its middle, whichever comes first",
}
_ANSWERS = {
    "score": "the label with the highest log-probability",
    "first_token": "the label that its first generated token began, under greedy decoding",
    "generate": "the label that its generated text began with, under greedy decoding",
}
# What a tokenizer puts around any text: a start token, and an end token.
_SPECIAL = r"\s*(<[^<>]*>|\[CLS\]|\[SEP\])?\s*"


def corpus(run: Outcome) -> str:
    data, items = run.settings["dataset"], number(run.findings.metrics["zero_shot/items"])
    unit = {"features": "ready-made vectors", "eeg": "EEG trials"}.get(data["name"], "texts")
    return f"We analysed {items} {unit} from {corpus_cited(data)}."


def preparation(run: Outcome) -> str | None:
    steps = prepared(run.settings["dataset"])
    return f"Beforehand, {steps}." if steps else None


def prepared(section: Mapping[str, Any]) -> str:
    """What was done to the corpus of `dataset` or `transfer`, as a clause."""
    steps = [
        f"{code(old)} was " + ("dropped" if new is None else f"relabelled {code(new)}")
        for old, new in section["label_map"].items()
    ]
    if cap := section["max_per_class"]:
        steps.append(f"each class was capped at a random {number(cap)} items")
    if section.get("bad_rows") == "skip":
        steps.append("any malformed rows were left out")
    if section.get("mask_emotion_words"):
        steps.append("the labels' words and their forms were masked in every text")
    return listed(steps) if steps else ""


def eeg_features(run: Outcome) -> str | None:
    if run.settings["dataset"]["name"] != "eeg":
        return None
    return "A trial's features summarised each channel's log band power in one-second windows."


def model(run: Outcome) -> str | None:
    if (name := model_name(run.settings)) is None:
        return None
    settings, provenance = run.settings["model"], run.provenance
    details = [f"with {provenance['depth']} blocks", f"run in {provenance['dtype']}"]
    # A folder, an adapter or a model in memory has a shorter digest, which is no commit.
    if re.fullmatch("[0-9a-f]{40}", commit := provenance["model_commit"]):
        details.insert(0, f"at commit {code(commit[:12])}")
    if bits := settings["quantization"]:
        details.append(f"quantised to {bits[0]} bits")
    if settings["weights"] == "random":
        details.append("with its weights replaced by random ones")
    return f"The model was {model_cited(name)}, {', '.join(details)}."


def prompt(run: Outcome) -> str | None:
    if model_name(run.settings) is None:
        return None
    settings, frame = run.settings["prompt"], _frame(run)
    template, cue = settings["template"].strip(), settings["cue"].strip()
    # An encoder is given no prompt, whatever the settings say.
    if frame is None and not _answered(run):
        return "It read each text alone."
    opening, closing = frame or ("", cue)
    sentence = "It read each text " + (
        "alone" if template == "{text}" else f"in the prompt {code(template)}"
    )
    if cue and cue in closing:
        sentence += f", followed by the cue {code(cue)}"
    around = opening, closing.replace(cue, "", 1)
    if not all(re.fullmatch(_SPECIAL, part) for part in around):
        return f"{sentence}, within its chat template."
    return f"{sentence}, with no chat template." if frame else f"{sentence}."


def label_list(run: Outcome) -> str | None:
    settings, orders = run.settings["prompt"], run.settings["protocol"]["label_orders"]
    if not _answered(run):
        return None
    parts = [f"{code(old)} was worded {code(new)}" for old, new in settings["label_words"].items()]
    if "{labels}" in settings["template"]:
        order = {"per_item": "a random order for each text", 1: "one random order"}.get(orders)
        parts.insert(0, f"were listed in {order or f'one of {number(orders)} random orders'}")
        return f"The labels {'; '.join(parts)}."
    return f"Of the labels, {listed(parts)}." if parts else None


def answer(run: Outcome) -> str | None:
    if not _answered(run):
        return None
    protocol = run.settings["protocol"]
    sentence = f"The model's answer was {_ANSWERS[protocol['answer']]}"
    if protocol["answer"] != "score":
        return f"{sentence}; one that named no label counted as wrong, and was then left out."
    if not protocol["debias"]:
        return f"{sentence}."
    # With an order for each item, all items share one mean.
    peers = (
        "all texts"
        if protocol["label_orders"] in ("per_item", 1)
        else "the texts with the same label order"
    )
    return f"{sentence}, after each label's mean over {peers} was subtracted."


def activations(run: Outcome) -> str | None:
    if model_name(run.settings) is None:
        return None
    protocol = run.settings["protocol"]
    return (
        f"A layer's vector was the output of its {_SITES[protocol['site']]}, "
        f"{_POOLINGS[protocol['pooling']]}; texts were limited to "
        f"{number(protocol['max_text_tokens'])} tokens."
    )


def layers(run: Outcome) -> str | None:
    chosen, depth = run.settings["analysis"]["layers"], int(run.provenance["depth"])
    if chosen == "all" or not run.findings.series:
        return None
    places = sorted({layer % depth for layer in ([chosen] if isinstance(chosen, int) else chosen)})
    return f"We analysed {layer_list(places)} of {depth}, counting from 0."


def layer_list(places: list[int]) -> str:
    """As in "layers 7, 15 and 22"."""
    return f"layer{'s' * (len(places) > 1)} {listed([str(place) for place in places])}"


def _answered(run: Outcome) -> bool:
    return model_name(run.settings) is not None and "zero_shot/accuracy" in run.findings.metrics


def _frame(run: Outcome) -> tuple[str, str] | None:
    """What the saved prompt has around the filled template, or None if it does not hold that."""
    text = run.findings.tables["predictions"]["text"].iloc[0]
    before, after = (
        re.escape(part).replace(re.escape("{labels}"), "[^\n]+?")
        for part in run.settings["prompt"]["template"].strip().split("{text}")
    )
    found = re.search(before + re.escape(text) + after, run.prompt)
    return (run.prompt[: found.start()], run.prompt[found.end() :]) if found else None
