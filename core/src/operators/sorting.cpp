// Operators about order.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/index.h>
#include <lamina/operators/reduce.h>

#include "operators/promotion.h"
#include "operators/selection.h"

namespace lamina {

using namespace detail;

namespace {

// The first k elements in order, or all of them.
Sorted leading(const Tensor& input, int dim, bool descending, std::optional<Dim> k) {
  require_real(input);
  const int axis = lenient_axis_of(dim, input.dim());
  const Tensor x = at_least_1d(input);
  const Dim extent = shape_of(x)[axis], count = k.value_or(extent);
  if (count < 0 || count > extent)
    fail<ValueError>("k is ", count, ", but the dimension has ", extent, " elements.");
  if (input.dim() == 0) return {prim::strong(input), prim::zeros({{}, int64, input.device()})};
  const Tensor indices = prim::slice_along(prim::argsort(x, axis, descending), axis, {0, count});
  return {prim::gather(x, indices, axis), indices};
}

}  // namespace

Sorted sort(const Tensor& input, int dim, bool descending) {
  const OperatorScope scope("sort");
  return leading(input, dim, descending, {});
}

Tensor argsort(const Tensor& input, int dim, bool descending) {
  const OperatorScope scope("argsort");
  require_real(input);
  return prim::reshape(
      prim::argsort(at_least_1d(input), lenient_axis_of(dim, input.dim()), descending),
      input.shape());
}

Sorted topk(const Tensor& input, Dim k, int dim, bool largest) {
  const OperatorScope scope("topk");
  return leading(input, dim, largest, k);
}

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, bool out_int32, bool right,
                    const std::optional<Tensor>& sorter) {
  const OperatorScope scope("searchsorted");
  const Shape &shape = shape_of(sorted_sequence), &asked = shape_of(values);
  const int axis = rank_of(shape) - 1;
  if (axis < 0 ||
      (axis > 0 && (shape.size() != asked.size() || part(shape, 0, axis) != part(asked, 0, axis))))
    fail<ShapeError>("the sequence ", shape, " must be 1-d, or match the values ", asked,
                     " in all but the last dimension.");
  if (sorter && shape_of(*sorter) != shape)
    fail<ShapeError>("the sorter has shape ", sorter->shape(), ", but the sequence has ", shape,
                     ".");
  const Tensor sequence =
      sorter ? gather(detach(sorted_sequence), axis, *sorter) : detach(sorted_sequence);
  const Tensor wanted =
      axis == 0 && !is_weak(values)
          ? prim::reshape(prim::beside(detach(values), sequence.device()), {asked.numel()})
          : detach(values);
  const Tensor wants_nan = isnan(wanted);

  // A binary search for all values at once, one bit of the answer at a time. NaN sorts last.
  const Dim length = shape[axis];
  Tensor found = prim::zeros({axis == 0 ? Shape{asked.numel()} : asked, int64, sequence.device()});
  Dim step = length.is_symbolic() && length <= INT32_MAX ? 1 << 30 : 1;
  while (step * 2 <= length) step = step * 2;
  for (; step > 0 && length > 0; step = step / 2) {
    const Tensor next = minimum(found + step, length);
    const Tensor element = prim::gather(sequence, next - 1, axis);
    found = where(
        right ? element <= wanted || wants_nan : element < wanted || (wants_nan && !isnan(element)),
        next, found);
  }
  return prim::reshape(found, asked).to(out_int32 ? int32 : int64);
}

}  // namespace lamina
