"""Each processor's own chlorophyll-a comes along in mg m^-3."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chla
from chla.scenes.dimap import open_dimap
from tests.scenes import formats as f


@pytest.mark.parametrize(
    ("dataset", "name", "stored", "attributes"),
    [
        (f.c2rcc, "conc_chl", np.abs, {"units": "mg m^-3"}),
        (f.polymer, "logchl", np.log10, {}),
        (f.acolite, "chl_re_gons", np.abs, {}),
        (f.wfr_subset, "CHL_NN", np.log10, {"units": "lg(re mg.m-3)"}),
        (f.wfr_subset, "CHL_NN", np.log10, {}),
        (f.wfr_subset, "CHL_NN", np.log10, {"units": "mg.m-3", "log10_scaled": "true"}),
        (f.wfr_subset, "CHL_NN", np.abs, {"units": "mg.m-3"}),
        (f.l2gen, "chlor_a", np.abs, {"units": "mg m^-3"}),
    ],
)
def test_logarithms_are_undone_and_gaps_kept(dataset, name, stored, attributes, frame, tmp_path):
    frame = frame.cut(slice(20), slice(30))
    truth = np.geomspace(0.1, 300, 600, dtype="f4").reshape(20, 30)
    truth[0, 0] = np.nan
    groups = dataset(frame)
    (groups["geophysical_data"] if isinstance(groups, dict) else groups)[name] = f.YX, stored(truth), attributes

    scene = chla.open_scene(f.write_netcdf(tmp_path / "s.nc", groups))

    assert_allclose(scene["processor_chla"], truth, rtol=1e-5)
    scene.to_netcdf(tmp_path / "saved.nc")
    assert_allclose(chla.open_scene(tmp_path / "saved.nc")["processor_chla"], truth, rtol=1e-5)


def test_a_product_serves_without_its_own_chlorophyll(scene_copy):
    (scene_copy / "chl_nn.nc").write_bytes(b"cut off")
    assert chla.open_scene(scene_copy)["processor_chla"].isnull().all()

    (scene_copy / "chl_nn.nc").unlink()
    assert "processor_chla" not in chla.open_scene(scene_copy)


def test_snaps_logarithmic_scaling_is_undone(frame, tmp_path):
    frame = frame.cut(slice(20), slice(30))
    subset = f.wfr_subset(frame).assign(CHL_NN=(f.YX, np.full((20, 30), 150, "u1"), {"scale_factor": 0.01}))
    path = f.write_dimap(tmp_path / "s.dim", subset, frame)
    said = "CHL_NN</BAND_NAME><PHYSICAL_UNIT>mg.m-3</PHYSICAL_UNIT><LOG10_SCALED>true</LOG10_SCALED>"
    path.write_text(path.read_text().replace("CHL_NN</BAND_NAME>", said))

    assert_allclose(chla.open_scene(path)["processor_chla"], 10**1.5, rtol=1e-5)


def test_c2rccs_formula_for_chlorophyll_is_worked_out(frame, tmp_path):
    frame = frame.cut(slice(20), slice(30))
    path = f.write_dimap(
        tmp_path / "s.dim", f.c2rcc(frame).assign(iop_apig=(f.YX, np.full((20, 30), 0.5, "f4"))), frame
    )
    formula = "conc_chl</BAND_NAME><EXPRESSION>pow(iop_apig, 1.04) * 21.0</EXPRESSION>"
    path.write_text(path.read_text().replace("formula</BAND_NAME>", formula))

    assert_allclose(chla.open_scene(path)["processor_chla"], 21 * 0.5**1.04, rtol=1e-6)


def test_the_formula_in_a_real_product_is_understood(real_data):
    path = real_data / "scenes/dimap_c2rcc_olci/C2RCC_max_flag_test.dim"
    pigment = np.fromfile(path.with_suffix(".data") / "iop_apig.img", ">f4")

    assert_allclose(open_dimap(path).array("conc_chl").decoded().ravel(), 21 * pigment**1.04, rtol=1e-6)
