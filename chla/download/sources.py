"""The services: two archives of OLCI products, and OpenStreetMap's Nominatim for outlines."""

import configparser
import json
import logging
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import numpy as np
import requests
import shapely
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from eumdac import AccessToken, DataStore
from eumdac.config import get_credentials_path
from eumdac.errors import EumdacError
from eumdac.token import AnonymousAccessToken, URLs
from pystac_client import ItemSearch
from pystac_client.stac_api_io import StacApiIO

from chla.download.transfer import Offer, RejectedError, Service, TransientError
from chla.errors import ChlaError
from chla.files import staged
from chla.geography import cut_at_180, wrapped
from chla.lakes import Lake
from chla.parallel import TimeLimitError, within_time
from chla.progress import track

T = TypeVar("T")
#: West, south, east and north, in degrees.
Bounds = tuple[float, float, float, float]

EUMETSAT_API = "https://api.eumetsat.int"
COPERNICUS_STAC = "https://stac.dataspace.copernicus.eu/v1"
COPERNICUS_S3 = "https://eodata.dataspace.copernicus.eu"
NOMINATIM = "https://nominatim.openstreetmap.org"
CREDIT = "© OpenStreetMap contributors, ODbL 1.0, https://www.openstreetmap.org/copyright"

# The operational collection, then the reprocessed one that holds the earlier years.
_COLLECTIONS = {"EFR": ("EO:EUM:DAT:0409", "EO:EUM:DAT:0885"), "WFR": ("EO:EUM:DAT:0407", "EO:EUM:DAT:0556")}
_STAC_COLLECTIONS = {"EFR": "sentinel-3-olci-1-efr", "WFR": "sentinel-3-olci-2-wfr"}
_USUAL_BYTES = {"EFR": 700_000_000, "WFR": 400_000_000}
_EUMDAC_LIMIT_S = 600

# Its debug messages hold the token, and its warnings quote the server.
logging.getLogger("eumdac").addFilter(lambda _: False)


class Eumetsat(Service):
    """EUMETSAT's Data Store. eumdac searches it and keeps the token."""

    name = "EUMETSAT's Data Store"
    account_steps = (
        "Register at https://user.eumetsat.int, copy your key and secret from https://api.eumetsat.int/api-key, and "
        "run `eumdac set-credentials KEY SECRET`, or set EUMETSAT_CONSUMER_KEY and EUMETSAT_CONSUMER_SECRET."
    )

    def __init__(self) -> None:
        super().__init__()
        self._urls = URLs()
        self._urls["DEFAULT"]["api"] = EUMETSAT_API
        self._store = DataStore(AnonymousAccessToken(self._urls))

    def find_account(self) -> None:
        key = os.environ.get("EUMETSAT_CONSUMER_KEY", "")
        secret = os.environ.get("EUMETSAT_CONSUMER_SECRET", "")
        if not key:
            with suppress(OSError, ValueError):
                key, secret = get_credentials_path().read_text(encoding="utf-8-sig").split(",")
        self._token = AccessToken(self.usable_keys(key, secret), urls=self._urls)

    def search(self, product: str, bounds: Bounds, start: datetime, end: datetime) -> list[Offer]:
        operational, reprocessed = _COLLECTIONS[product]
        query = {"bbox": ",".join(map(str, bounds)), "dtstart": start, "dtend": end}
        offers = self.retrying(lambda: _in_time(lambda: self._offers(operational, query)))
        with suppress(RejectedError):  # A reprocessed collection is withdrawn when the next one comes.
            offers += self.retrying(lambda: _in_time(lambda: self._offers(reprocessed, query)))
        return offers

    def _offers(self, collection: str, query: dict[str, Any]) -> list[Offer]:
        offers = []
        for product in self._store.get_collection(collection).search(**query):
            place = {"collection_id": collection, "product_id": str(product)}
            address = self._urls.get("datastore", "download product", vars=place)
            entry = f"{address}/entry?name={quote(f'{product}/', safe='')}"
            offers.append(Offer(str(product).removesuffix(".SEN3"), entry, 1000 * product.size))
        return offers

    def sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        try:
            return _in_time(lambda: self._token.auth)(request)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code in (400, 401, 403):
                raise super().refused(error.response.status_code) from None
            raise

    def refused(self, status: int) -> Exception:
        if status == 403:
            return super().refused(status)
        self._token = AccessToken(self._token.credentials, urls=self._urls)  # The last one ended before its time.
        return TransientError("the token had expired")

    def seconds_to_wait(self, response: requests.Response) -> float:
        with suppress(ValueError, KeyError, TypeError):
            message = response.json()["message"]
            if "retryAfter" in message:  # A moment, in milliseconds since 1970.
                return int(message["retryAfter"]) / 1000 - time.time()
            return 30 if "connections" in message["reason"] else 0
        return super().seconds_to_wait(response)


def _in_time(call: Callable[[], T]) -> T:
    """A call to eumdac, which itself would wait for ever on a silent server."""
    try:
        return within_time(_EUMDAC_LIMIT_S, call)
    except EumdacError as error:
        status = (error.extra_info or {}).get("status")
        if status in (400, 403, 404):
            raise RejectedError(f"EUMETSAT rejects the search (HTTP {status}). Try the other source.") from None
        raise TransientError(f"HTTP {status}") from None
    except (TimeLimitError, AttributeError):  # eumdac's log of a failed connection raises the latter.
        raise TransientError("no answer") from None


