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

inline Workloads tracing_workloads() {
  return {{"trace_fake", tracing(lib::TraceMode::fake)},
          {"trace_real", tracing(lib::TraceMode::real)},
          {"trace_symbolic", tracing(lib::TraceMode::symbolic)}};
}

}  // namespace bench
