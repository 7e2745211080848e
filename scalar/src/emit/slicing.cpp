#include "emit/slicing.h"

#include <algorithm>

#include "primitives/calls.h"

namespace lamina::detail::scalars {

std::optional<Slicing> Slicing::in_frame(const Lattice& lattice, std::int64_t start,
                                         const Integers& frame) {
  const std::int64_t offset = lattice.offset - start;
  if (start < 0 || offset < 0 || offset >= product_of(frame)) return std::nullopt;
  const Integers strides = row_major_strides(frame);
  SmallVector<Range, 5> ranges;
  for (std::size_t axis = 0; axis < frame.size(); ++axis)
    ranges.push_back(Range::at(offset / strides[axis] % frame[axis]));

  Slicing slicing;
  Axes moving;
  for (std::size_t i = 0; i < lattice.extents.size(); ++i) {
    const std::int64_t stride = lattice.strides[i], count = stride == 0 ? 1 : lattice.extents[i];
    slicing.result_.push_back(count);
    if (count == 1) continue;
    std::size_t axis = 0;
    while (axis + 1 < frame.size() && strides[axis] > std::abs(stride)) ++axis;
    const std::int64_t step = stride / strides[axis],
                       last = ranges[axis].start.value() + (count - 1) * step;
    if (stride % strides[axis] != 0 || !ranges[axis].drops_axis() || last < 0 ||
        last >= frame[axis])
      return std::nullopt;
    ranges[axis] = {ranges[axis].start, count, step};
    moving.push_back(axis);
  }
  slicing.start_ = start;
  slicing.frame_ = shape_from(frame);
  for (const Range& range : ranges) append_range(slicing.ranges_, range);
  for (const int axis : moving)
    slicing.order_.push_back(
        std::ranges::count_if(moving, [&](int other) { return other < axis; }));
  return slicing;
}

std::optional<Slicing> Slicing::of(const Lattice& lattice, const Integers& shape) {
  if (std::optional<Slicing> own = in_frame(lattice, 0, shape)) return own;

  // The frame's rows are as long as the strides, but for the shortest, which is a step.
  Integers strides;
  std::int64_t lowest = lattice.offset, highest = lattice.offset;
  for (std::size_t i = 0; i < lattice.extents.size(); ++i) {
    const std::int64_t reach = lattice.strides[i] * (lattice.extents[i] - 1);
    (reach < 0 ? lowest : highest) += reach;
    if (reach != 0) strides.push_back(std::abs(lattice.strides[i]));
  }
  std::ranges::sort(strides, std::greater());
  strides.back() = 1;
  Integers frame{0};
  for (std::size_t i = 1; i < strides.size(); ++i) {
    if (strides[i - 1] % strides[i] != 0) return std::nullopt;
    frame.push_back(strides[i - 1] / strides[i]);
  }
  const std::int64_t size = product_of(shape), row = strides[0];
  frame[0] = size / row;
  if (std::optional<Slicing> aligned = in_frame(lattice, 0, frame)) return aligned;
  frame[0] = (highest - lowest) / row + 1;
  return in_frame(lattice, std::min(lowest, size - frame[0] * row), frame);
}

Tensor Slicing::applied_to(const Tensor& column) const {
  Tensor part = column;
  if (const Dim size = frame_.numel(); size != column.numel())
    part = prim::slice_along(prim::reshape(column, {column.numel()}), 0, {start_, size});
  return prim::reshape(prim::permute(prim::slice(prim::reshape(part, frame_), ranges_), order_),
                       result_);
}

}  // namespace lamina::detail::scalars
