"""The pipe to the host. wire.go defines its frames."""

from __future__ import annotations

import asyncio
import io
import itertools
import os
import select
import struct
import threading
import weakref
from typing import Any, NamedTuple

HEADER = struct.Struct("<cIHI")  # kind, id, length of the name, length of the body

PRINT, CALL, CALL_FOR_TABLE, FILE, DONE, FAILED = b"p", b"c", b"t", b"f", b"d", b"x"
NOTICES, INSTALL = b"n", b"i"
TOOLS, RUN, RESTORE = b"L", b"R", b"F"
VALUE, TEXT, TABLE, ERROR, UNAPPROVED = b"V", b"S", b"T", b"E", b"A"


class Frame(NamedTuple):
    kind: bytes
    id: int
    body: bytearray


class Channel:
    """Descriptors 3 and 4. Any thread and any event loop may use them."""

    def __init__(self) -> None:
        self._in, self._out = 3, open(4, "wb")  # noqa: SIM115
        os.set_blocking(self._in, False)
        for descriptor in (3, 4):
            os.set_inheritable(descriptor, False)
        self._received = bytearray()
        self._reading, self._writing = threading.Lock(), threading.RLock()
        self._ids = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Frame]] = {}
        self._questions: dict[int, Frame | None] = {}
        self._loops: weakref.WeakSet[asyncio.AbstractEventLoop] = weakref.WeakSet()
        self._orders: list[Frame] = []
        self._printer: io.TextIOWrapper | None = None

    def printer(self) -> io.TextIOWrapper:
        """Returns a stream that sends each line at once, so that it survives a script that is killed."""
        if self._printer is None or self._printer.closed:
            raw = io.BufferedWriter(_Printer(self))
            self._printer = io.TextIOWrapper(raw, "utf-8", "backslashreplace", line_buffering=True)
        return self._printer

    def send(self, kind: bytes, body: bytes = b"", name: bytes = b"", call: int = 0) -> None:
        with self._writing:
            self._out.write(HEADER.pack(kind, call, len(name), len(body)) + name)
            self._out.write(body)
            self._out.flush()

    def waiting(self, timeout: float | None = 0) -> bool:
        """Reports whether the host has sent something."""
        return bool(select.select([self._in], [], [], timeout)[0])

    def order(self) -> Frame:
        """Waits for the next frame that is not the answer to a call."""
        while not self._orders:
            self.waiting(None)
            self._receive(None)
        return self._orders.pop(0)

    def ask(self, kind: bytes) -> Frame:
        """Makes a request of the host, and blocks until it is answered."""
        call = next(self._ids)
        self._questions[call] = None
        self.send(kind, call=call)
        while (answer := self._questions[call]) is None:
            self.waiting(0.1)  # another thread may be the one that reads it
            self._receive(None)
        del self._questions[call]
        return answer

    async def call(self, kind: bytes, name: bytes, body: bytes) -> Frame:
        loop = asyncio.get_running_loop()
        if loop not in self._loops:
            self._loops.add(loop)
            loop.add_reader(self._in, self._receive, loop)
        call = next(self._ids)
        answer: asyncio.Future[Frame] = loop.create_future()
        self._calls[call] = answer
        try:
            self.send(kind, body, name, call)
            return await answer
        finally:
            del self._calls[call]

    def _receive(self, loop: asyncio.AbstractEventLoop | None) -> None:
        with self._reading:
            try:
                chunk = os.read(self._in, 1 << 16)
            except BlockingIOError:  # another thread took it
                return
            if not chunk:
                os._exit(0)
            self._received += chunk
            while len(self._received) >= HEADER.size:
                kind, call, _, size = HEADER.unpack_from(self._received)
                end = HEADER.size + size
                if len(self._received) < end:
                    return
                frame = Frame(kind, call, self._received[HEADER.size : end])
                del self._received[:end]
                self._deliver(frame, loop)

    def _deliver(self, frame: Frame, loop: asyncio.AbstractEventLoop | None) -> None:
        if frame.kind in (TOOLS, RUN, RESTORE):
            self._orders.append(frame)
        elif frame.id in self._questions:
            self._questions[frame.id] = frame
        elif (answer := self._calls.get(frame.id)) is not None:
            if answer.get_loop() is loop:
                _resolve(answer, frame)
            elif not answer.get_loop().is_closed():
                answer.get_loop().call_soon_threadsafe(_resolve, answer, frame)


def _resolve(answer: asyncio.Future[Frame], frame: Frame) -> None:
    if not answer.done():
        answer.set_result(frame)


class _Printer(io.RawIOBase):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._channel.send(PRINT, bytes(data))
        return len(data)
