"""gdb's printers for Tensor, Real, Shape and Dim. Load them with `source lamina_gdb.py`.

They only read memory, so they work on core files and disturb no tape or trace. A release build of
the library has no debug information, so the structures below repeat the layouts of
detail/tensor_node.h and core/src/tensor/nodes.h. The test `debugger` fails if the two part.
"""

import ctypes
import functools
import math
import struct
from collections.abc import Callable
from ctypes import c_bool, c_int8, c_int64, c_uint8, c_uint32, c_uint64
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import gdb
import gdb.printing

# ---- The library's memory

Address = c_uint64


class Integers(ctypes.Structure):
    """A Shape, or a tensor's strides."""

    _fields_ = (("data", Address), ("size", c_uint32), ("capacity", c_uint32), ("_", c_int64 * 5))


class TensorNode(ctypes.Structure):
    _fields_: ClassVar[tuple[tuple[str, Any], ...]] = (
        ("owners", c_uint32),
        ("dtype", c_uint8),
        ("device", c_int8),
        ("wrapped", c_bool),
        ("weak", c_bool),
        ("borrowed", c_bool),
        ("shape", Integers),
    )


class PlainNode(TensorNode):
    _fields_ = (("strides", Integers), ("data", Address))


class Wrapper(TensorNode):
    _fields_ = (
        ("slot", Address),
        ("generation", c_uint64),
        ("value", Address),
        ("tangent", Address),
        ("mask", Address),
        ("size", c_int64),
        ("position", c_uint32),
        ("reads_before", c_uint32),
        ("kind", c_uint8),
    )


class LevelSlot(ctypes.Structure):
    _fields_ = (("generation", c_uint64),)


@dataclass(frozen=True)
class DType:
    name: str
    code: str  # the struct module's, for one element
    digits: int = 0  # significant ones, for floating-point types


DTYPES = (
    DType("bool", "?"),
    DType("int32", "i"),
    DType("int64", "q"),
    DType("float16", "e", 4),
    DType("bfloat16", "H", 3),
    DType("float32", "f", 7),
    DType("float64", "d", 15),
    DType("complex64", "2f", 7),
    DType("complex128", "2d", 15),
)
LEVELS = ("grad", "jvp", "mask", "vmap", "trace")
LOWEST_EXTENT = -7 * 2**60  # the numbers below it name symbolic sizes

# A variable that is not initialised yet may hold anything, so every walk has a bound.
MOST_EXTENTS = 256
MOST_LEVELS = 256

Layout = TypeVar("Layout", bound=ctypes.Structure)


def read_bytes(address: int, count: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, count))


def read(layout: type[Layout], address: int) -> Layout:
    return layout.from_buffer_copy(read_bytes(address, ctypes.sizeof(layout)))


def read_integers(vector: Integers) -> tuple[int, ...]:
    if vector.size > min(vector.capacity, MOST_EXTENTS):
        raise ValueError("not a list of extents")
    if vector.size == 0:
        return ()
    return struct.unpack(f"{vector.size}q", read_bytes(vector.data, 8 * vector.size))


# ---- Text


def extent_text(extent: int) -> str:
    return "?" if extent < LOWEST_EXTENT else str(extent)


def shape_text(shape: Integers) -> str:
    return f"[{', '.join(map(extent_text, read_integers(shape)))}]"


def type_text(node: TensorNode) -> str:
    return DTYPES[node.dtype].name + shape_text(node.shape)


def element_text(dtype: DType, address: int) -> str:
    data = read_bytes(address, struct.calcsize(dtype.code))
    if dtype.name == "bfloat16":
        parts = struct.unpack("<f", b"\0\0" + data)  # the upper half of a float32
    else:
        parts = struct.unpack(dtype.code, data)
    if not dtype.digits:
        return str(parts[0]).lower()
    imaginary = f"{parts[1]:+.{dtype.digits}g}j" if len(parts) == 2 else ""
    return f"{parts[0]:.{dtype.digits}g}{imaginary}"


