import os
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import HealthCheck, is_hypothesis_test, settings

import chla
from chla.cli import main

ROOT = Path(__file__).parents[1]
# Test processes already fill the cores, and a sum that threads share is rounded differently.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def two_cores():
    """So that chla shares out its work alike on every machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
        yield


@pytest.fixture(autouse=True)
def same_examples_in_any_order(request):
    """Hypothesis draws on the constants of every imported module, and chla imports its own only when they are used."""
    if is_hypothesis_test(request.function):
        for module in pkgutil.walk_packages(chla.__path__, "chla."):
            if module.name != "chla.__main__":
                import_module(module.name)


@pytest.fixture(scope="session")
def real_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs real data in ../shared/data, which is not distributed with chla")
    return folder


@pytest.fixture(scope="session")
def north_sea(real_data):
    """The one real C2RCC scene that has clear pixels."""
    return real_data / "scenes/c2rcc_northsea/O_L2_0001_SNS_2017105095839_v1.0.nc"


@pytest.fixture(scope="session")
def simulated():
    return ROOT / "sample_scenes"


@pytest.fixture(scope="session")
def scene_path(simulated):
    """A simulated scene with cloud and scum."""
    return next((simulated / "scenes").glob("*_20240725T*"))


@pytest.fixture
def scene_copy(scene_path, tmp_path):
    return shutil.copytree(scene_path, tmp_path / "in" / scene_path.name)


@pytest.fixture(scope="session")
def quickstart(tmp_path_factory, worker_id):
    """The folder that configs/regional_calibration.toml writes. Test processes share it, so none may change it."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    out = shared / "quickstart"
    finished = shared / "quickstart.finished"
    with FileLock(shared / "quickstart.lock"):
        if not finished.exists():
            chla.run(ROOT / "configs/regional_calibration.toml", out=out)
            finished.touch()
    return out


@pytest.fixture(scope="session")
def model_path():
    """A model of the simulated samples, stored in format 1."""
    return ROOT / "tests/stored/model_format_1.safetensors"


@pytest.fixture(scope="session")
def model(model_path):
    return chla.load_model(model_path, "cpu")


@pytest.fixture(scope="session")
def model_with_spectra(model_path):
    """A model of stored/job_format_1/matchups.csv that keeps its training spectra."""
    return chla.load_model(model_path.with_name("model_format_1_with_spectra.safetensors"), "cpu")


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH to show the pages in")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def cli():
    """Run a command. It must end with `status`, and never with a traceback."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(part) for part in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
