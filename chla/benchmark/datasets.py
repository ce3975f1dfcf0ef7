"""Data sets: simulated ones, arrays in a folder, the paper's public sets, and any table."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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

MIN_ROWS = 80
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

    @classmethod
    def checked(cls, name: str, X: np.ndarray, y: np.ndarray, source: object) -> "Dataset":
        if X.ndim != 2 or not X.shape[1] or y.shape != X.shape[:1]:
            problem = f"has X of shape {X.shape} and y of shape {y.shape}. Give (rows, features) and (rows,)"
        elif not (np.isfinite(X).all() and np.isfinite(y).all()):
            problem = "holds NaN or infinite values. Drop or fill those rows"
        elif len(y) < MIN_ROWS:
            problem = f"has {len(y)} usable rows. Give at least {MIN_ROWS}"
        elif np.ptp(y) == 0:
            problem = "has the same target in every row. Choose a target that varies"
        else:
            return cls(name, X, y)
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
        return self.name in PUBLIC_SETS and self.X.shape == PUBLIC_SETS[self.name].shape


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
    return Dataset.checked(path.stem, X, y, path)


@dataclass(frozen=True)
class PublicSet:
    """Where a set comes from, and how it becomes the paper's.

    Attributes:
        shape: Rows and features in the paper.
        unused: Columns that are neither features nor the target.
        missing: A code in the target for rows that the paper drops.
        log_offset: If given, y is ln(target + this).
    """

    shape: tuple[int, int]
    repository: str = ""
    number: int = 0
    target: str = ""
    unused: tuple[str, ...] = ()
    missing: float | None = None
    log_offset: float | None = None


PUBLIC_SETS = {
    "air_quality": PublicSet((7674, 12), "UCI", 360, "CO(GT)", ("Date", "Time"), missing=-200),
    "appliances": PublicSet((19_735, 27), "UCI", 374, "Appliances", ("date",)),
    "chlorophyll_simulated": PublicSet((35_007, 12)),
    "electric": PublicSet((2_049_280, 6), "UCI", 235, "Global_active_power", ("Date", "Time")),
    "elevators": PublicSet((16_599, 18), "OpenML", 216, "Goal", log_offset=0),
    "parkinsons": PublicSet((5875, 20), "UCI", 189, "total_UPDRS", ("subject#",)),
    "protein": PublicSet((45_730, 9), "OpenML", 44963, "RMSD", log_offset=1),
    "song_year": PublicSet((515_345, 90), "OpenML", 44027, "year"),
}
_DOWNLOADABLE = [name for name, each in PUBLIC_SETS.items() if each.repository]
_SIMULATED = {"simulated_1d": 1, "simulated_8d": 8}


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
    public = PUBLIC_SETS[name]
    source = f"{name} ({public.repository} set {public.number})"
    remedy = f"Put {name}.npz in a folder for --data."
    try:
        table = _fetch(public).drop(columns=list(public.unused)).apply(pd.to_numeric, errors="coerce").dropna()
        table = table[table[public.target] != public.missing]
    except ImportError as error:
        raise ChlaError(f"{source}: needs {error.name}. {INSTALL_EXTRA}") from error
    except Exception as error:  # The clients raise classes of their own.
        raise ChlaError(f"{source}: cannot be downloaded ({error}). {remedy}") from error
    X = table.drop(columns=public.target).to_numpy(np.float64)
    y = table[public.target].to_numpy(np.float64)
    if X.shape != public.shape:
        raise ChlaError(f"{source}: came with shape {X.shape}, not the paper's {public.shape}. {remedy}")
    with staged(path) as scratch:
        np.savez(scratch, X=X, y=y if public.log_offset is None else np.log(y + public.log_offset))


def _fetch(public: PublicSet) -> pd.DataFrame:
    if public.repository == "UCI":
        from ucimlrepo import fetch_ucirepo

        return fetch_ucirepo(id=public.number).data.original
    from sklearn.datasets import fetch_openml

    return fetch_openml(data_id=public.number, as_frame=True).frame


def read_dataset(path: Path, target: str, ignore: Sequence[str], settings: FileSettings) -> tuple[Dataset, list[str]]:
    """Every other numeric column is a feature. Also returns sentences on what was used and left out."""

    def is_header(row: list[str]) -> bool:
        return plain(target) in map(plain, row)

    table = read_table(path, is_header, f'a column "{target}"', TableSettings(**settings.model_dump()))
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
    return Dataset.checked(path.stem, X, y[reason == ""].to_numpy(), table.source), notes


def _column(table: Table, name: str) -> str:
    matches = [column for column in table.cells.columns if plain(column) == plain(name)]
    if len(matches) > 1 and name in matches and f"{name} " not in matches:
        return name
    if len(matches) != 1:
        raise ChlaError(f'{table.source}: has {len(matches)} columns "{name}". Name one of: {listed(table.cells, 40)}.')
    return matches[0]
