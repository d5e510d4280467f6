"""The reference pages of metrics and tables. `python -m tests.support.metrics_page` writes them."""

from pathlib import Path

from affexp.report.definitions.entries import common_columns, entries, topic_titles
from affexp.report.definitions.fields import FIELD, FIELDS

FOLDER = Path(__file__).parents[2] / "docs/reference"
NOTE = "<!-- Made from affexp/report/definitions/ by `python -m tests.support.metrics_page`. -->"
METHODS = {
    "Answers": "reading",
    "Tests on the class means": "verdicts",
    "Probes and geometry": "geometry",
    "UMAP": "geometry",
    "Controls and reliability": "controls",
    "Errors and the paper's uncertainty model": "confidence",
    "Confidence": "confidence",
    "Rated texts": "ratings",
    "Transfer": "transfer",
    "Steering": "steering",
    "Emotion vectors": "vectors",
    "Comparing two runs": "geometry",
}
METRICS = """\
A run's report gives the same names and definitions. [Tables](tables.md) has the CSV files.

- A key is that of metrics.json, summary.csv and MLflow. A `layer/` key is a column of layers.csv,
  and has the layer as its MLflow step.
- A metric with an interval has its ends under `KEY_low` and `KEY_high`, at level
  1 − `analysis.alpha`.
- A metric that is undefined is left out, and the console, the report and a run tag say why.
- A claim is **supported** where its test passes at `analysis.alpha`, and otherwise **not shown**,
  which does not mean absent, or **not tested**. Nothing is corrected across claims."""
TABLES = """\
Each table is NAME.csv in a run's folder, and `result.tables[NAME]` in Python. layers.csv has the
`layer/` [metrics](metrics.md). These columns mean the same in every table,
unless it says otherwise:"""


def pages():
    """Each page's text, by its path."""
    return {FOLDER / "metrics.md": _metrics(), FOLDER / "tables.md": _tables()}


def _metrics():
    fields = [(f"`<{name}>`", field.meaning) for name, field in FIELDS.items()]
    parts = ["# Metrics", NOTE, METRICS, _table(("In a key", "Stands for"), fields)]
    for topic in topic_titles():
        parts += [f"## {topic}", f"See [the method](../methods/{METHODS[topic]}.md)."]
        claims = [(_key(e), _prose(e.name), _prose(e.text)) for e in _of("claim", topic)]
        if claims:
            parts.append(_table(("Claim", "Says", "Supported where"), claims))
        metrics = [(_key(e), _prose(e.name), _definition(e)) for e in _of("metric", topic)]
        parts.append(_table(("Key", "Name", "Definition"), metrics))
    return "\n\n".join(parts) + "\n"


def _tables():
    common = [(_key(column), column.text) for column in common_columns()]
    parts = ["# Tables", NOTE, TABLES, _table(("Column", "Meaning"), common)]
    for topic in topic_titles():
        rows = [
            (_key(e), f"{e.name}. {e.text}", "<br>".join(map(_column, e.columns)))
            for e in _of("table", topic)
        ]
        parts += [f"## {topic}", _table(("Table", "Rows", "Further columns"), rows)]
    return "\n\n".join(parts) + "\n"


def _of(kind, topic):
    return [entry for entry in entries(kind) if entry.topic == topic]


def _key(entry):
    return f"`{entry.key}`"


def _prose(text):
    return FIELD.sub(r"*\1*", text)


def _definition(entry):
    return _prose(entry.text) + (f" **Interval:** {entry.interval}" if entry.interval else "")


def _column(entry):
    return f"{_key(entry)} ({_prose(entry.name)}): {_prose(entry.text)}"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |" for line in lines)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
