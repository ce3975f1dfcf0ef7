from contextlib import ExitStack

import pytest

from chla.explorer.page import listening, serving
from tests.machine import PATIENCE


@pytest.fixture
def opened(browser, caplog):
    """Open an address, or a view on a server of its own. No script may fail, and nothing may come from elsewhere."""
    faults = []
    with ExitStack() as stack:

        def open_(view):
            address = view if isinstance(view, str) else stack.enter_context(serving(view, listening(0)))
            page = stack.enter_context(browser.new_page(viewport={"width": 1440, "height": 900}))
            page.set_default_timeout(1000 * PATIENCE)
            page.on("pageerror", lambda error: faults.append(error))
            page.on(
                "request",
                lambda request: request.url.removeprefix("blob:").startswith(address) or faults.append(request.url),
            )
            page.add_init_script(
                "WebSocket = class extends WebSocket { constructor(...a) { super(...a); window.socket = this } }"
            )
            assert page.goto(address).ok
            return page

        yield open_
    assert faults + [record for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture
def drawn():
    """A column of one of the page's data sources."""
    # The document's own index holds replaced figures for a while.
    script = """([name, column]) => {
        const models = Bokeh.documents[0].roots().flatMap((root) => [...root.references()])
        return Array.from(models.find((model) => model.name == name).data[column])
    }"""
    return lambda page, name, column: page.evaluate(script, [name, column])
