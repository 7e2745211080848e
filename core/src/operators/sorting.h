// Searching a sequence that is in order.
#pragma once

#include "primitives/calls.h"

namespace lamina::detail {

// Many binary searches at once: how many of `length` positions, from the first, are `is_before`.
Tensor count_before(Dim length, const Shape& shape, Device device,
                    FunctionRef<Tensor(const Tensor& positions)> is_before);

// A fact about a whole table. It is worked out where the table was made, so a loop's body that
// captures the table does not pay for it at each step.
Tensor fact_about(const Tensor& table, FunctionRef<Tensor(const Tensor&)> fact);

// A ValueError if the 0-d flag is true, now or when a graph runs.
void refuse_if(const Tensor& is_wrong, const char* message);

// All but the last element along the last axis, and all but the first.
std::pair<Tensor, Tensor> neighbours(const Tensor& sequence);

}  // namespace lamina::detail
