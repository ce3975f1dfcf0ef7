"""What every command has in common: names, help, messages, exit statuses, and care for the user's files."""

import inspect
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import click
import pandas as pd
import pytest

import chla
from chla.cli import main
from chla.workflows.job import Job

STORED = Path(__file__).parents[1] / "stored/job_format_1"
FUNCTIONS = {
    "benchmark": "run_benchmark",
    "calibrate": "calibrate",
    "catalogue": "make_catalogue",
    "composite": "composite",
    "inspect": "inspect",
    "map": "map_scenes",
    "match": "match",
    "page": "make_page",
    "predict": "predict_table",
    "run": "run",
    "series": "series",
    "trends": "trends",
    "validate": "validate",
}
#: A sound call of each command, without --out. The first argument is an input.
FILE_WRITERS = {
    "calibrate": "spectra.csv",
    "match": "samples.csv scene.SEN3",
    "predict": "spectra.csv",
    "series": "maps --lakes lakes.geojson",
    "trends": "series.csv",
    "train-global": "spectra.csv spectra.csv",
    "validate": "spectra.csv",
}
FOLDER_WRITERS = {
    "benchmark": "spectra.csv --target chla",
    "catalogue": "maps",
    "composite": "maps",
    "map": "scene.SEN3",
    "page": "maps --lakes lakes.geojson",
    "run": "job.toml",
}
WRITERS = FILE_WRITERS | FOLDER_WRITERS


def parameters(name):
    command = main.commands[name]
    return command.get_params(click.Context(command))


def options(name):
    return {each.name: each for each in parameters(name) if isinstance(each, click.Option) and each.expose_value}


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, simulated, scene_path):
    folder = tmp_path_factory.mktemp("Étude des lacs")
    shutil.copytree(scene_path, folder / "scene.SEN3")
    shutil.copytree(STORED / "maps", folder / "maps")
    shutil.copy(STORED / "matchups.csv", folder / "spectra.csv")
    for name in "samples.csv", "lakes.geojson":
        shutil.copy(simulated / name, folder)
    (folder / "job.toml").write_text("scenes = 'scene.SEN3'\nout = 'o'")
    (folder / "notes.csv").write_text("lake,note\nA,Ten years of work\n")
    (folder / "series.csv").write_text("lake,site,date,chla_median\nA,,2024-07-20,5\n")
    (folder / "empty").mkdir()
    return folder


@pytest.fixture
def refused(cli, inputs, monkeypatch):
    """Run a command that must fail with one sentence, and leave every file as it was."""
    monkeypatch.chdir(inputs)

    def run(line, *more, status=1):
        before, output = snapshot(), cli(*line.split(), *more, status=status)
        assert snapshot() == before
        *usage, error = output.splitlines()
        assert error.startswith("Error: ") and error.rstrip(")").endswith((".", "?")) and bool(usage) == (status == 2)
        return error

    return run


def test_every_command_that_writes_is_tried_here():
    assert {name for name in main.commands if "out" in options(name)} == {*WRITERS, "simulate", "fetch"}


@pytest.mark.parametrize("name", main.commands)
def test_help_explains_every_option_in_a_sentence(cli, name):
    shown = cli(name, "--help")

    for option in options(name).values():
        assert option.help.endswith(".") and option.opts[-1] in shown


def test_an_option_takes_the_same_values_wherever_it_appears():
    kinds = defaultdict(set)
    for name in set(main.commands) - {"simulate"}:  # Its --lakes and --samples are counts.
        for option in options(name).values():
            kind = option.type.name.removesuffix(" range"), tuple(getattr(option.type, "choices", ()))
            is_comparison = (name, option.name) == ("validate", "model")
            kinds[option.name].add((*kind, option.multiple and not is_comparison))

    assert {name for name, seen in kinds.items() if len(seen) > 1} == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_takes_its_commands_arguments_in_order_and_its_options_by_name(name):
    own = main.commands[name].params
    taken = list(inspect.signature(getattr(chla, FUNCTIONS[name])).parameters)

    first = [each.name for each in own if isinstance(each, click.Argument)] + ["out"] * (name in WRITERS)
    assert taken[: len(first)] == first and {each.name for each in own} <= set(taken)


def test_functions_agree_in_the_order_of_the_options_that_they_share():
    pairs = set()
    for function in FUNCTIONS.values():
        taken = inspect.signature(getattr(chla, function)).parameters.values()
        optional = [each.name for each in taken if each.default is not each.empty and each.kind != each.KEYWORD_ONLY]
        pairs |= set(combinations(optional, 2))

    assert not {(first, second) for first, second in pairs if (second, first) in pairs}


