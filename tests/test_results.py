import pandas as pd
import pytest

from affexp.errors import AffexpError
from affexp.results import Findings

VALUES = {"metrics": 1, "series": {0: 1}, "tables": pd.DataFrame(), "omitted": "why", "files": b""}


@pytest.mark.parametrize("kind", VALUES)
def test_findings_that_share_a_name_do_not_merge(kind):
    first, second = (Findings(**{kind: {name: VALUES[kind]}}) for name in "ab")
    assert list(getattr(first | second, kind)) == ["a", "b"]
    with pytest.raises(AffexpError, match=f"'a' among their {kind}"):
        first | second | first
