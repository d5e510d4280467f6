"""The manual stays true to the code: its keys, defaults, presets, commands, metrics and links."""

import ast
import inspect
import re
import shlex
import sys
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import yaml
from hydra._internal.utils import get_args_parser

import affexp
from affexp.api.checks import prepare
from affexp.api.running import run
from affexp.cli.sweep.plan import planned
from affexp.data.sources import from_frame
from affexp.settings import CONF, make_settings
from affexp.settings.schema import NormsName
from tests.support.commands import LABELS
from tests.support.rated import rated_frame
from tests.support.reading import random_texts

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
REFERENCE = PAGES[ROOT / "docs/reference/keys.md"]
# UMAP takes long to compile, and similarity is a command of its own.
NOT_IN_THIS_RUN = r"umap|^similarity\b"
SUFFIXES = ("md", "txt", "npz", "safetensors", "csv")
COMMANDS = sorted(
    set(
        re.findall(
            r"^(?:python|accelerate) .*?(?:-m |bin/)(affexp\b.*)", "\n".join(PAGES.values()), re.M
        )
    )
)


def rows(text):
    return [line.strip("|").split("|") for line in text.splitlines() if line.startswith("| `")]


def section(title):
    return REFERENCE.split(f"## {title}\n")[1].split("\n## ")[0]


def test_the_reference_lists_every_key_with_its_default():
    settings = make_settings().model_dump(mode="json")
    defaults = {key: settings.pop(key) for key in ("seed", "cache")}
    defaults |= {
        f"{group}.{key}": value for group, keys in settings.items() for key, value in keys.items()
    }
    second = {key: defaults.pop(f"transfer.{key}") for key in settings["dataset"]}
    assert second == settings["dataset"] | {"name": "file"}
    defaults["transfer.*"] = None
    documented = {key.strip("` "): default.strip() for key, default, _ in rows(section("Keys"))}
    assert documented.keys() == defaults.keys()
    for key, default in documented.items():
        assert not default.startswith("`") or yaml.safe_load(default.strip("`")) == defaults[key], (
            key
        )


def test_the_reference_lists_every_preset():
    groups = {path.parent.name for path in CONF.glob("*/*.yaml")} - {"experiment"}
    assert groups <= {row[0].strip("` ") for row in rows(section("Presets"))}
    for group, names in rows(section("Presets")):
        files = {path.stem for path in (CONF / group.strip("` ")).glob("*.yaml")}
        assert set(re.findall("`(.*?)`", names)) == files
    experiments = {row[0].strip("` ") for row in rows(PAGES[ROOT / "docs/guide/sweeps.md"])}
    assert {path.stem for path in (CONF / "experiment").glob("*.yaml")} <= experiments


