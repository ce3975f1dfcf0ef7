"""EUMETSAT's Data Store, the Copernicus Data Space and Nominatim on loopback.

They answer in the shapes of recorded responses and of the clients' own source, and serve simulated products.
"""

import base64
import hashlib
import hmac
import json
import random
import re
import socket
import threading
import time
import zipfile
from collections import Counter
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from chla.download import services

KEY = "key4d1c9b7e"
SECRET = "secret8f3a60c2"
TOKEN = "token5be2"
_BASIC = base64.b64encode(f"{KEY}:{SECRET}".encode()).decode()
CREDENTIALS = (KEY, SECRET, TOKEN, _BASIC)
FAULTS = ("expired", "429", "503", "cut", "damaged")
# What the names in each collection hold. The reprocessed Level 1 stands for one that has been withdrawn.
_COLLECTIONS = {"EO:EUM:DAT:0409": "_EFR_", "EO:EUM:DAT:0407": "_WFR_", "EO:EUM:DAT:0556": "_R_NT_"}
_OPTIONS = "".join(f'<Parameter name="{name}"/>' for name in ("pi", "bbox", "dtstart", "dtend", "set", "sort"))


def redirect(patch, address, home):
    """Point chla at these services, with their account, and let no other host be looked up."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        assert host == "127.0.0.1", host
        return look_up(host, *rest, **options)

    patch.setattr(socket, "getaddrinfo", loopback_only)
    patch.setattr(services, "EUMETSAT_API", f"{address}/eumetsat")
    patch.setattr(services, "COPERNICUS_STAC", f"{address}/stac")
    patch.setattr(services, "COPERNICUS_S3", address)
    patch.setattr(services, "NOMINATIM", f"{address}/nominatim")
    patch.setattr(services, "FIRST_WAIT_S", 0.0002)
    patch.setenv("no_proxy", "*")
    patch.setenv("NETRC", str(home / "netrc"))
    patch.setenv("EUMDAC_HOME", str(home))
    patch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(home / "aws"))
    for name in "EUMETSAT_CONSUMER_KEY", "CDSE_S3_ACCESS_KEY":
        patch.setenv(name, KEY)
    for name in "EUMETSAT_CONSUMER_SECRET", "CDSE_S3_SECRET_KEY":
        patch.setenv(name, SECRET)


def files_of(product):
    """The contents of a product's files, by name."""
    if product.is_dir():
        return {path.name: path.read_bytes() for path in product.iterdir()}
    with zipfile.ZipFile(product) as archive:
        return {Path(name).name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


class Services(ThreadingHTTPServer):
    """One server for all three.

    Attributes:
        products: Their files, by name without .SEN3.
        places: Nominatim's features.
        fault: Gives the fault of each request, by its path, or None.
        delay: Is called with the path of each request before it is answered, to stand for the network's latency.
        mirror: Another server, to which downloads are redirected.
        sent: The product, file, first byte and end of each part of a file that was served.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.products = {}
        self.places = []
        self.fault = lambda path: None
        self.faults = Counter()
        self.delay = lambda path: None
        self.serves_ranges = True
        self.mirror = None
        self.needs_account = True
        self.token_number = 0
        self.requests = []
        self.sent = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, *products):
        self.products |= {path.name.partition(".")[0]: files_of(path) for path in products}

    def add_again(self, old, new):
        """Serve the first product under another name too."""
        name, files = next(iter(self.products.items()))
        assert old in name
        self.products[name.replace(old, new)] = files
        return name.replace(old, new)

    def add_on(self, day):
        """Serve the first product as if it were of another day too, such as '20240726'."""
        times = next(iter(self.products))[16:47]
        return self.add_again(times, times.replace(times[:8], day))

    def add_place(self, name, geometry, category="water", kind="lake", region="Simulated"):
        properties = {"osm_type": "relation", "osm_id": 100 + len(self.places), "category": category, "type": kind}
        properties |= {"name": name, "display_name": f"{name}, {region}"}
        self.places.append({"type": "Feature", "properties": properties, "geometry": geometry})

    def fail(self, share):
        """A request's fate follows from its path and its attempt, and not from the order in which threads ask."""
        attempts = Counter()

        def fault(path):
            attempts[path] += 1
            chance = random.Random(f"{path} {attempts[path]}")
            return chance.choice(FAULTS) if chance.random() < share else None

        self.fault = fault

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def found(self, part, bbox, start, end):
        west, south, east, north = map(float, bbox.split(","))
        for name, files in sorted(self.products.items(), reverse=True):
            if part in name and start[:19] <= datetime.fromisoformat(name[16:31]).isoformat() <= end[:19]:
                rim = [float(each) for each in re.search(rb"posList>([^<]+)", files["xfdumanifest.xml"])[1].split()]
                if min(rim[::2]) < north and max(rim[::2]) > south and min(rim[1::2]) < east and max(rim[1::2]) > west:
                    yield name


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def do_GET(self):
        server = self.server
        path = unquote(urlsplit(self.path).path)
        query = dict(parse_qsl(urlsplit(self.path).query))
        server.requests.append((self.path, dict(self.headers)))
        server.delay(self.path)
        self.fault = server.fault(self.path)
        server.faults[self.fault] += 1
        if self.fault == "expired":
            server.token_number += 1
        if self.fault == "503":
            return self._send(503, str(self.headers).encode())  # Some gateways quote the request.
        if self.fault in ("429", "quota") and path.startswith("/eumetsat"):
            moment = 1000 * time.time() + (5 if self.fault == "429" else 7.2e6)
            return self._json({"message": {"reason": "Traffic limit exceeded", "retryAfter": int(moment)}}, 429)
        if self.fault in ("429", "quota"):
            return self._send(429, b"", {"Retry-After": "0" if self.fault == "429" else "7200"})
        if path.startswith("/eumetsat"):
            return self._eumetsat(path, query)
        if path == "/stac/search":
            return self._stac(query)
        if path.startswith("/nominatim"):
            return self._nominatim(query)
        if server.needs_account and not self._is_signed():
            return self._send(403, f"<Code>SignatureDoesNotMatch</Code>{self.headers}".encode())
        return self._file(*path.split("/")[-2:])

    def _eumetsat(self, path, query):
        server = self.server
        token = f"{TOKEN}{server.token_number}"
        if "/2.0.0" in path:  # eumdac pairs tokens that come from keys with version 1 alone.
            return self._json({"title": "Not version 1"}, 400)
        if path.endswith("/token"):
            if self.headers["Authorization"] != f"Basic {_BASIC}":
                return self._json({"error": "invalid_client", "error_description": str(self.headers)}, 401)
            return self._json({"access_token": token, "expires_in": 86400})
        if path.endswith("/entry"):
            if self.headers["Authorization"] != f"Bearer {token}":
                return self._json({"code": 900901, "description": str(self.headers)}, 401)
            return self._file(*query["name"].split("/"))
        if query["pi"] not in _COLLECTIONS:
            return self._json({"title": "Collection not found"}, 404)
        if path.endswith("/osdd"):
            return self._send(200, f'<Description><Url type="application/json">{_OPTIONS}</Url></Description>'.encode())
        names = list(server.found(_COLLECTIONS[query["pi"]], query["bbox"], query["dtstart"], query["dtend"]))
        features = [self._feature(name, query["pi"]) for name in names[int(query["si"]) :][: int(query["c"])]]
        return self._json({"type": "FeatureCollection", "totalResults": len(names), "features": features})

    def _feature(self, name, collection):
        files = self.server.products[name]
        properties = {
            "type": "Properties",
            "parentIdentifier": collection,
            "productInformation": {"size": sum(map(len, files.values())) // 1000},
            "extraInformation": {},
            "links": {"sip-entries": [{"title": f"{name}.SEN3/{file}"} for file in files]},
        }
        return {"type": "Feature", "id": f"{name}.SEN3", "geometry": {}, "properties": properties}

    def _stac(self, query):
        names = []
        for collection in query["collections"].split(","):
            kind, timeliness = re.fullmatch(r"sentinel-3-olci-(1-efr|2-wfr)-(ntc|nrt)", collection).groups()
            found = self.server.found(kind.upper().replace("-", "_"), query["bbox"], *query["datetime"].split("/"))
            names += [name for name in found if f"_{timeliness[:2].upper()}_" in name]
        first = int(query.get("token", 0))
        end = first + int(query["limit"])
        items = []
        for name in names[first:end]:
            assets = {
                "chlor-a": {"href": None},
                "product": {"href": f"{self.server.address}/odata/v1/Products(1)/$value"},
                "geo-coordinates": {"href": f"s3://eodata/Sentinel-3/OLCI/{name[4:15]}/{name}.SEN3/geo_coordinates.nc"},
            }
            items.append({"type": "Feature", "id": name, "assets": assets})
        following = f"{self.server.address}/stac/search?{urlencode(query | {'token': end})}"
        links = [{"rel": "next", "method": "GET", "href": following}] * (end < len(names))
        self._json({"type": "FeatureCollection", "features": items, "links": links})

    def _nominatim(self, query):
        if not self.headers["User-Agent"].startswith("chla/"):
            return self._send(403, b"Access blocked")
        assert (query["format"], query["polygon_geojson"]) == ("geojson", "1")
        features = [
            place
            for place in self.server.places
            if f"R{place['properties']['osm_id']}" == query.get("osm_ids")
            or place["properties"]["display_name"].startswith(query.get("q", "\0"))
        ]
        return self._json({"type": "FeatureCollection", "licence": "Simulated", "features": features})

    def _is_signed(self):
        """AWS's Signature Version 4, worked out from its specification."""
        pattern = rf"AWS4-HMAC-SHA256 Credential={KEY}/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        if not (parts := re.fullmatch(pattern, self.headers.get("Authorization", ""))):
            return False
        scope, names, signature = parts.groups()
        headers = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        request = "\n".join(["GET", self.path, "", headers, names, hashlib.sha256().hexdigest()])
        text = ["AWS4-HMAC-SHA256", self.headers["X-Amz-Date"], scope, hashlib.sha256(request.encode()).hexdigest()]
        key = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), "\n".join(text)]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature

    def _file(self, product, name):
        server = self.server
        if server.mirror:
            return self._send(302, b"", {"Location": f"{server.mirror.address}/{product}/{name}"})
        content = server.products.get(product.removesuffix(".SEN3"), {}).get(name)
        if content is None:
            return self._send(404, b"")
        span = server.serves_ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = (int(span[1]), int(span[2]) + 1) if span else (0, len(content))
        server.sent.append((product, name, start, stop))
        body = bytearray(content[start:stop])
        if self.fault == "damaged":
            body[random.Random(self.path).randrange(len(body))] ^= 0xFF
        headers = {"Content-Range": f"bytes {start}-{stop - 1}/{len(content)}"} if span else {}
        return self._send(206 if span else 200, body, headers)

    def _json(self, content, status=200):
        self._send(status, json.dumps(content).encode())

    def _send(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = self.fault == "cut"
        self.wfile.write(body[: len(body) // 2] if self.fault == "cut" else body)
