"""The manual stays true to the code: its keys, defaults, presets, commands and links."""

import ast
import inspect
import re
import shlex
import sys
import tomllib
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
CHANGELOG = ROOT / "CHANGELOG.md"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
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


def section(title, page=REFERENCE):
    return page.split(f"## {title}\n")[1].split("\n## ")[0]


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(path):
    """The file and the anchor of each link or image that stays within the repository."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(path))
    return [((path.parent / file).resolve() if file else path, anchor) for file, anchor in found]


def anchors(path):
    """The anchors that GitHub makes from the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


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
        words = re.sub(r"```python.*?```", "", text, flags=re.DOTALL)
        for group, key in re.findall(rf"(?<![\w./-])({groups})\.([a-z_]++)(?!\()", words):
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


def test_the_reference_lists_every_command_and_extra():
    page = PAGES[ROOT / "docs/reference/commands.md"]
    modules = ROOT.glob("affexp/cli/commands/*.py")
    commands = {path.stem for path in modules if b"def main(" in path.read_bytes()}
    assert set(re.findall(r"^\| `python -m affexp\.(\w+)`", page, re.M)) == commands
    extras = "".join(row[0] for row in rows(section("Extras", page)))
    assert set(re.findall("`(.*?)`", extras)) == set(PROJECT["optional-dependencies"])


def test_links_and_images_lead_somewhere():
    broken = [
        f"{path.relative_to(ROOT)}: {file.name}#{anchor}"
        for path in [*PAGES, CHANGELOG]
        for file, anchor in links(path)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page_and_every_image_is_shown():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/*/*.md")) <= {file for file, _ in links(index)}
    assert set(ROOT.glob("docs/images/*")) <= {file for path in PAGES for file, _ in links(path)}


def test_the_guide_takes_half_an_hour_at_200_words_a_minute():
    guide = [page for path, page in PAGES.items() if path.parent.name == "guide"]
    assert sum(len(page.replace("|", " ").split()) for page in guide) <= 30 * 200


def test_the_architecture_names_every_package_and_only_files_that_exist():
    page = PAGES[ROOT / "docs/reference/architecture.md"]
    named = set(re.findall(r"`([a-z_/]+(?:/|\.py))`", page))
    assert {f"{path.parent.name}/" for path in ROOT.glob("affexp/*/__init__.py")} <= named
    missing = {name for name in named if not any(ROOT.glob(f"affexp/**/{name}"))}
    assert {name for name in missing if not (ROOT / name).exists()} == set()


def test_python_examples_name_what_the_package_exports():
    blocks = "\n".join(re.findall(r"```python\n(.*?)```", "\n".join(PAGES.values()), re.DOTALL))
    used = {
        "".join(names) for names in re.findall(r"\baffexp\.(\w+)|from affexp import (\w+)", blocks)
    }
    assert used and all(getattr(affexp, name) for name in used) and used <= set(affexp.__all__)
