// Checks of a function's derivatives in every mode at once. The function is type-erased, so that
// the transforms are compiled once and not for each test.
#pragma once

#include <functional>

#include "support/checks.h"

// The Function whose value is this expression of `x`.
#define OF_X(...)           \
  ::lamina::test::Function( \
      [=]([[maybe_unused]] const ::lamina::Tensor& x) -> ::lamina::Tensor { return __VA_ARGS__; })

namespace lamina::test {

using Function = std::function<Tensor(const Tensor&)>;

// grad of f, and the tangent of jvp of f along ones.
Function gradient_of(const Function& f);
Function slope_of(const Function& f);
// jacrev and jacfwd of f.
std::array<Function, 2> both_jacobians(const Function& f, JacobianOptions options = {});

// Whether jacrev and jacfwd of f at x are both near the expected tensor. An expected element other
// than 0 is compared relatively, however small it is.
Verdict has_derivative(const Function& f, const Tensor& x, const Tensor& expected,
                       double tolerance = 1e-12);
// The same for second derivatives, in all four orders of forward and reverse mode.
Verdict has_second_derivative(const Function& f, const Tensor& x, const Tensor& expected,
                              double tolerance = 1e-12);

}  // namespace lamina::test
