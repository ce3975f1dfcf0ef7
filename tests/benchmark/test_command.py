import re
import runpy
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

from chla.benchmark import datasets
from chla.benchmark.datasets import simulated
from chla.benchmark.protocol import METHODS, METRICS, BenchmarkMethod, plan_trials
from chla.density import MDN, WMDN, LinearGaussian
from chla.report.benchmark import findings, summarise, write_benchmark_page
from chla.settings import BenchmarkSettings
from chla.workflows import benchmarking
from chla.workflows.job import read_config

QUICK = ["--method", "linear", "--labels", 50, "--workers", 1]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2)).round(4)
    return pd.DataFrame(
        {"name": "pond", "a": x[:, 0], "b": x[:, 1], "Depth": (x @ [3, 1] + rng.normal(size=400)).round(4)}
    )


def means(out):
    return pd.read_csv(out / "summary.csv").set_index(["method", "metric"])["mean"]


def test_with_no_data_it_scores_simulators_against_their_truth(cli, tmp_path):
    output = cli("benchmark", "--out", tmp_path, *QUICK, "--method", "mdn-paper", "--seeds", 1, "--set", "simulated_1d")

    nll = means(tmp_path)[:, "nll"]
    assert "simulated_1d is simulated data" in output and "simulated data" in (tmp_path / "benchmark.html").read_text()
    assert nll["truth"] < nll["mdn-paper"] < nll["linear"]


def test_the_pipeline_and_a_config_run(cli, tmp_path, monkeypatch, capsys):
    """The script works in this process and the config in two others. Few steps and test rows save time."""
    root = Path(__file__).parents[2]
    monkeypatch.setattr("chla.density.WMDN", partial(WMDN, max_steps=20))
    monkeypatch.setitem(METHODS, "mdn", BenchmarkMethod(partial(MDN, max_steps=20)))
    monkeypatch.setattr(datasets, "_SIMULATED_ROWS", 4500)
    monkeypatch.setattr(benchmarking, "_SECONDS_BEFORE_WORKERS", np.inf)
    monkeypatch.setattr(sys, "argv", ["pipeline", str(tmp_path / "script")])
    (tmp_path / "job.toml").write_text("out = 'job'\n[benchmark]\nmethod = 'linear'\nlabels = 100\nseeds = 2\njobs = 2")

    runpy.run_path(str(root / "pipelines/benchmark.py"))
    printed = capsys.readouterr().out
    monkeypatch.setattr(benchmarking, "_SECONDS_BEFORE_WORKERS", 0)
    cli("run", tmp_path / "job.toml")

    script, job = (pd.read_csv(tmp_path / name / "runs.csv").drop(columns="seconds") for name in ("script", "job"))
    assert len(script.round(6).merge(job.round(6))) == 3  # Two seeds of the linear model, and the truth.
    assert set(script["method"]) == {"truth", "mdn", "gp", "linear"} and np.isfinite(script["nll"]).all()
    assert re.search(r"log-likelihood is 0\.\d\d below the truth's", printed)
    assert read_config(root / "configs/benchmark.toml").benchmark.study == ("main", "shift")


def test_a_table_gives_the_same_scores_however_it_was_saved(cli, frame, tmp_path):
    frame.to_csv(tmp_path / "clean.csv", index=False)
    (tmp_path / "odd.csv").write_text("\ufeffMy ponds\n\n" + frame.to_csv(index=False, sep=";", decimal=",") + ";;;\n")

    for name in "clean", "odd":
        output = cli("benchmark", tmp_path / f"{name}.csv", "--target", "depth", "--out", tmp_path / name, *QUICK)

    assert 'from "a", "b"' in output and 'Left out "name"' in output
    assert_allclose(means(tmp_path / "odd"), means(tmp_path / "clean"))
    assert means(tmp_path / "clean")["linear", "rmse"] == pytest.approx(1, abs=0.15)


