// What a factorisation or a triangular solve does to each matrix. See Note [packed factors].
#pragma once

#include "primitives/primitive.h"

namespace lamina::detail {

struct MatrixJob {
  Primitive primitive;
  std::int64_t rows, columns;  // of the first input
  std::int64_t result_rows, result_columns;
  std::int64_t members;  // of the batch
  bool has_vectors, is_upper, is_unit;

  // Whether the first input is put in the result, and not at the start of the workspace.
  constexpr bool is_in_place() const {
    return primitive == Primitive::lu || primitive == Primitive::cholesky;
  }
  // These count the elements for one member.
  constexpr std::int64_t result_size() const { return result_rows * result_columns; }
  constexpr std::int64_t work_size() const {
    if (is_in_place()) return 0;
    const bool is_svd = primitive == Primitive::svd;
    return rows * columns + 7 * columns + (is_svd ? rows + (2 * columns + 3) * columns : 0);
  }
};

MatrixJob job_of(const Call& call, const PlainNode& result);

// The first columns of each matrix, from `first` on.
View columns_of(View matrices, std::int64_t first, std::int64_t count);
View transposed(View matrices);
// The operand, broadcast to the result's batch.
View with_batch_of(const View& result, const Tensor& operand);
// Where the first input goes: the result's first columns, or the workspace, by columns.
View input_place(const MatrixJob& job, const View& result, std::byte* work);
// Column-major matrices of that shape, `stride` elements apart, with the result's batch.
View by_columns(const View& result, std::byte* data, std::int64_t rows, std::int64_t columns,
                std::int64_t stride);

}  // namespace lamina::detail
