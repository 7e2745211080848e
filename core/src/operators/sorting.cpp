// Operators about order.
#include "operators/sorting.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/index.h>
#include <lamina/operators/reduce.h>

#include "levels/check.h"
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

// NaN sorts last.
Tensor is_out_of_order(const Tensor& sequence) {
  const auto [earlier, later] = neighbours(sequence);
  return !all(earlier <= later || isnan(later));
}

}  // namespace

// One bit of the answer at a time.
Tensor detail::count_before(Dim length, const Shape& shape, Device device,
                            FunctionRef<Tensor(const Tensor&)> is_before) {
  Tensor found = prim::zeros({shape, int64, device});
  Dim step = length.is_symbolic() && length <= INT32_MAX ? 1 << 30 : 1;
  while (step * 2 <= length) step = step * 2;
  for (; step > 0 && length > 0; step = step / 2) {
    const Tensor next = minimum(found + step, length);
    found = where(is_before(next - 1), next, found);
  }
  return found;
}

Tensor detail::fact_about(const Tensor& table, FunctionRef<Tensor(const Tensor&)> fact) {
  const Tensor current = without_closed_levels(table);
  Level* owner = VisibleLevels::innermost;
  // Borrowed memory may hold something else each time that a graph runs.
  while (owner && !node_of(current).borrowed && !owner->own_wrapper(current))
    owner = owner->below();
  const VisibleLevels shown(owner);
  return fact(detach(current));
}

void detail::refuse_if(const Tensor& is_wrong, const char* message) {
  if (known_number(is_wrong) == 0.0) return;
  raise_if(is_wrong, [caller = here.operator_name, message](const Shape&) {
    fail_in<ValueError>(caller, message);
  });
}

std::pair<Tensor, Tensor> detail::neighbours(const Tensor& sequence) {
  const int axis = sequence.dim() - 1;
  const Dim length = shape_of(sequence)[axis], pairs = max(length - 1, 0);
  return {prim::slice_along(sequence, axis, {0, pairs}),
          prim::slice_along(sequence, axis, {length - pairs, pairs})};
}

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
  refuse_if(fact_about(sorter ? sequence : sorted_sequence, &is_out_of_order),
            "the sequence must ascend, with any NaN last. Sort it, or give its argsort as the "
            "sorter.");
  const Tensor wanted =
      axis == 0 && !is_weak(values)
          ? prim::reshape(prim::on_device(detach(values), sequence.device()), {asked.numel()})
          : detach(values);
  const Tensor wants_nan = isnan(wanted);
  const auto is_before = [&](const Tensor& positions) {
    const Tensor element = prim::gather(sequence, positions, axis);
    return right ? element <= wanted || wants_nan
                 : element < wanted || (wants_nan && !isnan(element));
  };
  const Tensor found = count_before(shape[axis], axis == 0 ? Shape{asked.numel()} : asked,
                                    sequence.device(), is_before);
  return prim::reshape(found, asked).to(out_int32 ? int32 : int64);
}

}  // namespace lamina
