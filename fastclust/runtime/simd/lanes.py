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
    joined,
    shuffle,
    to_rows,
)

INT64 = ir.IntType(64)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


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
    """A square block, or a taller one of 128-bit rows. Shuffles stay in 128 bits if they can."""
    size, within = block.depth, 128 // block.dtype.bitwidth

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
        rows = [joined(builder, rows[r :: block.lanes]) for r in range(block.lanes)]
        while run < block.lanes:
            merged = []
            for base in range(0, block.lanes, 2 * run):
                pairs = [(rows[r], rows[r + run]) for r in range(base, base + run)]
                if run < within:
                    orders = [(pair, interleave(run, within, h)) for pair in pairs for h in (0, 1)]
                else:
                    orders = [(pair, interleave(run, 2 * run, h)) for h in (0, 1) for pair in pairs]
                merged += [shuffle(builder, *pair, order) for pair, order in orders]
            rows, run = merged, 2 * run
        return from_rows(builder, rows)

    return VectorType(block.dtype, size, block.lanes)(block), emit


@intrinsic
def add_rows(_: Any, total: Any, block: Any) -> Typed:
    """`total` plus each row of `block`, strictly in order."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return reduce(builder.fadd, to_rows(builder, values[1]), values[0])

    return total(total, block), emit


@intrinsic
def greatest_of_columns(_: Any, block: Any) -> Typed:
    """The maximum in each lane, over the rows of a block of floats."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return reduce(partial(_greater, builder), to_rows(builder, values[0]))

    return VectorType(block.dtype, block.lanes)(block), emit


@intrinsic
def keep_two_least(_: Any, least: Any, second: Any, block: Any) -> Typed:
    """In each lane, the two least signed integers of those two and the rows of `block`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        least, second, rows = values
        for row in to_rows(builder, rows):
            second = call_llvm(builder, "smin", second, call_llvm(builder, "smax", least, row))
            least = call_llvm(builder, "smin", least, row)
        return context.make_tuple(builder, signature.return_type, [least, second])

    return types.UniTuple(least, 2)(least, second, block), emit


def _reduce_lanes(vector: Any, combine: Any) -> Typed:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.extract_element(_halve_until(builder, combine, values[0], 1), INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def sum_lanes(_: Any, vector: Any) -> Typed:
    """The sum of the lanes by halving, which gives the same bits on every CPU."""
    return _reduce_lanes(vector, ir.IRBuilder.fadd)


@intrinsic
def least_lane(_: Any, vector: Any) -> Typed:
    return _reduce_lanes(vector, _lesser)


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
def as_column(_: Any, vector: Any) -> Typed:
    """One lane to a row, to broadcast across a block."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return from_rows(
            builder,
            [shuffle(builder, values[0], values[0], [lane]) for lane in range(vector.lanes)],
        )

    return VectorType(vector.dtype, 1, vector.lanes)(vector), emit


def _halve_until(builder: Any, combine: Any, row: Any, lanes: int) -> Any:
    while (half := row.type.count // 2) >= lanes:
        row = combine(
            builder, *(shuffle(builder, row, row, range(at, at + half)) for at in (0, half))
        )
    return row


@intrinsic
def sum_of_rows(_: Any, block: Any) -> Typed:
    """The sum of each of four rows, in the same order on every CPU."""
    add = ir.IRBuilder.fadd if isinstance(block.dtype, types.Float) else ir.IRBuilder.add
    evens = [
        base + source + lane
        for base in range(0, block.lanes, 4)
        for source in (0, block.lanes)
        for lane in (0, 2)
    ]
    odds = [lane + 1 for lane in evens]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        rows = to_rows(builder, values[0])
        for _round in range(2):
            rows = [
                add(builder, shuffle(builder, a, b, evens), shuffle(builder, a, b, odds))
                for a, b in zip(rows[::2], rows[1::2], strict=True)
            ]
        [merged] = rows
        return _halve_until(builder, add, merged, 4)

    return VectorType(block.dtype, block.depth)(block), emit