class Copernicus(Service):
    """The Copernicus Data Space. Its STAC catalogue lists the products, and its S3 store serves byte ranges."""

    name = "The Copernicus Data Space"
    account_steps = (
        "Register at https://dataspace.copernicus.eu, make S3 keys at "
        "https://eodata-s3keysmanager.dataspace.copernicus.eu, and set CDSE_S3_ACCESS_KEY and CDSE_S3_SECRET_KEY, or "
        "save them under [cdse] in ~/.aws/credentials. Keys expire on the date that you chose."
    )

    def find_account(self) -> None:
        key = os.environ.get("CDSE_S3_ACCESS_KEY", "")
        secret = os.environ.get("CDSE_S3_SECRET_KEY", "")
        if not key:  # Only this profile is read, as any other key there is meant for another host.
            profiles = configparser.RawConfigParser()
            with suppress(configparser.Error, ValueError):
                profiles.read(Path(os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")).expanduser())
                key = profiles.get("cdse", "aws_access_key_id")
                secret = profiles.get("cdse", "aws_secret_access_key")
        self._signer = S3SigV4Auth(Credentials(*self.usable_keys(key, secret)), "s3", "default")

    def search(self, product: str, bounds: Bounds, start: datetime, end: datetime) -> list[Offer]:
        search = ItemSearch(
            f"{COPERNICUS_STAC}/search",
            method="GET",
            stac_io=_PatientStacIO(self),
            collections=[f"{_STAC_COLLECTIONS[product]}-{timeliness}" for timeliness in ("ntc", "nrt")],
            bbox=bounds,
            datetime=(start, end),
            limit=100,
        )
        offers = []
        for item in search.items_as_dicts():
            # The assets' keys are irregular, and some have no address.
            addresses = " ".join(str(asset.get("href")) for asset in item["assets"].values())
            if folder := re.search(r"s3://(\S+/(\w+)\.SEN3/)", addresses):
                size = item["assets"].get("product", {}).get("file:size") or _USUAL_BYTES[product]
                offers.append(Offer(folder[2], f"{COPERNICUS_S3}/{folder[1]}", size))
        return offers

    def sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        signed = AWSRequest(request.method, request.url)
        self._signer.add_auth(signed)
        request.headers.update(signed.headers.items())
        return request


class _PatientStacIO(StacApiIO):
    """pystac-client's own has no time limit, and gives up at a 429 or a cut connection."""

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service

    def request(self, href: str, method: Any = None, headers: Any = None, parameters: Any = None) -> str:
        return self._service.get(href, **(parameters or {})).content.decode()


def offers_for(
    source: Eumetsat | Copernicus, product: str, lakes: Sequence[Lake], first: datetime, last: datetime
) -> Iterator[Offer]:
    """The products that may show some lakes. A search spans one UTM zone and year, so none is long to repeat."""
    by_zone = defaultdict(list)
    for lake in lakes:
        by_zone[lake.crs].append(lake.footprint)
    for footprints in by_zone.values():
        longitude, latitude = np.concatenate(footprints, axis=1)
        unbroken = longitude[0] + wrapped(longitude - longitude[0])
        box = shapely.box(unbroken.min(), latitude.min(), unbroken.max(), latitude.max())
        for part in shapely.get_parts(cut_at_180(box)):
            for year in track(range(first.year, last.year + 1), "Searching"):
                start = max(first, datetime(year, 1, 1))
                end = min(last, datetime(year, 12, 31)).replace(hour=23, minute=59, second=59)
                yield from source.search(product, part.bounds, start, end)


class Nominatim(Service):
    """Its usage policy asks for a User-Agent, credit, at most one request a second, and that answers are kept."""

    name = "OpenStreetMap's Nominatim"


def save_outline(name: str, path: Path) -> str:
    """Write the one lake with this name, or OpenStreetMap ID, as GeoJSON. Returns its full address."""
    nominatim = Nominatim()
    is_id = re.fullmatch(r"[RW]\d+", name)
    endpoint, query = ("lookup", {"osm_ids": name}) if is_id else ("search", {"q": name, "limit": 40})
    address = f"{NOMINATIM}/{endpoint}"
    answer = nominatim.retrying(lambda: nominatim.get(address, format="geojson", polygon_geojson=1, **query).json())
    found = filter(_is_lake, answer["features"])
    lakes = {"{osm_type:.1}{osm_id}".format_map(lake["properties"]).upper(): lake for lake in found}
    if not lakes:
        raise ChlaError(
            f"OpenStreetMap has no outline of a lake called '{name}'. Try its local name, or give a file of outlines."
        )
    if len(lakes) > 1:
        listed = [f"  {osm_id}: {lake['properties']['display_name']}" for osm_id, lake in lakes.items()]
        remedy = "Add the region after a comma, or give one of these IDs as the name"
        raise ChlaError("\n".join([f"OpenStreetMap has {len(lakes)} lakes called '{name}'. {remedy}:", *listed]))

    osm_id, lake = lakes.popitem()
    full_name = lake["properties"]["display_name"]
    own_name = lake["properties"].get("name") or full_name.partition(",")[0]
    lake["properties"] = {"name": own_name, "address": full_name, "osm_id": osm_id, "credit": CREDIT}
    with staged(path) as scratch:
        scratch.write_text(json.dumps({"type": "FeatureCollection", "features": [lake]}), encoding="utf-8")
    return full_name


def _is_lake(feature: dict) -> bool:
    tags = feature["properties"]
    # A lake is filed under water=lake, or under the older natural=water or landuse=reservoir.
    is_water = tags["category"] == "water" or tags["type"] in ("water", "reservoir", "bay")
    return is_water and tags["type"] != "river" and feature["geometry"]["type"].endswith("Polygon")
