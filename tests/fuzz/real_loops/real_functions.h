// What the formulas of loops over Reals call.
#pragma once

#include "fuzz/operators.h"

namespace lamina::test::fuzz::real_loops {

struct RealFunction {
  // A test gives the constant 0 or 1. A sum may be added in another order. C lets fmin
  // and fmax give either of two zeros.
  enum Kind { exact, either_zero, rounded, sum, test };

  std::string_view text;  // C++, in X, Y and Z
  Kind kind;
  int weight;  // how often it is drawn
  Real (*apply)(const Real& X, const Real& Y, const Real& Z);

  int arity() const;
};

std::span<const RealFunction> real_functions();
const RealFunction& real_function(std::string_view text);

}  // namespace lamina::test::fuzz::real_loops
