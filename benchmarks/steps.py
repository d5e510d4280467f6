"""What each default step costs on GoEmotions, starting from SmolLM2-135M's cached readings."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from affexp.analyses.registry import chosen_analyses, run_analyses
from affexp.api.checks import prepare
from affexp.cache import Cache
from affexp.settings import make_settings
from affexp.study.probes import Probes
from affexp.study.stages import Study
from benchmarks.timing import print_table, seconds

PAPER, OURS = ("geometry", "uncertainty"), ("shape", "intervals", "confidence")


def main() -> None:
    read = prepare(make_settings())
    times = {}
    with TemporaryDirectory() as folder:
        study = Study(read.settings, read.readings, read.norms, Cache(Path(folder)))
        for step in (*PAPER, *OURS):
            analyses = [one for one in chosen_analyses(study.settings) if one.step == step]
            times[step] = seconds(partial(run_analyses, study, analyses))[0]
    added = sum(times[step] for step in OURS) / sum(times[step] for step in PAPER)
    print_table([times | {"of these, probes": Probes.seconds, "added share": added}])


if __name__ == "__main__":
    main()
