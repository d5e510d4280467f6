"""How a language model lays out emotions inside itself."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affexp.analyses.vectors.saved import EmotionVectors
    from affexp.api.notebook import Result, analyse, analyse_features
    from affexp.api.predict import predict_emotions
    from affexp.api.trace import trace_emotions
    from affexp.errors import AffexpError, Undefined
    from affexp.lm.direction import Direction
    from affexp.results import Findings
    from affexp.study.stages import Study

    __version__: str

__all__ = [
    "AffexpError",
    "Direction",
    "EmotionVectors",
    "Findings",
    "Result",
    "Study",
    "Undefined",
    "analyse",
    "analyse_features",
    "predict_emotions",
    "trace_emotions",
]

# Imported on first use, so that `--help` does not wait for torch.
_HOMES = {
    "AffexpError": "errors",
    "Direction": "lm.direction",
    "EmotionVectors": "analyses.vectors.saved",
    "Findings": "results",
    "Result": "api.notebook",
    "Study": "study.stages",
    "Undefined": "errors",
    "analyse": "api.notebook",
    "analyse_features": "api.notebook",
    "predict_emotions": "api.predict",
    "trace_emotions": "api.trace",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("affexp")
    if name not in _HOMES:
        raise AttributeError(f"module 'affexp' has no attribute {name!r}")
    return getattr(import_module(f"affexp.{_HOMES[name]}"), name)
