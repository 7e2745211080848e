// A loop cannot stack what an inner while_loop stores, since its length differs from step to step.
// So if that while_loop indexes a long carry, reverse mode would store all of the carry instead.
// Here the loop runs once to find the most steps that any takes, and each is padded to that many.
#pragma once

#include "control/loop.h"

namespace lamina::detail {

// The steps to pad to, if the loop has such a while_loop and padding is the cheaper way.
std::optional<Dim> padded_length(const Loop& loop, const Tensors& operands);

// The results, with those while_loops as counted loops whose last steps do nothing.
Tensors run_padded(const GraphOperation& holder, const Tensors& operands, Dim length);

}  // namespace lamina::detail
