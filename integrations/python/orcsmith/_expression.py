"""Expressions as trees that can be inspected, which pyarrow's cannot."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc


@dataclasses.dataclass
class Field:
    """A column, and then any members of structs within it."""

    path: tuple[str, ...]


@dataclasses.dataclass
class Literal:
    value: pa.Scalar


@dataclasses.dataclass
class Call:
    """A function, by its name in Arrow. AND and OR take any number of arguments."""

    function: str
    arguments: list[Node]
    options: Mapping[str, pa.Scalar] = dataclasses.field(default_factory=dict)


Node = Field | Literal | Call

AND, OR = "and_kleene", "or_kleene"

# The bytes before an IPC message's flatbuffer, and slots of its tables, which the Arrow format fixes.
_IPC_PREFIX = 8
_MESSAGE_HEADER, _SCHEMA_METADATA, _KEY, _VALUE = 2, 2, 0, 1


def parse(expression: pc.Expression) -> Node | None:
    """Returns an expression's tree, or None if Arrow cannot serialise it.

    An expression pickles as an IPC file. The metadata lists its nodes in order, and the columns hold
    its constants with their types. Unlike the printed form, that is whole and has one meaning.
    """
    try:
        _, (serialised,) = expression.__reduce__()
        constants = pa.ipc.open_file(serialised).get_batch(0)
        return _build(_entries(constants.schema), constants)
    except (pa.ArrowException, ValueError, LookupError, StopIteration):
        return None


def _entries(schema: pa.Schema) -> Iterator[tuple[str, str]]:
    """Yields a schema's metadata from its IPC message. Keys repeat, so Schema.metadata would lose some."""
    data: bytes = schema.serialize().to_pybytes()[_IPC_PREFIX:]

    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(data[at : at + size], "little", signed=True)

    def follow(at: int) -> int:
        return at + number(at)

    def member(table: int, slot: int) -> int:
        return follow(table + number(table - number(table) + 4 + 2 * slot, 2))

    def text(at: int) -> str:
        return data[at + 4 : at + 4 + number(at)].decode()

    pairs = member(member(follow(0), _MESSAGE_HEADER), _SCHEMA_METADATA)
    for i in range(number(pairs)):
        pair = follow(pairs + 4 + 4 * i)
        yield text(member(pair, _KEY)), text(member(pair, _VALUE))


def _build(entries: Iterator[tuple[str, str]], constants: pa.RecordBatch) -> Node:
    # A stack, as thousands of ORs in a row would exceed Python's limit on recursion.
    calls = [Call("", [])]
    for kind, value in entries:
        arguments = calls[-1].arguments
        if kind == "call":
            calls.append(Call(value, []))
        elif kind == "end":
            call = calls.pop()
            add_argument(calls[-1], call)
        elif kind == "options":
            calls[-1].options = constants.column(int(value))[0]
        elif kind == "literal":
            arguments.append(Literal(constants.column(int(value))[0]))
        elif kind == "field_ref":
            arguments.append(Field((value,)))
        elif kind == "nested_field_ref":
            names = [next(entries) for _ in range(int(value))]
            if any(kind != "field_ref" for kind, _ in names):
                raise ValueError("a member is not given by its name")
            arguments.append(Field(tuple(name for _, name in names)))
        else:
            raise ValueError(f"unknown node {kind}")
    (top,) = calls
    (root,) = top.arguments
    return root


def add_argument(call: Call, argument: Node) -> None:
    """Adds an argument, and keeps a chain of ANDs or of ORs flat."""
    if isinstance(argument, Call) and argument.function == call.function and call.function in (AND, OR):
        if call.arguments:
            call.arguments += argument.arguments
        else:
            call.arguments = argument.arguments
    else:
        call.arguments.append(argument)


def fields_in(node: Node) -> Iterator[Field]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Field):
            yield node
        elif isinstance(node, Call):
            pending += node.arguments
