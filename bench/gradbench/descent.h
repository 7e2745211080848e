// What particle and saddle share: a minimiser, and a choice of mode for each of two nested
// derivatives.
#pragma once

#include "gradbench/eval.h"

namespace gradbench {

enum class Direction { forward, reverse };

using Objective = std::function<Tensor(const Tensor&)>;

Tensor gradient(Direction direction, const Objective& f, const Tensor& x);

// GradBench's gradient descent, whose step adapts. Both modes can differentiate through it.
Tensor minimise(Direction direction, const Objective& f, const Tensor& start);

// The functions ff, fr, rf and rr, each of which times `solve` on that field of its input.
Eval in_all_directions(Tensor (*solve)(const Tensor& start, Direction outer, Direction inner),
                       const std::string& field);

}  // namespace gradbench
