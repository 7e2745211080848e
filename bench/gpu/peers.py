"""PyTorch's and JAX's side of compare_gpu.py: the work of worker.cpp, written alike."""

import importlib
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

Array = Any
Work = Callable[..., Sequence[Array]]


def works_in(lib: Any, transforms: Any) -> dict[str, Work]:
    """`lib` has NumPy's functions, and `transforms` has grad and vmap."""

    def loss(parameters: Sequence[Array], h: Array, target: Array) -> Array:
        for weight, bias in zip(parameters[::2], parameters[1::2], strict=True):
            h = lib.tanh(weight @ h + bias)
        return lib.sum(lib.square(h - target))

    per_sample = transforms.vmap(transforms.grad(loss), (None, 0, 0))
    works: dict[str, Work] = {
        "add": lambda a, b: [a + b],
        "mul": lambda a, b: [a * b],
        "exp": lambda a: [lib.exp(a)],
        "amax": lambda a: [lib.amax(a)],
        "sum": lambda a: [lib.sum(a)],
        "sum_columns": lambda a: [lib.sum(a, 0)],
        "sum_rows": lambda a: [lib.sum(a, 1)],
        "matmul": lambda a, b: [a @ b],
        "per_sample": lambda samples, targets, *rest: per_sample(list(rest), samples, targets),
        "jit_chain": lambda a, b: [lib.tanh(a * b + 1) * a - b],
    }
    return works | {"jit_per_sample": works["per_sample"]}


def wave(lib: Any, steps: Array, shape: Sequence[int], number: int) -> Array:
    return ((lib.sin(steps * 0.37 + number) + 0.1) * 0.25).reshape(*shape)


class PyTorch:
    def __init__(self, device: str) -> None:
        self.torch = importlib.import_module("torch")
        self.torch.set_float32_matmul_precision("highest")
        self.device = device
        self.works = works_in(self.torch, self.torch.func) | {"copy": lambda a: [a.clone()]}

    def card(self) -> str:
        return str(self.torch.cuda.get_device_name()) if self.device == "cuda" else "no GPU"

    def input(self, shape: Sequence[int], number: int, dtype: str) -> Array:
        steps = self.torch.arange(math.prod(shape), dtype=self.torch.float64, device=self.device)
        return wave(self.torch, steps, shape, number).to(getattr(self.torch, dtype))

    def squares(self, result: Array) -> float:
        return float(result.double().square().sum())

    def wait(self, _results: Sequence[Array]) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()


class Jax:
    """Each piece of work is under jit, as JAX is meant to be used."""

    def __init__(self, device: str) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        os.environ["JAX_PLATFORMS"] = device
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.works = {
            name: self.jax.jit(work) for name, work in works_in(self.jax.numpy, self.jax).items()
        }

    def input(self, shape: Sequence[int], number: int, dtype: str) -> Array:
        steps = self.jax.numpy.arange(math.prod(shape), dtype="float64")
        return wave(self.jax.numpy, steps, shape, number).astype(dtype)

    def squares(self, result: Array) -> float:
        return float((result.astype("float64") ** 2).sum())

    def wait(self, results: Sequence[Array]) -> None:
        self.jax.block_until_ready(results)
