"""The columns of a corpus's table, as the settings ask for them."""

from dataclasses import dataclass

from affexp.data.one_hot import evident_one_hot
from affexp.data.ratings import rating_names
from affexp.data.section import key
from affexp.data.tables import Column, Table
from affexp.data.word_forms import listed_words
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings

TEXT_NAMES = (
    *("text", "texts", "sentence", "utterance", "comment", "comment text", "content", "tweet"),
    *("tweet text", "message", "body", "review", "post", "document", "situation"),
)
LABEL_NAMES = (
    *("label", "labels", "emotion", "emotions", "emotion label", "class", "category"),
    *("sentiment", "feeling", "target", "gold", "gold label"),
)


def column_of_texts(setting: str | None, chosen: str | None) -> Column:
    """The column of texts: the one `chosen` by the key `setting`, or else one of a usual name."""
    return Column("text", TEXT_NAMES, setting, chosen, preferred=("text",))


@dataclass(frozen=True)
class Places:
    """Where a corpus's columns are in one table. `ratings` is keyed by each rating's name."""

    text: int
    label: int | None
    one_hot: tuple[int, ...]
    ratings: dict[str, int]
    group: int | None

    @property
    def read(self) -> list[int]:
        """The columns that make up the corpus, all but that of the groups."""
        label = [] if self.label is None else [self.label]
        return [self.text, *label, *self.one_hot, *self.ratings.values()]


@dataclass(frozen=True)
class CorpusColumns:
    """The columns to read. With `ratings`, a `label` that was not chosen may be absent."""

    text: Column
    label: Column | None
    one_hot: tuple[Column, ...]
    ratings: tuple[Column, ...]
    group: Column | None

    @classmethod
    def of(cls, dataset: DatasetSettings) -> "CorpusColumns":
        ratings = _listed("rating", "rating_columns", dataset.rating_columns)
        one_hot = _listed("label", "label_columns", dataset.label_columns)
        if dataset.label_column and dataset.label_columns is not None:
            raise AffexpError(f"Set {key('label_column')} or {key('label_columns')}, not both.")
        no_label = one_hot or (ratings and dataset.label_columns == ())
        group = Column("group", ("group",), key("group_column"), dataset.group_column)
        return cls(
            column_of_texts(key("text_column"), dataset.text_column),
            None if no_label else _label_column(dataset.label_column),
            one_hot,
            ratings,
            group if group.chosen else None,
        )

    @property
    def needed(self) -> tuple[Column, ...]:
        """The columns by which a header is known."""
        label = [self.label] if self.label and (self.label.chosen or not self.ratings) else []
        return (self.text, *label, *self.one_hot, *self.ratings)

    def find(self, table: Table) -> Places:
        """The columns' places in this table."""
        text, rated = table.find(self.text), list(map(table.find, self.ratings))
        group = table.find(self.group) if self.group else None
        label, one_hot = None, list(map(table.find, self.one_hot))
        if self.label and self.label not in self.needed:
            rest = table.without([*rated, group])
            label = rest.find(self.label) if self.label.matches(rest.header) else None
        elif self.label:
            if not self.label.chosen and not self.label.matches(table.header):
                one_hot = evident_one_hot(table, (text, group))
            label = None if one_hot else table.find(self.label)
        names = rating_names([table.header[place] for place in rated])
        at = Places(text, label, tuple(one_hot), dict(zip(names, rated, strict=True)), group)
        if twice := [place for place in at.read if at.read.count(place) > 1]:
            raise AffexpError(
                f"{table.source}: the column {table.header[twice[0]]!r} is taken twice. "
                f"{key('text_column')}, {key('label_column')}, {key('label_columns')} and "
                f"{key('rating_columns')} must differ."
            )
        return at


def _label_column(chosen: str | None) -> Column:
    return Column(
        "label",
        LABEL_NAMES,
        key("label_column"),
        chosen,
        preferred=("emotion", "emotions", "emotion label"),
        beaten=("sentiment", "class", "category", "target"),
        spread=() if chosen else listed_words(),
        advice=f" A column of 0 and 1 for each label goes in {key('label_columns')}, and numeric "
        f"ratings in {key('rating_columns')}.",
    )


def _listed(role: str, setting: str, names: str | tuple[str, ...] | None) -> tuple[Column, ...]:
    listed = [names] if isinstance(names, str) else names or ()
    return tuple(Column(role, (role,), key(setting), name) for name in listed)