@pytest.mark.parametrize("name", ["match", "calibrate", "map", "series", "composite", "page"])
def test_a_config_file_has_a_key_for_every_option_of_a_step(name):
    job = Job(scenes="s", out="o", lakes="l", series={}, composite={}, page={}).model_dump()

    section = job[name][0] if name == "composite" else job[name]
    keys = {*job, *section, *chla.SceneSettings.model_fields, *(job["match"] if name == "calibrate" else ())}
    assert set(options(name)) - keys <= {"unlabelled"}  # The job's scenes are the unlabelled ones.


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("wrong", ["absent", "empty", "notes.csv"])
def test_a_missing_input_or_one_of_another_kind_is_named(refused, name, wrong):
    assert wrong in refused(f"{name} {wrong}", *WRITERS[name].split()[1:], "--out", "new/result")


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_where_a_folder_is_needed_is_named(refused, name):
    assert "notes.csv: is a file, where a folder" in refused(f"{name} {WRITERS[name]} --out notes.csv/result")


@pytest.mark.parametrize("name", FILE_WRITERS)
@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("notes.csv", "as chla wrote it"),
        ("job.toml", "as chla wrote it"),
        ("empty", "is a folder"),
        (".", "is a folder"),
        ("result.xlsx", "does not write"),
        ("scene.SEN3/wqsf.nc", "does not write"),
    ],
)
def test_an_output_never_takes_the_place_of_something_else(refused, name, out, cause):
    assert cause in refused(f"{name} {FILE_WRITERS[name]} --out {out}")


@pytest.mark.parametrize("name", main.commands)
def test_a_mistyped_option_or_an_empty_path_is_a_usage_error(refused, name):
    assert "No such option" in refused(f"{name} --outt x", status=2)
    if name in WRITERS:
        assert "'--out': the path is empty" in refused(f"{name} {WRITERS[name]} --out", "", status=2)


@pytest.mark.parametrize(
    "line",
    [
        "map scene.SEN3 --out o --interval 90",
        "map scene.SEN3 --out o --workers 0",
        "benchmark --workers 0",
        "match samples.csv scene.SEN3 --out o --min-valid 50",
        "match samples.csv scene.SEN3 --out results/",
        "predict spectra.csv --out -",
        "predict spectra.csv --out o --threshold -1",
        "series maps --out o --timezone CEST",
        "simulate --out o --cloud 50",
    ],
)
def test_a_value_out_of_range_is_a_usage_error_that_names_its_option(refused, line):
    assert f"Invalid value for '{line.split()[-2]}'" in refused(line, status=2)


def test_an_earlier_output_is_replaced_but_not_if_it_is_the_input(cli, inputs, tmp_path):
    first, link = tmp_path / "lac é.csv", tmp_path / "link.csv"
    first.touch()
    link.symlink_to(first)

    cli("predict", inputs / "spectra.csv", "--out", first)
    cli("predict", inputs / "spectra.csv", "--out", link, "--threshold", 7)

    assert "p_above_7" in pd.read_csv(first) and link.is_symlink()
    assert "is an input" in cli("predict", first, "--out", link, status=1)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(cli, inputs, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    assert "a device or a pipe" in cli("predict", inputs / "spectra.csv", "--out", pipe, status=1) and pipe.is_fifo()


def test_an_unwritable_output_is_refused_before_any_work(refused, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions would not stop the superuser.

    assert "new/m.csv: cannot be written (Permission denied)" in refused("match absent absent --out new/m.csv")


def test_ctrl_c_while_writing_keeps_the_earlier_file(cli, inputs, tmp_path, monkeypatch):
    cli("predict", inputs / "spectra.csv", "--out", out := tmp_path / "p.csv")
    earlier = out.read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)

    assert "Interrupted" in cli("predict", inputs / "spectra.csv", "--out", out, "--threshold", 7, status=130)
    assert sorted(tmp_path.iterdir()) == [tmp_path / ".p.csv.chla", out] and out.read_bytes() == earlier


def test_a_pipe_in_a_narrow_encoding_gets_every_name_and_no_error(tmp_path):
    (tmp_path / "job.toml").write_text("scenes = 'Taupō'\nout = 'o'", encoding="utf-8")
    command = [sys.executable, "-m", "chla", "inspect", tmp_path / "job.toml"]

    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)

    assert rb"Taup\u014d" in result.stdout and not result.stderr
