"""The manual's commands and Python work as they are written. CONTRIBUTING.md has the rules for its blocks."""

import os
import re
import shlex
import shutil
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import click
import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

import chla
from chla.cli import main
from tests.machine import PATIENCE
from tests.manual.pages import GUIDE, PAGES, ROOT, blocks, inline_code

CONTEXT = click.Context(main)
COMMANDS = {name: main.get_command(CONTEXT, name) for name in main.list_commands(CONTEXT)}
CI = [shlex.split(line, comments=True) for line in (ROOT / ".ci/run").read_text().splitlines()]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def is_runnable(page):
    return any(block.language in ("sh", "console", "python") and not block.is_excused for block in blocks(page))


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Do what a page says, starting in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(words):
        match words:
            case ["chla", *arguments]:
                cli(*arguments)
            case ["cd", folder]:
                os.chdir(folder)
            case _:
                assert words in CI, "Neither these tests nor .ci/run can run this. Mark its block."

    def parse(words):
        match words:
            case ["chla", name, *arguments]:
                with mock.patch.object(COMMANDS[name], "callback", return_value=""):
                    cli(name, *arguments)
            case ["python", "-m", module, *_] if module.startswith("benchmarks."):
                assert (ROOT / f"{module.replace('.', '/')}.py").exists()

    def follow(page):
        names = {"chla": chla}
        for block in blocks(page):
            print(block.place)  # A failure's output ends with its block.
            for words in block.commands:
                (parse if block.is_excused else run)(words)
            if block.language == "python":
                code = compile(block.text, block.place, "exec")
                if not block.is_excused:
                    exec(code, names)
            elif block.language == "toml" and (name := re.match(r"# (\S+\.toml)\n", block.text)):
                Path(name[1]).write_text(block.text, "utf-8")
            elif block.language not in ("sh", "console"):
                assert not re.search(r"^(\$ )?(chla|python3?) ", block.text, re.M), "Commands go in an sh block."

    return follow


def test_the_guide_leads_from_an_empty_folder_to_the_files_that_it_names(follow):
    for page in GUIDE:
        follow(page)

    named = {code for page in GUIDE for code in inline_code(page) if re.fullmatch(r"[\w./]+\.(csv|html)", code)}
    assert "page/index.html" in named
    assert [name for name in named if not Path(name).exists()] == []
    assert len(list(Path("first_maps").glob("*/*.tif"))) == len(list(Path("maps").glob("*/*.tif"))) == 60
    check = Path("check.html").read_text("utf-8")
    assert "trained on none of these rows" in check
    assert "shows no drift" in check


def test_the_notebook_calibrates_and_plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    nbformat.validate(notebook)
    # The kernel's ports are chosen before it starts, and another test could take one meanwhile.
    without_ports = Config(KernelManager={"transport": "ipc"} if os.name == "posix" else {})

    NotebookClient(notebook, config=without_ports, startup_timeout=PATIENCE, iopub_timeout=PATIENCE).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(output.get("text", "").startswith("Use this model") for output in outputs)
    assert "image/png" in outputs[-1].data


@each([page for page in PAGES if page not in GUIDE and blocks(page)])
def test_a_page_can_be_followed(page, follow, stand_ins, tmp_path):
    if is_runnable(page):
        shutil.copytree(stand_ins, tmp_path, symlinks=True, dirs_exist_ok=True)

    follow(page)


def test_the_guide_maps_the_real_scene_that_it_downloads(north_sea, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    download = next(block for page in GUIDE for block in blocks(page) if "curl" in block.text)
    (*_, saved, address), command = download.commands
    assert address.endswith(f"/{north_sea.name}")
    shutil.copy(north_sea, saved)

    cli(*command[1:])

    assert chla.open_maps(command[-1])["chla_median"].notnull().sum() > 2000


@each([page for page in PAGES if page.name != "CHANGELOG.md"])
def test_the_options_and_names_in_a_page_exist(page):
    options = {
        name: {option for param in command.get_params(CONTEXT) for option in param.opts + param.secondary_opts}
        for name, command in COMMANDS.items()
    }
    of_other_programs = [words for block in blocks(page) for words in block.commands if words[0] != "chla"]
    for script in re.findall(r"python -m benchmarks\.(\w+)", page.read_text("utf-8")):
        of_other_programs.append(re.findall(r"--[\w-]+", (ROOT / f"benchmarks/{script}.py").read_text("utf-8")))

    for code in inline_code(page):
        shown = set(re.findall(r"(?<!\S)--[\w-]+", code))
        if command := re.match(r"chla ([a-z][\w-]*)", code):
            assert shown <= options[command[1]], code
        elif code.startswith("--"):
            assert shown <= set().union(*options.values(), *of_other_programs), code
    for code in [*inline_code(page), *(block.text for block in blocks(page) if block.language == "python")]:
        for name in re.findall(r"(?<![\w./])chla(?:\.\w+)+", code):
            resolve_name(name)


@pytest.mark.parametrize(
    "block",
    [
        "sh\nchla simulate --out demo --no-such-option",
        "sh\nchla inspect absent.csv",
        "sh\nchla mapp",
        "sh\npython3 bootstrap.py no-such-task",
        "console\n$ chla map scenes",
        "sh\n# Not run by the tests: it is slow.\nchla map scenes --out maps --interval 90",
        "sh\n# Not run by the tests: it is slow.\npython -m benchmarks.absent",
        "python\nassert chla.Flag.CLOUD == 0",
        "\nchla --help",
    ],
)
def test_a_wrong_block_fails(block, follow, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{block}\n```\n")

    with pytest.raises(AssertionError):
        follow(page)
