// A program as a function of all of its inputs, and what the comparisons make of such functions.
#pragma once

#include "fuzz/program.h"

namespace lamina::test::fuzz {

using Function = std::function<Tensors(const Tensors&)>;

// It refers to the program.
Function function_of(const Program& program, Manner manner);
Function differentiable_part(const Function& f);
// It draws the same random numbers at each call.
Function seeded(const Function& f);

// The cotangents of the inputs, for fixed ones of f's outputs.
Function pulled_back(const Function& f);
// The tangents of the outputs, for those of the inputs.
Function pushed_forward(const Function& f, const Tensors& tangents);
// Over the last dimension of each input, by vmap or in the plain reading by a loop.
Function over_lanes(const Function& f, Reading reading);

Tensors directions_like(const Tensors& x, std::uint64_t seed);
// Points near x, as inputs for `over_lanes`.
Tensors lanes_around(const Tensors& x, int count);
Tensor inner_product(const Tensors& a, const Tensors& b);
Tensors combined(double a, Tensors x, double b, const Tensors& y);

}  // namespace lamina::test::fuzz
