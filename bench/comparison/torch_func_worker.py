"""torch.func's side of against_python.h."""

import sys

import torch
from python_worker import Work, generator, reals, serve
from torch.nn import functional


def per_sample_gradients(batch: int, side: int) -> Work:
    classes = 10
    random = generator()
    shapes = [(16, 1, 3, 3), (32, 16, 3, 3), (classes, 32 * (side // 4) ** 2)]
    weights = [
        torch.tensor(0.1 * reals(random, *each)) for shape in shapes for each in (shape, shape[:1])
    ]
    images = torch.tensor(reals(random, batch, 1, side, side))
    labels = torch.arange(batch) % classes

    def loss(w: list[torch.Tensor], image: torch.Tensor, label: torch.Tensor) -> torch.Tensor:
        x = image.unsqueeze(0)
        for weight, bias in (w[0:2], w[2:4]):
            x = functional.max_pool2d(functional.conv2d(x, weight, bias, padding=1).relu(), 2)
        return functional.cross_entropy(functional.linear(x.flatten(1), *w[4:]), label.unsqueeze(0))

    gradients = torch.func.vmap(torch.func.grad(loss), in_dims=(None, 0, 0))
    return lambda: gradients(weights, images, labels)


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[1]))
    serve(per_sample_gradients)
