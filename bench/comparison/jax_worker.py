"""JAX's side of against_python.h, with the settings under which GradBench's peer is fastest."""

import ctypes
import os
import sys
from typing import Any

import jax
import jax.numpy as jnp
from python_worker import Work, generator, reals, serve


def element_hessians(count: int) -> Work:
    def strain_energy(deformation: Any) -> Any:
        log_volume = jnp.log(jnp.linalg.det(deformation))
        return 0.5 * (jnp.sum(deformation**2) - 3) - log_volume + 0.75 * log_volume**2

    deformations = jnp.eye(3) + 0.2 * reals(generator(), count, 3, 3)
    hessians = jax.jit(jax.vmap(jax.hessian(strain_energy)))
    return lambda: [hessians(deformations).block_until_ready()]


def keep_freed_memory() -> None:
    """Otherwise each call's buffers are fresh pages."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for parameter, value in (trim_threshold, -1), (mmap_max, 0), (arena_max, 1):
        ctypes.CDLL(None).mallopt(parameter, value)


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
    os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    keep_freed_memory()
    serve(element_hessians)
