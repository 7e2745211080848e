#include "cpu/copy.h"

#include <cstring>

#include "cpu/kernels.h"
#include "cpu/runtime/threads.h"

namespace lamina::detail::cpu {

void copy_part(std::byte* target, const std::byte* source, DType dtype, const Layout<2>& layout,
               std::int64_t begin, std::int64_t end) {
  const CopyLoop loop = loops_for(dtype).copy;
  if (layout.rank() <= 2 && end - begin == layout.count())
    return loop(target, source, layout.rows(), layout.columns());
  const std::int64_t size = size_of(dtype);
  for_each_block(layout, begin, end,
                 [&](const Offsets<2>& offsets, const Axis<2>& rows, const Axis<2>& columns) {
                   loop(target + offsets[0] * size, source + offsets[1] * size, rows, columns);
                 });
}

void copy_all(std::byte* target, const std::byte* source, DType dtype, const Layout<2>& layout) {
  parallel_for(layout.count(), work_per_thread, [&](std::int64_t begin, std::int64_t end) {
    copy_part(target, source, dtype, layout, begin, end);
  });
}

void copy(const View& source, const View& target) {
  Layout<2> layout;
  for (int axis = 0; axis < source.rank(); ++axis)
    layout.push({source.extents[axis], {target.strides[axis], source.strides[axis]}});
  if (layout.rank() == 0) {
    std::memcpy(target.data, source.data, size_of(source.dtype));
    return;
  }
  layout.follow(0);
  copy_all(target.data, source.data, source.dtype, layout);
}

}  // namespace lamina::detail::cpu
