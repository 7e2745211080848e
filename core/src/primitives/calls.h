// Typed calls of the primitives, for operators and rules. They trust their arguments, and skip a
// call that would change nothing.
#pragma once

#include <optional>

#include "levels/level.h"

namespace lamina::detail::prim {

// Never weak.
Tensor convert(const Tensor& x, DType dtype);
inline Tensor strong(const Tensor& x) { return convert(x, x.dtype()); }
// float16 and bfloat16 as float32, which is all that kernels compute in.
inline Tensor widen(const Tensor& x) { return convert(x, compute_dtype(x.dtype())); }
// A value that does not depend on the caller's memory.
inline Tensor own(const Tensor& x) { return node_of(x).borrowed ? bind(Primitive::own, {x}) : x; }

// A 0-d CPU tensor mixes with any device, so it goes there before it gains a shape.
inline Tensor on_device(const Tensor& x, Device device) {
  return !device.is_cpu() && x.dim() == 0 && x.device().is_cpu() ? x.to(device) : x;
}

// The device of the first of the tensors that is not on the CPU, or else the CPU.
Device leading_device(Leaves tensors);

// `value` at every position, as a view of one element.
Tensor constant(const Tensor& value, const TensorType& type);
inline Tensor zeros(const TensorType& type) { return constant(false, type); }
Tensor iota(Dim count, Device device);
// 0, 1, ... along one axis of a tensor whose other extents are 1.
Tensor iota_along(int axis, int rank, Dim count, Device device);

Tensor reshape(const Tensor& x, const Shape& shape);
Tensor permute(const Tensor& x, const Axes& order);
Tensor move_axis(const Tensor& x, int from, int to);
Tensor swap_axes(const Tensor& x, int a, int b);
inline Tensor matrix_transpose(const Tensor& x) { return swap_axes(x, x.dim() - 2, x.dim() - 1); }
Tensor expand(const Tensor& x, const Shape& shape);
Tensor concatenate(Leaves pieces, int axis);

// The attributes of a slice that takes `range` of one axis and all of the others.
Attributes ranges_along(const Shape& shape, int axis, const Range& range);
Tensor slice(const Tensor& x, DimSpan ranges);
Tensor slice_along(const Tensor& x, int axis, const Range& range);
Tensor reverse(const Tensor& x, int axis);
// `part` is broadcast to the slice.
Tensor update_slice(const Operand& x, const Tensor& part, DimSpan ranges);

// A primitive of the reduce family. The axes are kept, with extent 1.
Tensor reduce(Primitive primitive, const Tensor& x, const Axes& axes);
// The transpose of broadcasting from `shape`: `sum`, or `max` for a mask.
Tensor reduce_to(Primitive primitive, const Tensor& x, const Shape& shape);
// cumsum or cumprod.
Tensor cumulate(Primitive primitive, const Tensor& x, int axis);
// s[0] = term[0], and s[i] = factor[i] s[i - 1] + term[i]. The operands have one shape.
Tensor recur(const Tensor& factor, const Tensor& term, int axis);
Tensor argsort(const Tensor& x, int axis, bool descending);
// The discrete Fourier transform of complex numbers, or with `inverse` its conjugate, times
// n^(-halves / 2).
Tensor fft(const Tensor& x, int axis, bool inverse, int halves);
// From `length` real numbers to the first length / 2 + 1 terms of their `fft`, or with `inverse`
// the transpose of that. `doubled` counts each inner term twice: all but terms 0 and length / 2.
// Those are the ones whose conjugates were left out, so it makes the transpose the inverse.
Tensor real_fft(const Tensor& x, int axis, bool inverse, int halves, Dim length, bool doubled);

Tensor wrap_index(const Tensor& index, Dim extent);
Tensor gather(const Tensor& x, const Tensor& index, int axis);
// scatter or scatter_add. `values` is broadcast to what gather would give.
Tensor scatter(Primitive primitive, const Operand& x, const Tensor& index, const Tensor& values,
               int axis);

// For operands of one dtype and rank. Batch axes that only one of them has join its matrix.
Tensor matmul(const Tensor& a, const Tensor& b);
// The same for either primitive that takes two matrices.
Tensor combine_matrices(Primitive primitive, const Tensor& a, const Tensor& b, DimSpan attributes);

}  // namespace lamina::detail::prim

namespace lamina::detail {

// The value of a real, 0-d CPU tensor that no level can vary.
std::optional<double> known_number(const Tensor& tensor);
// The same for an integer, which may also have been made from a symbolic size.
std::optional<Dim> known_integer(const Tensor& tensor);

}  // namespace lamina::detail
