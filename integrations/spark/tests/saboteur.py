"""Wraps the orcsmith binary in its folder. For each file order-KIND there, it kills one task of that kind.

A "read" task is killed as soon as it has written something. A "range" task is killed after it has written
everything, but before it can report success.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def bytes_written(pid: int) -> int:
    counters = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(counters["wchar"])


def main() -> int:
    folder = Path(__file__).parent
    command = [str(folder / "orcsmith"), *sys.argv[1:]]
    if command[1:] != ["stage", "task"] or not any(folder.glob("order-*")):
        os.execv(command[0], command)
    request = sys.stdin.buffer.readline()
    kind = next((kind for kind in ("read", "range") if f'"task": {{"{kind}"'.encode() in request), "other")
    try:
        (folder / f"order-{kind}").unlink()
        doomed = True
    except FileNotFoundError:
        doomed = False
    task = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL if doomed else None)
    assert task.stdin is not None
    task.stdin.write(request)
    task.stdin.flush()
    if doomed and kind == "read":
        while task.poll() is None and bytes_written(task.pid) < 100_000:
            time.sleep(0.001)
        task.kill()
    code = task.wait()
    if doomed:
        os.kill(os.getpid(), signal.SIGKILL)
    return code


if __name__ == "__main__":
    sys.exit(main())
