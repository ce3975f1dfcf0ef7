"""From what users point at to checked products."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import xarray as xr

from chla.errors import ChlaError, explained
from chla.files import stamp_of
from chla.progress import track
from chla.scenes.opening import scenes_at
from chla.scenes.overpasses import without_repeats
from chla.scenes.product import Product
from chla.scenes.refusals import NEEDED, NotASceneError, UnusableSceneError
from chla.scenes.scene import source_of
from chla.scenes.search import candidates, listed_scenes
from chla.scenes.storage.formats import whole_product
from chla.settings import SceneSettings

#: Products, folders of products and datasets: one, or several.
Scenes = str | Path | xr.Dataset | Iterable[str | Path | xr.Dataset]


#: What messages call a scene that has no file.
DATASET = Path("xarray.Dataset")
#: Does its work on a product while the scene is open.
Visitor = Callable[[Product, xr.Dataset], None]


@dataclass
class Survey:
    """What a candidate turned out to be: scenes, a sound file of another kind, or a failure.

    Attributes:
        files: The real paths of all its files and folders.
    """

    products: list[Product] = field(default_factory=list)
    refusal: NotASceneError | None = None
    failure: str = ""
    files: list[Path] = field(default_factory=list)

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
        kind, refusal = UnusableSceneError if record["is_image"] else NotASceneError, record["refusal"]
        products = [Product.from_record(product) for product in record["products"]]
        return cls(products, refusal and kind(Path(refusal[0]), *refusal[1:]))


def survey(where: Path | xr.Dataset, reading: SceneSettings, visit: Visitor | None = None) -> Survey:
    """Look at headers and tie points. No band file of a `.SEN3` product is opened, unless `visit` reads it."""
    found, files, stamp = Survey(), set[Path](), ""
    subject = where if isinstance(where, Path) else DATASET
    try:
        for address, scene in scenes_at(where, reading, files, checked_bands=0):
            # Nothing tells whether a dataset has changed, so it always counts as new.
            stamp = stamp or (stamp_of(sorted(files)) if isinstance(where, Path) else uuid4().hex)
            product = replace(Product.of(address, scene, reading), stamp=stamp)
            try:
                if visit:
                    visit(product, scene)
                found.products.append(product)
            except Exception as error:  # The other steps of a time axis may be sound.
                found.failure = explained(error, subject)
    except NotASceneError as refusal:
        found.refusal = refusal
    except Exception as error:
        found.failure = explained(error, subject)
    found.files = sorted(files)
    return found


def survey_all(reading: SceneSettings, paths: Iterable[Path], visit: Visitor | None = None) -> list[Survey]:
    """A survey for each path. The band files of one scene share theirs."""
    surveys, by_file = [], dict[Path, Survey]()
    for path in paths:
        surveys.append(by_file.get(path.resolve()) or survey(path, reading, visit))
        by_file |= dict.fromkeys(surveys[-1].files, surveys[-1])
    return surveys


class Findings(NamedTuple):
    """What lay at some paths.

    Attributes:
        products: In time order, each granule once in its best version.
        notes: On what was left out or assumed.
        failures: A sentence for each damaged scene, and for each path that gave none.
    """

    products: list[Product]
    notes: list[str]
    failures: list[str]


def open_scene(scene: str | Path | xr.Dataset, reading: SceneSettings | None = None) -> xr.Dataset:
    """Open an OLCI product lazily. `chla.scenes.scene` describes the dataset.

    Args:
        scene: A product of any supported kind, a folder that holds just one, or a dataset from satpy or xcube.
            A dataset that is a Scene already is returned as it is.
        reading: Changes to the reader's default mask, and facts that the product does not state.
    """
    first, *others = islice(_scenes_in(scene, reading or SceneSettings()), 2)
    if others:
        name = source_of(first) if isinstance(scene, xr.Dataset) else scene
        raise ChlaError(f"{name}: holds several scenes. Give one product or one time step, or use chla.map_scenes.")
    return first


def find_products(scenes: Scenes, reading: SceneSettings | None = None, visit: Visitor | None = None) -> Findings:
    """Survey every product among `scenes` and in folders below them. One that fails does not stop the rest.

    Args:
        visit: Called with each product while it is open, before repeats are passed over. If it raises, the product
            has failed.
    """
    reading, given = reading or SceneSettings(), listed_scenes(scenes)
    roots = [whole_product(Path(root)) for root in given if not isinstance(root, xr.Dataset)]
    below = {root: list(candidates(root)) for root in roots}
    paths = list(dict.fromkeys(path for paths in below.values() for path in paths))
    by_path = dict(zip(paths, survey_all(reading, track(paths, "Reading scenes"), visit), strict=True))
    groups = [(root, [by_path[path] for path in paths]) for root, paths in below.items()]
    groups += [(DATASET, [survey(each, reading, visit)]) for each in given if isinstance(each, xr.Dataset)]
    found = list(dict.fromkeys(product for _, group in groups for each in group for product in each.products))
    check_times(found)
    products, repeats = without_repeats(found)
    notes, failures = list[str](), list[str]()
    for root, group in groups:
        passed, failed = shortfall(root, group)
        notes, failures = notes + passed, failures + failed
    return Findings(products, [*dict.fromkeys(notes), *repeats, *cautions(products)], [*dict.fromkeys(failures)])


def shortfall(root: Path, found: Sequence[Survey]) -> tuple[list[str], list[str]]:
    """Notes on what was passed over at or below a path, and its failures."""
    refusals = list({str(each.refusal): each.refusal for each in found if each.refusal}.values())
    if not any(each.products or each.failure for each in found):
        return [], [str(no_scene(root, refusals))]
    return passed_over(refusals), [each.failure for each in found if each.failure]


def check_times(found: Sequence[Product]) -> None:
    """Raise if several scenes have taken the one time that the user gave."""
    if len(undated := [product for product in found if product.attrs["time_from"] == "option"]) > 1:
        raise ChlaError(
            f"{undated[0].path} and {undated[1].path}: --scene-time gives one time, but {len(undated)} scenes have "
            "none. Put each one's date in its file or folder name, and give --scene-time name."
        )


def _scenes_in(root: str | Path | xr.Dataset, reading: SceneSettings) -> Iterator[xr.Dataset]:
    """The scenes at or below `root`. There must be one."""
    if isinstance(root, xr.Dataset):
        yield from (scene for _, scene in scenes_at(root, reading, set()))
        return
    root, has_scene, refusals, seen = whole_product(Path(root)), False, [], set[Path]()
    for path in candidates(root):
        if path.resolve() in seen:
            continue
        try:
            yield from (scene for _, scene in scenes_at(path, reading, seen))
        except NotASceneError as refusal:
            if path == root:
                raise
            refusals.append(refusal)
        else:
            has_scene = True
    if not has_scene:
        raise no_scene(root, refusals)


def no_scene(root: Path, refusals: Sequence[NotASceneError]) -> ChlaError:
    """What to say of a path that gave only these refusals."""
    telling = (each for each in refusals if isinstance(each, UnusableSceneError) or each.path == root)
    return next(telling, ChlaError(f"{root}: holds no scene. {NEEDED}"))


def passed_over(refusals: Sequence[NotASceneError]) -> list[str]:
    counts, first = Counter(each.cause for each in refusals), {each.cause: each for each in reversed(refusals)}
    return [
        f"{first[cause].path}: passed over{f' with {count - 1:,} more like it' * (count > 1)}: {cause}."
        for cause, count in counts.items()
    ]


def cautions(products: Sequence[Product]) -> list[str]:
    counts = Counter(product.attrs["caution"] for product in products if product.attrs["caution"])
    return [f"{count:,} {'scene has' if count == 1 else 'scenes have'} {text}." for text, count in counts.items()]
