"""From the cells of a view to what is known of the place as a whole."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from chla.flags import Flag, has, is_clear
from chla.layers import named_thresholds
from chla.maps.stored import StoredMap, sites_in
from chla.settings.summaries import PlaceSettings
from chla.summaries.averaging import Look
from chla.summaries.cells import Cells
from chla.summaries.places import Place
from chla.summaries.views import View

#: The most telling comes first.
STATUSES = BLOOM, SEEN, BARELY_SEEN, NOT_SEEN = "possible surface bloom", "seen", "barely seen", "not seen"
_MIN_OFFSHORE_CELLS = 3
_CAUTIONS = (
    Flag.NEAR_SHORE,
    Flag.UNFAMILIAR_SPECTRUM,
    Flag.DOUBTFUL_REFLECTANCE,
    Flag.OTHER_PROCESSOR,
    Flag.BEYOND_CALIBRATED_RANGE,
)
_CAUTION_SHARE = 0.25  # Of the cells in a mean.


@dataclass(frozen=True, eq=False, slots=True)
class Observation:
    """A place in one overpass.

    Attributes:
        packed_mean: `mean`, packed. An archive may have a million observations.
        shares_above: The expected share of the seen area above each threshold.
        hidden_by: The commonest reason for a blank cell.
    """

    place: Place
    time: datetime
    status: str
    packed_mean: np.ndarray | None
    shares_above: tuple[float, ...]
    bloom_area_km2: float
    share_seen: float
    cells: int
    hidden_by: str
    caution: str
    maps: list[StoredMap]
    repeats: int

    @property
    def mean(self) -> Look | None:
        """Of the place's water, unless too little was seen."""
        return None if self.packed_mean is None else Look.unpacked(self.packed_mean)


def observe(view: View, settings: PlaceSettings) -> Observation:
    cells, cell_km2 = Cells.of(view.values), (view.area.grid.cell_metres / 1000) ** 2
    counted = _counted_cells(view, cells)
    known, seen = counted & cells.known, counted & is_clear(cells.flag)
    share_known = known.sum() / counted.sum()
    bloom_cells = (view.area.water & cells.bloom).sum()  # With the shore, where scum gathers.
    # A map of a whole scene knows nothing of the outline.
    flag, guessed = (cells.flag | ~view.area.offshore * Flag.NEAR_SHORE.bits)[known], cells.guessed[known]

    thresholds = named_thresholds(settings).values()
    mean, shares_above = None, (np.nan,) * len(thresholds)
    if known.any() and share_known >= settings.min_seen:
        own, dates = cells.estimates.take(known), min(_sampled_dates(view.place, m["sampled_sites"]) for m in view.maps)
        mean = Look.at_cells(own, flag, dates).area_mean(guessed, known.sum() * cell_km2, share_known)
        shares_above = tuple(float(own.exceedance(threshold).mean()) for threshold in thresholds)
    cautions = {"scum_guessed": guessed} | {bit.label: has(flag, bit) for bit in _CAUTIONS}
    return Observation(
        place=view.place,
        time=view.maps[0].time,
        status=BLOOM if bloom_cells else SEEN if mean else BARELY_SEEN if known.any() else NOT_SEEN,
        packed_mean=mean.packed() if mean else None,
        shares_above=shares_above,
        bloom_area_km2=bloom_cells * cell_km2,
        share_seen=seen.sum() / counted.sum(),
        cells=int(seen.sum()),
        hidden_by=_commonest_reason(cells.flag[counted & ~seen]),
        caution=" ".join(name for name, applies in cautions.items() if applies.sum() > _CAUTION_SHARE * len(flag)),
        maps=view.maps,
        repeats=view.repeats,
    )


def _counted_cells(view: View, cells: Cells) -> np.ndarray:
    """The offshore cells, or all of the water where there are too few."""
    water = view.area.water
    offshore = view.area.offshore & ~has(cells.flag, Flag.NEAR_SHORE)
    # The cells of a site or a pond reach onto land, which is no unseen water.
    wet = water & ~has(cells.flag, Flag.LAND | Flag.OUTSIDE_LAKE)
    if view.place.site:
        offshore = offshore & wet
    # Without an outline, cloud over land would pass for open water.
    certain = offshore if view.place.lake else offshore & cells.known
    return offshore if certain.sum() >= _MIN_OFFSHORE_CELLS else wet if wet.any() else water


def _commonest_reason(blank: np.ndarray) -> str:
    if not len(blank):
        return ""
    highest_bits = np.frexp(blank.astype(np.float32))[1] - 1
    return Flag(1 << int(np.bincount(highest_bits).argmax())).label


@lru_cache(maxsize=1 << 14)
def _sampled_dates(place: Place, sampled_sites: str) -> float:
    """On how many dates the model's samples come from this place's lake."""
    longitude, latitude, dates = sites_in(sampled_sites).T
    lake = Place.of_lake(place.lake) if place.lake else place
    return float(dates[lake.holds(longitude, latitude)].max(initial=0))
