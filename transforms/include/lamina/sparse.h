// Sparse matrices, and Jacobians and Hessians that find their own pattern.
#pragma once

#include <lamina/tree.h>

namespace lamina {

/// A matrix in compressed sparse row form. It is a tree. Out of `vmap`, each of its tensors has the
/// batch's dimensions in front.
struct SparseMatrix {
  Tensor crow_indices;  ///< int64. Row i has the entries from `crow_indices[i]` up to the next.
  Tensor col_indices;   ///< int64. Each entry's column, ascending within a row.
  Tensor values;        ///< Each entry's value.
  Shape shape;          ///< {rows, columns}.
  LAMINA_PYTREE(SparseMatrix, crow_indices, col_indices, values, shape);
};

/// The matrix with its zeros written out. Entries at one position add up.
Tensor to_dense(const SparseMatrix& matrix);

}  // namespace lamina
