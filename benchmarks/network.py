"""A slow network on loopback, which can also end TLS as a Space's front door does."""

import asyncio
import ssl
import threading
from contextlib import suppress

import trustme


class Relay:
    """Passes its `port` on to another, with `delay_s` for the way there and back."""

    def __init__(self, target: int, *, delay_s: float = 0.0, tls: bool = False) -> None:
        self._target, self.delay_s, self._loop = target, delay_s, asyncio.new_event_loop()
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if tls else None
        if context:
            trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        starting = asyncio.start_server(self._join, "127.0.0.1", 0, ssl=context)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        self.host = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._server.close)

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))
        writer.close()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(2**18):
                self._loop.call_later(self.delay_s / 2, _write, writer, data)
        await asyncio.sleep(self.delay_s / 2 + 0.01)
        writer.close()


def _write(writer: asyncio.StreamWriter, data: bytes) -> None:
    if not writer.is_closing():
        writer.write(data)
