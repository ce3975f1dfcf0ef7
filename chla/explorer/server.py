"""A Bokeh server that only this computer can reach, and slow work off its event loop so that pages keep answering."""

import asyncio
import errno
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from socket import create_server, socket
from typing import Any, Protocol

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.events import ConnectionLost
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop

from chla import ChlaError

#: Fills the document of a newly opened tab.
View = Callable[[Document, "BackgroundJob"], object]

_LOOPBACK = "127.0.0.1"
_JOBS_AT_ONCE = 2  # Over all tabs. The rest wait.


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
    started: Future[Callable[[], object]] = Future()
    listener.setblocking(False)
    with ThreadPoolExecutor(1) as thread:
        finished = thread.submit(asyncio.run, _serve(view, listener, port, started))
        wait(list[Future]([started, finished]), return_when=FIRST_COMPLETED)
        if finished.done():
            finished.result()  # Raises what kept it from starting.
        stop = started.result()
        try:
            yield f"http://{_LOOPBACK}:{port}/"
        finally:
            stop()
    finished.result()


async def _serve(view: View, listener: socket, port: int, started: Future[Callable[[], object]]) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    with ThreadPoolExecutor(_JOBS_AT_ONCE) as pool:

        def fill(document: Document) -> None:
            view(document, BackgroundJob(document, pool, stopping.is_set))

        # Any page that the user visits may try a websocket to localhost, so only our own origin is let in.
        origins = [f"{host}:{port}" for host in (_LOOPBACK, "localhost")]
        application = BokehTornado({"/": Application(FunctionHandler(fill))}, extra_websocket_origins=origins)
        http = HTTPServer(application)
        http.add_socket(listener)
        server = BaseServer(IOLoop.current(), application, http)
        server.start()
        started.set_result(lambda: loop.call_soon_threadsafe(stopping.set))
        await stopping.wait()
        server.stop()
        await http.close_all_connections()


class Post(Protocol):
    """Has the event loop call a function that changes the page. It raises if the job is no longer wanted."""

    def __call__(self, function: Callable[..., object], *arguments: Any) -> None: ...


class BackgroundJob:
    """One tab's current job. It ends at its next post once it is stopped or replaced, or the tab or server closes."""

    def __init__(self, document: Document, pool: Executor, is_closing: Callable[[], bool]) -> None:
        self._document = document
        self._pool = pool
        self._is_closing = is_closing
        self._current: object = None
        document.on_event(ConnectionLost, lambda _: self.stop())

    def start(self, job: Callable[[Post], None], on_error: Callable[[str], None]) -> None:
        """Run a job in place of any other. If it fails, `on_error` is posted a sentence."""
        ticket = object()
        self._current = ticket

        def post(function: Callable[..., object], *arguments: Any) -> None:
            def if_still_wanted() -> None:
                if self._current is ticket:
                    function(*arguments)

            if self._current is not ticket or self._is_closing():
                raise CancelledError
            self._document.add_next_tick_callback(if_still_wanted)

        def run() -> None:
            try:
                if self._current is ticket:
                    job(post)
            except CancelledError:
                pass
            except ChlaError as error:
                post(on_error, str(error))
            except Exception as error:
                logging.getLogger(__name__).exception("The explorer failed.")
                post(on_error, f"An unexpected error: {error!r}. This is a bug in chla.")

        self._pool.submit(run)

    def stop(self) -> None:
        self._current = None
