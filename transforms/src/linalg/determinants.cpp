// det and slogdet. The usual rule, det(A) A⁻ᵀ, fails at a singular matrix and its own derivative
// cancels near one, so there both come from the SVD.
#include <lamina/control_flow.h>

#include "linalg/rules.h"
#include "linalg/spectra.h"
#include "linalg/unrolled.h"

namespace lamina {

using namespace detail;

namespace {

// Above this condition number, the derivative of det(A) A⁻ᵀ would lose more than six digits.
constexpr double worst_condition_for_inverse = 1e6;

Tensor with_parity(const Tensor& x, const Tensor& is_odd) {
  return x * (1 - 2 * is_odd.to(x.dtype()));
}

Tensor inverse_transpose(const Tensor& a, const LuFactors& factors) {
  return prim::matrix_transpose(solve_factored(a, factors, identity_like(a, rows_of(a))));
}

Tensor large_determinant(const Tensor& a, const LuFactors& factors);
Tensor large_determinant(const Tensor& a) { return large_determinant(a, LuFactors(a)); }

// For each element of a row, the product of the others.
Tensor products_of_others(const Tensor& x) {
  const auto before = [](const Tensor& y) {
    return cumprod(nn::pad(y, {1, -1}, "constant", 1), -1);
  };
  return before(x) * flip(before(flip(x, -1)), -1);
}

// The cofactors of U M Vh, from those of M.
Tensor rotated_cofactors(const linalg::Svd& svd, const Tensor& of_middle) {
  return as_matrix(large_determinant(svd.U) * large_determinant(svd.Vh)) *
         matmul(matmul(conj(svd.U), of_middle), conj(svd.Vh));
}

// `usual`, but for the members that `need` the SVD.
Tensor unless_singular(const Tensor& need, const Tensor& usual, FunctionRef<Tensor()> by_svd) {
  return cond(
      any(need), [&] { return where(need, by_svd(), usual); }, [&] { return usual; });
}

Tensors evaluate_cofactors(Leaves inputs) {
  const Tensor& a = inputs[0];
  const LuFactors factors(inputs, 1);
  const Tensor det = as_matrix(large_determinant(a, factors)),
               usual = det * inverse_transpose(a, factors);
  const Tensor need =
      all(isfinite(a), {-2, -1}, true) && (det == 0 || !all(isfinite(usual), {-2, -1}, true));
  return {unless_singular(need, usual, [&] {
    const linalg::Svd svd = reduced_svd(a);
    return rotated_cofactors(svd, diag_embed(products_of_others(svd.S)).to(a.dtype()));
  })};
}

Tensors push_cofactors(Leaves inputs, Leaves outputs, const Tensor& tangent) {
  const Tensor &a = inputs[0], &cofactors = outputs[0];
  const Tensor inverse = inverse_transpose(a, LuFactors(inputs, 1));
  const Tensor usual = sum(inverse * tangent, {-2, -1}, true) * cofactors -
                       matmul(matmul(cofactors, prim::matrix_transpose(tangent)), inverse);
  const auto largest = [](const Tensor& x) { return amax(abs(detach(x)), {-2, -1}, true); };
  const Tensor need =
      isfinite(largest(a)) && !(largest(a) * largest(inverse) < worst_condition_for_inverse);
  return {unless_singular(need, usual, [&] {
    const linalg::Svd svd = reduced_svd(a);
    const Tensor is_own = on_diagonal(a);
    // Element (i, j) is the product of the singular values but those two.
    const Tensor pairs = where(is_own, 0, products_of_others(where(is_own, 1, as_row(svd.S))));
    const Tensor middle = matmul(matmul(adjoint_of(svd.U), tangent), adjoint_of(svd.Vh));
    return rotated_cofactors(svd, diag_embed(sum(pairs * as_row(diagonal_of(middle)), -1)) -
                                      pairs * prim::matrix_transpose(middle));
  })};
}

Tensor large_determinant(const Tensor& a, const LuFactors& factors) {
  const auto evaluate = [](Leaves inputs) {
    const Pivots pivots = LuFactors(inputs, 1).pivots();
    return Tensors{with_parity(prod(pivots.diagonal, -1), pivots.is_odd)};
  };
  const auto push = [](Leaves inputs, Leaves /*outputs*/, const Tensor& tangent) {
    const Tensor cofactors =
        call_with_rules({"det", evaluate_cofactors, push_cofactors}, copied(inputs))[0];
    return Tensors{sum(cofactors * tangent, {-2, -1})};
  };
  return call_with_rules({"det", evaluate, push}, {a, factors.packed})[0];
}

Tensors sign_and_logarithm(const Pivots& pivots) {
  return {with_parity(prod(phase_of(pivots.diagonal), -1), pivots.is_odd),
          sum(log(abs(pivots.diagonal)), -1)};
}

Tensors push_slogdet(Leaves inputs, Leaves outputs, const Tensor& tangent) {
  const Tensor of_logarithm =
      sum(inverse_transpose(inputs[0], LuFactors(inputs, 1)) * tangent, {-2, -1});
  if (!is_complex(tangent.dtype())) return {Tensor(), of_logarithm};
  return {outputs[0] * (of_logarithm - real(of_logarithm)), real(of_logarithm)};
}

}  // namespace

Tensor linalg::det(const Tensor& A) {
  const OperatorScope scope("det");
  const Inexact a = square_operand(A);
  if (rows_of(A) == 0) return a.finish(prod(diagonal_of(a.value), -1));
  return a.finish(unrolled::fits(A) ? unrolled::determinant(a.value)
                                    : large_determinant(in_double(a.value)));
}

linalg::Slogdet linalg::slogdet(const Tensor& A) {
  const OperatorScope scope("slogdet");
  const Inexact a = square_operand(A);
  Tensors both;
  if (unrolled::fits(A)) {
    both = sign_and_logarithm(unrolled::pivots(a.value));
  } else {
    const auto evaluate = [](Leaves inputs) {
      return sign_and_logarithm(LuFactors(inputs, 1).pivots());
    };
    const Tensor wide = in_double(a.value);
    both = call_with_rules({"slogdet", evaluate, push_slogdet}, {wide, LuFactors(wide).packed});
  }
  return {a.finish(both[0]), a.finish(both[1])};
}

}  // namespace lamina
