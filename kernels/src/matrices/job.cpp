#include "matrices/job.h"

#include <algorithm>

#include "strides/layout.h"
#include "tensor/views.h"

namespace lamina::detail {

MatrixJob job_of(const Call& call, const PlainNode& result) {
  const int rank = rank_of(result);
  const std::int64_t rows = extent_of(result, rank - 2), columns = extent_of(result, rank - 1);
  const auto flag = [&](std::size_t i) {
    return i < call.attributes.size() && call.attributes[i].value() != 0;
  };
  return {.primitive = call.primitive,
          .rows = call.input(0).size(-2),
          .columns = call.input(0).size(-1),
          .result_rows = rows,
          .result_columns = columns,
          .members = rows * columns == 0 ? 0 : count_of(result) / (rows * columns),
          .has_vectors = flag(0),
          .is_upper = flag(0),
          .is_unit = flag(1)};
}

View columns_of(View matrices, std::int64_t first, std::int64_t count) {
  matrices.data += first * matrices.strides.back() * size_of(matrices.dtype);
  matrices.extents.back() = count;
  return matrices;
}

View transposed(View matrices) {
  const int row = matrices.rank() - 2;
  std::swap(matrices.extents[row], matrices.extents[row + 1]);
  std::swap(matrices.strides[row], matrices.strides[row + 1]);
  return matrices;
}

View with_batch_of(const View& result, const Tensor& operand) {
  const View view = view_of(operand);
  Integers extents = view.extents;
  std::copy_n(result.extents.begin(), view.rank() - 2, extents.begin());
  return expanded(view, extents);
}

View by_columns(const View& result, std::byte* data, std::int64_t rows, std::int64_t columns,
                std::int64_t stride) {
  View view = result;
  const int row = view.rank() - 2;
  view.data = data;
  view.extents[row] = 1;
  view.extents[row + 1] = stride;
  view.strides = row_major_strides(view.extents);
  view.extents[row] = view.strides[row + 1] = rows;
  view.extents[row + 1] = columns;
  view.strides[row] = 1;
  return view;
}

View input_place(const MatrixJob& job, const View& result, std::byte* work) {
  return job.is_in_place() ? columns_of(result, 0, job.columns)
                           : by_columns(result, work, job.rows, job.columns, job.work_size());
}

}  // namespace lamina::detail
