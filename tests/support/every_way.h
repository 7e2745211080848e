// Checks of a function in each way that it can run. An operator may take a shortcut when it can see
// its values, and must do without it in a trace.
#pragma once

#include "support/derivatives.h"

namespace lamina::test {

// Whether f(x) is relatively near what is expected: eagerly, under vmap, as a graph and compiled.
Verdict always_gives(const Function& f, const Tensor& x, const Tensor& expected,
                     double tolerance = 1e-13);
// has_derivative, for f and for its graph.
Verdict always_has_derivative(const Function& f, const Tensor& x, const Tensor& expected,
                              double tolerance = 1e-13);
// Whether each of those four ways is a ValueError with these phrases.
Verdict always_refuses(const Function& f, const Tensor& x,
                       std::initializer_list<std::string_view> phrases);

}  // namespace lamina::test
