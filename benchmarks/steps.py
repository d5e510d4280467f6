"""What each default step costs on GoEmotions, starting from SmolLM2-135M's cached readings."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from affexp.analyses.gathering import gather
from affexp.api.checks import prepare
from affexp.api.running import STEPS
from affexp.cache import Cache
from affexp.settings import make_settings
from affexp.study.stages import Study
from benchmarks.timing import print_table, seconds

PAPER, OURS = ("geometry", "uncertainty"), ("shape", "intervals", "confidence")


def main() -> None:
    read = prepare(make_settings())
    times = {}
    with TemporaryDirectory() as folder:
        study = Study(read.settings, read.readings, read.norms, Cache(Path(folder)))
        for step in (*PAPER, *OURS):
            analyses = {name: one for name, one in STEPS[step].items() if name != "umap"}
            times[step] = seconds(partial(gather, study, analyses))[0]
    added = sum(times[step] for step in OURS) / sum(times[step] for step in PAPER)
    print_table([times | {"of geometry, probes": study.probes.seconds, "added share": added}])


if __name__ == "__main__":
    main()
