"""Typed, validated settings. Their defaults live in conf/."""

from affexp.settings.build import make_settings, validate
from affexp.settings.presets import CONF, Presets
from affexp.settings.schema import (
    AnalysisSettings,
    DatasetSettings,
    ModelSettings,
    NormsSettings,
    PromptSettings,
    ProtocolSettings,
    Settings,
    SteeringSettings,
)

__all__ = [
    "CONF",
    "AnalysisSettings",
    "DatasetSettings",
    "ModelSettings",
    "NormsSettings",
    "Presets",
    "PromptSettings",
    "ProtocolSettings",
    "Settings",
    "SteeringSettings",
    "make_settings",
    "validate",
]
