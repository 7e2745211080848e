// Diagonals and triangles.
#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

// The order of axes that puts the two matrix axes last.
Axes matrix_axes_last(int dim1, int dim2, int rank) {
  const Axes matrix{axis_of(dim1, rank), axis_of(dim2, rank)};
  if (matrix[0] == matrix[1]) fail<ValueError>("dim1 and dim2 are both dimension ", matrix[0], ".");
  return joined(other_axes(matrix, rank), matrix);
}

// Where a diagonal lies in a flattened matrix.
Range diagonal_range(Dim rows, Dim columns, Dim offset) {
  const Dim row = max(-offset, 0), column = max(offset, 0),
            count = min(rows - row, columns - column);
  return count > 0 ? Range{row * columns + column, count, columns + 1} : Range{0, 0};
}

// Each entry's column minus its row.
Tensor diagonal_numbers(const Tensor& input) {
  const Shape& shape = shape_of(input);
  if (rank_of(shape) < 2) fail<ShapeError>("it needs matrices, not shape ", shape, ".");
  return prim::iota(shape[-1], input.device()) - prim::iota_along(0, 2, shape[-2], input.device());
}

}  // namespace

Tensor diagonal(const Tensor& input, Dim offset, int dim1, int dim2) {
  const OperatorScope scope("diagonal");
  const Tensor x = prim::permute(input, matrix_axes_last(dim1, dim2, input.dim()));
  return prim::slice_along(flatten(x, -2), x.dim() - 2,
                           diagonal_range(shape_of(x)[-2], shape_of(x)[-1], offset));
}

Tensor diag_embed(const Tensor& input, Dim offset, int dim1, int dim2) {
  const OperatorScope scope("diag_embed");
  const Axes order = matrix_axes_last(dim1, dim2, input.dim() + 1);
  const int last = input.dim() - 1;
  const Dim side = shape_of(input)[last] + max(offset, -offset);
  const Shape batch = part(shape_of(input), 0, last), flat = joined(batch, {side * side});
  const Tensor filled =
      prim::update_slice(prim::zeros({flat, input.dtype(), input.device()}), input,
                         prim::ranges_along(flat, last, diagonal_range(side, side, offset)));
  return prim::permute(prim::reshape(filled, joined(batch, {side, side})), inverse_order(order));
}

Tensor diag(const Tensor& input, Dim diagonal) {
  const OperatorScope scope("diag");
  if (input.dim() == 1) return diag_embed(input, diagonal);
  if (input.dim() != 2)
    fail<ShapeError>("it needs a vector or a matrix, not shape ", input.shape(),
                     ". For batches use diagonal or diag_embed.");
  return contiguous(lamina::diagonal(input, diagonal));
}

Tensor tril(const Tensor& input, Dim diagonal) {
  const OperatorScope scope("tril");
  return where(diagonal_numbers(input) <= diagonal, input, false);
}

Tensor triu(const Tensor& input, Dim diagonal) {
  const OperatorScope scope("triu");
  return where(diagonal_numbers(input) >= diagonal, input, false);
}

}  // namespace lamina
