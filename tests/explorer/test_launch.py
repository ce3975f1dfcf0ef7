"""Starting the server, and what it lets in."""

import ast
import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

import chla
import chla.explorer
from chla.explorer.page import listening, serving


def test_a_taken_port_is_named(cli):
    with listening(0) as other:
        port = other.getsockname()[1]

        assert f"Port {port} is in use" in cli("explore", "--port", port, status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "m.safetensors"], "Give a scene too"),
        (["absent.SEN3"], "absent.SEN3"),
        (["--device", "abacus"], "Device 'abacus' is not available"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_served(cli, arguments, message):
    assert message in cli("explore", "--port", 0, *arguments, status=1)


def test_without_bokeh_the_remedy_is_given(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)

    assert "pip install '.[explore]'" in cli("explore", status=1)


def test_help_loads_neither_bokeh_nor_torch():
    line = [sys.executable, "-X", "importtime", "-m", "chla", "explore", "--help"]

    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr

    assert "click" in imports and "bokeh" not in imports and "torch" not in imports


def test_it_listens_on_loopback_and_refuses_the_websocket_of_another_site():
    async def connect(address, origin):
        return await websocket_connect(HTTPRequest(f"{address.replace('http', 'ws')}ws", headers={"Origin": origin}))

    with listening(0) as listener, serving(lambda *_: None, listener) as address, ThreadPoolExecutor(1) as thread:
        assert listener.getsockname()[0] == "127.0.0.1"
        for origin in "http://example.org", "http://127.0.0.1:1":
            with pytest.raises(HTTPClientError, match="403"):
                thread.submit(asyncio.run, connect(address, origin)).result()


def test_the_explorer_takes_only_public_names():
    """import-linter sees which modules are imported, but not which of their names."""
    public, taken = {"chla": chla.__all__, "chla.density": chla.density.__all__}, set()
    for path in Path(chla.explorer.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in public:
                taken |= {(node.module, each.name) for each in node.names}
            elif isinstance(node, ast.Attribute) and (owner := ast.unparse(node.value)) in ("chla", "density"):
                taken.add(("chla" if owner == "chla" else "chla.density", node.attr))

    assert len(taken) > 10 and [pair for pair in taken if pair[1] not in public[pair[0]]] == []
