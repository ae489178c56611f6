"""Vectors as bytes: one byte a dimension for comparing, and one bit a dimension for a first sifting."""

from __future__ import annotations

import math
import struct
from array import array
from collections.abc import Callable, Sequence
from operator import mul

_SCALE = struct.Struct("<f")
# int.bit_count is several times faster, but Python 3.9 lacks it.
_count_bits: Callable[[int], int] = getattr(int, "bit_count", lambda bits: bin(bits).count("1"))


def pack(vector: Sequence[float]) -> bytes:
    step = max(map(abs, vector)) / 127
    levels = array("b", [round(value / step) for value in vector])
    return _SCALE.pack(1 / math.hypot(*levels)) + levels.tobytes()


def cosine(vector: Sequence[float], packed: bytes) -> float:
    """How alike a vector of length 1 and a packed one are, from -1 to 1. Different sizes are -1."""
    if len(packed) != _SCALE.size + len(vector):
        return -1.0
    return float(sum(map(mul, vector, array("b", packed[_SCALE.size :]))) * _SCALE.unpack_from(packed)[0])


def sketch(vector: Sequence[float]) -> bytes:
    bits = int("".join("1" if value > 0 else "0" for value in vector), 2)
    return bits.to_bytes((len(vector) + 7) // 8, "big")


def distance_from(vector: Sequence[float]) -> Callable[[bytes], int]:
    """A function that counts the signs in which a sketch differs from the vector. Fewer is nearer."""
    bits = int.from_bytes(sketch(vector), "big")
    return lambda other: _count_bits(bits ^ int.from_bytes(other, "big"))
