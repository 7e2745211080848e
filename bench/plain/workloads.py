"""The twins of workloads.cpp in JAX, for the reference folder's harness."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from harness import WORKLOADS, Inputs, Workload, main
from jax import Array, lax
from numpy import float32

Arguments = tuple[Any, ...]
WIDTH, HEADS = 384, 12


def thin_film() -> Workload:
    def loss(thicknesses: Array, indices: Array, wavelengths: Array) -> Array:
        def add_layer(product: Array, layer: tuple[Array, Array]) -> tuple[Array, None]:
            index = layer[1] + 0.01j
            phase = 2 * math.pi * index * layer[0] / wavelengths
            c, s = jnp.cos(phase), 1j * jnp.sin(phase)
            matrix = jnp.stack([jnp.stack([c, s / index], -1), jnp.stack([s * index, c], -1)], -2)
            return product @ matrix, None

        start = jnp.broadcast_to(jnp.eye(2, dtype=complex), (len(wavelengths), 2, 2))
        m = lax.scan(add_layer, start, (thicknesses, indices))[0]
        b, c = m[:, 0, 0] + 1.5 * m[:, 0, 1], m[:, 1, 0] + 1.5 * m[:, 1, 1]
        return jnp.mean(jnp.abs((b - c) / (b + c)) ** 2)

    def arguments(make: Inputs) -> Arguments:
        return (
            make.uniform((24,), 0.05, 0.15),
            make.uniform((24,), 1.3, 2.4),
            make.uniform((1000,), 0.4, 0.8),
        )

    return Workload(jax.grad(loss, (0, 1)), arguments)


def acoustic_field() -> Workload:
    def loss(sources: Array, phases: Array, microphones: Array, wanted: Array) -> Array:
        r = jnp.sqrt(jnp.sum((microphones[:, None] - sources) ** 2, -1))
        field = jnp.sum(jnp.exp(1j * (20 * r + phases)) / r, 1)
        return jnp.mean((jnp.abs(field) - wanted) ** 2)

    def arguments(make: Inputs) -> Arguments:
        return (
            make.uniform((200, 3), -1, 0),
            make.uniform((200,), -3, 3),
            make.uniform((500, 3), 0.5, 2),
            make.uniform((500,), 0, 5),
        )

    return Workload(jax.grad(loss, (0, 1)), arguments)


def spectral_burgers() -> Workload:
    def loss(start: Array, target: Array) -> Array:
        dt = 5e-4
        k = jnp.arange(len(start) // 2 + 1.0)
        damping = jnp.exp(-0.02 * dt * k * k)

        def step(_: Array, modes: Array) -> Array:
            u = jnp.fft.irfft(modes)
            return damping * (modes - 0.5j * dt * k * jnp.fft.rfft(u * u))

        end = jnp.fft.irfft(lax.fori_loop(0, 200, step, jnp.fft.rfft(start)))
        return jnp.mean((end - target) ** 2)

    def arguments(make: Inputs) -> Arguments:
        return make.uniform((1024,), -1, 1), make.uniform((1024,), -1, 1)

    return Workload(jax.grad(loss), arguments)


class Linear(NamedTuple):
    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        return x @ self.weight.T + self.bias


def linear(make: Inputs, inputs: int, outputs: int) -> Linear:
    limit = math.sqrt(3 / inputs)
    return Linear(
        make.uniform((outputs, inputs), -limit, limit, float32),
        make.uniform((outputs,), -0.1, 0.1, float32),
    )


def recurrent_network() -> Workload:
    def loss(gates: list[Linear], inputs: Array, targets: Array) -> Array:
        def step(h: Array, x: Array) -> tuple[Array, Array]:
            both = jnp.concatenate([x, h], 1)
            update, reset = jax.nn.sigmoid(gates[0](both)), jax.nn.sigmoid(gates[1](both))
            h = (1 - update) * h + update * jnp.tanh(gates[2](jnp.concatenate([x, reset * h], 1)))
            return h, h

        return jnp.mean((lax.scan(step, jnp.zeros((16, 96), float32), inputs)[1] - targets) ** 2)

    def arguments(make: Inputs) -> Arguments:
        return (
            [linear(make, 128, 96) for _ in range(3)],
            make.uniform((60, 16, 32), -1, 1, float32),
            make.uniform((60, 16, 96), -1, 1, float32),
        )

    return Workload(jax.grad(loss), arguments)


def hidden_markov() -> Workload:
    def likelihood(logits: Array, means: Array, observations: Array) -> Array:
        moves = jax.nn.log_softmax(logits, 1)

        def step(belief: Array, seen: Array) -> tuple[Array, None]:
            return jax.nn.logsumexp(belief[:, None] + moves, 0) - 0.5 * (seen - means) ** 2, None

        return jax.nn.logsumexp(lax.scan(step, jnp.zeros_like(means), observations)[0])

    def arguments(make: Inputs) -> Arguments:
        return (
            make.uniform((12, 12), -1, 1),
            make.uniform((12,), -3, 3),
            make.uniform((2000,), -3, 3),
        )

    return Workload(jax.grad(likelihood, (0, 1)), arguments)


class EncoderLayer(NamedTuple):
    query: Linear
    key: Linear
    value: Linear
    output: Linear
    up: Linear
    down: Linear
    first_gain: Array
    second_gain: Array


def encoder(make: Inputs) -> list[EncoderLayer]:
    return [
        EncoderLayer(
            linear(make, WIDTH, WIDTH),
            linear(make, WIDTH, WIDTH),
            linear(make, WIDTH, WIDTH),
            linear(make, WIDTH, WIDTH),
            linear(make, WIDTH, 4 * WIDTH),
            linear(make, 4 * WIDTH, WIDTH),
            make.uniform((WIDTH,), 0.9, 1.1, float32),
            make.uniform((WIDTH,), 0.9, 1.1, float32),
        )
        for _ in range(6)
    ]


def layer_norm(x: Array, gain: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * gain


def encode(layers: list[EncoderLayer], x: Array) -> Array:
    for p in layers:
        q, k, v = (each(x).reshape(*x.shape[:2], HEADS, -1) for each in (p.query, p.key, p.value))
        mixed = jax.nn.dot_product_attention(q, k, v)
        x = layer_norm(x + p.output(mixed.reshape(x.shape)), p.first_gain)
        x = layer_norm(x + p.down(jax.nn.gelu(p.up(x), approximate=False)), p.second_gain)
    return x


def encoding(tokens: int) -> Workload:
    def arguments(make: Inputs) -> Arguments:
        return encoder(make), make.uniform((8, tokens, WIDTH), -1, 1, float32)

    return Workload(encode, arguments)


def encoder_examples() -> Workload:
    def length(layers: list[EncoderLayer], sentence: Array, target: Array) -> Array:
        slopes = jax.grad(lambda p: jnp.mean((encode(p, sentence[None]) - target) ** 2))(layers)
        return sum(jnp.sum(leaf**2) for leaf in jax.tree.leaves(slopes))

    def arguments(make: Inputs) -> Arguments:
        return (
            encoder(make),
            make.uniform((4, 32, WIDTH), -1, 1, float32),
            make.uniform((4, 32, WIDTH), -1, 1, float32),
        )

    return Workload(jax.vmap(length, (None, 0, 0)), arguments)


WORKLOADS.update(
    thin_film=thin_film,
    acoustic_field=acoustic_field,
    spectral_burgers=spectral_burgers,
    recurrent_network=recurrent_network,
    hidden_markov=hidden_markov,
    encoder_8=lambda: encoding(8),
    encoder_32=lambda: encoding(32),
    encoder_128=lambda: encoding(128),
    encoder_examples=encoder_examples,
)

if __name__ == "__main__":
    main()