def elements_text(node: PlainNode) -> str:
    """Beyond gdb's `print elements`, only the ends of each axis, and no more than that in all."""
    edge = 3
    dtype = DTYPES[node.dtype]
    extents, strides = read_integers(node.shape), read_integers(node.strides)
    if 0 in extents:
        return "[]"
    room = gdb.parameter("print elements") or math.inf
    abbreviates = math.prod(extents) > room

    def part(axis: int, offset: int) -> str:
        nonlocal room
        if axis == len(extents):
            room -= 1
            return element_text(dtype, node.data + offset * struct.calcsize(dtype.code))
        words, i = [], 0
        while i < extents[axis] and room > 0:
            if abbreviates and i == edge and extents[axis] > 2 * edge:
                words.append("...")
                i = extents[axis] - edge
            words.append(part(axis + 1, offset + i * strides[axis]))
            i += 1
        if i < extents[axis]:
            words.append("...")
        return f"[{', '.join(words)}]"

    return part(0, 0)


def level_text(wrapper: Wrapper, depth: int) -> str:
    text: str = LEVELS[wrapper.kind]
    if read(LevelSlot, wrapper.slot).generation != wrapper.generation:
        return f"ended {text}"
    if text == "jvp" and wrapper.tangent:
        return f"{text} (tangent {tensor_text(wrapper.tangent, depth + 1)})"
    return text


def tensor_text(address: int, depth: int = 0) -> str:
    """The type that the program sees, its levels from the outside in, and the elements below."""
    if not address:
        return "undefined"
    node = read(TensorNode, address)
    device = "cpu" if node.device < 0 else f"cuda:{node.device}"
    text = f"{'weak ' * node.weak}{'borrowed ' * node.borrowed}{type_text(node)} on {device}"

    levels: list[str] = []
    while address and read(TensorNode, address).wrapped:
        if depth + len(levels) > MOST_LEVELS:
            raise ValueError("the levels do not end")
        wrapper = read(Wrapper, address)
        levels.append(level_text(wrapper, depth + len(levels)))
        address = wrapper.value
    if not address:
        return f"{text}, {' over '.join(levels)} with no value"

    plain = read(PlainNode, address)
    if levels:
        text += f", {' over '.join([*levels, type_text(plain)])}"
    if plain.device >= 0:
        return text
    try:
        return f"{text} = {elements_text(plain)}"
    except gdb.MemoryError:  # borrowed memory may be gone
        return f"{text} = <unreadable>"


def real_text(real: gdb.Value) -> str:
    parts = real["parts_"]
    identifier = int(parts["id"])
    if identifier > 0:
        return "(traced)" if identifier % 2 else tensor_text(identifier)
    value, weight = float(parts["value"]), float(parts["weight"])
    return f"{value:.15g}" + (f" (differentiated, weight {weight:.15g})" if identifier else "")


# ---- gdb's side

TEXTS: dict[str, Callable[[gdb.Value], str]] = {
    "Tensor": lambda tensor: tensor_text(int(tensor["node_"])),
    "Real": real_text,
    "Shape": lambda shape: shape_text(read(Integers, int(shape.address))),
    "Dim": lambda extent: extent_text(int(extent["bits_"])),
}


@dataclass(frozen=True)
class Printer:
    text_of: Callable[[gdb.Value], str]
    value: gdb.Value

    def to_string(self) -> str:
        try:
            return self.text_of(self.value)
        except (gdb.error, IndexError, OverflowError, TypeError, ValueError):
            return "<optimized out>" if self.value.is_optimized_out else "<invalid>"


def register() -> None:
    printers = gdb.printing.RegexpCollectionPrettyPrinter("lamina")
    for name, text_of in TEXTS.items():
        printers.add_printer(name, f"^lamina::{name}$", functools.partial(Printer, text_of))
    gdb.printing.register_pretty_printer(None, printers, replace=True)


register()
