// The work that compare.py times on Lamina alone.
#pragma once

#include <stdexcept>

#include "comparison/workloads.h"

namespace bench {

// Sizes: the number of nodes. A run traces a chain of that many, and frees its graph.
inline Workload tracing(lib::TraceMode mode) {
  return [mode](const Extents& sizes, Generator& random) -> Work {
    const std::int64_t nodes = sizes.at(0);
    const auto chain = [nodes](Tensor x) {
      for (std::int64_t made = 0; made < nodes; made += 4) x = sin(x * 0.999 + 0.0001) * x;
      return x;
    };
    const auto trace = lib::make_graph(chain, {.mode = mode});
    const Tensor x = random.reals({4});
    const auto traced = trace(x);
    if (std::ssize(traced.graph().nodes()) != nodes || !equal(traced(x), chain(x)))
      throw std::logic_error("the graph is not the chain: give a multiple of 4 nodes");
    return [=] {
      trace(x);
      return Results{};
    };
  };
}

// Work that calls f compiled, once that has given eager's answer.
template <class F, class... Inputs>
Work repeated_calls(const F& f, const lib::JitOptions& options, std::int64_t calls,
                    const Inputs&... inputs) {
  const auto compiled = lib::jit(f, options);
  if (!allclose(compiled(inputs...), f(inputs...), 1e-9, 1e-9))
    throw std::logic_error("the compiled answer is wrong");
  return [=] {
    for (std::int64_t i = 0; i < calls; ++i) compiled(inputs...);
    return Results{};
  };
}

// Sizes: the number of calls in a run, each of a tiny function that is compiled already.
inline Work warm_calls(const Extents& sizes, Generator& random) {
  const auto tiny = [](const Tensor& x) { return x * x + 1.0; };
  return repeated_calls(tiny, {}, sizes.at(0), random.reals({3}));
}

// The same, for a function that captures a number.
inline Workload warm_calls_with_capture(bool frozen) {
  return [frozen](const Extents& sizes, Generator& random) {
    const auto tiny = [shift = random.real()](const Tensor& x) { return x * x + shift; };
    return repeated_calls(tiny, {.frozen = frozen}, sizes.at(0), random.reals({3}));
  };
}

// Sizes: the number of scalar operators. A run traces their gradient, compiles it and calls it
// once.
inline Work long_gradient(const Extents& sizes, Generator& random) {
  const auto chain = [operators = sizes.at(0)](const Tensor& x) {
    Tensor y = x;
    for (std::int64_t made = 0; made < operators; made += 4) y = sin(y * 0.5 + x) * x;
    return y;
  };
  const Tensor x = random.reals({}), expected = lib::grad(chain)(x);
  return [=] {
    if (!allclose(lib::jit(lib::grad(chain))(x), expected, 1e-9, 0))
      throw std::logic_error("the compiled gradient is wrong");
    return Results{};
  };
}

// Sizes: the number of points, and of calls in a run. The gradient of a curve's squared error.
inline Work batched_loss(const Extents& sizes, Generator& random) {
  static constexpr auto error = [](const Tensor& p, const Tensor& t, const Tensor& y) {
    return square(p[0] * exp(-p[1] * t) * sin(p[2] * t + p[3]) - y);
  };
  const auto loss = [](const Tensor& p, const Tensor& t, const Tensor& y) {
    return sum(lib::vmap(error, {.in_dims = {lib::none, 0, 0}})(p, t, y));
  };
  return repeated_calls(lib::grad(loss), {}, sizes.at(1), random.reals({4}),
                        random.reals({sizes.at(0)}), random.reals({sizes.at(0)}));
}

// Sizes: the number of particles, and of calls in a run. Each feels all of the others.
inline Work batched_forces(const Extents& sizes, Generator& random) {
  const auto potential = [](const Tensor& x, const Tensor& others) {
    return sum(rsqrt(sum(square(x - others), 1) + 0.01));
  };
  const Tensor positions = random.reals({sizes.at(0), 3});
  return repeated_calls(lib::vmap(lib::grad(potential), {.in_dims = {0, lib::none}}), {},
                        sizes.at(1), positions, positions);
}

inline Workloads tracing_workloads() {
  return {{"jit_warm_calls", warm_calls},
          {"jit_warm_calls_checked", warm_calls_with_capture(false)},
          {"jit_warm_calls_frozen", warm_calls_with_capture(true)},
          {"jit_batched_loss", batched_loss},
          {"jit_batched_forces", batched_forces},
          {"jit_long_gradient", long_gradient},
          {"trace_fake", tracing(lib::TraceMode::fake)},
          {"trace_real", tracing(lib::TraceMode::real)},
          {"trace_symbolic", tracing(lib::TraceMode::symbolic)}};
}

}  // namespace bench