def test_every_key_that_a_page_or_a_message_names_exists():
    settings = make_settings().model_dump()
    groups = "|".join(set(settings) - {"seed", "cache"})
    nodes = [
        node
        for path in ROOT.glob("affexp/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    strings = [node.value for node in nodes if isinstance(node, ast.Constant)]
    for text in [*PAGES.values(), *(one for one in strings if isinstance(one, str) and " " in one)]:
        prose = re.sub(r"```python.*?```", "", text, flags=re.DOTALL)
        for group, key in re.findall(rf"(?<![\w./-])({groups})\.([a-z_]++)(?!\()", prose):
            assert key in settings[group] or key in SUFFIXES, f"{group}.{key}"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_documented_command_is_accepted(command, tmp_path, monkeypatch):
    module, *arguments = shlex.split(command, comments=True)
    monkeypatch.chdir(tmp_path)
    if module == "affexp":
        with planned(get_args_parser().parse_intermixed_args(arguments), arguments) as plan:
            assert plan.jobs
        return
    calls = []
    front = import_module(module.replace("affexp", "affexp.cli.commands"))
    real = front.run_command

    def without_the_work(usage, action, *keys, **named):
        bind = inspect.signature(action).bind
        real(usage, lambda **values: calls.append(bind(**values)), *keys, **named)

    monkeypatch.setattr(front, "run_command", without_the_work)
    monkeypatch.setattr(sys, "argv", [module, *arguments])
    front.main()
    assert calls


def test_links_and_images_lead_somewhere():
    for path, page in PAGES.items():
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page):
            assert (path.parent / target).exists(), f"{path.name}: {target}"


def test_python_examples_name_what_the_package_exports():
    blocks = "\n".join(re.findall(r"```python\n(.*?)```", "\n".join(PAGES.values()), re.DOTALL))
    used = {
        "".join(names) for names in re.findall(r"\baffexp\.(\w+)|from affexp import (\w+)", blocks)
    }
    assert used and all(getattr(affexp, name) for name in used) and used <= set(affexp.__all__)


@pytest.fixture
def produced(tiny_model, tiny_scorer, tmp_path):
    """The names of a full run's metrics, tables and series."""
    labels = (*LABELS, "disgust", "surprise")
    texts = random_texts(np.resize([3, 5, 9, 7, 4], 720))
    # Only classes that differ have dimensions.
    hints = zip(texts, cycle(labels), cycle([True, True, False]), strict=False)
    texts = [f"{text} {label * hinted}" for text, label, hinted in hints]
    ratings = {"Valence": np.resize([1.0, 2, 3, 5], 720), "Arousal": np.arange(720.0) % 7}
    rated_frame().to_csv(tmp_path / "second.csv")
    settings = make_settings(
        model=tiny_model("llama"),
        dataset={"name": "file", "rating_columns": list(ratings)},
        transfer={"path": tmp_path / "second.csv"},
        analysis={
            "steps": [*make_settings(analysis="full").analysis.steps, "transfer"],
            "umap": False,
            "min_class_count": 5,
            "min_pair_count": 5,
            "permutations": 19,
            "bootstrap": 19,
        },
        steering={
            "scorer": tiny_scorer,
            "samples": 2,
            "route": "both",
            "neutral": "surprise",
            "prompts": ["Write."],
            "max_new_tokens": 3,
            "strengths": [],
        },
    )
    frame = pd.DataFrame({"text": texts, "label": np.resize(labels, len(texts))} | ratings)
    findings = run(prepare(settings, from_frame(frame, settings.dataset))).findings
    return {*findings.metrics, *findings.tables, *(f"layer/{name}" for name in findings.series)}


def listed_under(heading, pages):
    """The names in the first column of every table whose header starts with `heading`."""
    tables = re.findall(rf"^\| (?:{heading}) \|.*\n((?:\|.*\n)+)", "\n".join(pages), re.M)
    names = set()
    for first, meaning, *_ in rows("".join(tables)):
        found = re.findall("`(.*?)`", first)
        # A metric that stands alone "with an interval" brings the interval's two ends.
        if len(found) == 1 and "/" in first and re.search(r"with an? [\w ]*interval", meaning):
            found += [f"{found[0]}_low", f"{found[0]}_high"]
        names.update(found)
    return names


def mismatches(produced, pages):
    """The results that no page defines, and the defined ones that were not produced."""
    names = listed_under(r"Metric|Series|Table|Result|Name \| Meaning", pages)
    values = {
        "norms": "|".join(get_args(NormsName)),
        "axis": "valence|arousal|dominance",
        "effect": "valence|curvature|arousal|dominance",
        "rating": "valence|arousal",
        "rank": r"[1-9]\d*",
        "control": "|".join(listed_under("`<control>`", pages)),
    }

    def pattern(name):
        return re.sub(r"<(\w+)>", lambda found: f"(?:{values[found[1]]})", re.escape(name))

    values["metric"] = "|".join(
        pattern(name) for name in names if re.match(r"(?!control/|layer/)\w+/", name)
    )
    patterns = {name: re.compile(pattern(name)) for name in names}
    undocumented = {
        name for name in produced if not any(one.fullmatch(name) for one in patterns.values())
    }
    absent = {name for name, one in patterns.items() if not any(map(one.fullmatch, produced))}
    return undocumented, {name for name in absent if not re.search(NOT_IN_THIS_RUN, name)}


def test_the_pages_define_exactly_the_metrics_and_tables_of_a_full_run(produced):
    # The emotion vectors' page is compared with a run of its own.
    pages = [page for path, page in PAGES.items() if path.name != "vectors.md"]
    assert mismatches(produced, pages) == (set(), set())

    invented = {
        *("probe/new", "new", "layer/new", "tfidf", "probe/classes_low", "layer/new_r2"),
        *("control/new/probe/classes", "control/tfidf/new", "isomap/trust_gain_new"),
    }
    assert mismatches(produced | invented, pages) == (invented, set())

    promised = {"probe/new", "new/<norms>/p", "layer/new", "new"}
    page = "| Metric | Meaning |\n|---|---|\n" + "".join(f"| `{name}` | |\n" for name in promised)
    assert mismatches(produced, [*pages, page]) == (set(), promised)