def test_an_interrupted_run_resumes_and_changed_data_is_run_again(cli, frame, tmp_path, monkeypatch):
    fits, real = [], benchmarking.fit_together

    def counted(estimators, arguments):
        if len(fits) == 1:
            fits.append("stop")
            raise KeyboardInterrupt
        fits.append(len(estimators))
        real(estimators, arguments)

    def run(out, seeds=13, status=0):
        table = tmp_path / "t.csv"
        cli("benchmark", table, "--target", "Depth", "--out", tmp_path / out, "--seeds", seeds, *QUICK, status=status)

    frame.to_csv(tmp_path / "t.csv", index=False)
    run("unbroken")
    monkeypatch.setattr(benchmarking, "fit_together", counted)
    run("out", status=130)
    run("out")
    run("out")

    assert fits == [10, "stop", 3] and means(tmp_path / "out").equals(means(tmp_path / "unbroken"))
    frame.assign(a=frame["a"] ** 2).to_csv(tmp_path / "t.csv", index=False)
    run("out", seeds=2)
    assert fits[3:] == [2]


def test_a_sets_name_stays_text(cli, frame, tmp_path):
    name = "=<b>$x^$"
    np.savez(tmp_path / f"{name}.npz", X=frame[["a", "b"]], y=frame["Depth"])

    cli("benchmark", "--data", tmp_path, "--out", tmp_path / "out", *QUICK)

    assert "=&lt;b&gt;$x^$" in (page := (tmp_path / "out/benchmark.html").read_text()) and name not in page
    assert set(pd.read_csv(tmp_path / "out/runs.csv")["dataset"]) == {f"'{name}"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t.csv"], "--target"),
        (["t.csv", "--target", "price"], 'a column "price"'),
        (["t.csv", "--target", "name"], "holds no numbers"),
        (["t.csv", "--target", "a", "--ignore", "b", "--ignore", "depth"], "no numeric column"),
        (["short.csv", "--target", "a"], "has 20 usable rows"),
        (["--set", "protien"], "no set 'protien'"),
        (["--data", "nowhere"], "not a folder of .npz files"),
        (["--data", "."], "cut.npz: cannot be read"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, frame, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)
    frame[:20].to_csv("short.csv", index=False)
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")

    assert message in cli("benchmark", *arguments, *QUICK, status=1)
    assert not (tmp_path / "benchmark").exists()


def test_a_download_is_prepared_as_the_papers_file_or_refused(cli, tmp_path, monkeypatch):
    """The repository's client is a stand-in here, and its table is simulated."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(9357, 12))).rename(columns=str)
    table = table.assign(
        Date="3/10/2004", Time="18:00:00", **{"CO(GT)": np.where(table.index < 7674, table["0"], -200)}
    )
    client = SimpleNamespace(fetch_ucirepo=lambda id: SimpleNamespace(data=SimpleNamespace(original=table)))
    monkeypatch.setitem(sys.modules, "ucimlrepo", client)

    datasets.download("air_quality", tmp_path / "air.npz")
    table = table[1:]

    assert_allclose(np.load(tmp_path / "air.npz")["X"][:, 0], np.load(tmp_path / "air.npz")["y"])
    assert "not the paper's (7674, 12)" in cli("benchmark", "--set", "air_quality", "--out", tmp_path, status=1)


def test_each_study_pairs_a_method_with_its_twin_without_wlr(tmp_path, monkeypatch):
    fits = set()

    def fit_cheaply(estimators, arguments):
        for estimator, rows in zip(estimators, arguments, strict=True):
            fits.add((type(estimator).__name__, estimator.gamma, len(rows["y"]), len(rows["X_unlabelled"])))
            estimator.predict_distribution = LinearGaussian().fit(**rows).predict_distribution

    monkeypatch.setattr(benchmarking, "fit_together", fit_cheaply)
    studies = ["gamma", "unlabelled"]
    settings = BenchmarkSettings(method=["flow-wlr", "gp"], labels=[300, 100], study=studies, seeds=1, workers=1)

    runs = benchmarking.Runner(tmp_path, settings, "cpu").run(plan_trials([simulated(1)], settings))

    forced = {("Flow", gamma, 100, 2900) for gamma in (0.01, 0.1, 1, 10, 100)}
    assert fits == forced | {("Flow", gamma, 100, rows) for gamma in (0, (0, 1, 8)) for rows in (0, 100, 1000, 2900)}
    assert runs["method"].value_counts().to_dict() == {"flow": 9, "flow-wlr": 9}


def runs_of(nll):
    return pd.DataFrame(
        {"study": "main", "dataset": "air_quality", "labels": 100, "level": None, "method": method, "seed": seed}
        | dict.fromkeys(METRICS, value)
        | {"tuned": ""}
        for method, values in nll.items()
        for seed, value in enumerate(values)
    )


@pytest.mark.parametrize(
    ("wmdn", "gp", "verdict", "record"),
    [
        ([1, 2, 3], [1.1, 2.1, 3.12], "wmdn is best.", "wins 1, ties 0"),
        ([1, 2, 3], [1.2, 1.9, 3.1], "wmdn and gp tie for best.", "wins 0, ties 1"),
        ([1, 2, -5, -5], [0.9, 1.899], "gp is best", "ties 0 and loses 1"),  # wmdn alone ran the easy seeds.
        ([1], [2], "One seed cannot show", "One seed"),
    ],
)
def test_the_page_names_the_winner_on_shared_seeds_and_a_tie_is_not_bold(wmdn, gp, verdict, record, tmp_path):
    runs = runs_of({"wmdn": wmdn, "gp": gp})
    summary = summarise(runs, [])
    found = findings(summary, runs)

    write_benchmark_page(tmp_path / "page.html", summary[summary["metric"] == "nll"], found, [])

    table = (tmp_path / "page.html").read_text().split("<table>")[1]
    assert verdict in found[0] and record in " ".join(found)
    assert (table.count("<b>"), table.count(">tie<")) == ((1, 0) if "is best" in verdict else (0, 2))


def test_the_page_has_each_studys_gain_from_wlr(tmp_path):
    pair = runs_of({"mdn": [0.5, 0.7], "wmdn": [0.3, 0.5]})
    levels = {"shift": np.nan, "dimension": 4, "unlabelled": 0, "gamma": 10}
    runs = pd.concat([pair.assign(study=study, level=level) for study, level in levels.items()], ignore_index=True)

    write_benchmark_page(tmp_path / "page.html", summarise(runs, []), [], [])

    page = (tmp_path / "page.html").read_text()
    assert page.count("0.200 ± 0.000") == 4 and "(mdn 2, wmdn 2)" in page


def test_every_method_gets_the_same_rows(tmp_path, monkeypatch):
    given = []

    def fit_cheaply(estimators, arguments):
        given.extend(arguments)
        for estimator, rows in zip(estimators, arguments, strict=True):
            estimator.predict_distribution = LinearGaussian().fit(**rows).predict_distribution

    monkeypatch.setattr(benchmarking, "fit_together", fit_cheaply)
    settings = BenchmarkSettings(method=list(METHODS), labels=50, seeds=1, workers=1)

    runs = benchmarking.Runner(tmp_path, settings, "cpu").run(plan_trials([simulated(2)], settings))

    assert len(given) > len(METHODS) and runs.query("method != 'truth'")["nll"].nunique() == 1
    for arguments in given:
        assert_equal(arguments, given[0])


def test_a_summary_worked_by_hand():
    runs = runs_of({"mdn": [0.5, 0.7], "wmdn": [0.4, 0.4], "wmdn-paper": [0.9, 0.92], "gp": [0.1, np.nan]})

    summary = summarise(runs, ["air_quality"])

    cells = summary.set_index(["method", "metric"])
    assert cells.loc[("wmdn", "wlr_gain"), ["mean", "se"]].tolist() == pytest.approx([0.2, 0.1])
    assert cells.loc[("wmdn-paper", "nll"), "published"] == 0.40 and np.isnan(cells.loc[("gp", "nll"), "mean"])
    assert "published NLL in 0 of 1 cases (not air_quality at 100)" in " ".join(findings(summary, runs))
    assert summarise(runs, [])["published"].isna().all()
