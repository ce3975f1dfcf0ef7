"""Two archives of OLCI products, and OpenStreetMap's Nominatim for outlines, with requests that outlast their faults.

No message quotes a request or an answer, as either may hold a credential.
"""

import configparser
import json
import logging
import math
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import requests
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from eumdac import AccessToken, DataStore
from eumdac.config import Config
from eumdac.errors import EumdacError
from eumdac.token import AnonymousAccessToken, v1_urls
from pystac_client import ItemSearch
from pystac_client.stac_api_io import StacApiIO

from chla.errors import ChlaError, MachineError
from chla.files import staged
from chla.parallel import DaemonPool
from chla.version import __version__

T = TypeVar("T")

EUMETSAT_API = "https://api.eumetsat.int"
COPERNICUS_STAC = "https://stac.dataspace.copernicus.eu/v1"
COPERNICUS_S3 = "https://eodata.dataspace.copernicus.eu"
NOMINATIM = "https://nominatim.openstreetmap.org"
CREDIT = "© OpenStreetMap contributors, ODbL 1.0, https://www.openstreetmap.org/copyright"
FIRST_WAIT_S = 1.0  # It doubles with each attempt. Nominatim allows one request a second.
ATTEMPTS = 8
POLL_S = 0.1  # A long wait for a thread can miss Ctrl-C, and on Windows always does.
_SILENCE_S = 60
_SEARCH_S = 600

# Its debug messages hold the token, and its warnings quote the server.
logging.getLogger("eumdac").addFilter(lambda _: False)


class Offer(NamedTuple):
    """A product in a catalogue. A file's address is `address` followed by its name. `size` is in bytes."""

    name: str
    address: str
    size: int


class UnansweredError(ChlaError):
    """A service failed every attempt."""


class RejectedError(ChlaError):
    """A service does not accept a request, and would not if it were made again."""


