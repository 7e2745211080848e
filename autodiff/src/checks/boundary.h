// Checking the tensors that enter and leave a derivative. Errors name the leaf at fault.
#pragma once

#include "levels/level.h"
#include "trees/structure.h"

namespace lamina::detail {

// The leaves, fit to be differentiated: admitted, inexact, and neither weak nor borrowed.
Tensors admitted_primals(const char* caller, const Level& level, Leaves leaves, LeafName name);
Tensors admitted_primals(const char* caller, const Level& level, const Arguments& primals);
// The output, with each leaf admitted and not weak. `first_input` is the position on the tape from
// which it is differentiated. See Note [reads].
FlatTree admitted_output(const char* caller, const Level& level, FlatTree output,
                         std::uint32_t first_input = 0);

// The tangents or cotangents (`what`) of `values`, with their structure, shapes, dtypes and
// devices. Those of leaves that cannot vary, which are the integers and C++ numbers, come back
// undefined.
Tensors matched(const char* caller, const char* what, const FlatTree& derivatives,
                const FlatTree& values, LeafName name);
bool can_vary(const Tensor& value);

// Throws unless the output is one real number. Returns its cotangent, 1.
Tensor unit_cotangent(const char* caller, const Tensor& output);

// A derivative as the user gets it: in memory of its own, in row-major order.
Tensor presentable(const Tensor& derivative);

}  // namespace lamina::detail
