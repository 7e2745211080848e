// pinv and lstsq.
#include <lamina/control_flow.h>

#include "linalg/rules.h"
#include "linalg/spectra.h"
#include "operators/extremes.h"

namespace lamina {

using namespace detail;

namespace {

// Which singular values count.
Tensor above(const Tensor& s, const Tensor& rtol) {
  return s > rtol * narrow(s, -1, 0, min(shape_of(s)[-1], 1));
}

// The pseudoinverse, and the singular triples that it is made of. The columns that were dropped are
// zero. The others move only as the space that they span does, so they have a derivative where
// singular values repeat, and they may be used only as a basis of that space.
struct Pseudoinverse {
  Tensor p, u, v;
  Tensor s;  // constant
};

Tensor outside_span(const Tensor& basis, const Tensor& x) {
  return x - matmul(basis, matmul(adjoint_of(basis), x));
}

// Golub and Pereyra's formula, which takes the values that were dropped as zero. Its projections
// come from the bases: I - A P would multiply the error by the condition number.
Tensors push_at_exact_rank(const Pseudoinverse& at, const Tensor& tangent) {
  const auto& [p, u, v, s] = at;
  const Tensor off_range = outside_span(u, tangent),
               off_rows = matmul(outside_span(v, adjoint_of(tangent)), adjoint_of(p));
  const Tensor leaves_range = matmul(off_range, matmul(p, u));
  return {matmul(off_rows - matmul(p, tangent), p) + matmul(matmul(p, u), adjoint_of(leaves_range)),
          leaves_range, matmul(off_rows, v)};
}

// What that formula misses, between a value that is kept and one that is dropped though not zero.
Tensors push_of_truncation(const Tensor& a, const Tensor& rtol, const Pseudoinverse& at,
                           const Tensor& tangent) {
  const auto [u, s, vh] = reduced_svd(a);
  const Tensor is_kept = above(s, rtol), is_mixed = as_row(is_kept) != as_column(is_kept);
  const Tensor large = where(is_mixed, maximum(as_row(s), as_column(s)), 1),
               ratio = where(is_mixed, minimum(as_row(s), as_column(s)), 0) / large;
  const Tensor v = adjoint_of(vh), inner = matmul(matmul(adjoint_of(u), tangent), v);
  const Tensor turn = ratio / (1 - square(ratio)) / large * (inner + ratio * adjoint_of(inner));
  return {matmul(matmul(v, turn / large), adjoint_of(u)),
          matmul(u, matmul(adjoint_of(turn), matmul(adjoint_of(u), at.u))),
          matmul(v, matmul(turn, matmul(vh, at.v)))};
}

Pseudoinverse pseudoinverse(const Tensor& a, const Tensor& rtol) {
  if (rows_of(a) < columns_of(a)) {
    const auto [p, u, v, s] = pseudoinverse(adjoint_of(a), rtol);
    return {adjoint_of(p), v, u, s};
  }
  const auto evaluate = [](Leaves inputs) {
    const auto [u, s, vh] = reduced_svd(inputs[0]);
    const Tensor is_kept = as_row(above(s, inputs[1])), v = adjoint_of(vh);
    return Tensors{matmul(where(is_kept, v / as_row(s), 0), adjoint_of(u)), where(is_kept, u, 0),
                   where(is_kept, v, 0), s};
  };
  const auto push = [](Leaves inputs, Leaves outputs, const Tensor& tangent) {
    const Pseudoinverse at{outputs[0], outputs[1], outputs[2], detach(outputs[3])};
    Tensors usual = push_at_exact_rank(at, tangent);
    const Tensor is_truncated = as_matrix(any(above(at.s, 1e-13) && !above(at.s, inputs[1]), -1));
    const auto corrected = [&] {
      Tensors all = push_of_truncation(inputs[0], inputs[1], at, tangent);
      for (std::size_t i = 0; i < all.size(); ++i)
        all[i] = usual[i] + where(is_truncated, all[i], 0);
      return all;
    };
    return cond(any(is_truncated), corrected, [&] { return usual; });
  };
  const Tensors all = call_with_rules({"pinv", evaluate, push}, {a, rtol});
  require_converged(all[3]);
  return {all[0], all[1], all[2], detach(all[3])};
}

// Rounding moves a singular value by about the epsilon times the largest, however long the longer
// side is.
Tensor tolerance_for(const Tensor& a, std::optional<double> given) {
  if (given && !(*given >= 0))
    fail<ValueError>("the tolerance must not be negative, but is ", *given, ".");
  if (given) return *given;
  const Dim m = rows_of(a), n = columns_of(a);
  return epsilon_of(a.dtype()) * Tensor(min(max(m, n), min(m, n) + 16));
}

// A power of two that takes each matrix near 1, since a derivative holds the square of its inverse.
Tensor normalizer_of(const Tensor& a) {
  if (rows_of(a) == 0 || columns_of(a) == 0) return 1.0;
  const Tensor exponent = round(log2(amax(abs(detach(a)), {-2, -1}, true)));
  return exp2(-clamp(where(isfinite(exponent), exponent, 0), -1000, 1000));
}

}  // namespace

Tensor linalg::pinv(const Tensor& A, std::optional<double> rtol) {
  const OperatorScope scope("pinv");
  const Inexact a = matrix_operand(A);
  return a.finish(pseudoinverse(in_double(a.value), tolerance_for(a.value, rtol)).p);
}

Tensor linalg::lstsq(const Tensor& A, const Tensor& B, std::optional<double> rcond) {
  const OperatorScope scope("lstsq");
  const Inexact a = matrix_operand(A.to(common_dtype({A, B})));
  if (B.dim() == 0 || shape_of(B)[B.dim() == 1 ? 0 : -2] != rows_of(A))
    fail<ShapeError>("a matrix of shape ", A.shape(), " does not fit right-hand sides of shape ",
                     B.shape(), ". They are a vector only if they have one dimension.");
  const Tensor wide = in_double(a.value), scale = normalizer_of(wide), matrix = wide * scale,
               sides = (B.dim() == 1 ? as_column(B) : B).to(matrix.dtype());
  const Tensor rtol = tolerance_for(a.value, rcond);
  const Pseudoinverse inverse = pseudoinverse(matrix, rtol);
  const Tensor is_kept = as_column(above(inverse.s, rtol));
  // P b is V Vᴴ c + P (b - A c) for any c. With the solution for c, that refines it, and P's
  // derivatives, which hold powers of the condition number, meet only the residual. Each round
  // does that for one more order.
  const auto refined = [&](const Tensor& c) {
    Tensor in_rows = matmul(inverse.v, matmul(adjoint_of(inverse.v), c));
    if (rows_of(A) >= columns_of(A)) in_rows = where(all(is_kept, -2, true), c, in_rows);
    return in_rows + matmul(inverse.p, sides - matmul(matrix, c));
  };
  const Tensor weights = matmul(adjoint_of(detach(inverse.u)), safeguard(sides));
  const Tensor guess = matmul(detach(inverse.v), weights / where(is_kept, as_column(inverse.s), 1));
  const Tensor x = refined(refined(guess)) * scale;
  return a.finish(B.dim() == 1 ? select(x, -1, 0) : x);
}

}  // namespace lamina
