"""Turning masks into lists of positions, and positions into values, without a branch."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastclust.runtime.arrays import Floats, Indices
from fastclust.runtime.cpu import LANES, WIDE_PERMUTES, WORDS
from fastclust.runtime.jit import inline
from fastclust.runtime.simd.arithmetic import where
from fastclust.runtime.simd.lanes import bits, count_bits, iota
from fastclust.runtime.simd.memory import gather, load, scatter, store
from fastclust.runtime.simd.vector import Typed, Vector, by_register, call_llvm, call_target

# For each byte, the positions of its set bits first.
_POSITIONS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(
    np.uint32
)
_LONGEST_PERMUTED = 128  # entries; a longer table is quicker to read lane by lane


@intrinsic
def _compress(_: Any, register: Any, mask: Any) -> Typed:
    """The lanes that have a bit in `mask`, first."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen = builder.bitcast(
            builder.trunc(values[1], ir.IntType(WORDS)), ir.VectorType(ir.IntType(1), WORDS)
        )
        return call_llvm(builder, "x86.avx512.mask.compress", values[0], values[0], chosen)

    return register(register, types.int64), emit


@intrinsic
def _permute(_: Any, register: Any, positions: Any) -> Typed:
    """`register[positions % WORDS]`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"x86.avx512.permvar.{'sf' if register.dtype == types.float32 else 'si'}.512"
        return by_register(builder, lambda at: call_target(builder, name, values[0], at), values[1])

    return positions.of(register.dtype)(register, positions), emit


@inline
def append_eight(positions: Indices, count: int, first: int, byte: int) -> int:
    """Append `first + lane` for each bit of `byte`. Writes up to 8 past the new count."""
    store(positions, count, load(_POSITIONS, (byte, 0), 8) + first)
    return int(count + count_bits(byte))


@inline
def append_lanes(positions: Indices, count: int, first: int, mask: int) -> int:
    """The same for a tile's mask. Writes up to `WORDS` past the new count."""
    for lane in range(0, LANES, WORDS):
        if WIDE_PERMUTES:
            store(positions, count, _compress(iota(WORDS) + (first + lane), mask >> lane))
            count += count_bits(mask >> lane & 0xFFFF)
        else:
            for part in range(lane, lane + WORDS, 8):
                count = append_eight(positions, count, first + part, mask >> part & 255)
    return count


@inline
def listed_lanes(listed: Indices, at: int, count: int) -> Vector:
    """A tile's entries of a list; any past its end repeat the first."""
    return where(iota(LANES) < count - at, load(listed, at, LANES), listed[at])


@inline
def is_run(ids: Indices) -> bool:
    """Whether the tile `ids[:LANES]` is consecutive."""
    return not bits(load(ids, 0, LANES) != iota(LANES) + ids[0])


@inline
def gather_listed(array: Floats | Indices, ids: Indices) -> Vector:
    """`array[ids[:LANES]]`. A run is one load."""
    return load(array, ids[0], LANES) if is_run(ids) else gather(array, load(ids, 0, LANES))


@inline
def scatter_listed(array: Floats, ids: Indices, values: Vector) -> None:
    """`array[ids[:LANES]] = values`."""
    if is_run(ids):
        store(array, ids[0], values)
    else:
        scatter(array, load(ids, 0, LANES), values)


@inline
def look_up(table: Floats | Indices, positions: Vector) -> Vector:
    """`gather` for a tile, from a table that is padded to a multiple of `WORDS`."""
    if WIDE_PERMUTES:  # noqa: SIM102 (Numba must drop this branch before it is typed)
        if table.shape[0] <= _LONGEST_PERMUTED:
            found = _permute(load(table, 0, WORDS), positions)
            for at in range(WORDS, table.shape[0], WORDS):
                found = where(positions < at, found, _permute(load(table, at, WORDS), positions))
            return found
    return gather(table, positions)
