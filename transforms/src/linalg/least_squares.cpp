// pinv and lstsq.
#include <lamina/control_flow.h>

#include "linalg/rules.h"
#include "linalg/spectra.h"

namespace lamina {

using namespace detail;

namespace {

// Which singular values count.
Tensor above(const Tensor& s, const Tensor& rtol) {
  return s > rtol * narrow(s, -1, 0, min(shape_of(s)[-1], 1));
}
Tensor kept_reciprocals(const Tensor& s, const Tensor& is_kept) {
  return where(is_kept, reciprocal(s), 0);
}

// Golub and Pereyra's formula, for a matrix that is not wide. It needs no singular vectors, so it
// can be differentiated again where singular values repeat; but it takes those that were dropped as
// zero.
Tensor push_at_exact_rank(const Tensor& a, const Tensor& p, const Tensor& tangent) {
  const Tensor turned = matmul(p, tangent);
  const Tensor left = matmul(matmul(p, adjoint_of(p)), adjoint_of(tangent)),
               right = matmul(adjoint_of(turned), p);
  return left + right - matmul(turned + matmul(left, a), p) - matmul(matmul(p, a), right);
}

// What that formula misses, between a value that is kept and one that is dropped though not zero.
Tensor push_of_truncation(const Tensor& a, const Tensor& tangent, const Tensor& rtol) {
  const auto [u, s, vh] = reduced_svd(a);
  const Tensor is_kept = above(s, rtol), is_mixed = as_row(is_kept) != as_column(is_kept);
  const Tensor large = maximum(as_row(s), as_column(s)),
               ratio = minimum(as_row(s), as_column(s)) / large;
  const Tensor weight = where(is_mixed, ratio / (1 - square(ratio)) / large / large, 0);
  const Tensor inner = matmul(matmul(adjoint_of(u), tangent), adjoint_of(vh));
  return matmul(
      matmul(adjoint_of(vh), weight * (inner + where(is_mixed, ratio, 0) * adjoint_of(inner))),
      adjoint_of(u));
}

Tensor pseudoinverse(const Tensor& a, const Tensor& rtol) {
  if (rows_of(a) < columns_of(a))
    return prim::matrix_transpose(pseudoinverse(prim::matrix_transpose(a), rtol));
  const auto evaluate = [](Leaves inputs) {
    const auto [u, s, vh] = reduced_svd(inputs[0]);
    return Tensors{
        matmul(adjoint_of(vh) * as_row(kept_reciprocals(s, above(s, inputs[1]))), adjoint_of(u)),
        s};
  };
  const auto push = [](Leaves inputs, Leaves outputs, const Tensor& tangent) {
    Tensor usual = push_at_exact_rank(inputs[0], outputs[0], tangent);
    const Tensor s = detach(outputs[1]);
    const Tensor is_truncated = as_matrix(any(above(s, 1e-13) && !above(s, inputs[1]), -1));
    return Tensors{cond(
        any(is_truncated),
        [&] {
          return usual + where(is_truncated, push_of_truncation(inputs[0], tangent, inputs[1]), 0);
        },
        [&] { return usual; })};
  };
  const Tensors both = call_with_rules({"pinv", evaluate, push}, {a, rtol});
  require_converged(both[1]);
  return both[0];
}

Tensor tolerance_for(const Tensor& a, std::optional<double> given) {
  if (given && !(*given >= 0))
    fail<ValueError>("the tolerance must not be negative, but is ", *given, ".");
  if (given) return *given;
  const double epsilon = real_dtype(a.dtype()) == float32 ? 0x1p-23 : 0x1p-52;
  return epsilon * Tensor(max(rows_of(a), columns_of(a)));
}

}  // namespace

Tensor linalg::pinv(const Tensor& A, std::optional<double> rtol) {
  const OperatorScope scope("pinv");
  const Inexact a = matrix_operand(A);
  return a.finish(pseudoinverse(in_double(a.value), tolerance_for(a.value, rtol)));
}

Tensor linalg::lstsq(const Tensor& A, const Tensor& B, std::optional<double> rcond) {
  const OperatorScope scope("lstsq");
  const Inexact a = matrix_operand(A.to(common_dtype({A, B})));
  if (B.dim() == 0 || shape_of(B)[B.dim() == 1 ? 0 : -2] != rows_of(A))
    fail<ShapeError>("a matrix of shape ", A.shape(), " does not fit right-hand sides of shape ",
                     B.shape(), ". They are a vector only if they have one dimension.");
  const Tensor matrix = in_double(a.value),
               sides = (B.dim() == 1 ? as_column(B) : B).to(matrix.dtype());
  const Tensor p = pseudoinverse(matrix, tolerance_for(a.value, rcond)), first = matmul(p, sides);
  // The correction is zero but for rounding, which an explicit inverse would leave in the residual.
  const Tensor x = first + matmul(detach(p), detach(sides - matmul(matrix, first)));
  return a.finish(B.dim() == 1 ? select(x, -1, 0) : x);
}

}  // namespace lamina
