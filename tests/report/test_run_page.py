import json
import re

import pandas as pd

from affexp.report.run_page import run_page
from tests.report.outcomes import coordinates, outcome


def test_the_explorer_is_coloured_by_the_norms_of_the_map():
    points = coordinates(["joy", "fear"], [0])
    tables = {
        "coordinates": points,
        "norms": pd.DataFrame({"norms": "glasgow", "label": ["joy", "fear"], "valence": [1, 2]}),
    }

    def valence(shown):
        page = run_page(outcome(tables=tables | {"map": shown}), [])
        return json.loads(re.search('id="explorer-data".*?>(.*?)</script>', page)[1])["valence"]

    assert valence(points.assign(norms="anew", valence=[8.5, float("nan")])) == [8.5, None]
    assert valence(points) == [None, None]
