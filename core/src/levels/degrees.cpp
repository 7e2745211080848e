#include "levels/degrees.h"

#include "primitives/calls.h"

namespace lamina::detail {
namespace {

Degree degree_of_any_function(std::span<const Degree> inputs) {
  return is_dependent(degree_of_sum(inputs)) ? Degree::nonlinear : Degree::constant;
}

// A position or a condition must not depend on the derivative.
Degree chosen_by(Degree choice, Degree values) {
  return is_dependent(choice) ? Degree::nonlinear : values;
}

Degree held_in(DType dtype, Degree degree) {
  return is_dependent(degree) && !is_inexact(dtype) ? Degree::nonlinear : degree;
}

Degree degree_of_call(Primitive primitive, std::span<const Degree> in) {
  if (info_of(primitive).family == Family::layout) return degree_of_sum(in);
  switch (primitive) {
    case Primitive::neg:
    case Primitive::add:
    case Primitive::sub:
    case Primitive::real:
    case Primitive::imag:
    case Primitive::conj:
    case Primitive::complex:
    case Primitive::convert:
    case Primitive::contiguous:
    case Primitive::own:
    case Primitive::structural:
    case Primitive::may_be_nan:
    case Primitive::transfer:
    case Primitive::sum:
    case Primitive::cumsum:
    case Primitive::fft:
    case Primitive::real_fft: return degree_of_sum(in);
    case Primitive::is_seeded: return Degree::constant;  // true, for a seed that is on a tape
    case Primitive::mul:
    case Primitive::matmul: return degree_of_product(in[0], in[1]);
    case Primitive::div: return degree_of_quotient(in[0], in[1]);
    case Primitive::substitute:
    case Primitive::recur: return degree_of_quotient(in[1], in[0]);
    case Primitive::where: return chosen_by(in[0], in[1] | in[2]);
    case Primitive::gather: return chosen_by(in[1], in[0]);
    case Primitive::scatter:
    case Primitive::scatter_add: return chosen_by(in[1], in[0] | in[2]);
    // `detach` is among these, since a tape cannot follow it.
    default: return degree_of_any_function(in);
  }
}

}  // namespace

Degree degree_of_sum(std::span<const Degree> terms) {
  Degree sum = Degree::zero;
  for (const Degree term : terms) sum = sum | term;
  return sum;
}

Degree degree_of_product(Degree a, Degree b) {
  if ((a | b) == Degree::nonlinear || (is_dependent(a) && is_dependent(b)))
    return Degree::nonlinear;
  return (is_dependent(a | b) ? Degree::linear : Degree::zero) |
         (has_offset(a) && has_offset(b) ? Degree::constant : Degree::zero);
}

Degree degree_of_quotient(Degree numerator, Degree denominator) {
  return chosen_by(denominator, numerator);
}

Degree degree_of_constant(const Tensor& tensor) {
  return known_number(tensor) == 0.0 ? Degree::zero : Degree::constant;
}

Degree degree_of(Primitive primitive, DimSpan attributes, std::span<const Degree> inputs,
                 DType result) {
  // An operator's safeguard changes nothing in exact arithmetic.
  if (primitive == Primitive::detach && !attributes.empty()) return Degree::zero;
  return held_in(result, degree_of_call(primitive, inputs));
}

Degrees degrees_of(const Operation& operation, const Degrees& inputs) {
  if (const auto* known = dynamic_cast<const HasDegrees*>(&operation))
    return known->degrees(inputs);
  // An exchange moves and adds, and its other terms are the other processes' to judge.
  if (operation.traits().is_collective()) return {degree_of_sum(inputs) | Degree::constant};
  return {degree_of_any_function(inputs)};
}

Degrees degrees_of(const Operation& operation, const Degrees& inputs,
                   std::span<const TensorType> outputs) {
  Degrees degrees = is_dependent(degree_of_sum(inputs)) ? degrees_of(operation, inputs)
                                                        : Degrees{Degree::constant};
  if (degrees.size() == 1) degrees.resize(outputs.size(), Degree{degrees[0]});
  for (std::size_t i = 0; i < outputs.size(); ++i)
    degrees[i] = held_in(outputs[i].dtype, degrees[i]);
  return degrees;
}

}  // namespace lamina::detail
