"""From what users point at to scenes, and to checked products."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import xarray as xr

from chla.errors import ChlaError, explained
from chla.files import stamp_of
from chla.progress import track
from chla.scenes.assembly import scenes_at
from chla.scenes.datasets import DATASET
from chla.scenes.product import Product, without_repeats
from chla.scenes.rasters import files_kept_open
from chla.scenes.scene import PIXELS, is_scene
from chla.scenes.search import (
    NEEDED,
    NotASceneError,
    StuckError,
    UnusableSceneError,
    candidates,
    check_answers,
    listed_scenes,
    read_in_time,
    whole_product,
)
from chla.scenes.windows import block_shape
from chla.settings import SceneSettings

#: Products, folders of products and datasets: one, or several.
Scenes = str | Path | xr.Dataset | Iterable[str | Path | xr.Dataset]
#: Does its work on a product while the scene is open.
Visitor = Callable[[Product, xr.Dataset], None]


def open_scene(scene: str | Path | xr.Dataset, reading: SceneSettings | None = None) -> xr.Dataset:
    """Open an OLCI product lazily. `chla.scenes.scene` describes the dataset.

    Args:
        scene: A product of any supported kind, a folder that holds just one, or a dataset from satpy, xcube or your
            own code. A dataset keeps its steps of time, and one that is a Scene already is returned as it is.
        reading: Changes to the reader's default mask, and facts that the product does not state.
    """
    if isinstance(scene, xr.Dataset):
        return scene if is_scene(scene) else _stacked(steps_of(scene, reading))
    root = whole_product(Path(scene))
    found: list[xr.Dataset] = []
    refusals = []
    seen: set[Path] = set()
    for path in candidates(root):
        if path.resolve() in seen:
            continue
        try:
            with files_kept_open():
                found += islice(scenes_at(path, reading or SceneSettings(), seen), 2)
        except NotASceneError as refusal:
            refusals.append(refusal)
        if len(found) > 1:
            remedy = "Give one product, or a cube as an xarray.Dataset, or use chla.map_scenes."
            raise ChlaError(f"{scene}: holds several scenes. {remedy}")
    if not found:
        raise _no_scene(root, refusals)
    return found[0]


def steps_of(dataset: xr.Dataset, reading: SceneSettings | None = None) -> list[xr.Dataset]:
    """A Scene of rows and columns for each of a dataset's times, whatever its own dimensions are called."""
    return list(scenes_at(dataset, reading or SceneSettings(), set()))


def _stacked(steps: list[xr.Dataset]) -> xr.Dataset:
    """The steps of one grid along a dimension of time. dask keeps them lazy."""
    if len(steps) == 1:
        return steps[0]
    chunks = dict(zip(PIXELS, block_shape(steps[0]), strict=True))
    rasters = [name for name, variable in steps[0].data_vars.items() if "row" in variable.dims]
    lazy_steps = [step.chunk(chunks, token=uuid4().hex) for step in steps]
    return xr.concat(lazy_steps, "time", data_vars=rasters, coords="minimal", compat="override", join="override")


@dataclass
class Survey:
    """What a candidate turned out to be: scenes, a sound file of another kind, or a failure."""

    products: list[Product] = field(default_factory=list)
    refusal: NotASceneError | None = None
    failure: str = ""
    files: list[Path] = field(default_factory=list)  # The real paths of all its files and folders.

    def record(self) -> dict:
        """As JSON values. Failures are not stored: they are tried again."""
        refusal = self.refusal
        return {
            "products": [product.record() for product in self.products],
            "refusal": refusal and [str(refusal.path), refusal.cause, refusal.remedy],
            "is_image": isinstance(refusal, UnusableSceneError),
        }

    @classmethod
    def from_record(cls, record: dict) -> "Survey":
        products = [Product.from_record(product) for product in record["products"]]
        kind = UnusableSceneError if record["is_image"] else NotASceneError
        return cls(products, kind(*record["refusal"]) if record["refusal"] else None)


