"""Runs `orcsmith stage dataset`, a child process that keeps a table open and scans it on request.

internal/app/sparkrpc/dataset.go is the other side, and describes the exchange.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, Any

import pyarrow as pa

PROTOCOL = 1
EXIT_FAILED, EXIT_USAGE = 1, 2

Message = dict[str, Any]

_HEADER = struct.Struct("<cQQ")
_MESSAGE, _SHARED_ROWS = b"M", b"S"
_SHARED_BYTES = 48 << 20
# The child cuts the shared memory into six slots, and needs some to go on.
_MOST_LENT = 4
_SECONDS_TO_END = 5


class OrcsmithError(Exception):
    """A failure, with the exit code that the command line gives it."""

    def __init__(self, message: str, code: int = EXIT_FAILED) -> None:
        super().__init__(message, code)
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return self.message


def find_binary() -> str:
    """Returns the binary named by ORCSMITH_BIN, or else the one on the PATH."""
    named = os.environ.get("ORCSMITH_BIN")
    if path := shutil.which(named or "orcsmith"):
        return os.path.abspath(path)
    if named:
        raise OrcsmithError(f"ORCSMITH_BIN is {named}, which is not a program", EXIT_USAGE)
    raise OrcsmithError("no orcsmith binary: set ORCSMITH_BIN, or put it on the PATH", EXIT_USAGE)


class Process:
    """One child. It ends when its input closes, so it does not outlive even a killed interpreter."""

    def __init__(self, binary: str, flags: Sequence[str], opening: Message) -> None:
        self._binary = binary
        self._lent: dict[int, weakref.ref[memoryview]] = {}
        with contextlib.ExitStack() as owned:
            self._log = owned.enter_context(tempfile.TemporaryFile())
            self._shared, descriptor = _share_memory(owned)
            try:
                self._child = subprocess.Popen(
                    [binary, "stage", "dataset", *flags],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    pass_fds=[descriptor] if descriptor else [],
                    start_new_session=True,  # Ctrl-C is for the query, and must spare idle children
                )
            except OSError as error:
                raise OrcsmithError(f"cannot run {binary}: {error.strerror}", EXIT_USAGE) from None
            owned.callback(_end, self._child)
            self.close = weakref.finalize(self, owned.pop_all().close)
        _running.add(self)
        try:
            self.send({**opening, "protocol": PROTOCOL, "shared": descriptor})
            self.description: Message = self.receive()
            self.schema: pa.Schema = pa.ipc.read_schema(self.receive())
        except BaseException:
            self.close()
            raise

    def is_running(self) -> bool:
        return self.close.alive and self._child.poll() is None

    def send(self, message: Mapping[str, Any]) -> None:
        """Writes a message. If the child has ended, the next receive tells why."""
        assert self._child.stdin
        rest = memoryview(json.dumps(message).encode() + b"\n")
        with contextlib.suppress(OSError):
            while rest:
                rest = rest[self._child.stdin.write(rest) :]

    def receive(self, lend: bool = False) -> Message | pa.Buffer:
        """Returns the next message, or the next piece of Arrow IPC.

        With lend, a piece may stay in the shared memory until it is dropped. That saves a copy, and suits
        a caller that keeps no rows. A fork would see them change.
        """
        for offset, view in list(self._lent.items()):
            if view() is None:
                del self._lent[offset]
                self.send({"free": offset})
        kind, offset, size = _HEADER.unpack(self._read(bytearray(_HEADER.size)))
        if kind == _MESSAGE:
            return json.loads(self._read(bytearray(size)))
        if kind != _SHARED_ROWS:
            return self._read(pa.allocate_buffer(size))
        assert self._shared
        piece = memoryview(self._shared)[offset : offset + size]
        if lend and len(self._lent) < _MOST_LENT:
            self._lent[offset] = weakref.ref(piece)
            return pa.py_buffer(piece)
        rows = pa.allocate_buffer(size)
        memoryview(rows).cast("B")[:] = piece
        self.send({"free": offset})
        return rows

    def _read(self, buffer: Any) -> Any:
        if not self.close.alive:
            raise OrcsmithError(
                "the scan was cut short, as its process has ended or belongs to a fork's parent"
            )
        output: Any = self._child.stdout
        rest = memoryview(buffer)
        while rest:
            count = output.readinto(rest)
            if not count:
                raise self._failure()
            rest = rest[count:]
        return buffer

    def _failure(self) -> OrcsmithError:
        code = self._child.wait()
        self._log.seek(0)
        text = self._log.read().decode(errors="replace").strip().removeprefix("orcsmith: ")
        if code < 0:
            return OrcsmithError(f"the orcsmith process was killed by signal {-code}; run the query again")
        if code == 0 or "orcsmith stage COMMAND" in text:
            return OrcsmithError(f"{self._binary} does not match this Python package: {text}", EXIT_USAGE)
        return OrcsmithError(text or f"the orcsmith process ended with exit code {code}", code)

    def disown(self) -> None:
        """Closes a fork's copies of the pipes, which would keep the parent's child alive."""
        self._child.returncode = 0  # not ours to wait for
        self.close()


def _share_memory(owned: contextlib.ExitStack) -> tuple[mmap.mmap | None, int]:
    """Returns memory that a child can map too, and its descriptor. That spares the kernel's copies."""
    if sys.platform == "win32":
        return None, 0
    file: IO[bytes]
    try:
        if hasattr(os, "memfd_create"):
            file = owned.enter_context(open(os.memfd_create("orcsmith"), "rb+"))  # noqa: SIM115
        else:
            file = owned.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.truncate(_SHARED_BYTES)
        # The child's own standard streams would hide a descriptor below 3.
        if file.fileno() > 2:
            # Lent rows may outlive the child, so the mapping is left to end with its last user.
            return mmap.mmap(file.fileno(), _SHARED_BYTES), file.fileno()
    except OSError:
        pass
    return None, 0


def _end(child: subprocess.Popen[bytes]) -> None:
    for pipe in child.stdin, child.stdout:
        assert pipe
        pipe.close()
    try:
        child.wait(_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


_running: weakref.WeakSet[Process] = weakref.WeakSet()


def _disown_all() -> None:
    for process in list(_running):
        process.disown()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
