import shutil

import geopandas
import pytest


@pytest.fixture
def archive(simulated, tmp_path):
    """Three scenes that a test may change."""
    scenes = sorted((simulated / "scenes").iterdir())[:3]
    return [shutil.copytree(scene, tmp_path / "archive" / scene.name) for scene in scenes]


@pytest.fixture
def lakes(simulated, tmp_path):
    geopandas.read_file(simulated / "lakes.geojson").head(2).to_file(tmp_path / "lakes.geojson")
    return tmp_path / "lakes.geojson"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "maps"
