#include <lamina/operators/elementwise.h>
#include <lamina/operators/index.h>
#include <lamina/sparse.h>

#include "checks/boundary.h"
#include "levels/check.h"
#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina {
namespace detail {
namespace {

void check_layout(const SparseMatrix& matrix) {
  require_defined("to_dense", "the matrix", tree_flatten(matrix));
  const auto& [starts, columns, values, shape] = matrix;
  if (shape.size() != 2 || shape[0] < 0 || shape[1] < 0)
    fail<ShapeError>("the matrix's shape is ", shape, ", but it must be {rows, columns}.");
  if (!is_integer(starts.dtype()) || !is_integer(columns.dtype()))
    fail<DTypeError>("crow_indices is ", starts.dtype(), " and col_indices is ", columns.dtype(),
                     ", but both must be int32 or int64.");
  if (values.dim() == 0 || shape_of(columns) != shape_of(values))
    fail<ShapeError>("col_indices has shape ", columns.shape(), " and values has ", values.shape(),
                     ", but each must list every entry.");
  const Shape expected = joined(part(shape_of(values), 0, values.dim() - 1), {shape[0] + 1});
  if (shape_of(starts) != expected)
    fail<ShapeError>("crow_indices has shape ", starts.shape(), ", but ", shape[0], " rows need ",
                     expected, ".");
}

void check_starts(const Tensor& starts, Dim rows, Dim entries) {
  const auto from = [&](Dim first, Dim count) {
    return prim::slice_along(starts, starts.dim() - 1, {first, count});
  };
  const auto raise = [](const Shape&) {
    fail_in<ValueError>("to_dense", "crow_indices must ascend from 0 to the number of entries.");
  };
  raise_if(from(0, 1) != 0 || from(rows, 1) != Tensor(entries), raise);
  raise_if(from(1, rows) < from(0, rows), raise);
}

}  // namespace
}  // namespace detail

Tensor to_dense(const SparseMatrix& matrix) {
  using namespace detail;
  const OperatorScope scope("to_dense");
  check_layout(matrix);
  const auto& [starts, columns, values, shape] = matrix;
  const int last = values.dim() - 1;
  const Shape batch = part(values.shape(), 0, last);
  const Dim entries = values.shape()[last];
  check_starts(starts, shape[0], entries);
  raise_if(columns < 0 || columns >= Tensor(shape[1]), [](const Shape&) {
    fail_in<IndexError>("to_dense", "col_indices holds a column that the matrix does not have.");
  });
  const Tensor positions = prim::expand(prim::iota(entries, values.device()), values.shape());
  const Tensor rows = searchsorted(prim::convert(starts, int64), positions, false, true) - 1;
  const Tensor all_zeros =
      prim::zeros({joined(batch, {shape.numel()}), values.dtype(), values.device()});
  return prim::reshape(scatter_add(all_zeros, last, rows * Tensor(shape[1]) + columns, values),
                       joined(batch, shape));
}

}  // namespace lamina
