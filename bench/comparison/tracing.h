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

// Sizes: the number of calls in a run, each of a tiny function that is compiled already.
inline Work warm_calls(const Extents& sizes, Generator& random) {
  const auto tiny = [](const Tensor& x) { return x * x + 1.0; };
  const auto compiled = lib::jit(tiny);
  const Tensor x = random.reals({3});
  if (!allclose(compiled(x), tiny(x), 1e-14, 0))
    throw std::logic_error("the compiled answer is wrong");
  return [=, calls = sizes.at(0)] {
    for (std::int64_t i = 0; i < calls; ++i) compiled(x);
    return Results{};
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

inline Workloads tracing_workloads() {
  return {{"jit_warm_calls", warm_calls},
          {"jit_long_gradient", long_gradient},
          {"trace_fake", tracing(lib::TraceMode::fake)},
          {"trace_real", tracing(lib::TraceMode::real)},
          {"trace_symbolic", tracing(lib::TraceMode::symbolic)}};
}

}  // namespace bench
