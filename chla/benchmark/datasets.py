"""Data sets: simulated ones, arrays in a folder, the paper's public sets, and any table."""

import hashlib
import tomllib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from chla.density import MixtureSimulator
from chla.density.distributions import Scale
from chla.errors import ChlaError
from chla.files import staged
from chla.settings import FileSettings, TableSettings
from chla.tables.reading import read_table
from chla.tables.table import Table, left_out_notes, listed, numbers
from chla.tables.vocabulary import plain

PUBLIC_SETS = tomllib.loads(Path(__file__).with_name("public_sets.toml").read_text("utf-8"))
_DOWNLOADABLE = [name for name, facts in PUBLIC_SETS.items() if "target" in facts]
_SIMULATED = {"simulated_1d": 1, "simulated_8d": 8}
_MIN_ROWS = 80
_SIMULATED_ROWS = 14_000  # The protocol's 4000, and 10,000 to test on.
_LEAST_SHARE = 0.8  # A column with fewer numbers is text, or would cost more rows than it is worth.
INSTALL_EXTRA = 'In chla\'s folder, run: pip install ".[benchmark]"'


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features of shape (rows, features) and a label for each row. A simulated set keeps its `truth`."""

    name: str
    X: np.ndarray
    y: np.ndarray
    truth: MixtureSimulator | None = None

    def checked(self, source: object) -> "Dataset":
        if self.X.ndim != 2 or not self.X.shape[1] or self.y.shape != self.X.shape[:1]:
            problem = f"has X of shape {self.X.shape} and y of shape {self.y.shape}. Give (rows, features) and (rows,)"
        elif not (np.isfinite(self.X).all() and np.isfinite(self.y).all()):
            problem = "holds NaN or infinite values. Drop or fill those rows"
        elif len(self.y) < _MIN_ROWS:
            problem = f"has {len(self.y)} usable rows. Give at least {_MIN_ROWS}"
        elif np.ptp(self.y) == 0:
            problem = "has the same target in every row. Choose a target that varies"
        else:
            return self
        raise ChlaError(f"{source}: {problem}.")

    def standardised(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """X and y as estimators see them: standardised over the whole set, as in the paper."""
        return self._x_scale(self.X[rows]), Scale.of(self.y)(self.y[rows])

    @cached_property
    def _x_scale(self) -> Scale:
        return Scale.of(self.X)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.X.tobytes() + self.y.tobytes()).hexdigest()

    @property
    def is_published(self) -> bool:
        """Whether the paper has figures for a set of this name and size."""
        return self.name in PUBLIC_SETS and list(self.X.shape) == PUBLIC_SETS[self.name]["shape"]


def simulated(features: int) -> Dataset:
    """An equal mixture of five random Gaussians."""
    truth = MixtureSimulator(features)
    return Dataset(f"simulated_{features}d", *truth.sample(_SIMULATED_ROWS), truth)


def read_arrays(path: Path) -> Dataset:
    """A .npz file that holds X and y."""
    try:
        with np.load(path) as file:
            X, y = (np.asarray(file[name], np.float64) for name in "Xy")
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ChlaError(f"{path}: cannot be read ({error}). Write it with numpy.savez(path, X=X, y=y).") from error
    return Dataset(path.stem, X, y).checked(path)


def named_sets(names: tuple[str, ...], folder: Path | None, downloads: Path) -> list[Dataset]:
    """Sets by name. With no names, all in the folder, or with no folder the simulated ones."""
    paths = {path.stem: path for path in sorted(folder.glob("*.npz"))} if folder else {}
    if folder and not paths:
        raise ChlaError(f"{folder}: is not a folder of .npz files. Give one whose files each hold arrays X and y.")
    known = list(dict.fromkeys([*paths, *_DOWNLOADABLE, *_SIMULATED]))
    if unknown := [name for name in names if name not in known]:
        raise ChlaError(f"There is no set '{unknown[0]}'. Give --data a folder with it, or use: {', '.join(known)}.")
    datasets = []
    for name in dict.fromkeys(names or paths or _SIMULATED):
        path = paths.get(name, downloads / f"{name}.npz")
        if name in _DOWNLOADABLE and not path.exists():
            download(name, path)
        datasets.append(simulated(_SIMULATED[name]) if name in _SIMULATED and name not in paths else read_arrays(path))
    return datasets


def download(name: str, path: Path) -> None:
    """Fetch a set and store it as X and y in the .npz file `path`."""
    facts = PUBLIC_SETS[name]
    remedy = f"Put {name}.npz in a folder for --data."
    try:
        if "uci" in facts:
            table = import_module("ucimlrepo").fetch_ucirepo(id=facts["uci"]).data.original
        else:
            table = import_module("sklearn.datasets").fetch_openml(data_id=facts["openml"], as_frame=True).frame
        table = table.drop(columns=facts.get("unused", [])).apply(pd.to_numeric, errors="coerce").dropna()
        table = table[table[facts["target"]] != facts.get("missing")]
    except ImportError as error:
        raise ChlaError(f"{name}: downloading it needs {error.name}. {INSTALL_EXTRA}") from error
    except Exception as error:  # The clients raise classes of their own.
        raise ChlaError(f"{name}: cannot be downloaded ({error}). {remedy}") from error
    y = table.pop(facts["target"]).to_numpy(np.float64)
    if table.shape != tuple(facts["shape"]):
        raise ChlaError(f"{name}: came with shape {table.shape}, not the paper's {tuple(facts['shape'])}. {remedy}")
    if "log_offset" in facts:
        y = np.log(y + facts["log_offset"])
    with staged(path) as scratch:
        np.savez(scratch, X=table.to_numpy(np.float64), y=y)


def read_dataset(path: Path, target: str, ignore: Sequence[str], settings: FileSettings) -> tuple[Dataset, list[str]]:
    """Every other numeric column is a feature. Also returns sentences on what was used and left out."""
    table_settings = TableSettings(**settings.model_dump())
    table = read_table(path, lambda row: plain(target) in map(plain, row), f'a column "{target}"', table_settings)
    target, *ignored = (_column(table, name) for name in [target, *ignore])
    y = numbers(table, target)
    if y.isna().all():
        raise ChlaError(f'{table.source}: column "{target}" holds no numbers. Give a numeric --target.')
    columns = pd.DataFrame({name: numbers(table, name) for name in table.cells if name not in (target, *ignored)})
    used = [name for name in columns if columns[name][y.notna()].notna().mean() >= _LEAST_SHARE]
    if not used:
        raise ChlaError(f"{table.source}: has no numeric column beside the target. Add some to predict it from.")
    reason = pd.Series("", index=y.index).mask(columns[used].isna().any(axis=1), "a feature is blank or not a number")
    reason = reason.mask(y.isna(), "the target is blank or not a number")
    notes = [f'Predicting "{target}" from {listed(used, 40)}.', *left_out_notes(reason)]
    if unused := [name for name in columns if name not in used]:
        notes.append(f"Left out {listed(unused)}: over a fifth of the cells are blank or not numbers.")
    X = np.ascontiguousarray(columns.loc[reason == "", used], np.float64)
    return Dataset(path.stem, X, y[reason == ""].to_numpy()).checked(table.source), notes


def _column(table: Table, name: str) -> str:
    matches = [column for column in table.cells.columns if plain(column) == plain(name)]
    if len(matches) > 1 and name in matches and f"{name} " not in matches:
        return name
    if len(matches) != 1:
        raise ChlaError(f'{table.source}: has {len(matches)} columns "{name}". Name one of: {listed(table.cells, 40)}.')
    return matches[0]
