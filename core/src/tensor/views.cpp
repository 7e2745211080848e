#include "tensor/views.h"

#include "devices/backend.h"

namespace lamina::detail {

std::optional<View> reshaped(const View& view, const Integers& extents) {
  View result{view.data, view.dtype, view.device, extents, row_major_strides(extents)};
  if (view.is_contiguous()) return result;

  // From the innermost axis outward, each new axis must be cut from one evenly strided run.
  std::size_t old_axis = view.extents.size();
  std::int64_t run = 1, stride = 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    while (run % extents[axis] != 0) {
      --old_axis;
      if (view.extents[old_axis] == 1) continue;
      if (run == 1) stride = view.strides[old_axis];
      else if (view.strides[old_axis] != stride * run) return std::nullopt;
      run *= view.extents[old_axis];
    }
    result.strides[axis] = stride;
    stride *= extents[axis];
    run /= extents[axis];
  }
  return result;
}

View permuted(const View& view, const Axes& order) {
  View result{view.data, view.dtype, view.device, {}, {}};
  for (const int axis : order) {
    result.extents.push_back(view.extents[axis]);
    result.strides.push_back(view.strides[axis]);
  }
  return result;
}

View expanded(const View& view, const Integers& extents) {
  View result{view.data, view.dtype, view.device, extents, Integers(extents.size(), 0)};
  const std::size_t added = extents.size() - view.extents.size();
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis)
    if (view.extents[axis] != 1) result.strides[added + axis] = view.strides[axis];
  return result;
}

View sliced(const View& view, DimSpan ranges) {
  View result{view.data, view.dtype, view.device, {}, {}};
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis) {
    const Range range = range_at(ranges, axis);
    offset += range.start.value() * view.strides[axis];
    if (range.drops_axis()) continue;
    result.extents.push_back(range.count.value());
    result.strides.push_back(range.count > 1 ? range.step.value() * view.strides[axis] : 1);
  }
  if (result.count() > 0) result.data += offset * size_of(view.dtype);
  return result;
}

View unfolded(View view, int axis, std::int64_t size, std::int64_t step) {
  view.extents.push_back(size);
  view.strides.push_back(view.strides[axis]);
  view.extents[axis] = (view.extents[axis] - size) / step + 1;
  if (view.extents[axis] > 1) view.strides[axis] *= step;
  return view;
}

View without_repeats(View view) {
  for (std::size_t axis = 0; axis < view.extents.size(); ++axis)
    if (view.strides[axis] == 0 && view.extents[axis] > 1) view.extents[axis] = 1;
  return view;
}

Tensor copy_of(const View& view) {
  TensorType type{{}, view.dtype, view.device};
  for (const std::int64_t extent : view.extents) type.shape.push_back(extent);
  Tensor copy = allocate(type);
  copy_view(view, view_of(copy));
  return copy;
}

}  // namespace lamina::detail
