#include <lamina/detail/matrix_bridge.h>

#include <algorithm>

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina::detail {

Tensor as_matrix(const Tensor& tensor, MatrixLimits limits) {
  const OperatorScope scope("to_eigen");
  if (tensor.dim() > 2)
    fail<ShapeError>("the tensor has shape ", tensor.shape(),
                     ", but a matrix has two dimensions. Index or reshape it.");
  std::int64_t rows = tensor.dim() > 0 ? tensor.size(0) : 1,
               columns = tensor.dim() > 1 ? tensor.size(1) : 1;
  if (tensor.dim() == 1 && limits.rows == 1) std::swap(rows, columns);
  const auto fits = [](std::int64_t extent, std::int64_t exact, std::int64_t most) {
    return exact >= 0 ? extent == exact : most < 0 || extent <= most;
  };
  const auto describe = [](std::int64_t exact, std::int64_t most) {
    return exact >= 0 ? concat(exact) : most >= 0 ? concat("at most ", most) : "any number of";
  };
  if (!fits(rows, limits.rows, limits.max_rows) ||
      !fits(columns, limits.columns, limits.max_columns))
    fail<ShapeError>("the tensor has shape ", tensor.shape(), ", but the matrix type has ",
                     describe(limits.rows, limits.max_rows), " rows and ",
                     describe(limits.columns, limits.max_columns),
                     " columns. Reshape or transpose it.");
  return prim::reshape(tensor, {rows, columns});
}

void read_matrix(const Tensor& matrix, const Output& out) {
  const OperatorScope scope("to_eigen");
  write_into(out, matrix.to(Device::cpu()));
}

SparseEntries sparse_entries(const SparseMatrix& matrix, std::int64_t largest_index) {
  const OperatorScope scope("to_eigen");
  const auto& [starts, indices, values, shape] = matrix;
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0 || starts.shape() != Shape{shape[0] + 1} ||
      values.dim() != 1 || indices.shape() != values.shape())
    fail<ShapeError>("crow_indices, col_indices and values have shapes ", starts.shape(), ", ",
                     indices.shape(), " and ", values.shape(),
                     ", which is not one matrix of shape ", shape,
                     ". Convert a batch one member at a time.");
  if (!is_integer(starts.dtype()) || !is_integer(indices.dtype()))
    fail<DTypeError>("crow_indices and col_indices are ", starts.dtype(), " and ", indices.dtype(),
                     ", but must be integers.");
  if (std::max({shape[0].value(), shape[1].value(), values.numel()}) > largest_index)
    fail<ValueError>("a matrix of shape ", shape, " with ", values.numel(),
                     " entries does not fit this index type. Ask for a wider StorageIndex.");
  SparseEntries entries{shape[0].value(), shape[1].value(), starts.to_vector<std::int64_t>(),
                        indices.to_vector<std::int64_t>()};
  if (entries.starts.front() != 0 || entries.starts.back() != values.numel() ||
      !std::ranges::is_sorted(entries.starts))
    fail<ValueError>("crow_indices must rise from 0 to the number of entries, ", values.numel(),
                     ".");
  for (const std::int64_t column : entries.indices)
    if (column < 0 || column >= entries.columns)
      fail<IndexError>("column ", column, " is outside a matrix of shape ", shape, ".");
  return entries;
}

}  // namespace lamina::detail
