"""torch.func's side of networks.h. It takes worker.cpp's arguments, and gives its replies."""

# PyTorch is installed only where the benchmarks run.
# mypy: disable-error-code="import-not-found"

import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence

import torch
from torch.nn import functional

Work = Callable[[], Sequence[torch.Tensor]]


def generator() -> Iterator[float]:
    """The numbers of inputs.h's Generator, uniform on [-1, 1)."""
    state = 1
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield (state >> 11) * 2.0**-52 - 1


def reals(random: Iterator[float], *shape: int) -> torch.Tensor:
    return torch.tensor([next(random) for _ in range(math.prod(shape))]).reshape(shape)


def per_sample_gradients(batch: int, side: int) -> Work:
    classes = 10
    random = generator()
    shapes = [(16, 1, 3, 3), (32, 16, 3, 3), (classes, 32 * (side // 4) ** 2)]
    weights = [0.1 * reals(random, *each) for shape in shapes for each in (shape, shape[:1])]
    images = reals(random, batch, 1, side, side)
    labels = torch.arange(batch) % classes

    def loss(w: list[torch.Tensor], image: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
        x = image.unsqueeze(0)
        for weight, bias in (w[0:2], w[2:4]):
            x = functional.max_pool2d(functional.conv2d(x, weight, bias, padding=1).relu(), 2)
        return functional.cross_entropy(functional.linear(x.flatten(1), *w[4:]), label.unsqueeze(0))

    gradients = torch.func.vmap(torch.func.grad(loss), in_dims=(None, 0, 0))
    return lambda: gradients(weights, images, labels)


def fingerprint(results: Sequence[torch.Tensor]) -> Iterator[float]:
    random = generator()
    for result in results:
        values = result.flatten()
        projections = values @ reals(random, len(values), 2)
        yield from (len(values), values.norm().item(), *projections.tolist())


def median_seconds(work: Work, budget: float) -> float:
    runs: list[float] = []
    while not runs or sum(runs) < budget:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return statistics.median_low(runs)


def main() -> None:
    threads, name, *sizes = sys.argv[1:]
    torch.set_num_threads(int(threads))
    torch.set_default_dtype(torch.float64)
    work = {"per_sample_gradients": per_sample_gradients}[name](*map(int, sizes))
    print(math.nan, *fingerprint(work()), flush=True)  # the memory is not measured
    for line in sys.stdin:
        print(median_seconds(work, float(line)), flush=True)


if __name__ == "__main__":
    main()
