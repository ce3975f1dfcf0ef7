"""Every setting, with its default and limits. Commands, config files and the Python API all use these."""

from chla.settings.base import Settings, Several
from chla.settings.benchmark import BenchmarkSettings
from chla.settings.calibration import CalibrationSettings, SourceSettings, ValidationSettings
from chla.settings.maps import LayerSettings, MapSettings
from chla.settings.scenes import FetchSettings, SceneSettings
from chla.settings.sheets import FileSettings, MatchSettings, SheetSettings, TableSettings
from chla.settings.simulation import SimulationSettings
from chla.settings.summaries import CompositeSettings, PageSettings, SeriesSettings, SiteSettings, SummarySettings

__all__ = [
    "BenchmarkSettings",
    "CalibrationSettings",
    "CompositeSettings",
    "FetchSettings",
    "FileSettings",
    "LayerSettings",
    "MapSettings",
    "MatchSettings",
    "PageSettings",
    "SceneSettings",
    "SeriesSettings",
    "Settings",
    "Several",
    "SheetSettings",
    "SimulationSettings",
    "SiteSettings",
    "SourceSettings",
    "SummarySettings",
    "TableSettings",
    "ValidationSettings",
]
