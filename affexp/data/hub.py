"""Hugging Face data sets, through the optional `datasets` library."""

from functools import lru_cache
from typing import Any

from pyarrow.types import is_struct

from affexp.data import limits
from affexp.data.columns import CorpusColumns
from affexp.data.files import File, refuse_url
from affexp.data.items import Items
from affexp.data.section import choice, key
from affexp.data.table_items import table_items
from affexp.data.tables import Table
from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.settings.schema import DatasetSettings


def hub_items(dataset: DatasetSettings) -> Items:
    """The items of every split, unless one is named. They are fetched once in a process."""
    if not isinstance(dataset.path, str):
        raise AffexpError(f"{choice('hub')} needs {key('path')}: one data set's id or folder.")
    folder = user_path(dataset.path)
    local = tuple(File.at(path) for path in sorted(folder.rglob("*")) if path.is_file())
    if not local and not dataset.path.startswith("hf://"):
        refuse_url(key("path"), dataset.path)
    path = str(folder.absolute()) if local else dataset.path
    named = not dataset.label_names
    return _read(path, dataset.subset, dataset.split, CorpusColumns.of(dataset), named, local)


@lru_cache(maxsize=2)
def _read(
    path: str,
    subset: str | None,
    split: str | None,
    columns: CorpusColumns,
    named: bool,
    local: tuple[File, ...],
) -> Items:
    try:
        import datasets
    except ImportError:
        raise AffexpError(f"{choice('hub')} needs an extra: pip install 'affexp[hub]'.") from None
    try:
        if any(file.path.name == "state.json" for file in local):
            loaded = datasets.load_from_disk(path)
            loaded = loaded[split] if split else loaded
        else:
            loaded = datasets.load_dataset(path, subset, split=split)
    # The library's errors for a missing, gated or malformed data set share no other base.
    except Exception as error:
        raise AffexpError(
            f"Cannot load the data set {path}. Check {key('path')}, {key('subset')} and "
            f"{key('split')}; a gated one needs `hf auth login`. The cause: {error!r}"
        ) from None
    parts = loaded if isinstance(loaded, dict) else {split or "all": loaded}
    limits.check_rows(path, sum(map(len, parts.values())))
    tables = (_table(f"{path} ({name})", part, named) for name, part in parts.items())
    return table_items(tables, columns)


def _table(source: str, part: Any, named: bool) -> Table:
    def column(place: int) -> list[Any]:
        name = part.column_names[place]
        values, feature = part[name][:], part.features[name]
        # A column of lists of labels keeps their names one level down.
        names = getattr(getattr(feature, "feature", feature), "names", None)
        return [_label(value, names, named) for value in values] if names else values

    def typed(place: int) -> list[Any] | None:
        # Images and sounds are stored as structures, and decoding them all would take long.
        stored = part.features.arrow_schema.field(place).type
        return None if is_struct(getattr(stored, "value_type", stored)) else list(column(place))

    return Table(source, "row", part.column_names, range(len(part)), column, typed=typed)


def _label(value: Any, names: list[str], named: bool) -> Any:
    """A class label's name. -1 marks a row whose label is withheld."""
    if isinstance(value, list):
        return _label(value[0], names, named) if len(value) == 1 else value
    if value is None or value < 0:
        return None
    return names[value] if named else value
