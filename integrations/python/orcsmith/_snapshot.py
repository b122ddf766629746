"""One snapshot of a table, and the processes that read it."""

from __future__ import annotations

import contextlib
import dataclasses
import warnings
from collections.abc import Generator, Sequence
from typing import Any

import pyarrow as pa

from ._process import Message, OrcsmithError, Process, find_binary

# A self-join needs two processes. More are started for a while, if more scans run at once.
_MOST_IDLE = 2
_COUNTS = ("stripes", "stripes_read", "row_groups_read", "bytes_read", "requests")


@dataclasses.dataclass(frozen=True)
class ScanStats:
    """What one scan read."""

    columns: tuple[str, ...]
    rows: int
    """The rows that reached Python, where the whole filter was then applied."""
    stripes: int
    stripes_read: int
    row_groups_read: int
    bytes_read: int
    requests: int


class Snapshot:
    """Lends each scan a process. A process keeps its cache from one scan to the next."""

    def __init__(self, table: str, as_of: str, time_unit: str, flags: Sequence[str]) -> None:
        self._binary, self._flags = find_binary(), list(flags)
        first = Process(self._binary, self._flags, {"table": table, "as_of": as_of, "time_unit": time_unit})
        self._idle = [first]
        self._description = first.description
        self.location: str = first.description["table"]
        self.number: int = first.description["snapshot"]
        self.padded: frozenset[str] = frozenset(first.description["padded"] or ())
        self.schema: pa.Schema = first.schema
        self._opening = {"table": self.location, "as_of": str(self.number), "time_unit": time_unit}
        self.last_scan: ScanStats | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle": [], "_binary": None}

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    def scan(self, request: Message, lend: bool) -> Generator[pa.RecordBatch]:
        """Yields the rows that a request selects. Process.receive explains lend."""
        process, reusable = self._borrow(), False
        try:
            process.send({"scan": request})
            try:
                while not isinstance(reply := process.receive(lend), dict):
                    yield pa.ipc.open_stream(reply).read_next_batch()
            except GeneratorExit:
                reusable = _stop(process)
                raise
            reusable = True
        finally:
            # After any other exception, such as Ctrl-C, a message may be half read.
            if reusable and len(self._idle) < _MOST_IDLE:
                self._idle.append(process)
            else:
                process.close()
        for warning in reply["warnings"] or ():
            warnings.warn(warning, RuntimeWarning, stacklevel=2)
        if "error" in reply:
            raise OrcsmithError(reply["error"], reply["code"])
        read = {name: reply["read"][name] for name in _COUNTS}
        self.last_scan = ScanStats(tuple(request["columns"]), reply["rows"], **read)

    def _borrow(self) -> Process:
        with contextlib.suppress(IndexError):
            while not (process := self._idle.pop()).is_running():
                process.close()
            return process
        process = Process(self._binary or find_binary(), self._flags, self._opening)
        if process.description != self._description or process.schema != self.schema:
            process.close()
            raise OrcsmithError(f"{self.location} is no longer the table that was opened; open it again")
        return process


def _stop(process: Process) -> bool:
    """Ends a scan early, and reports whether its process can take another."""
    if not process.is_running():
        return False
    try:
        process.send({"stop": True})
        while not isinstance(process.receive(), dict):
            pass
    except OrcsmithError:
        return False
    return True