class TransientError(Exception):
    """A fault that may be over after so many `seconds`."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Service:
    """A web service, which several threads may use at once. Setting `stopped` ends their requests and their waits."""

    account_steps: str
    connections: int
    sign: Callable[[requests.PreparedRequest], requests.PreparedRequest]

    def __init__(self, name: str) -> None:
        self.name = name
        self.received: Counter[str] = Counter()  # Bytes, by product.
        self.stopped = threading.Event()
        self._session = requests.Session()  # It drops credentials when it is redirected to another host.
        self._session.headers["User-Agent"] = f"chla/{__version__}"

    def download(self, offer: Offer, file: str, span: range | None = None) -> bytes:
        """The bytes of a file in `span`, or all of them if there is none or the server ignores it."""
        headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"} if span else {}
        content = self.retrying(lambda: self.get(offer.address + file, headers=headers, auth=self.sign)).content
        self.received[offer.name] += len(content)
        return content

    def retrying(self, call: Callable[[], T]) -> T:
        """The result of a call, which is made again after each passing fault."""
        for attempt in range(1, ATTEMPTS + 1):
            pause = FIRST_WAIT_S * 2 ** (attempt - 1)
            try:
                return call()
            except TransientError as error:
                fault = str(error)
                pause = max(pause, error.seconds)
            except requests.RequestException as error:
                fault = type(error).__name__
            if pause > 3600:
                raise MachineError(f"{self.name}: the quota is used up. Run again in {pause / 3600:.1f} hours.")
            if attempt < ATTEMPTS:
                if pause > 10:
                    logging.getLogger("chla").warning("%s: %s. Trying again in %.0f s.", self.name, fault, pause)
                self.stopped.wait(pause)
        raise UnansweredError(f"{self.name} failed {ATTEMPTS} times ({fault}). Check the network, or run again later.")

    def _answer_to(self, request: Callable[[], T], seconds: float = math.inf) -> T:
        """A request cannot be broken off. So it runs on a thread of its own, which can be left behind."""
        if self.stopped.is_set():
            raise CancelledError
        thread = DaemonPool(1)
        answer = thread.submit(request)
        thread.close()
        deadline = time.monotonic() + seconds
        while not wait([answer], POLL_S).done:
            if self.stopped.is_set():
                raise CancelledError
            if time.monotonic() > deadline:
                raise TransientError("no answer")
        return answer.result()

    def get(self, address: str, **options: Any) -> requests.Response:
        response = self._answer_to(lambda: self._session.get(address, timeout=_SILENCE_S, **options))
        status = response.status_code
        if status in (401, 403) and "auth" in options:
            raise self._refused(status)
        if status in (408, 429) or status >= 500:
            raise TransientError(f"HTTP {status}", self._seconds_to_wait(response))
        if not response.ok:
            raise RejectedError(f"{self.name} answered HTTP {status}. If that lasts, try a newer chla.")
        return response

    def _refused(self, status: int) -> Exception:
        return MachineError(f"{self.name} refuses the account (HTTP {status}). {self.account_steps}")

    def _seconds_to_wait(self, response: requests.Response) -> float:
        stated = response.headers.get("Retry-After", "")
        return int(stated) if stated.isdecimal() else 0

    def _usable_keys(self, *keys: str) -> list[str]:
        if not all(re.fullmatch(r"\s*[!-~]+\s*", key) for key in keys):
            raise MachineError(f"{self.name} needs a free account, and chla found no usable keys. {self.account_steps}")
        return [key.strip() for key in keys]


class Eumetsat(Service):
    """EUMETSAT's Data Store. eumdac searches it and keeps the token."""

    connections = 3  # As many as eumdac's own downloads use.
    account_steps = (
        "Register at https://user.eumetsat.int, copy your key and secret from https://api.eumetsat.int/api-key, and "
        "run `eumdac set-credentials KEY SECRET`, or set EUMETSAT_CONSUMER_KEY and EUMETSAT_CONSUMER_SECRET."
    )

    def __init__(self) -> None:
        super().__init__("EUMETSAT's Data Store")
        self._urls = v1_urls()  # Version 2 takes a login with the account's password, not a key and secret.
        self._urls.set("DEFAULT", "api", EUMETSAT_API)
        self._store = DataStore(AnonymousAccessToken(self._urls))
        self._token_lock = threading.Lock()  # One thread asks for a token, and all use it.

    def find_account(self) -> None:
        key = os.environ.get("EUMETSAT_CONSUMER_KEY", "")
        secret = os.environ.get("EUMETSAT_CONSUMER_SECRET", "")
        if not key:
            with suppress(OSError, ValueError):
                saved_keys = Config().eumdac_home / "credentials"
                key, secret = saved_keys.read_text(encoding="utf-8-sig").split(",")
        self._token = AccessToken(self._usable_keys(key, secret), urls=self._urls)

    def search(self, product: str, bounds: tuple[float, ...], start: datetime, end: datetime) -> list[Offer]:
        def offers_in(number: str) -> list[Offer]:
            collection = self._store.get_collection(f"EO:EUM:DAT:{number}")
            offers = []
            for found in collection.search(bbox=",".join(map(str, bounds)), dtstart=start, dtend=end):
                place = {"collection_id": str(collection), "product_id": str(found)}
                address = self._urls.get("datastore", "download product", vars=place)
                entry = f"{address}/entry?name={quote(f'{found}/', safe='')}"
                offers.append(Offer(str(found).removesuffix(".SEN3"), entry, 1000 * found.size))
            return offers

        operational, reprocessed = {"EFR": ("0409", "0885"), "WFR": ("0407", "0556")}[product]
        offers = self.retrying(lambda: self._through_eumdac(lambda: offers_in(operational), _SEARCH_S))
        with suppress(RejectedError):  # It holds the earlier years, and is withdrawn when the next reprocessing comes.
            offers += self.retrying(lambda: self._through_eumdac(lambda: offers_in(reprocessed), _SEARCH_S))
        return offers

    def sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        try:
            with self._token_lock:
                add_token = self._through_eumdac(lambda: self._token.auth, _SILENCE_S)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code in (400, 401, 403):
                raise super()._refused(error.response.status_code) from None
            raise
        return add_token(request)

    def _refused(self, status: int) -> Exception:
        if status == 403:
            return super()._refused(status)
        self._token = AccessToken(self._token.credentials, urls=self._urls)  # The last one ended before its time.
        return TransientError("the token had expired")

    def _seconds_to_wait(self, response: requests.Response) -> float:
        with suppress(ValueError, KeyError, TypeError):
            message = response.json()["message"]
            if "retryAfter" in message:  # A moment, in milliseconds since 1970.
                return int(message["retryAfter"]) / 1000 - time.time()
            return 30 if "connections" in message["reason"] else 0
        return super()._seconds_to_wait(response)

    def _through_eumdac(self, call: Callable[[], T], seconds: float) -> T:
        """eumdac itself would wait for ever on a silent server."""
        try:
            return self._answer_to(call, seconds)
        except EumdacError as error:
            status = (error.extra_info or {}).get("status")
            if status in (400, 403, 404):
                raise RejectedError(f"EUMETSAT rejects the search (HTTP {status}). Try the other --source.") from None
            raise TransientError(f"HTTP {status}") from None
        except AttributeError:  # What eumdac's log of a failed connection raises.
            raise TransientError("no answer") from None


