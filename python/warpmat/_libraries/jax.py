"""JAX has no current stream, so the work goes on the one that it keeps for arrays from outside."""

import threading
from collections.abc import Sequence
from typing import Any

import jax
import numpy
from numpy.typing import NDArray

from .base import Library, Options, Shape


class Jax(Library, threading.local):
    array_type = jax.Array

    def __init__(self) -> None:
        # JAX would reuse these at once, as it does not know of our work until `finish`.
        self.lent: list[jax.Array] = []

    def check_operands(self, name: str, inputs: Sequence[Any], options: Options, out: Any) -> None:
        if out is not None:
            raise TypeError(f"{name}: JAX's arrays cannot be written, so there is no `out`")
        super().check_operands(name, inputs, options, out)

    def readable(self, array: Any) -> Any:
        if isinstance(array, jax.core.Tracer):
            raise TypeError("warpmat takes JAX's arrays only outside jit, vmap and grad")
        return array

    def finish(self, results: tuple[Any, ...], check: bool) -> tuple[Any, ...]:
        if results[0].device.platform != "cpu":
            # The import notes how far our stream has come, and the copy makes JAX's own wait for that.
            results = tuple(jax.dlpack.from_dlpack(result).copy() for result in results)
        self.lent.clear()
        return super().finish(results, check)

    def stream(self, like: Any) -> int:
        device = next(iter(like.devices()))
        return 0 if device.platform == "cpu" else int(device.get_stream_for_external_ready_events())

    def empty(self, like: Any, shape: Shape, strides: Shape, indices: bool) -> Any:
        return self.lend(jax.numpy.zeros(shape, numpy.int32 if indices else like.dtype, device=like.device))

    def dense(self, array: Any, shape: Shape) -> Any:
        return self.lend(jax.numpy.broadcast_to(array, shape).copy())

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        return jax.device_put(values, like.device)

    def lend(self, array: jax.Array) -> jax.Array:
        self.lent.append(array)
        return array


library: Library = Jax()
