// The compiled part of eigen.h, which names no type of Eigen's.
#pragma once

#include <lamina/memory.h>
#include <lamina/sparse.h>

namespace lamina::detail {

// A matrix type, as compiled code sees it. What the type leaves open is negative.
struct MatrixLimits {
  std::int64_t rows, columns, max_rows, max_columns;
};
// The tensor as a matrix that fits.
Tensor as_matrix(const Tensor& tensor, MatrixLimits limits);
void read_matrix(const Tensor& matrix, const Output& out);

struct SparseEntries {
  std::int64_t rows, columns;
  std::vector<std::int64_t> starts, indices;
};
// Checks the matrix, and that its sizes fit an index type.
SparseEntries sparse_entries(const SparseMatrix& matrix, std::int64_t largest_index);

}  // namespace lamina::detail
