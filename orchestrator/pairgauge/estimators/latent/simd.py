"""What the inner loops are written in: rows of 16 floats as values, and a fast exp and log.

Everything is float32 and free of library calls, so that the loops compile to vector code. LLVM
leaves a loop over 16 coordinates scalar, at three times the cost, hence the `Vector` type.
"""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numpy.typing import NDArray

from pairgauge.compiled import Function, compiled

Indices = NDArray[np.uint32]
f32 = np.float32

LANES = 16
ZERO, HALF, ONE, TWO, TINY = np.array([0, 0.5, 1, 2, 1e-8], f32)

# Keeps a chain finite when answers, such as identical ones, favour infinities.
MAX_LOG_FACTOR = f32(5)

_FAST: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_numba: Any = extending
kernel = compiled(Path(__file__).parent, **_FAST)


def inlined(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast("Function", njit(**_INLINED, **_FAST)(function))


def _intrinsic(emit: Callable[..., Any]) -> Callable[..., Any]:
    return cast("Callable[..., Any]", _numba.intrinsic(emit))


class _Vector(types.Type):
    """`LANES` floats. Vectors can be added, subtracted, multiplied and divided."""


_VECTOR = cast("Any", _Vector)("Vector")
_IR_VECTOR, _IR_INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_numba.register_model(_Vector)(
    lambda manager, kind: _numba.models.PrimitiveModel(manager, kind, _IR_VECTOR)
)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    _numba.type_callable(operation)(lambda _: lambda a, b: a if a == b == _VECTOR else None)
    _numba.lower_builtin(operation, _Vector, _Vector)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _IR_VECTOR.as_pointer()), [args[1]])


@_intrinsic
def row(_: Any, array: Any, index: Any) -> Any:
    """A row of a contiguous array that is `LANES` wide."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _VECTOR(array, types.intp), generate


@_intrinsic
def set_row(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _VECTOR), generate


@_intrinsic
def splat(_: Any, number: Any) -> Any:
    """The vector that holds `number` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.insert_element(_IR_VECTOR(None), args[0], _IR_INDEX(0))
        return builder.shuffle_vector(single, single, ir.VectorType(_IR_INDEX, LANES)(None))

    return _VECTOR(types.float32), generate


@_intrinsic
def least(_: Any, one: Any, other: Any) -> Any:
    """The lesser in each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return _VECTOR(_VECTOR, _VECTOR), generate


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, width = args[0], LANES
        while width := width // 2:
            lanes = ir.VectorType(_IR_INDEX, width)
            halves = (lanes(list(range(start, start + width))) for start in (0, width))
            sums = builder.fadd(*[builder.shuffle_vector(sums, sums, half) for half in halves])
        return builder.extract_element(sums, _IR_INDEX(0))

    return types.float32(_VECTOR), generate


@inlined
def clip(x: Any, limit: Any) -> Any:
    return min(max(x, -limit), limit)


@inlined
def exp(x: Any) -> Any:
    """Within 3e-7 of the exponential, for `x` clipped to 30 either way."""
    octaves = clip(x, f32(30)) * f32(1.442695)
    whole = np.floor(octaves + HALF)
    r = octaves - whole
    tail = f32(0.2402212) + r * (f32(0.05550713) + r * (f32(0.00967554) + r * f32(0.00132765)))
    power_of_two = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return (ONE + r * (f32(0.693147) + r * tail)) * power_of_two


@inlined
def factor(logarithm: Any) -> Any:
    """The exponential of a parameter."""
    return exp(clip(logarithm, MAX_LOG_FACTOR))


@inlined
def unclipped(logarithm: Any) -> Any:
    """0 where `factor` is flat, and 1 elsewhere. A pull that went on there would never end."""
    return f32(abs(logarithm) < MAX_LOG_FACTOR)


@inlined
def log(x: Any) -> Any:
    """Within 1e-4 of the logarithm of a positive `x`."""
    bits = f32(x).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(f32)
    r = (mantissa - ONE) / (mantissa + ONE)
    series = r * (TWO + r * r * (f32(0.664) + r * r * f32(0.459)))
    return f32(np.int32((bits >> 23) - 127)) * f32(0.6931472) + series
