"""Runs a command's tasks on Spark.

The binary on the driver checks the flags, plans and commits. Whenever it has tasks, it sends them here,
and Spark runs the binary once for each. No row passes through Python or the JVM.
"""

from __future__ import annotations

import contextlib
import json
import re
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from typing import IO, Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext

from . import binary
from .binary import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_USAGE, Message, OrcsmithError

COMMANDS = ("rewrite", "ingest", "compact", "alter", "index", "optimize")

# Spark passes on a task's exception only as text, in which this prefix marks our JSON.
_MARK = "orcsmith task failed: "
_TASK_END_SECONDS = 60
_GROUP_PROPERTIES = ("spark.jobGroup.id", "spark.job.description", "spark.job.interruptOnCancel")
_RUN_USAGE = f"""usage: spark-submit [Spark's options] run.py COMMAND [its arguments and flags]

COMMAND is one of: {", ".join(COMMANDS)}."""
_REWRITE_USAGE = """usage: spark-submit [Spark's options] rewrite.py SRC... --to TABLE [--ingest] [flags]

With --ingest, only the files that the table's ledger lacks are loaded."""
_NOTES = """--memory and --threads hold for each task.
The binary comes from ORCSMITH_BIN, --files or the PATH.
"""
_HELP = {"-h", "--help"}


def main(args: Sequence[str]) -> int:
    """Runs the command line of rewrite.py, and returns its exit code."""
    return _submit(_REWRITE_USAGE, *_loading(args))


def run_main(args: Sequence[str]) -> int:
    """Runs the command line of run.py, and returns its exit code."""
    if not args or args[0] in _HELP:
        print(_RUN_USAGE, _NOTES, sep="\n", file=sys.stdout if args else sys.stderr)
        return 0 if args else EXIT_USAGE
    return _submit(_RUN_USAGE, args[0], args[1:])


def _submit(usage: str, command: str, args: Sequence[str]) -> int:
    try:
        _check_command(command)
        if _HELP & set(args):
            print(usage, _NOTES, sep="\n", flush=True)
            return subprocess.call([binary.find(), "stage", command, *args])
        with SparkContext() as context:
            return run(context, command, args)
    except OrcsmithError as error:
        print(f"orcsmith: {error}", file=sys.stderr)
        return error.code
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


def _check_command(command: str) -> None:
    if command not in COMMANDS:
        raise OrcsmithError(f"{command!r} is not one of the commands {', '.join(COMMANDS)}", EXIT_USAGE)


def _loading(args: Sequence[str]) -> tuple[str, list[str]]:
    return "ingest" if "--ingest" in args else "rewrite", [a for a in args if a != "--ingest"]


def rewrite(context: SparkContext, args: Sequence[str]) -> int:
    """Does `orcsmith rewrite ARGS`, or with --ingest `orcsmith ingest`, as `run` would."""
    return run(context, *_loading(args))


def run(context: SparkContext, command: str, args: Sequence[str]) -> int:
    """Does `orcsmith COMMAND ARGS` on the cluster, and returns its exit code.

    The report goes to standard output and any failure to standard error. A command that is not in
    COMMANDS, or a missing or mismatched binary, raises OrcsmithError before any work.
    """
    _check_command(command)
    cluster = _Cluster(context)
    # The binary gets its own session, so Ctrl-C does not reach it. It is signalled below, once the tasks
    # have ended, and so does not clean up while they still write.
    with subprocess.Popen(
        [cluster.binary, "stage", command, *args],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            _serve(cluster, process.stdout, process.stdin)
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.wait()
            raise
        finally:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()
    return process.returncode if process.returncode >= 0 else EXIT_FAILED


def _serve(cluster: _Cluster, requests: IO[bytes], replies: IO[bytes]) -> None:
    binary.send(replies, {"slots": cluster.slots, "threads": cluster.threads})
    for line in requests:
        request = json.loads(line)
        if "output" in request:
            print(request["output"], end="", flush=True)
            continue
        try:
            reply: Message = {"outcomes": cluster.run(request["title"], request["job"], request["tasks"])}
        except _TaskFailed as error:
            reply = {"failure": error.failure}
        binary.send(replies, reply)


class _TaskFailed(Exception):
    def __init__(self, text: str) -> None:
        match = re.search(re.escape(_MARK) + r'(\{".*\})', text)
        self.failure: Message = json.loads(match[1]) if match else {"message": text}


class _Cluster:
    """The driver and its executors. Creating it checks that all have the same version of the binary."""

    def __init__(self, context: SparkContext) -> None:
        self.context = context
        self.binary = binary.find()
        self.version = binary.version_of(self.binary)
        self.threads = int(context.getConf().get("spark.task.cpus") or 1)
        try:
            self._spread("check the binary", range(self.slots), lambda _path, _task: {"outcome": {}})
        except _TaskFailed as error:
            raise OrcsmithError(error.failure["message"], EXIT_USAGE) from None

    @property
    def slots(self) -> int:
        """The number of tasks that can run at once."""
        return max(1, self.context.defaultParallelism // self.threads)

    def run(self, title: str, job: Message, tasks: Sequence[Message] | None) -> list[Message]:
        """Returns the outcome of each task."""
        return self._spread(
            title, tasks or [], lambda path, t: binary.call(path, "task", {"job": job, "task": t})
        )

    def _spread(self, title: str, tasks: Sequence[Any], work: Callable[[str, Any], Message]) -> list[Message]:
        if not tasks:
            return []
        version, hint, group = self.version, self.binary, f"orcsmith-{uuid.uuid4()}"

        def attempt(task: Any) -> Any:
            try:
                reply = work(_same_binary(version, hint), task)
            except OrcsmithError as error:
                reply = {"failure": {"message": error.message}}
            if "failure" in reply:
                raise RuntimeError(_MARK + json.dumps(reply["failure"]))
            return reply["outcome"]

        callers = {name: self.context.getLocalProperty(name) for name in _GROUP_PROPERTIES}
        self.context.setJobGroup(group, f"orcsmith: {title}", interruptOnCancel=True)
        try:
            return self.context.parallelize(tasks, len(tasks)).map(attempt).collect()
        except Py4JJavaError as error:
            raise _TaskFailed(str(error.java_exception.getMessage())) from None
        finally:
            for name, value in callers.items():
                self.context.setLocalProperty(name, value)  # type: ignore[arg-type]  # None unsets it
            self._await_stragglers(group)

    def _await_stragglers(self, group: str) -> None:
        """Waits for killed and speculative attempts to end, so that none writes after the clean-up."""
        tracker = self.context.statusTracker()
        deadline = time.monotonic() + _TASK_END_SECONDS
        while time.monotonic() < deadline:
            jobs = [job for job in map(tracker.getJobInfo, tracker.getJobIdsForGroup(group)) if job]
            stages = [tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds]
            if not any(stage and stage.numActiveTasks for stage in stages):
                return
            time.sleep(0.05)


def _same_binary(version: str, hint: str) -> str:
    path = binary.find(hint)
    if (found := binary.version_of(path)) != version:
        raise OrcsmithError(f"an executor has orcsmith {found} at {path}, and the driver has {version}")
    return path
