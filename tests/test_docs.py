"""The manual stays true to the code: its keys, defaults, presets, commands and links."""

import ast
import inspect
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from hydra._internal.utils import get_args_parser

import affexp
from affexp.cli.sweep.plan import planned
from affexp.settings import CONF, make_settings

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
REFERENCE = PAGES[ROOT / "docs/reference/keys.md"]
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
