// How a value depends on the derivative that a rule was given, judged by the calls that made it.
#pragma once

#include "levels/level.h"

namespace lamina::detail {

// A set of kinds of term, so that `|` is the degree of a sum.
enum class Degree : std::uint8_t { zero, constant, linear, affine, nonlinear = 7 };
using Degrees = std::vector<Degree>;

constexpr Degree operator|(Degree a, Degree b) {
  return static_cast<Degree>(static_cast<int>(a) | static_cast<int>(b));
}
constexpr bool is_dependent(Degree degree) { return degree > Degree::constant; }
constexpr bool has_offset(Degree degree) { return (degree | Degree::constant) == degree; }

Degree degree_of_sum(std::span<const Degree> terms);
Degree degree_of_product(Degree a, Degree b);
Degree degree_of_quotient(Degree numerator, Degree denominator);
// For a tensor that does not depend on the derivative.
Degree degree_of_constant(const Tensor& tensor);
Degree degree_of(Primitive primitive, DimSpan attributes, std::span<const Degree> inputs,
                 DType result);
// One for each of the outputs.
Degrees degrees_of(const Operation& operation, const Degrees& inputs,
                   std::span<const TensorType> outputs);

// For an operation that can be linear in some of its inputs.
class HasDegrees {
 public:
  // One for each output, or one for all of them.
  virtual Degrees degrees(const Degrees& inputs) const = 0;

 protected:
  ~HasDegrees() = default;
};

// HasDegrees::degrees, for any operation.
Degrees degrees_of(const Operation& operation, const Degrees& inputs);

}  // namespace lamina::detail
