"""The columns of a corpus's table, as the settings ask for them."""

from dataclasses import dataclass

from affexp.data.ratings import rating_names
from affexp.data.section import key
from affexp.data.tables import Column, Table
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


def text_column(setting: str | None, chosen: str | None) -> Column:
    return Column("text", TEXT_NAMES, setting, chosen, preferred="text")


@dataclass(frozen=True)
class Places:
    """Where a corpus's columns are in one table. `ratings` is keyed by each rating's name."""

    text: int
    label: int | None
    ratings: dict[str, int]
    group: int | None


@dataclass(frozen=True)
class CorpusColumns:
    """The columns to read. With `ratings`, a `label` that was not chosen may be absent."""

    text: Column
    label: Column | None
    ratings: tuple[Column, ...]
    group: Column | None

    @classmethod
    def of(cls, dataset: DatasetSettings) -> "CorpusColumns":
        listed = dataset.rating_columns or ()
        ratings = [listed] if isinstance(listed, str) else listed
        label = Column("label", LABEL_NAMES, key("label_column"), dataset.label_column)
        group = Column("group", ("group",), key("group_column"), dataset.group_column)
        return cls(
            text_column(key("text_column"), dataset.text_column),
            None if ratings and dataset.label_columns == () else label,
            tuple(Column("rating", (name,), key("rating_columns"), name) for name in ratings),
            group if group.chosen else None,
        )

    @property
    def needed(self) -> tuple[Column, ...]:
        """The columns by which a header is known."""
        label = [self.label] if self.label and (self.label.chosen or not self.ratings) else []
        return (self.text, *label, *self.ratings)

    def find(self, table: Table) -> Places:
        """The columns' places in this table."""
        text, rated = table.find(self.text), list(map(table.find, self.ratings))
        group = table.find(self.group) if self.group else None
        label = None
        if self.label in self.needed:
            label = table.find(self.label)
        elif self.label and self.label.matches((rest := table.without([*rated, group])).header):
            label = rest.find(self.label)
        if text == label or text in rated or label in rated:
            raise AffexpError(
                f"{key('text_column')}, {key('label_column')} and {key('rating_columns')} must "
                "differ."
            )
        names = rating_names([table.header[place] for place in rated])
        return Places(text, label, dict(zip(names, rated, strict=True)), group)
