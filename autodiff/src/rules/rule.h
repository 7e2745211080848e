// How each primitive is differentiated. Both modes look their rule up here.
#pragma once

#include <array>

#include "rules/cotangent.h"

namespace lamina::detail {

// A set of a call's values: its first three inputs, and its output.
using Reads = std::uint8_t;
inline constexpr std::size_t readable_inputs = 3, output_slot = readable_inputs;
inline constexpr Reads reads_x = 1, reads_y = 2, reads_output = 1 << output_slot;
constexpr bool includes(Reads reads, std::size_t slot) { return (reads >> slot & 1) != 0; }

// The call whose derivative is taken. A value that the rule did not ask to read may be undefined.
struct PrimalCall {
  Primitive primitive;
  DimSpan attributes;
  std::array<const Tensor*, readable_inputs + 1> values;
  bool is_singular = false;  // set only for a tangent that has a mask

  const Tensor& x() const { return *values[0]; }
  const Tensor& y() const { return *values[1]; }
  const Tensor& output() const { return *values[output_slot]; }
  int axis() const { return static_cast<int>(attributes[0].value()); }
};

// It is zero outside its mask. See Note [masks].
struct Tangent {
  Tensor value;      // undefined for a symbolic zero
  Tensor mask = {};  // undefined for all true
};

// An input in forward mode. A donated tangent may be moved from, and so may its mask.
struct Dual {
  const Tensor* value;
  Tensor* tangent;  // null for a symbolic zero
  Tensor* mask;     // null if there is none
  Risk risk;
  bool donated;

  Tensor take_tangent() const { return donated ? std::move(*tangent) : *tangent; }
  Tensor take_mask() const { return !mask ? Tensor() : donated ? std::move(*mask) : *mask; }
};

using Duals = std::span<const Dual>;
using Accumulators = std::span<const Accumulator>;

struct Rule {
  // The output's tangent, or one that broadcasts to it.
  Tangent (*push)(const PrimalCall&, Duals inputs) = nullptr;
  // Adds to the cotangents of the inputs that are differentiated.
  void (*pull)(const PrimalCall&, Cotangent& of_output, Accumulators inputs) = nullptr;
  // What the derivative in each input reads. The tape saves nothing else.
  std::array<Reads, readable_inputs> reads = {};

  // Otherwise the output is a constant to every level.
  explicit operator bool() const { return push != nullptr; }
  Reads reads_for(std::size_t input) const { return input < readable_inputs ? reads[input] : 0; }
};

// For a row of the special functions' table.
Rule special_rule(Primitive primitive);
// Each gives an empty rule for the primitives that are not its own.
Rule elementwise_rule(Primitive primitive);
Rule linear_rule(Primitive primitive);
Rule nonlinear_rule(Primitive primitive);

const Rule& rule_of(Primitive primitive);
// A conversion to an integer or a bool has the rule of a rounding.
const Rule& rule_of(const Call& call);

// The output of a call that has no rule, as a level that differentiates an input sees it.
Tensor as_constant(const Call& call, Tensor output);

// A masked tangent times a partial that reads those values: zero again outside the mask, if the
// partial may not be finite.
Tangent guarded(Tangent product, const PrimalCall& primal, Duals inputs, Reads reads);
// Either may be a symbolic zero.
Tangent sum_of(Tangent a, Tangent b);

// The transpose of cumsum.
Tensor sum_from_the_end(const Tensor& x, int axis);
// The positions that a marked one reaches through a running sum or product, and those that reach
// it.
Tensor marked_from_the_start(const Tensor& mask, int axis);
Tensor marked_from_the_end(const Tensor& mask, int axis);

}  // namespace lamina::detail
