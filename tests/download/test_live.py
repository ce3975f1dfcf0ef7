"""The real services. This runs only if CHLA_LIVE names a source with which you have an account."""

import os

import pytest

import chla

SOURCE = os.environ.get("CHLA_LIVE")


@pytest.mark.skipif(not SOURCE, reason="downloads about 100 MB; set CHLA_LIVE to eumetsat or copernicus")
def test_a_real_lake_is_fetched_and_mapped(tmp_path):
    scenes = tmp_path / "scenes"
    settings = chla.FetchSettings(source=SOURCE)

    fetched = chla.fetch(scenes, lake="Balaton, Hungary", start="2025-07-01", end="2025-07-02", settings=settings)
    maps = chla.map_scenes(scenes, tmp_path / "maps", lakes=next(scenes.glob("*.geojson")))

    print(fetched, maps, sep="\n")
    assert fetched.files and maps.files
