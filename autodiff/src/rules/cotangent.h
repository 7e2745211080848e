// Adding up cotangents that may carry masks. See Note [masks].
#pragma once

#include "rules/masks.h"

namespace lamina::detail {

// The value, with zeros outside the mask. The mask is left as it was.
Tensor take_zeroed(Cotangent& cotangent);
// The mask at the value's shape, or undefined.
Tensor full_mask(const Cotangent& cotangent);
// Whether the mask holds anywhere along each axis that broadcasting from `shape` would stretch.
Tensor mask_reduced_to(const Tensor& mask, const Shape& shape);
// Whether any of the cotangents counts anywhere. Undefined if one has no mask.
Tensor any_mask(const Cotangents& cotangents);
// Another value with the same mask, outside which it need not be zero.
Cotangent with_mask_of(const Cotangent& cotangent, Tensor value);
// The transpose of broadcasting from `shape`.
Cotangent reduced_to(Cotangent cotangent, const Shape& shape);

// Where the cotangents of one value add up.
struct Accumulator {
  // Adds `part` to its place in `total`, or may replace what is there if `replaces`. It must also
  // serve masks, for which adding is "or".
  using AddInPlace = FunctionRef<void(Tensor& total, Tensor part, bool replaces)>;

  Cotangent* sum = nullptr;  // null if the value is not differentiated
  DimSpan extents;
  DType dtype = float64;
  Device device;
  Risk risk = Risk::direct;

  explicit operator bool() const { return sum != nullptr; }
  Shape shape() const { return Shape(extents); }
  TensorType type() const { return {shape(), dtype, device}; }

  // Takes a cotangent of any shape that the value broadcasts to, and of any dtype.
  void add(Cotangent term) const;
  // The same for the elements that a selection chose: those where `marks` is `chosen_mark`.
  void add_chosen(Cotangent term, const Tensor& marks, bool chosen_mark, Risk least_risk) const;
  // Takes the cotangent of a part of the value, in time that follows the part.
  void add_part(Cotangent part, AddInPlace add_in_place) const;
};

}  // namespace lamina::detail