def survey(where: Path | xr.Dataset, reading: SceneSettings, visit: Visitor | None = None) -> Survey:
    """Look at headers and tie points, within the time limit. A fault of the scene is not raised, but returned.

    No band of a `.SEN3` product is read, but by `visit`.
    """
    subject = where if isinstance(where, Path) else DATASET
    found = Survey()
    files: set[Path] = set()

    def look() -> None:
        stamp = "" if isinstance(where, Path) else uuid4().hex  # Nothing tells whether a dataset has changed.
        with files_kept_open():
            for step, scene in enumerate(scenes_at(where, reading, files)):
                stamp = stamp or stamp_of(sorted(files))
                try:
                    product = Product.of(scene, where, step, reading, stamp)
                    if visit:
                        visit(product, scene)
                    found.products.append(product)
                except Exception as error:  # The other steps of a time axis may be sound.
                    found.failure = explained(error, subject)

    try:
        if isinstance(where, Path):
            check_answers(where, reading.scene_timeout)
        read_in_time(subject, reading.scene_timeout, look)
    except StuckError:
        raise
    except NotASceneError as refusal:
        found.refusal = refusal
    except Exception as error:
        found.failure = explained(error, subject)
    return replace(found, products=list(found.products), files=sorted(files))


def survey_all(reading: SceneSettings, paths: Iterable[Path], visit: Visitor | None = None) -> list[Survey]:
    """A survey for each path. The band files of one scene share theirs."""
    surveys = []
    by_file: dict[Path, Survey] = {}
    for path in paths:
        found = by_file.get(path.resolve()) or survey(path, reading, visit)
        by_file |= dict.fromkeys(found.files, found)
        surveys.append(found)
    return surveys


class Findings(NamedTuple):
    products: list[Product]  # In time order, each granule once in its best version.
    notes: list[str]  # On what was left out or assumed.
    failures: list[str]  # A sentence for each damaged scene, and for each path that gave none.


def find_products(scenes: Scenes, reading: SceneSettings | None = None, visit: Visitor | None = None) -> Findings:
    """Survey every product among `scenes` and in folders below them. One that fails does not stop the rest.

    Args:
        visit: Called with each product while it is open, before repeats are passed over. If it raises, the product
            has failed.
    """
    reading = reading or SceneSettings()
    given = listed_scenes(scenes)
    roots = [whole_product(Path(root)) for root in given if not isinstance(root, xr.Dataset)]
    paths_below: dict[Path, list[Path]] = {
        root: read_in_time(root, reading.scene_timeout, partial(list, candidates(root))) for root in roots
    }
    all_paths = list(dict.fromkeys(path for paths in paths_below.values() for path in paths))
    surveys = survey_all(reading, track(all_paths, "Reading scenes"), visit)
    by_path = dict(zip(all_paths, surveys, strict=True))
    groups = [(root, [by_path[path] for path in paths]) for root, paths in paths_below.items()]
    groups += [(DATASET, [survey(dataset, reading, visit)]) for dataset in given if isinstance(dataset, xr.Dataset)]

    found: dict[Product, None] = {}
    notes = []
    failures = []
    for root, group in groups:
        found |= dict.fromkeys(product for each in group for product in each.products)
        passed_over, failed = shortfall(root, group)
        notes += passed_over
        failures += failed
    check_times(list(found))
    products, repeats = without_repeats(found)
    return Findings(products, [*dict.fromkeys(notes), *repeats, *cautions(products)], [*dict.fromkeys(failures)])


def shortfall(root: Path, found: Sequence[Survey]) -> tuple[list[str], list[str]]:
    """Notes on what was passed over at or below a path, and its failures."""
    refusals = list({str(each.refusal): each.refusal for each in found if each.refusal}.values())
    if not any(each.products or each.failure for each in found):
        return [], [str(_no_scene(root, refusals))]
    notes = []
    for cause, count in Counter(refusal.cause for refusal in refusals).items():
        first = next(refusal for refusal in refusals if refusal.cause == cause)
        others = f" with {count - 1:,} more like it" if count > 1 else ""
        notes.append(f"{first.path}: passed over{others}: {cause}.")
    return notes, [each.failure for each in found if each.failure]


def _no_scene(root: Path, refusals: Sequence[NotASceneError]) -> ChlaError:
    """What to say of a path that gave only these refusals."""
    telling = (each for each in refusals if isinstance(each, UnusableSceneError) or each.path == root)
    return next(telling, ChlaError(f"{root}: holds no scene. {NEEDED}"))


def check_times(found: Sequence[Product]) -> None:
    """Raise if several scenes have taken the one time that the user gave."""
    undated = [product for product in found if product.attrs["time_from"] == "option"]
    if len(undated) > 1:
        raise ChlaError(
            f"{undated[0].path} and {undated[1].path}: --scene-time gives one time, but {len(undated)} scenes have "
            "none. Put each one's date in its file or folder name, and give --scene-time name."
        )


def cautions(products: Sequence[Product]) -> list[str]:
    counts = Counter(product.attrs["caution"] for product in products if product.attrs["caution"])
    return [f"{count:,} {'scene has' if count == 1 else 'scenes have'} {text}." for text, count in counts.items()]
