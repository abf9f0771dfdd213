"""One connection to one server, from its handshake until it is lost.

nats-py does the handshake, TLS, parsing and pings. Its own way to publish and subscribe puts a
queue and a task between the socket and each message, drops messages when a queue is full, and
keeps unsent ones for the next connection. This subclass goes round those, and is the only code
that touches nats-py's private members.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from nats.aio.client import Client
from nats.aio.transport import TcpTransport

from .settings import Settings

CONNECT_SECONDS = 5
PING_SECONDS = 5


class Message(NamedTuple):
    subject: str
    reply: str
    """Empty if it has none."""
    data: bytes
    no_responders: bool
    """The server's hint that nobody was subscribed to the request that this answers."""


class Address(NamedTuple):
    url: str
    tls_name: str | None = None
    """The name in its certificate, for a server that another has told of by its IP address."""


class Link(Client):
    def __init__(
        self, receive: Callable[[int, Message], None], report: Callable[[Exception], None]
    ) -> None:
        super().__init__()
        self.lost: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._receive = receive
        self._report = report
        self._is_open = False
        self._socket: asyncio.WriteTransport | None = None
        self._draining: asyncio.Task[None] | None = None

    async def open(self, address: Address, settings: Settings, name: str) -> None:
        connect = self.connect(
            address.url,
            name=name,
            tls=settings.tls,
            tls_hostname=address.tls_name,
            allow_reconnect=False,
            connect_timeout=CONNECT_SECONDS,
            ping_interval=PING_SECONDS,
            error_cb=self._on_error,
            **settings.login,
        )
        connecting = asyncio.create_task(connect)
        try:
            # nats-py's own limit does not cover the handshake of a WebSocket. Before Python 3.12,
            # `wait_for` loses a cancellation or an error when the two come together.
            await asyncio.wait([connecting], timeout=CONNECT_SECONDS)
            if not connecting.done():
                raise asyncio.TimeoutError
            connecting.result()
            if not self.is_connected:
                raise ConnectionError("the server closed the connection")
        except BaseException:
            connecting.cancel()
            await asyncio.gather(connecting, return_exceptions=True)
            await self.close()
            raise

        self._is_open = True
        if isinstance(self._transport, TcpTransport) and self._transport._io_writer:
            self._socket = self._transport._io_writer.transport

    @property
    def checks_identity(self) -> bool:
        return self._server_info.get("auth_required") is True

    @property
    def peers(self) -> list[Address]:
        """The other servers of the cluster."""
        return [Address(it.uri.geturl(), it.tls_name) for it in self._server_pool if it.discovered]

    def write(self, command: bytes) -> bool:
        """False if it was certainly not sent."""
        if self.lost.done() or self._transport is None:
            return False

        if self._socket is not None:
            if self._socket.is_closing():
                return False
            self._socket.write(command)
        else:
            self._transport.write(command)
            if self._draining is None or self._draining.done():
                self._draining = asyncio.create_task(self._drain_websocket())
        return True

    async def ping(self) -> asyncio.Future[object]:
        """The future is done when the server has answered."""
        pong: asyncio.Future[object] = asyncio.get_running_loop().create_future()
        await self._send_ping(pong)
        return pong

    async def _drain_websocket(self) -> None:
        # The reader sees a failure too, and ends the link.
        with suppress(Exception):
            if self._transport is not None:
                await self._transport.drain()  # type: ignore[no-untyped-call]

    async def _on_error(self, error: Exception) -> None:
        # Raising keeps nats-py from trying the same server again.
        if not self._is_open:
            raise error
        self._report(error)

    async def _process_msg(
        self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes | None
    ) -> None:
        no_responders = headers is not None and headers.startswith(b"NATS/1.0 503")
        names = subject.decode(errors="replace"), reply.decode(errors="replace")
        self._receive(sid, Message(*names, data, no_responders))

    async def _close(self, status: int, do_cbs: bool = True) -> None:
        if not self.lost.done():
            self.lost.set_result(None)

        # What is unsent is dropped. It may have been given up, and a dead peer would never take it.
        self._pending_data_size = 0
        if self._socket is not None:
            self._socket.abort()
        with suppress(Exception):
            await super()._close(status, do_cbs)
