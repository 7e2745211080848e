// Helpers for the tests of tracing and control flow.
#pragma once

#include "support/derivatives.h"

// OF_X, for use where there is already an `x`.
#define OF_Z(...)           \
  ::lamina::test::Function( \
      [=]([[maybe_unused]] const ::lamina::Tensor& z) -> ::lamina::Tensor { return __VA_ARGS__; })

namespace lamina::test {

inline constexpr std::array trace_modes = {TraceMode::real, TraceMode::fake, TraceMode::symbolic};

// f, traced on the example.
Traced<Tensor, Tensor> traced(const Function& f, const Tensor& example, TraceOptions options = {});
Traced<Tensor, Tensor> traced_symbolically(const Function& f, const Tensor& example);

// The nodes that have that op, in nested bodies too.
std::vector<Node> nodes_named(const Graph& graph, std::string_view op);

// Whether the slopes of f, a function of one number, at each of the points are as expected, with
// vmap inside and outside of both modes.
Verdict has_slopes_in_lanes(const Function& f, const Tensor& points, const Tensor& expected);

}  // namespace lamina::test
