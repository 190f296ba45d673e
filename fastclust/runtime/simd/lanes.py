"""Operations across lanes: building vectors, transposing, summing, and masks as bits."""

from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastclust.runtime.simd.vector import (
    INT32,
    Typed,
    VectorType,
    broadcast,
    call_llvm,
    from_rows,
    shuffle,
    to_rows,
)

INT64 = ir.IntType(64)


@intrinsic(prefer_literal=True)
def full(_: Any, value: Any, lanes: Any, depth: Any) -> Typed:
    """`depth` rows of `lanes` copies of `value`."""
    kind = VectorType(types.unliteral(value), lanes.literal_value, depth.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return from_rows(builder, broadcast(context, builder, values[0], value, kind))

    return kind(value, lanes, depth), emit


@intrinsic(prefer_literal=True)
def iota(_: Any, lanes: Any) -> Typed:
    """0, 1, 2, ... as uint32."""
    count = lanes.literal_value
    return (
        VectorType(types.uint32, count)(lanes),
        lambda *_: ir.VectorType(INT32, count)(list(range(count))),
    )


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, types.intp), emit


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Typed:
    """`vector` with one lane replaced."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, vector.dtype), emit


@intrinsic
def transpose(_: Any, block: Any) -> Typed:
    """A square block, transposed by shuffles that stay within 128 bits until the last."""
    size, within = block.lanes, 128 // block.dtype.bitwidth

    def interleave(run: int, span: int, half: int) -> list[int]:
        """Alternate runs of two rows, from one half of each span."""
        return [
            source + base + half * span // 2 + offset + lane
            for base in range(0, size, span)
            for offset in range(0, span // 2, run)
            for source in (0, size)
            for lane in range(run)
        ]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        rows, run = to_rows(builder, values[0]), 1
        while run < size:
            merged = []
            for base in range(0, size, 2 * run):
                pairs = [(rows[r], rows[r + run]) for r in range(base, base + run)]
                if run < within:
                    orders = [(pair, interleave(run, within, h)) for pair in pairs for h in (0, 1)]
                else:
                    orders = [(pair, interleave(run, 2 * run, h)) for h in (0, 1) for pair in pairs]
                merged += [shuffle(builder, *pair, order) for pair, order in orders]
            rows, run = merged, 2 * run
        return from_rows(builder, rows)

    return block(block), emit


@intrinsic
def add_rows(_: Any, total: Any, block: Any) -> Typed:
    """`total` plus each row of `block`, strictly in order."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        result = values[0]
        for row in to_rows(builder, values[1]):
            result = builder.fadd(result, row)
        return result

    return total(total, block), emit


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Typed:
    """The sum of the lanes by halving, which gives the same bits on every CPU."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        row = values[0]
        while half := row.type.count // 2:
            halves = (shuffle(builder, row, row, range(at, at + half)) for at in (0, half))
            row = builder.fadd(*halves)
        return builder.extract_element(row, INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def bits(_: Any, mask: Any) -> Typed:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), INT64)

    return types.int64(mask), emit


@intrinsic
def count_bits(_: Any, mask: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return call_llvm(builder, "ctpop", values[0])

    return types.int64(types.int64), emit


@intrinsic
def pop_bit(_: Any, mask: Any) -> Typed:
    """The position of the lowest set bit, and the mask without it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        position = call_llvm(builder, "cttz", values[0], ir.IntType(1)(1))
        rest = builder.and_(values[0], builder.sub(values[0], INT64(1)))
        return context.make_tuple(builder, signature.return_type, [position, rest])

    return types.UniTuple(types.int64, 2)(types.int64), emit


@intrinsic
def row_of(_: Any, block: Any, index: Any) -> Typed:
    """One row of a block. It costs nothing where `index` is constant or its loop is unrolled."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen, *others = to_rows(builder, values[0])
        for position, row in enumerate(others, 1):
            chosen = builder.select(
                builder.icmp_signed("==", values[1], INT64(position)), row, chosen
            )
        return chosen

    return VectorType(block.dtype, block.lanes)(block, types.int64), emit


@intrinsic
def least_row(_: Any, block: Any) -> Typed:
    """The lane-by-lane minimum of a block of integers."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return reduce(partial(call_llvm, builder, "smin"), to_rows(builder, values[0]))

    return VectorType(block.dtype, block.lanes)(block), emit
