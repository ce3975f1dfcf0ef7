from tests.spectra_fixtures import *  # noqa: F403
