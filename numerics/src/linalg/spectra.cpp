// qr, eigh and svd.
#include "linalg/spectra.h"

#include "linalg/rules.h"
#include "linalg/systems.h"

namespace lamina {

using namespace detail;

namespace {

// The matrix whose columns are that part of the packed rows. See Note [packed factors].
Tensor packed_vectors(const Tensor& packed, Dim first, Dim length) {
  return prim::matrix_transpose(narrow(packed, -1, first, length));
}
Tensor packed_values(const Tensor& packed) { return real(select(packed, -1, 0)); }

// How far rounding may have moved each value, which is leftᴴ a right: in the factorisation, or when
// it is given to the caller.
Tensor blur_of(const Tensor& values, const Tensor& left, const Tensor& a, const Tensor& right,
               DType precision) {
  const auto size = [](const Tensor& x) { return abs(detach(x)); };
  return size(values) * (4 * epsilon_of(precision)) +
         sum(size(left) * matmul(size(a), size(right) * (4 * epsilon_of(float64))), -2);
}

// x(i, j) / (values[j] - values[i]), and 0 on the diagonal. A gap that is only rounding would turn
// the rounding of x into a plausible number, so it gives NaN as a gap of 0 does.
Tensor over_gaps(const Tensor& x, const Tensor& values, const Tensor& blur) {
  const Tensor is_own = on_diagonal(x), halves = values * 0.5,
               gaps = as_row(halves) - as_column(halves);
  const Tensor is_tied = 2 * abs(detach(gaps)) <= as_row(blur) + as_column(blur);
  return where(is_own, 0, x) * 0.5 / where(is_own, 1, gaps + where(is_tied, NAN, 0.0));
}

// The phase of each column's largest entry, as a row.
Tensor column_phases(const Tensor& vectors) {
  if (rows_of(vectors) == 0) return 1;
  const Tensor largest =
      prim::gather(vectors, argmax(abs(detach(vectors)), -2, true), vectors.dim() - 2);
  return phase_of(is_complex(vectors.dtype()) ? largest : detach(largest));
}

// ---- qr, of a matrix that is not wide

Tensors evaluate_qr(Leaves inputs) {
  const Dim m = rows_of(inputs[0]), n = columns_of(inputs[0]);
  const Tensor packed = factored(Primitive::qr, inputs[0]), r = narrow(packed, -1, m, n);
  const Tensor signs = 1 - 2 * (real(diagonal_of(r)) < 0).to(float64);
  return {packed_vectors(packed, 0, m) * as_row(signs), r * as_column(signs)};
}

// Qᴴ dA R⁻¹ splits into a skew part, which turns Q, and an upper one with a real diagonal.
Tensors push_qr(Leaves /*inputs*/, Leaves outputs, const Tensor& tangent) {
  const Tensor &q = outputs[0], &r = outputs[1];
  const Tensor scaled = solve_triangle_on_right(r, tangent, {.is_upper = true});
  const Tensor inner = matmul(adjoint_of(q), scaled), both = inner + adjoint_of(inner);
  const Tensor upper = triu(where(on_diagonal(both), both * 0.5, both));
  return {scaled - matmul(q, upper), matmul(upper, r)};
}

linalg::Qr reduced_qr(const Tensor& a) {
  const Dim m = rows_of(a), n = columns_of(a);
  if (m >= n) {
    const Tensors factors = call_with_rules({"qr", evaluate_qr, push_qr}, {a});
    return {factors[0], factors[1]};
  }
  const auto [q, r] = reduced_qr(narrow(a, -1, 0, m));
  return {q, cat({r, matmul(adjoint_of(q), narrow(a, -1, m, n - m))}, -1)};
}

// Orthonormal columns, extended to a square. The new ones are not unique. Their derivative is that
// of the nearest ones to a fixed choice, so whatever does not depend on the choice has its own.
Tensor completed(const Tensor& q) {
  const Dim m = rows_of(q), k = columns_of(q);
  if (m == k) return q;
  const Tensor choice = narrow(reduced_qr(nn::pad(detach(q), {0, m - k})).Q, -1, k, m - k);
  return cat({q, reduced_qr(choice - matmul(q, matmul(adjoint_of(q), choice))).Q}, -1);
}

// ---- eigh

Tensors eigenpairs(const Tensor& a, DType precision) {
  const auto evaluate = [](Leaves inputs) {
    const Tensor packed = factored(Primitive::eigh, inputs[0], {1});
    return Tensors{packed_values(packed), packed_vectors(packed, 1, rows_of(packed))};
  };
  const auto push = [precision](Leaves inputs, Leaves outputs, const Tensor& tangent) {
    const Tensor &values = outputs[0], &vectors = outputs[1],
                 inner = matmul(adjoint_of(vectors), matmul(tangent, vectors));
    const Tensor blur = blur_of(values, vectors, inputs[0], vectors, precision);
    return Tensors{real(diagonal_of(inner)), matmul(vectors, over_gaps(inner, values, blur))};
  };
  return call_with_rules({"eigh", evaluate, push}, {a});
}

Tensor hermitian_operand(const Tensor& a, std::optional<std::string_view> triangle) {
  if (!triangle) return hermitian_part(a);
  if (triangle != "L" && triangle != "U")
    fail<ValueError>("UPLO must be \"L\" or \"U\", not \"", *triangle, "\".");
  const Tensor beside = triangle == "L" ? tril(a, -1) : triu(a, 1);
  return beside + adjoint_of(beside) + diag_embed(real(diagonal_of(a)));
}

// ---- svd, of a matrix that is not wide

Tensors evaluate_svd(Leaves inputs) {
  const Dim m = rows_of(inputs[0]), n = columns_of(inputs[0]);
  const Tensor packed = factored(Primitive::svd, inputs[0], {1});
  return {packed_vectors(packed, 1, m), packed_values(packed), narrow(packed, -1, 1 + m, n)};
}

// The Hermitian part of Uᴴ dA V turns U and V together, and the skew part turns them apart.
Tensors push_svd(const Tensor& a, Leaves outputs, const Tensor& tangent, DType precision) {
  const Tensor &u = outputs[0], &s = outputs[1], &vh = outputs[2];
  const Tensor turned = matmul(tangent, adjoint_of(vh)), inner = matmul(adjoint_of(u), turned);
  const Tensor half = inner * 0.5, blur = blur_of(s, u, a, adjoint_of(vh), precision);
  const Tensor together = over_gaps(half + adjoint_of(half), s, blur);
  Tensor means = as_row(s * 0.5) + as_column(s * 0.5);
  if (!is_complex(u.dtype())) means = where(on_diagonal(inner), 1, means);
  const Tensor apart = (half - adjoint_of(half)) * 0.5 / means;
  Tensor of_u = matmul(u, together + apart);
  if (rows_of(u) != columns_of(u)) of_u = of_u + (turned - matmul(u, inner)) / as_row(s);
  return {of_u, real(diagonal_of(inner)), matmul(apart - together, vh)};
}

}  // namespace

linalg::Svd detail::reduced_svd(const Tensor& a, DType precision) {
  if (rows_of(a) < columns_of(a)) {
    const linalg::Svd mirrored = reduced_svd(prim::matrix_transpose(a), precision);
    return {prim::matrix_transpose(mirrored.Vh), mirrored.S, prim::matrix_transpose(mirrored.U)};
  }
  const auto push = [precision](Leaves inputs, Leaves outputs, const Tensor& tangent) {
    return push_svd(inputs[0], outputs, tangent, precision);
  };
  const Tensors factors = call_with_rules({"svd", evaluate_svd, push}, {a});
  return {factors[0], factors[1], factors[2]};
}

void detail::require_converged(const Tensor& values) {
  fail_members(any(isnan(values), -1), "did not converge", "Check it for NaN and infinity.");
}

linalg::Qr linalg::qr(const Tensor& A, std::string_view mode) {
  const OperatorScope scope("qr");
  const Inexact a = matrix_operand(A);
  if (mode != "reduced" && mode != "complete")
    fail<ValueError>("mode must be \"reduced\" or \"complete\", not \"", mode, "\".");
  const auto [q, r] = reduced_qr(in_double(a.value));
  if (mode == "reduced") return {a.finish(q), a.finish(r)};
  return {a.finish(completed(q)), a.finish(nn::pad(r, {0, 0, 0, rows_of(A) - rows_of(r)}))};
}

linalg::Eigh linalg::eigh(const Tensor& A, std::optional<std::string_view> UPLO) {
  const OperatorScope scope("eigh");
  const Inexact a = square_operand(A);
  const Tensors pairs = eigenpairs(hermitian_operand(in_double(a.value), UPLO), a.value.dtype());
  require_converged(pairs[0]);
  return {a.finish(pairs[0]), a.finish(pairs[1] * conj(column_phases(pairs[1])))};
}

Tensor linalg::eigvalsh(const Tensor& A, std::optional<std::string_view> UPLO) {
  const OperatorScope scope("eigvalsh");
  const Inexact a = square_operand(A);
  const auto evaluate = [](Leaves inputs) {
    return Tensors{packed_values(factored(Primitive::eigh, inputs[0], {0}))};
  };
  const auto push = [precision = a.value.dtype()](Leaves inputs, Leaves /*outputs*/,
                                                  const Tensor& tangent) {
    const Tensor vectors = eigenpairs(inputs[0], precision)[1];
    return Tensors{real(sum(conj(vectors) * matmul(tangent, vectors), -2))};
  };
  const Tensor values = call_with_rules({"eigvalsh", evaluate, push},
                                        {hermitian_operand(in_double(a.value), UPLO)})[0];
  require_converged(values);
  return a.finish(values);
}

linalg::Svd linalg::svd(const Tensor& A, bool full_matrices) {
  const OperatorScope scope("svd");
  const Inexact a = matrix_operand(A);
  auto [u, s, vh] = reduced_svd(in_double(a.value), a.value.dtype());
  require_converged(s);
  if (rows_of(u) != 0) {
    const Tensor phases = column_phases(u);
    u = u * conj(phases);
    vh = vh * prim::matrix_transpose(phases);
  }
  if (full_matrices) {
    u = completed(u);
    vh = prim::matrix_transpose(completed(prim::matrix_transpose(vh)));
  }
  return {a.finish(u), a.finish(s), a.finish(vh)};
}

Tensor linalg::svdvals(const Tensor& A) {
  const OperatorScope scope("svdvals");
  const Inexact a = matrix_operand(A);
  const auto evaluate = [](Leaves inputs) {
    return Tensors{packed_values(factored(Primitive::svd, inputs[0], {0}))};
  };
  const auto push = [precision = a.value.dtype()](Leaves inputs, Leaves /*outputs*/,
                                                  const Tensor& tangent) {
    const Svd factors = reduced_svd(inputs[0], precision);
    return Tensors{real(sum(conj(factors.U) * matmul(tangent, adjoint_of(factors.Vh)), -2))};
  };
  const Tensor wide = in_double(a.value),
               tall = rows_of(A) < columns_of(A) ? prim::matrix_transpose(wide) : wide;
  const Tensor values = call_with_rules({"svdvals", evaluate, push}, {tall})[0];
  require_converged(values);
  return a.finish(values);
}

}  // namespace lamina
