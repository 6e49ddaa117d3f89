"""A call, written in NumPy's conventions, and how it reads in Lua."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Array = Any
Function = Callable[..., Any]


@dataclass
class Places:
    """Axes or indices, which count from 0 in Python and from 1 in Lua."""

    value: Any


@dataclass
class Table:
    """An operand that Lua gives as a plain table. NumPy gets it in the dtype that it takes from the others."""

    array: Array


@dataclass
class Call:
    name: str
    args: list[Any]
    options: dict[str, Any] = field(default_factory=dict)
    #: The float32 operands are bfloat16 in Lua.
    bfloat16: bool = False
    #: With a seed for each result, the call asks for the gradients of its inexact operands.
    seeds: list[Array] | None = None


def mapped(value: Any, change: Function) -> Any:
    """The value with `change` applied to each array and number in it."""
    if isinstance(value, list | tuple):
        return type(value)(mapped(item, change) for item in value)
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    return change(value)


def operands(call: Call) -> list[Array]:
    """The arrays that a call computes with, in the order in which Lua meets them. Indices are not among them."""
    found: list[Any] = []
    mapped([call.args, call.options], found.append)
    return [x.array if isinstance(x, Table) else x for x in found if isinstance(x, np.ndarray | Table)]


def plain(value: Any) -> Any:
    """Arguments as NumPy takes them."""
    return mapped(value, lambda x: x.value if isinstance(x, Places) else x.array if isinstance(x, Table) else x)


def lua(value: Any, bfloat16: bool = False) -> str:
    if isinstance(value, Places):
        return lua(
            mapped(value.value, lambda i: np.asarray(i + (i >= 0)) if isinstance(i, np.ndarray) else i + (i >= 0))
        )
    if isinstance(value, Table):
        return lua(value.array.tolist())
    if isinstance(value, np.ndarray):
        data = "".join(f"\\x{byte:02x}" for byte in value.tobytes())
        wanted = "bfloat16" if bfloat16 and value.dtype == np.float32 else value.dtype
        return f'T("{data}", {lua(value.shape)}, "{value.dtype}", "{wanted}")'
    if isinstance(value, list | tuple):
        return "{" + ", ".join(lua(item, bfloat16) for item in value) + "}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {lua(item, bfloat16)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, float) and not math.isfinite(value):
        return "math.abs(0/0)" if math.isnan(value) else "1/0" if value > 0 else "-1/0"
    return "math.mininteger" if value == -(2**63) and isinstance(value, int) else repr(value).lower()


def request(call: Call) -> str:
    """The line that run.lua reads."""
    parts = {"name": call.name, "args": call.args, "options": call.options}
    return lua(parts if call.seeds is None else {**parts, "seeds": call.seeds}, call.bfloat16)


def brief(value: Any) -> str:
    def one(x: Any) -> Any:
        return f"{x.dtype}{list(x.shape)} {x.ravel()[:8].tolist()}" if isinstance(x, np.ndarray) else x

    return str(mapped(value, one)).replace("'", "")
