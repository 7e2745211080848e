#include "rules/fold.h"

#include <lamina/operators/elementwise.h>

#include "operators/extremes.h"

namespace lamina::detail {
namespace {

// Each is a few calls, and a few statements of compiled code. Beyond this, one scatter is cheaper.
constexpr std::int64_t most_folded_slices = 16;
constexpr std::int64_t shortest_scattered_row = 8;

bool are_few_slices(Dim count) {
  return !count.is_symbolic() && count.value() <= most_folded_slices;
}

Tensor add_to_slice(Tensor total, Tensor part, int axis, const Range& range, bool may_replace) {
  // See Note [shortcuts]. A slice's sum is made apart and copied back; a scatter adds in place.
  if (!may_replace && is_at_hand(total) &&
      known(tail(shape_of(total), axis + 1).numel() >= shortest_scattered_row)) {
    const Tensor rows = prim::iota_along(axis, total.dim(), range.count, total.device());
    return prim::scatter(Primitive::scatter_add, std::move(total), rows * range.step + range.start,
                         part, axis);
  }
  const Attributes ranges = prim::ranges_along(shape_of(total), axis, range);
  if (!may_replace) part = prim::slice(total, ranges) + std::move(part);
  if (known(range.count == shape_of(total)[axis])) return part;
  return prim::update_slice(std::move(total), part, ranges);
}

}  // namespace

Tensor fold(Tensor total, const Tensor& windows, int axis, Dim step, bool may_replace) {
  if (const DType dtype = total.dtype(); is_half(dtype))  // so that it rounds once
    return prim::convert(fold(prim::widen(total), prim::widen(windows), axis, step, may_replace),
                         dtype);
  const Dim count = shape_of(windows)[axis], size = shape_of(windows)[-1];
  const Tensor by_window = prim::move_axis(windows, windows.dim() - 1, axis + 1);
  const auto end_to_end = [&] {
    return prim::reshape(by_window, spliced(shape_of(total), axis, axis + 1, {count * size}));
  };
  if (known(size == step)) {
    Tensor line = end_to_end();
    return add_to_slice(std::move(total), std::move(line), axis, {0, count * size}, may_replace);
  }

  if (!are_few_slices(size) && !are_few_slices(count)) {
    const Device device = total.device();
    const Tensor index =
        prim::reshape(prim::iota_along(0, 2, count, device) * step + prim::iota(size, device),
                      spliced(all_ones(total.dim()), axis, axis + 1, {count * size}));
    const Tensor line = end_to_end();
    return prim::scatter(Primitive::scatter_add, std::move(total), index, line, axis);
  }

  // A slice is one element of every window, or else one whole window.
  const bool takes_elements = are_few_slices(size) && !known(count < size);
  const Dim slices = takes_elements ? size : count;
  for (std::int64_t i = 0; i < slices.value(); ++i) {
    const bool is_untouched = takes_elements ? known(i < step) : i == 0 || known(size <= step);
    total = add_to_slice(std::move(total),
                         prim::slice_along(by_window, axis + takes_elements, Range::at(i)), axis,
                         takes_elements ? Range{i, count, step} : Range{i * step, size},
                         may_replace && is_untouched);
  }
  return total;
}

}  // namespace lamina::detail
