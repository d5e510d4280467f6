"""The methods paragraph of a run, and that of a sweep from those of its jobs."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from affexp.report.definitions import describe
from affexp.report.export import materials, procedures
from affexp.report.export.prose import cite, code, merged, number, wording
from affexp.report.folder import read_run
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.conditions import Swept, listed
from affexp.results import Outcome


def _tool(run: Outcome) -> str:
    version = run.provenance["affexp_version"]
    method = f"a method for probing the geometry of emotions {cite('choi2026latent')}"
    return f"We used affexp {version}, which builds on {method}."


def _seed(run: Outcome) -> str:
    settings = run.settings
    seeds = {"the folds, class samples and shuffles": settings["seed"]}
    if settings["dataset"]["max_per_class"]:
        seeds["the corpus's sample"] = settings["dataset"]["seed"]
    if "model_commit" in run.provenance:
        is_listed = "{labels}" in settings["prompt"]["template"]
        if is_listed and "zero_shot/accuracy" in run.findings.metrics:
            seeds["the label orders"] = settings["protocol"]["seed"]
        if settings["model"]["weights"] == "random":
            seeds["the random weights"] = settings["protocol"]["seed"]
    return f"The seed was {listed([f'{number(seed)} for {use}' for use, seed in seeds.items()])}."


_SENTENCES: tuple[Callable[[Outcome], str | None], ...] = (
    *(_tool, materials.corpus, materials.preparation, materials.eeg_features, materials.model),
    *(materials.prompt, materials.label_list, materials.answer, materials.activations),
    *(materials.layers, procedures.items, procedures.class_rule, procedures.class_cap),
    procedures.classes,
    *(procedures.probes, procedures.groups, procedures.distance, procedures.norms),
    *(procedures.alignment, procedures.spectrum, procedures.isomap, procedures.umap),
    *(procedures.shape, procedures.dimensions, procedures.uncertainty, procedures.confidence),
    *(procedures.ratings, procedures.transfer, procedures.controls, procedures.steering),
    *(procedures.steered_texts, procedures.vectors, procedures.vector_steering),
    *(procedures.own_steps, procedures.level, procedures.bootstrap, _seed),
)


def run_methods(run: Outcome) -> list[str]:
    """What the run did, in sentences of `prose`."""
    return list(filter(None, _said(run)))


def sweep_methods(sweep: Comparison) -> list[str]:
    """What the finished jobs did. A sentence that holds for only some of them says for which."""
    said = [_said(read_run(job.folder)) for job, _ in sweep.finished]
    first, *rest = (
        one for variants in zip(*said, strict=True) for one in _together(variants, sweep.swept)
    )
    return [first, *_design(sweep), *rest, *_pairing(sweep)]


def _said(run: Outcome) -> list[str]:
    return [sentence(run) or "" for sentence in _SENTENCES]


def _design(sweep: Comparison) -> Iterator[str]:
    jobs = [job for job, _ in sweep.results]
    values = {key: dict.fromkeys(job.swept.get(key, "") for job in jobs) for key in sweep.keys}
    varied = [f"{code(key)} ({', '.join(map(code, values[key]))})" for key in values]
    if len(jobs) > 1:
        yield f"We made {len(jobs)} runs" + (f", varying {listed(varied)}." if varied else ".")
    if missing := len(jobs) - len(sweep.finished):
        yield f"Of these, {missing} did not finish; what follows describes the others."


def _pairing(sweep: Comparison) -> Iterator[str]:
    if names := [describe(metric).name for metric in sweep.paired.table["metric"].unique()]:
        yield (
            f"Where runs measured a metric on the same items ({'; '.join(names)}), we tested its "
            "paired difference, with p corrected across the comparisons by Holm's method."
        )


def _together(sentences: Sequence[str], swept: Sequence[Swept]) -> Iterator[str]:
    """The jobs' versions of one sentence. A job that has none has an empty one."""
    wordings = [wording(sentence) for sentence in sentences]
    for wanted in filter(None, dict.fromkeys(wordings)):
        chosen = [one == wanted for one in wordings]
        sentence = merged([one for one, taken in zip(sentences, chosen, strict=True) if taken])
        if all(chosen):
            yield sentence
        else:
            yield f"{_condition(sentence, chosen, swept)}, {sentence[0].lower()}{sentence[1:]}"


def _condition(sentence: str, chosen: Sequence[bool], swept: Sequence[Swept]) -> str:
    """The fewest settings that tell the chosen jobs from the others, if not in the sentence."""
    share = f"In {sum(chosen)} of the {len(chosen)} finished runs"
    for keys in (keys for count in (1, 2, 3) for keys in combinations(swept[0], count)):
        values: dict[bool, dict[tuple[str, ...], None]] = {True: {}, False: {}}
        for job, taken in zip(swept, chosen, strict=True):
            values[taken][tuple(job.get(key, "") for key in keys)] = None
        if values[True].keys().isdisjoint(values[False]):
            if all(code(value) in sentence for each in values[True] for value in each):
                return share
            named = (
                " and ".join(code(f"{key}={value}") for key, value in zip(keys, each, strict=True))
                for each in values[True]
            )
            return "With " + (" or " if len(keys) == 1 else ", or with ").join(named)
    return share
