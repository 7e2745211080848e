#include "sparse/set_tensors.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>
#include <numeric>

namespace lamina::detail::sparse {

Tensor spread(const Tensor& sets, const Shape& shape) {
  return sets.defined() ? prim::expand(sets, shape) : prim::zeros({shape, int32, Device::cpu()});
}

Tensor united(IndexSets& store, const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  if (is_same_node(a, b)) return a;
  Shape shape = shape_of(a);
  broadcast_into(shape, shape_of(b));
  const Elements<SetId> left(spread(a, shape)), right(spread(b, shape));
  return tabulated(shape, [&](std::int64_t i) { return store.unite(left[i], right[i]); });
}

Tensor united_along(IndexSets& store, const Tensor& sets, const Axes& axes) {
  if (!sets.defined()) return sets;
  const Elements<SetId> lines(prim::permute(sets, joined(other_axes(axes, sets.dim()), axes)));
  const std::int64_t length = extents_at(shape_of(sets), axes).numel().value();
  Shape shape = shape_of(sets);
  for (const int axis : axes) shape[axis] = 1;
  const Line all = lines.all();
  return tabulated(shape,
                   [&](std::int64_t i) { return store.unite(all.subspan(i * length, length)); });
}

Tensor united_so_far(IndexSets& store, const Tensor& sets, int axis) {
  const int last = sets.dim() - 1;
  const Tensor moved = prim::swap_axes(sets, axis, last);
  const Elements<SetId> lines(moved);
  const std::int64_t length = sets.size(axis);
  SetId running = 0;
  const auto next = [&](std::int64_t i) {
    return running = store.unite(i % length == 0 ? 0 : running, lines[i]);
  };
  return prim::swap_axes(tabulated(shape_of(moved), next), axis, last);
}

Tensor united_by_index(IndexSets& store, const Tensor& values, const Tensor& index, int axis) {
  const int last = values.dim() - 1;
  const Tensor moved = prim::swap_axes(values, axis, last);
  const Elements<SetId> given(moved);
  const Elements<std::int64_t> places(
      prim::swap_axes(prim::expand(index, shape_of(values)), axis, last));
  const std::int64_t length = values.size(axis), count = values.numel();
  std::vector<SetId> results(count), group;
  std::vector<std::pair<std::int64_t, std::int64_t>> order(length);  // a place, and who goes there
  for (std::int64_t first = 0; first < count; first += length) {
    for (std::int64_t i = 0; i < length; ++i) order[i] = {places[first + i], first + i};
    std::ranges::sort(order);
    for (auto begin = order.begin(), end = begin; begin != order.end();) {
      group.clear();
      for (; end != order.end() && end->first == begin->first; ++end)
        group.push_back(given[end->second]);
      for (const SetId all = store.unite(group); begin != end; ++begin)
        results[begin->second] = all;
    }
  }
  return prim::swap_axes(tabulated(shape_of(moved), [&](std::int64_t i) { return results[i]; }),
                         axis, last);
}

Tensor united_by_product(IndexSets& store, const Tensor& factor, const Tensor& sets,
                         const Shape& result) {
  const Shape batch = part(result, 0, rank_of(result) - 2);
  const std::int64_t rows = result[-2].value(), columns = result[-1].value(),
                     depth = factor.size(-1);
  const Elements<bool> selects(prim::expand(factor != 0, joined(batch, {rows, depth})));
  const Elements<SetId> terms(spread(sets, joined(batch, {depth, columns})));
  std::vector<std::int64_t> selected;  // where those rows of `terms` start
  std::vector<SetId> group;
  return tabulated(result, [&](std::int64_t i) {
    const std::int64_t row = i / columns, column = i % columns;
    if (column == 0) {
      selected.clear();
      for (std::int64_t k = 0; k < depth; ++k)
        if (selects[row * depth + k]) selected.push_back((row / rows * depth + k) * columns);
    }
    group.clear();
    for (const std::int64_t start : selected) group.push_back(terms[start + column]);
    return store.unite(group);
  });
}

}  // namespace lamina::detail::sparse