class Copernicus(Service, StacApiIO):
    """The Copernicus Data Space. Its STAC catalogue lists the products, and its S3 store serves byte ranges."""

    connections = 4  # Its quota.
    account_steps = (
        "Register at https://dataspace.copernicus.eu, make S3 keys at "
        "https://eodata-s3keysmanager.dataspace.copernicus.eu, and set CDSE_S3_ACCESS_KEY and CDSE_S3_SECRET_KEY, or "
        "save them under [cdse] in ~/.aws/credentials. Keys expire on the date that you chose."
    )

    def __init__(self) -> None:
        Service.__init__(self, "The Copernicus Data Space")
        StacApiIO.__init__(self)

    def find_account(self) -> None:
        key = os.environ.get("CDSE_S3_ACCESS_KEY", "")
        secret = os.environ.get("CDSE_S3_SECRET_KEY", "")
        if not key:  # Only this profile is read, as any other key there is meant for another host.
            profiles = configparser.RawConfigParser()
            with suppress(configparser.Error, ValueError):
                profiles.read(Path(os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")).expanduser())
                key = profiles.get("cdse", "aws_access_key_id")
                secret = profiles.get("cdse", "aws_secret_access_key")
        self._signer = S3SigV4Auth(Credentials(*self._usable_keys(key, secret)), "s3", "default")

    def search(self, product: str, bounds: tuple[float, ...], start: datetime, end: datetime) -> list[Offer]:
        kind, usual_size = {"EFR": ("1-efr", 700_000_000), "WFR": ("2-wfr", 400_000_000)}[product]
        collections = [f"sentinel-3-olci-{kind}-{timeliness}" for timeliness in ("ntc", "nrt")]
        query: dict[str, Any] = {"collections": collections, "bbox": bounds, "datetime": (start, end), "limit": 100}
        offers = []
        for item in ItemSearch(f"{COPERNICUS_STAC}/search", method="GET", stac_io=self, **query).items_as_dicts():
            # The assets' keys are irregular, and some have no address.
            addresses = " ".join(str(asset.get("href")) for asset in item["assets"].values())
            if folder := re.search(r"s3://(\S+/(\w+)\.SEN3/)", addresses):
                size = item["assets"].get("product", {}).get("file:size") or usual_size
                offers.append(Offer(folder[2], f"{COPERNICUS_S3}/{folder[1]}", size))
        return offers

    def request(self, href: str, method: Any = None, headers: Any = None, parameters: Any = None) -> str:
        """For pystac-client, whose own requests have no time limit, and give up at a 429 or a cut connection."""
        return self.retrying(lambda: self.get(href, params=parameters)).content.decode()

    def sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        signed = AWSRequest(request.method, request.url)
        self._signer.add_auth(signed)
        request.headers.update(signed.headers.items())
        return request


def save_outline(name: str, path: Path) -> str:
    """Write the one lake with this name, or OpenStreetMap ID, as GeoJSON. Returns its full address.

    Nominatim's usage policy asks for a User-Agent, credit, at most one request a second, and that answers are kept.
    """
    nominatim = Service("OpenStreetMap's Nominatim")
    is_id = re.fullmatch(r"[RW]\d+", name)
    endpoint = "lookup" if is_id else "search"
    query = {"osm_ids": name} if is_id else {"q": name, "limit": "40"}
    query |= {"format": "geojson", "polygon_geojson": "1"}
    answer = nominatim.retrying(lambda: nominatim.get(f"{NOMINATIM}/{endpoint}", params=query).json())
    lakes = {}
    for feature in answer["features"]:
        tags = feature["properties"]
        # A lake is filed under water=lake, or under the older natural=water or landuse=reservoir.
        is_water = tags["category"] == "water" or tags["type"] in ("water", "reservoir", "bay")
        if is_water and tags["type"] != "river" and feature["geometry"]["type"].endswith("Polygon"):
            osm_id = f"{tags['osm_type'][0].upper()}{tags['osm_id']}"
            address = tags["display_name"]
            own_name = tags.get("name") or address.partition(",")[0]
            feature["properties"] = {"name": own_name, "address": address, "osm_id": osm_id, "credit": CREDIT}
            lakes[osm_id] = feature
    if not lakes:
        raise ChlaError(f"OpenStreetMap has no outline of a lake called '{name}'. Try its local name, or give --lakes.")
    if len(lakes) > 1:
        listed = [f"  {osm_id}: {lake['properties']['address']}" for osm_id, lake in lakes.items()]
        remedy = "Add the region after a comma, or give one of these IDs as the name"
        raise ChlaError("\n".join([f"OpenStreetMap has {len(lakes)} lakes called '{name}'. {remedy}:", *listed]))
    (lake,) = lakes.values()
    with staged(path) as scratch:
        scratch.write_text(json.dumps({"type": "FeatureCollection", "features": [lake]}), encoding="utf-8")
    return lake["properties"]["address"]
