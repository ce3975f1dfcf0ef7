"""What a batch was asked to make of its scenes."""

import glob
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from chla.files import digest, stamp_of
from chla.maps.suffixes import suffixes_of
from chla.settings import MapSettings, SceneSettings
from chla.version import __version__

if TYPE_CHECKING:
    from chla.model.model import Model


@dataclass(frozen=True)
class Request:
    """The arguments of `map_scenes`."""

    model: "Model | str | Path | None"
    lakes: str | Path | None
    lake_names: str | None
    settings: MapSettings
    reading: SceneSettings
    device: str

    @property
    def suffixes(self) -> list[str]:
        return suffixes_of(self.settings.format)

    def recipe(self, fingerprint: str) -> str:
        """A digest of all that decides a map's content, apart from its scenes and its grid."""
        layers = self.settings.model_dump(mode="json", exclude={"format", "crs", "resolution"})
        return digest(__version__, fingerprint, layers, self.reading.model_dump(mode="json"))

    def stamp(self) -> str:
        """Differs if the request or any of its files may have changed. No file is opened."""
        model = self.model or Path(str(files("chla.model")), "global.safetensors")
        return digest(
            self.recipe(stamp_of([model]) + str(model) if isinstance(model, str | Path) else model.fingerprint),
            self.settings.model_dump(mode="json"),
            self.lakes and [str(self.lakes), self.lake_names, _outlines_stamp(Path(str(self.lakes).partition("|")[0]))],
        )


def _outlines_stamp(path: Path) -> str:
    if path.suffix.lower() == ".vrt" or not path.exists():  # Its shapes lie in other files.
        return uuid4().hex
    # A shapefile is several files, and QGIS saves edits of a GeoPackage in a log beside it.
    return stamp_of([path, *sorted(path.parent.glob(f"{glob.escape(path.stem)}.*"))])
