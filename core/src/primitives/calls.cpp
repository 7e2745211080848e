#include "primitives/calls.h"

#include <algorithm>

namespace lamina::detail {

std::optional<double> known_number(const Tensor& tensor) {
  const TensorNode& node = node_of(tensor);
  if (const Wrapper* wrapper = wrapper_of(tensor); wrapper && wrapper->is_constant)
    return known_number(wrapper->value);
  if (node.wrapped || node.borrowed || !node.shape.empty() || !node.device.is_cpu() ||
      is_complex(node.dtype))
    return std::nullopt;
  return tensor.item();
}

std::optional<Dim> known_integer(const Tensor& tensor) {
  const Wrapper* wrapper = wrapper_of(tensor);
  if (wrapper && wrapper->size.is_symbolic()) return wrapper->size;
  if (!is_integer(tensor.dtype()) || !known_number(tensor)) return std::nullopt;
  return tensor.item<std::int64_t>();
}

namespace prim {
namespace {

// scatter_add adds its terms in turn, and in float32 a sum of ones stalls at 2^24.
constexpr std::int64_t longest_narrow_sum = 65536;

Tensor bind_on_axis(Primitive primitive, std::initializer_list<Operand> inputs, int axis) {
  const Dim attributes[] = {axis};
  return bind(primitive, inputs, attributes);
}

// The batch axes that `a` has and `b` broadcasts.
Axes axes_of_first_only(const Shape& a, const Shape& b) {
  Axes axes;
  for (int axis = 0; axis < rank_of(a) - 2; ++axis)
    if (known(b[axis] == 1) && !known(a[axis] == 1)) axes.push_back(axis);
  return axes;
}

// Many products with one `b` are one product with a tall `a`, and b's cotangent needs no sum.
Tensor with_folded_rows(const Tensor& a, const Tensor& b,
                        FunctionRef<Tensor(const Tensor&, const Tensor&)> combine) {
  const Shape &left = shape_of(a), &right = shape_of(b);
  Axes rows = axes_of_first_only(left, right);
  if (rows.empty()) return combine(a, b);

  const int rank = rank_of(left);
  const Axes batch = other_axes(rows, rank - 2);
  rows.push_back(rank - 2);
  const Axes order = joined(joined(batch, rows), Axes{rank - 1});
  const Shape row_extents = extents_at(left, rows);
  const Tensor product =
      combine(reshape(permute(a, order),
                      joined(extents_at(left, batch), Shape{row_extents.numel(), left[-1]})),
              reshape(b, joined(extents_at(right, batch), Shape{right[-2], right[-1]})));
  const int row_axis = product.dim() - 2;
  return permute(reshape(product, spliced(shape_of(product), row_axis, row_axis + 1, row_extents)),
                 inverse_order(order));
}

Tensor matmul_with_folded_rows(const Tensor& a, const Tensor& b) {
  return with_folded_rows(a, b, [](const Tensor& x, const Tensor& y) {
    return bind(Primitive::matmul, {x, y});
  });
}

}  // namespace

Tensor convert(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype && !is_weak(x)) return x;
  const Dim attributes[] = {to_attribute(dtype), 0};
  return bind(Primitive::convert, {x}, attributes);
}

Device leading_device(Leaves tensors) {
  for (const Tensor& tensor : tensors)
    if (!tensor.device().is_cpu()) return tensor.device();
  return Device::cpu();
}

Tensor constant(const Tensor& value, const TensorType& type) {
  return expand(convert(value, type.dtype).to(type.device), type.shape);
}

Tensor iota(Dim count, Device device) {
  const Dim attributes[] = {count, to_attribute(device)};
  return bind(Primitive::iota, {}, attributes);
}

Tensor iota_along(int axis, int rank, Dim count, Device device) {
  Shape shape = all_ones(rank);
  shape[axis] = count;
  return reshape(iota(count, device), shape);
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  return known_equal(shape_of(x), shape) ? x : bind(Primitive::reshape, {x}, shape);
}

Tensor permute(const Tensor& x, const Axes& order) {
  if (std::ranges::is_sorted(order)) return x;
  return bind(Primitive::permute, {x}, Attributes(order.begin(), order.end()));
}

Tensor move_axis(const Tensor& x, int from, int to) {
  Axes order = other_axes({from}, x.dim());
  order.insert(to, from);
  return permute(x, order);
}

Tensor swap_axes(const Tensor& x, int a, int b) {
  if (a == b) return x;
  Axes order = axis_range(0, x.dim());
  std::swap(order[a], order[b]);
  return permute(x, order);
}

Tensor expand(const Tensor& x, const Shape& shape) {
  return known_equal(shape_of(x), shape) ? x : bind(Primitive::expand, {x}, shape);
}

Tensor concatenate(Leaves pieces, int axis) {
  if (pieces.size() == 1) return pieces[0];
  Attributes attributes{axis};
  for (const Tensor& piece : pieces) attributes.push_back(shape_of(piece)[axis]);
  return bind(Call{Primitive::concatenate, Operands(pieces.begin(), pieces.end()), attributes});
}

Attributes ranges_along(const Shape& shape, int axis, const Range& range) {
  Attributes ranges;
  for (int i = 0; i < rank_of(shape); ++i)
    append_range(ranges, i == axis ? range : Range{0, shape[i]});
  return ranges;
}

Tensor slice(const Tensor& x, DimSpan ranges) {
  for (int axis = 0; axis < x.dim(); ++axis) {
    const Range range = range_at(ranges, axis);
    if (!known(range.step == 1) || !known(range.count == shape_of(x)[axis]))
      return bind(Primitive::slice, {x}, ranges);
  }
  return x;
}

Tensor slice_along(const Tensor& x, int axis, const Range& range) {
  return slice(x, ranges_along(shape_of(x), axis, range));
}

Tensor reverse(const Tensor& x, int axis) {
  const Dim extent = shape_of(x)[axis];
  return slice_along(x, axis, {extent - 1, extent, -1});
}

Tensor update_slice(const Operand& x, const Tensor& part, DimSpan ranges) {
  return bind(Primitive::update_slice,
              {x, expand(on_device(part, x->device()), slice_shape(ranges))}, ranges);
}

Tensor reduce(Primitive primitive, const Tensor& x, const Axes& axes) {
  if (axes.empty()) return x;
  const Tensor result = bind(primitive, {widen(x)}, Attributes(axes.begin(), axes.end()));
  return is_inexact(result.dtype()) ? convert(result, x.dtype()) : result;
}

Tensor reduce_to(Primitive primitive, const Tensor& x, const Shape& shape) {
  const Shape& from = shape_of(x);
  if (known_equal(from, shape)) return x;
  const Shape aligned = padded(shape, rank_of(from));
  Axes axes;
  for (int axis = 0; axis < rank_of(from); ++axis)
    if (stretches(aligned[axis], from[axis])) axes.push_back(axis);
  return reshape(reduce(primitive, x, axes), shape);
}

Tensor cumulate(Primitive primitive, const Tensor& x, int axis) {
  return convert(bind_on_axis(primitive, {widen(x)}, axis), x.dtype());
}

Tensor recur(const Tensor& factor, const Tensor& term, int axis) {
  return bind_on_axis(Primitive::recur, {factor, term}, axis);
}

Tensor argsort(const Tensor& x, int axis, bool descending) {
  const Dim attributes[] = {axis, descending};
  return bind(Primitive::argsort, {widen(x)}, attributes);
}

Tensor fft(const Tensor& x, int axis, bool inverse, int halves) {
  const Dim attributes[] = {axis, inverse ? 1 : 0, halves};
  return bind(Primitive::fft, {x}, attributes);
}

Tensor real_fft(const Tensor& x, int axis, bool inverse, int halves, Dim length, bool doubled) {
  const Dim attributes[] = {axis, inverse ? 1 : 0, halves, length, doubled ? 1 : 0};
  return bind(Primitive::real_fft, {x}, attributes);
}

Tensor wrap_index(const Tensor& index, Dim extent) {
  return bind(Primitive::wrap_index, {convert(index, int64)}, DimSpan(&extent, 1));
}

Tensor gather(const Tensor& x, const Tensor& index, int axis) {
  return bind_on_axis(Primitive::gather, {x, index}, axis);
}

Tensor scatter(Primitive primitive, const Operand& x, const Tensor& index, const Tensor& values,
               int axis) {
  if (primitive == Primitive::scatter_add) {
    const DType dtype = x->dtype();
    const DType wide = known(shape_of(index)[axis] <= longest_narrow_sum) ? compute_dtype(dtype)
                                                                          : running_dtype(dtype);
    if (wide != dtype)
      return convert(scatter(primitive, convert(*x, wide), index, convert(values, wide), axis),
                     dtype);
  }
  Shape shape = shape_of(*x);
  shape[axis] = shape_of(index)[axis];
  return bind_on_axis(primitive, {x, index, expand(on_device(values, x->device()), shape)}, axis);
}

Tensor combine_matrices(Primitive primitive, const Tensor& a, const Tensor& b, DimSpan attributes) {
  if (primitive == Primitive::matmul) return matmul(a, b);
  if (axes_of_first_only(shape_of(b), shape_of(a)).empty())
    return bind(primitive, {a, b}, attributes);
  return matrix_transpose(
      with_folded_rows(matrix_transpose(b), a, [&](const Tensor& rows, const Tensor& shared) {
        return matrix_transpose(bind(primitive, {shared, matrix_transpose(rows)}, attributes));
      }));
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  if (is_half(a.dtype())) return convert(matmul(widen(a), widen(b)), a.dtype());
  // One matrix times many vectors is those vectors, as rows, times its transpose.
  if (known(shape_of(b)[-1] == 1) && !axes_of_first_only(shape_of(b), shape_of(a)).empty())
    return matrix_transpose(matmul_with_folded_rows(matrix_transpose(b), matrix_transpose(a)));
  return matmul_with_folded_rows(a, b);
}

}  // namespace prim
}  // namespace lamina::detail
