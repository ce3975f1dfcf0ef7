import numpy as np
import pandas as pd
import pytest

from chla import ChlaError
from chla.bands import bands_in
from chla.training.validation import questions


def table(rows=60, **columns):
    rng = np.random.default_rng(0)
    rrs = pd.DataFrame(rng.uniform(0.001, 0.01, (rows, 4)), columns=["Rrs_490", "Rrs_560", "Rrs_665", "Rrs_709"])
    return rrs.assign(**{"chla": rng.lognormal(2, 1, rows), **columns})


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"lake": np.arange(60) % 12, "date": [f"2021-05-0{n % 7 + 1}T09:{n:02d}" for n in range(60)]},
            {"dates": 7, "lakes": 12},
        ),
        ({"lake": np.arange(60) % 2, "date": "2021-05-01"}, {"samples": 60, "lakes": 2}),
        ({"lake": np.arange(60), "date": [f"2021-05-0{n % 7 + 1}" for n in range(60)]}, {"lakes": 60}),
        ({"sample_id": np.arange(60) // 2}, {"samples": 30}),
    ],
)
def test_validation_asks_what_the_table_can_answer(labelled, columns, expected):
    asked = questions(labelled(table(**columns)))

    assert {question: len(set(groups)) for question, groups in asked.items()} == expected


def test_one_sample_on_two_dates_ties_them_together_and_counts_once(labelled):
    rows = labelled(table(scene_date=np.arange(60) // 5, sample_id=[*range(59), 0])).rows

    assert rows.date_groups[0] == rows.date_groups[59] and len(set(rows.date_groups)) == 11
    assert rows.shares.sum() == 59


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%y", "%d %b %Y", "%Y/%m/%d %H.%M", "%Y%m%d"])
def test_dates_in_any_spelling_give_the_same_days_and_months(labelled, spelling):
    times = pd.date_range("2021-05-28", periods=60, freq="4h")

    found = labelled(table(date=times.strftime(spelling)))

    assert found.matchups["month"].tolist() == times.strftime("%Y-%m").tolist()
    assert len(set(found.rows.date_groups)) == 10


def test_dates_that_fit_either_order_tell_days_apart_but_give_no_month(labelled):
    found = labelled(table(date=[f"0{row % 6 + 1}/07/2021 9.{row:02d}" for row in range(60)]))

    assert len(set(found.rows.date_groups)) == 6 and found.matchups["month"].isna().all()


def test_bands_and_rows_that_are_left_out_are_named(labelled):
    processors = ["polymer"] * 58 + ["c2rcc"] * 2
    found = labelled(table(Rrs_400=[0.002] + [None] * 59, Rrs_510=[None] + [0.003] * 59, processor=processors))

    assert bands_in(found.inputs, "Rrs") == [490, 510, 560, 665, 709] and len(found.rows) == 57
    assert all(words in " ".join(found.notes) for words in ("line 2", "400", "the processor is not polymer"))
    with pytest.raises(ChlaError, match="4 distinct usable samples"):
        labelled(table(rows=4))


def test_lakes_are_told_apart_by_name_and_place(labelled):
    rows = [
        ("Long Lake", 10.0, 50.0),
        ("long  LAKE", 10.1, 50.0),
        ("Long Lake", None, None),
        ("Long Lake", 20.0, 50.0),  # A namesake.
        ("Pond", 10.001, 50.0),
        ("", 179.999, -17.0),
        ("", -179.999, -17.0),
    ]

    found = labelled(table(7, **dict(zip(("lake", "lon", "lat"), zip(*rows, strict=True), strict=True))))

    assert found.rows.lakes.tolist() == [0, 0, 0, 1, 2, 3, 3]
    assert found.rows.lake_groups.tolist() == [0, 0, 0, 0, 1, 2, 2]


@pytest.mark.parametrize("factor", [1e-3, 1e3])
@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (lambda rows: rows.index >= 0, "its values are about 1,000 times"),
        (lambda rows: rows["lake"] == "Lake 2", r"the values of Lake 2 \(about (900|1,000) times"),
        (lambda rows: rows.index.isin([3, 14, 15, 29, 40, 58]), "6 of the values .*line 5, 16, 17, 31, 42, 60"),
    ],
)
def test_labels_in_another_unit_are_refused_by_name(bundled, region, calibrated, wrong, words, factor):
    rows = region(400, noise=0.1).query("chla < 10")  # Far richer ones would be left out.
    is_familiar = np.asarray(bundled.predict_spectra(rows.filter(like="Rrs_"))["flag"] == 0)
    rows = rows[is_familiar].head(60).reset_index()
    rows.loc[wrong(rows), "chla"] *= factor

    with pytest.raises(ChlaError, match=f"{words}.*--trust-labels"):
        calibrated(rows)


def test_a_user_who_knows_better_is_believed(bundled, region, calibrated):
    rows = region(60, shift=np.log(100))

    model = calibrated(rows, trust_labels=True)

    estimates = model.predict_spectra(rows.filter(like="Rrs_"), "simulated", lake=rows["lake"])["chla_median"]
    assert (estimates / rows["chla"]).median() == pytest.approx(1, abs=0.2)


def test_shuffled_labels_leave_the_global_model_as_it_is(bundled, region, calibrated):
    rows = region(80, shift=0.7)
    rows["chla"] = np.random.default_rng(0).permutation(rows["chla"])
    spectra = rows.filter(like="Rrs_")

    model = calibrated(rows)

    assert "The spectra explain nothing of these samples" in " ".join(model.card.statements)
    assert model.predict_spectra(spectra, "simulated", lake=rows["lake"]).equals(bundled.predict_spectra(spectra))
