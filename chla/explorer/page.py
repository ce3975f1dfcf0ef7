"""What the two views share: a server that only this computer can reach, slow work off its event loop, and templates."""

import asyncio
import errno
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from socket import create_server, socket
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.events import ConnectionLost
from bokeh.models import Button, CustomJS, Div, UIElement
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.themes import Theme
from jinja2 import Environment, PackageLoader, StrictUndefined
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop

from chla import ChlaError

#: Fills a newly opened tab.
View = Callable[["Tab"], object]
#: Has the event loop call a function, with any arguments, to change the page. It raises if the job is no longer wanted.
Post = Callable[..., None]
INK = "#1d2329"
MUTED = "#59636e"
BLUE = "#1f6699"
ORANGE = "#c8570a"
_LOOPBACK = "127.0.0.1"


def listening(port: int) -> socket:
    """Take a port on the loopback interface, or any free one for 0."""
    try:
        return create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "is in use, perhaps by another `chla explore`" if is_taken else f"cannot be used ({error})"
        raise ChlaError(f"Port {port} {cause}. Give another with --port, or --port 0 for any free one.") from error


@contextmanager
def serving(view: View, listener: socket) -> Iterator[str]:
    """Serve a view from a thread of its own, as a notebook's thread has an event loop already. Gives its address."""
    _, port = listener.getsockname()
    listener.setblocking(False)
    closing = threading.Event()
    jobs = ThreadPoolExecutor(2)  # Over all tabs. Further jobs wait.
    handler = FunctionHandler(lambda document: view(Tab(document, jobs, closing)))
    # Any page that the user visits may try a websocket to localhost, so only our own origin is let in.
    origins = [f"{host}:{port}" for host in (_LOOPBACK, "localhost")]
    application = BokehTornado({"/": Application(handler)}, extra_websocket_origins=origins)

    async def serve() -> None:
        http = HTTPServer(application)
        http.add_socket(listener)
        server = BaseServer(IOLoop.current(), application, http)
        server.start()
        await asyncio.to_thread(closing.wait)
        server.stop()
        await http.close_all_connections()
        jobs.shutdown()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield f"http://{_LOOPBACK}:{port}/"
    finally:
        closing.set()
        thread.join()


class Tab:
    """A browser tab, and its one job. That ends at its next post once it is replaced, or the tab or server closes."""

    def __init__(self, document: Document, jobs: ThreadPoolExecutor, closing: threading.Event) -> None:
        self.document = document
        self._jobs = jobs
        self._closing = closing
        self._current: object = None
        document.on_event(ConnectionLost, lambda _: self.stop())

    def lay_out(self, template: str, parts: Mapping[str, UIElement], **variables: Any) -> None:
        """The template embeds each part by its name."""
        self.document.title = "chla explorer"
        self.document.theme = Theme(Path(__file__).parent / "templates/theme.yaml")
        # Bokeh's own reconnection replaces the document's models, and parts that a template embeds then go dead.
        self.document.config.update(reconnect_session=False, notify_connection_status=False)
        self.document.js_on_event(ConnectionLost, script("reconnect.js", parts=dict(parts)))
        self.document.template = _TEMPLATES.get_template(template)
        self.document.template_variables.update(variables)
        for name, part in parts.items():
            style = _TEMPLATES.get_template("panels.css" if isinstance(part, Div) else "inputs.css").render()
            part.update(name=name, stylesheets=[style])
            self.document.add_root(part)

    def start(self, job: Callable[[Post], None], on_error: Callable[[str], None]) -> None:
        """Run a job in place of any other, while the page keeps answering. If it fails, `on_error` gets a sentence."""
        self._current = job

        def post(function: Callable[..., object], *arguments: Any) -> None:
            if self._current is not job or self._closing.is_set():
                raise CancelledError
            self.document.add_next_tick_callback(lambda: function(*arguments) if self._current is job else None)

        def run() -> None:
            try:
                job(post)
            except CancelledError:
                pass
            except ChlaError as error:
                post(on_error, str(error))
            except Exception as error:
                logging.getLogger(__name__).exception("The explorer failed.")
                post(on_error, f"An unexpected error: {error!r}. This is a bug in chla.")

        self._jobs.submit(run)

    def stop(self) -> None:
        self._current = None


def button(label: str, action: Callable[[], None], **options: Any) -> Button:
    made = Button(label=label, **options)
    made.on_click(action)
    return made


def script(name: str, /, **arguments: Any) -> CustomJS:
    return CustomJS(args=arguments, code=_TEMPLATES.get_template(name).render())


def fragment(name: str, *arguments: Any) -> str:
    """What a macro of templates/fragments.html gives. It escapes every value, so text from a file stays text."""
    return str(getattr(_TEMPLATES.get_template("fragments.html").module, name)(*arguments))


def figures(value: float) -> str:
    """To three significant digits, without an exponent."""
    return f"{Decimal(f'{value:.2e}'):,f}"


def chance(probability: float) -> str:
    """In per cent. No estimate is certain, so none reads 0% or 100%."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


_TEMPLATES = Environment(loader=PackageLoader("chla.explorer"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters.update(figures=figures, chance=chance)
