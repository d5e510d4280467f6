"""Which entry of references.bib a model, a corpus or a set of norms has, and a paper's share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from affexp.report.export.prose import cite, code, own_citation

# By the publisher's own ids alone: a copy under another name may have been tuned.
_MODELS = {
    r"HuggingFaceTB/SmolLM2-[\d.]+[MB](-Instruct)?": "allal2025smollm2",
    r"(openai-community/)?gpt2(-medium|-large|-xl)?": "radford2019language",
    r"google/gemma-2-\d+b(-it)?": "gemma2024gemma2",
    r"mistralai/Mistral-7B(-Instruct)?-v0\.1": "jiang2023mistral",
    r"meta-llama/Meta-Llama-3-\d+B(-Instruct)?": "meta2024llama3",
    r"Qwen/Qwen2\.5-[\d.]+B(-Instruct)?": "qwen2024qwen25",
    r"google/flan-t5-\w+": "chung2022scaling",
    r"(distilbert/)?distilbert-base-uncased(-finetuned-sst-2-english)?": "sanh2019distilbert",
}
_CORPORA = {
    "goemotions": f"the single-label comments of GoEmotions {cite('demszky2020goemotions')}",
    "emobank": f"EmoBank {cite('buechel2017emobank')}",
    "demo": "affexp's demonstration corpus, which is model-written and model-labelled",
    "stories": "affexp's stories, which are model-written and model-labelled",
}
_NORMS = {
    "glasgow": f"the Glasgow Norms {cite('scott2019glasgow')}",
    "anew": f"ANEW {cite('bradley1999affective')}",
    "warriner": f"the norms of English lemmas {cite('warriner2013norms')}",
    "nrc_vad": f"NRC-VAD {cite('mohammad2018obtaining')}",
}
_TERMS = "Figures may plot its ratings, which stay under its terms."
# What the user must check where an entry is cited.
CAUTIONS = {
    "bradley1999affective": f"ANEW is cited in its 1999 edition: check that it is yours. {_TERMS}",
    "mohammad2018obtaining": f"NRC-VAD is cited as of 2018: check your version. {_TERMS}",
    "warriner2013norms": f"Warriner et al.'s set is under CC BY-NC-ND 3.0. {_TERMS}",
}


def model_cited(name: str) -> str:
    """A model's name and citation. A folder goes by its last part, which hides the user's path."""
    for pattern, key in _MODELS.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return f"{code(name)} {cite(key)}"
    return _own("model", name if re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) else _last_part(name))


def corpus_cited(section: Mapping[str, Any]) -> str:
    """What the settings of `dataset` or `transfer` name, with its citation."""
    name, path = section["name"], section["path"]
    if name in _CORPORA:
        return _CORPORA[name]
    if not path:
        return f"our own data {own_citation('the data that you gave in Python')}"
    if name == "hub":
        parts = [f"{key} {code(section[key])}" for key in ("subset", "split") if section[key]]
        return ", ".join([_own("data set", path), *parts])
    return _own("data", ", ".join(map(_last_part, [path] if isinstance(path, str) else path)))


def norms_cited(norms: str, section: Mapping[str, Any]) -> str:
    """A set of norms with its citation. `section` holds the settings of `norms`."""
    return _NORMS.get(norms) or f"the norms in {_own('norms', _last_part(section[norms]))}"


def bibliography(keys: Iterable[str], notes: Sequence[str]) -> str:
    """The entries of these keys, under the notes as comments."""
    text = (files(__package__) / "references.bib").read_text(encoding="utf-8")
    entries = {re.split("[{,]", entry)[1]: entry for entry in text.strip().split("\n\n")}
    # BibTeX starts an entry at any @, also in a comment.
    comments = [f"% {note.replace('@', ' at ')}" for note in notes]
    return "\n\n".join([*comments, *(entries[key] for key in keys)]) + "\n"


def _own(kind: str, name: str) -> str:
    return f"{code(name)} {own_citation(f'the {kind} {name}')}"


def _last_part(path: str) -> str:
    return PurePath(path).name or path
