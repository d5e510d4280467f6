"""The vectors as llama.cpp's control vectors: a GGUF file for each label."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from affexp.analyses.vectors.saved import FORMAT, EmotionVectors
from affexp.cache import content_key
from affexp.errors import Undefined

_NAME_CHARACTERS = 48
_WINDOWS_DEVICE = re.compile("con|prn|aux|nul|(com|lpt)[1-9¹²³]")
_MEANING = (
    "The emotion vector of this label, as long as the layer's typical activation. direction.N is "
    "added to the output of block N, counted from 0, so the scale is affexp's strength."
)


def file_name(label: str) -> str:
    """A label's file in the run's folder.

    A label that is no plain lower-case name gets a hash, so that two never share a file, even
    where the file system ignores case.
    """
    stem = re.sub(r"[^\w-]+", "_", label.lower())[:_NAME_CHARACTERS].lstrip("-")
    if stem != label or _WINDOWS_DEVICE.fullmatch(stem):
        stem += f"_{content_key(label)[:8]}"
    return f"vectors/{stem}.gguf"


def control_vectors(vectors: EmotionVectors, architecture: str) -> dict[str, bytes]:
    """Each label's file, which holds its vector of `vectors.layer` alone."""
    from gguf import GGUFWriter

    if not vectors.layer:
        raise Undefined("llama.cpp cannot steer layer 0. Set vectors.layer to a later one.")
    about = {"format": FORMAT, "meaning": _MEANING, "model": vectors.model}
    about["commit"] = vectors.source.model_commit if vectors.source else ""
    about["notice"] = " ".join(vectors.notices)
    files = {}
    # The writer takes only a path.
    with TemporaryDirectory() as folder:
        for label in vectors.labels:
            writer = GGUFWriter(path := Path(folder, "vector.gguf"), "controlvector")
            writer.add_string("controlvector.model_hint", architecture)
            writer.add_uint32("controlvector.layer_count", 1)
            for key, value in (about | {"label": label}).items():
                writer.add_string(f"affexp.{key}", value)
            writer.add_tensor(f"direction.{vectors.layer}", vectors.push(label).astype("f4"))
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            files[file_name(label)] = path.read_bytes()
    return files
