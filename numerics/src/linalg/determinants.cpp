// det and slogdet. The usual rule, det(A) A⁻ᵀ, fails at a singular matrix and its own derivative
// cancels near one, so there both come from the SVD. Small matrices take their minors instead.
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

// Element (i, j) is the matrix without row i and column j.
Tensor submatrices(const Tensor& a) {
  const auto without_each = [](const Tensor& x, int axis, int new_axis) {
    const Tensors lines = split(x, 1, axis);
    Tensors all;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      Tensors others = lines;
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
      all.push_back(cat(others, axis));
    }
    return stack(all, new_axis);
  };
  return without_each(without_each(a, -2, -3), -1, -3);
}

Tensor small_determinant(const Tensor& a) {
  if (rows_of(a) == 1) return select(select(a, -1, 0), -1, 0);
  const auto evaluate = [](Leaves inputs) { return Tensors{unrolled::determinant(inputs[0])}; };
  const auto push = [](Leaves inputs, Leaves /*outputs*/, const Tensor& tangent) {
    const Tensor& m = inputs[0];
    if (rows_of(m) < 4) return Tensors{sum(unrolled::cofactors(m) * tangent, {-2, -1})};
    const Tensor signs = (1 - arange(4, int64, m.device()) % 2 * 2).to(m.dtype());
    return Tensors{
        sum(small_determinant(submatrices(m)) * (as_row(signs) * as_column(signs)) * tangent,
            {-2, -1})};
  };
  return call_with_rules({"det", evaluate, push}, {a})[0];
}

// The inputs of a large determinant's rules are the matrix, the factors of its scaled rows, and the
// scales.
Tensor inverse_transpose_from(Leaves inputs) {
  return inverse_transpose(inputs[0] * inputs[2], LuFactors(inputs, 1)) * inputs[2];
}

// The product of the pivots, as a mantissa and the cube root of a power of two. Their running
// product may leave the range, and so may a determinant whose cofactors do not.
class PivotProduct {
 public:
  PivotProduct(const Pivots& pivots, const Tensor& scales) {
    const Tensor factors = cat({pivots.diagonal, 1 / select(scales, -1, 0)}, -1);
    const Tensor logarithms = log2(abs(detach(factors)));
    const Tensor running = round(cumsum(where(isfinite(logarithms), logarithms, 0), -1) / 3);
    const Tensor steps = exp2(nn::pad(running, {1, -1}) - running);
    const auto last = [](const Tensor& x) { return select(x, -1, -1); };
    mantissa_ = with_parity(last(cumprod(factors * steps * steps * steps, -1)), pivots.is_odd);
    root_ = exp2(clamp(last(running), -1000, 1000));
  }

  Tensor value() const { return mantissa_ * root_ * root_ * root_; }
  Tensor times(const Tensor& matrices) const {
    const Tensor root = as_matrix(root_);
    return matrices * as_matrix(mantissa_) * root * root * root;
  }

 private:
  Tensor mantissa_, root_;
};

Tensor large_determinant(const Tensor& a);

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
  const Tensor inverse = inverse_transpose_from(inputs);
  const Tensor need = all(isfinite(a), {-2, -1}, true) && !all(isfinite(inverse), {-2, -1}, true);
  return {unless_singular(
      need, PivotProduct(LuFactors(inputs, 1).pivots(), inputs[2]).times(inverse), [&] {
        const linalg::Svd svd = reduced_svd(a);
        return rotated_cofactors(svd, diag_embed(products_of_others(svd.S)).to(a.dtype()));
      })};
}

Tensors push_cofactors(Leaves inputs, Leaves outputs, const Tensor& tangent) {
  const Tensor &a = inputs[0], &cofactors = outputs[0];
  const Tensor inverse = inverse_transpose_from(inputs);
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

Tensor large_determinant(const Tensor& a) {
  const auto evaluate = [](Leaves inputs) {
    const Pivots pivots = LuFactors(inputs, 1).pivots();
    const Dim n = rows_of(inputs[0]);
    const bool is_safe = !n.is_symbolic() && is_known_moderate(inputs[2], 0) &&
                         is_known_moderate(pivots.diagonal, static_cast<int>(1000 / n.value()));
    return Tensors{is_safe ? with_parity(prod(pivots.diagonal, -1), pivots.is_odd)
                           : PivotProduct(pivots, inputs[2]).value()};
  };
  const auto push = [](Leaves inputs, Leaves /*outputs*/, const Tensor& tangent) {
    const Tensor cofactors =
        call_with_rules({"det", evaluate_cofactors, push_cofactors}, copied(inputs))[0];
    return Tensors{sum(cofactors * tangent, {-2, -1})};
  };
  const Tensor scales = row_scales(a);
  return call_with_rules({"det", evaluate, push},
                         {a, LuFactors(detach(a) * scales).packed, scales})[0];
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
  return a.finish(unrolled::fits(A) ? small_determinant(a.value)
                                    : large_determinant(in_double(a.value)));
}

linalg::Slogdet linalg::slogdet(const Tensor& A) {
  const OperatorScope scope("slogdet");
  const Inexact a = square_operand(A);
  const Tensor matrix = unrolled::fits(A) ? a.value : in_double(a.value),
               scales = row_scales(matrix), scaled = matrix * scales;
  Tensors both;
  if (unrolled::fits(A)) {
    both = sign_and_logarithm(unrolled::pivots(scaled));
  } else {
    const auto evaluate = [](Leaves inputs) {
      return sign_and_logarithm(LuFactors(inputs, 1).pivots());
    };
    both = call_with_rules({"slogdet", evaluate, push_slogdet}, {scaled, LuFactors(scaled).packed});
  }
  return {a.finish(both[0]), a.finish(both[1] - sum(log(scales), {-2, -1}))};
}

}  // namespace lamina
