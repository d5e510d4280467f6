"""Store what a released affexp writes, for test_formats.py to open with today's code.

usage: python tests/released/make_archive.py CHECKOUT_OF_8996e18
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

ARCHIVE = Path(__file__).with_name("8996e18.tar.xz")
# The stored files name their folder, so it is one that says nothing about the machine.
ORIGIN = Path("/tmp/affexp-released")

INPUTS = """
import pandas as pd
from transformers import AutoModelForSequenceClassification as Classifier, AutoTokenizer
from tests.support.models import save_tiny_model
from tests.support.reading import random_texts

sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=2, head_dim=4)
save_tiny_model("llama", "model", num_attention_heads=2, tie_word_embeddings=True, **sizes)
save_tiny_model("distilbert", "encoder")
Classifier.from_pretrained("encoder", id2label={0: "NEGATIVE", 1: "POSITIVE"}).save_pretrained(
    "scorer"
)
AutoTokenizer.from_pretrained("encoder").save_pretrained("scorer")
labels = ["anger", "fear", "joy", "love", "pride", "sadness"] * 60
texts = [
    f"{text} {label}" if item % 5 else text
    for item, (text, label) in enumerate(zip(random_texts([3, 5, 4, 6] * 90), labels))
]
pd.DataFrame({"text": texts, "label": labels}).to_csv("texts.csv", index=False)
pd.DataFrame({"text": random_texts([2, 4, 6, 8, 10], seed=1)}).to_csv("new.csv", index=False)
"""
STUDY = """model=hf model.name=model model.device=cpu dataset=file dataset.path=texts.csv
analysis.items=all analysis.min_class_count=5 analysis.min_pair_count=3 analysis.permutations=19
analysis.bootstrap=19 analysis.max_rank=2"""
RUN = """hydra.sweep.dir=run model.dtype=float32 analysis=full steering.scorer=scorer
steering.samples=2 steering.random_directions=2 steering.max_new_tokens=3
steering.strengths=[0.1]"""
SWEEP = """-m hydra.sweep.dir=sweep model.dtype=float32,bfloat16 analysis=geometry
analysis.distance=cosine"""
KEPT = ["model", "texts.csv", "scored.csv", "cache/readings", "run", "sweep", "mlflow.sql"]


def main(checkout):
    environment = {
        "PATH": os.defpath,
        "PYTHONPATH": str(Path(checkout).resolve()),
        "PYTHONDONTWRITEBYTECODE": "1",
        "AFFEXP_CACHE": "cache",
        "HF_HUB_OFFLINE": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "OMP_NUM_THREADS": "1",
        "LOGNAME": "user",
    }

    def python(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=ORIGIN, env=environment, check=True)

    ORIGIN.mkdir()
    python("-c", INPUTS)
    for arguments in (RUN, SWEEP):
        python("-m", "affexp", *arguments.split(), *STUDY.split())
    python("-m", "affexp.predict", "run=run", "input=new.csv", "output=scored.csv")
    with closing(sqlite3.connect(ORIGIN / "mlflow.db")) as store:
        (ORIGIN / "mlflow.sql").write_text("\n".join(store.iterdump()), encoding="utf-8")
    # Pictures and pages are large and are never read back, so only their names are kept.
    for path in ORIGIN.rglob("*"):
        if path.suffix in (".png", ".svg", ".pdf", ".html"):
            path.write_bytes(b"")
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name in KEPT:
            archive.add(ORIGIN / name, name, filter=anonymous)
    shutil.rmtree(ORIGIN)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
