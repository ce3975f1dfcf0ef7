"""A Bokeh server that only this computer can reach, and slow work off its event loop so that pages keep answering."""

import asyncio
import errno
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from socket import create_server, socket
from typing import Any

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
#: Has the event loop call a function, with any arguments, to change the page. It raises if the job is no longer wanted.
Post = Callable[..., None]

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
    listener.setblocking(False)
    closing = threading.Event()
    jobs = ThreadPoolExecutor(_JOBS_AT_ONCE)
    handler = FunctionHandler(lambda document: view(document, BackgroundJob(document, jobs, closing)))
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


class BackgroundJob:
    """One tab's current job. It ends at its next post once it is stopped or replaced, or the tab or server closes."""

    def __init__(self, document: Document, pool: Executor, closing: threading.Event) -> None:
        self._document = document
        self._pool = pool
        self._closing = closing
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

            if self._current is not ticket or self._closing.is_set():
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
