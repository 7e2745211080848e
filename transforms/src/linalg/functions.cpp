// matrix_exp, matrix_power and matrix_norm.
#include <lamina/control_flow.h>

#include <cmath>

#include "linalg/matrices.h"
#include "random/generator.h"

namespace lamina {

using namespace detail;

namespace {

// Taylor's series to degree 19, which is exact to rounding up to norm 1. As a polynomial in A⁴ it
// takes seven products.
Tensor exponential_series(const Tensor& a) {
  const Tensor second = matmul(a, a), fourth = matmul(second, second);
  const Tensor powers[] = {identity_like(a, rows_of(a)), a, second, matmul(second, a)};
  Tensor total;
  for (int degree = 19; degree >= 0; --degree) {
    if (total.defined() && degree % 4 == 3) total = matmul(total, fourth);
    double factorial = 1;
    for (int factor = 2; factor <= degree; ++factor) factorial *= factor;
    Tensor term = powers[degree % 4] * (1 / factorial);
    total = total.defined() ? std::move(total) + std::move(term) : std::move(term);
  }
  return total;
}

// A norm of the matrices in those dimensions, from one of matrices in the last two.
Tensor norm_over(const Tensor& A, const Dims& dim, bool keepdim,
                 FunctionRef<Tensor(const Tensor&)> norm) {
  const Inexact a = matrix_operand(A);
  const Axes axes = axes_of(dim, A.dim());
  if (axes.size() != 2) fail<ValueError>("dim must name two dimensions, not ", axes.size(), ".");
  const Tensor norms =
      a.finish(norm(prim::permute(a.value, joined(other_axes(axes, A.dim()), axes))));
  Shape kept = shape_of(A);
  for (const int axis : axes) kept[axis] = 1;
  return keepdim ? prim::reshape(norms, kept) : norms;
}

}  // namespace

Tensor linalg::matrix_exp(const Tensor& A) {
  const OperatorScope scope("matrix_exp");
  const TickRefund refund;
  const Inexact a = square_operand(A);
  if (shape_of(A).numel() == 0) return a.finish(a.value);
  const Tensor wide = in_double(a.value), norm = amax(sum(abs(detach(wide)), -2, true), -1, true);
  const Tensor halvings = where(isfinite(norm), ceil(log2(maximum(norm, 1))), 0);
  const auto square_again = [&](const Tensor& done, const Tensor& x) {
    return where(done < halvings, matmul(x, x), x);
  };
  return a.finish(fori_loop(amax(halvings).to(int64), square_again,
                            exponential_series(wide * exp2(-halvings))));
}

Tensor linalg::matrix_power(const Tensor& A, std::int64_t n) {
  const OperatorScope scope("matrix_power");
  square_operand(A);
  if (n == 0) return prim::expand(identity_like(A, rows_of(A)), shape_of(A));
  Tensor power = n < 0 ? inv(A) : A, result;
  for (auto bits = n < 0 ? 0 - static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n);
       bits != 0;) {
    if (bits & 1) result = result.defined() ? matmul(result, power) : power;
    bits >>= 1;
    if (bits != 0) power = matmul(power, power);
  }
  return result;
}

Tensor linalg::matrix_norm(const Tensor& A, std::string_view ord, const Dims& dim, bool keepdim) {
  const OperatorScope scope("matrix_norm");
  if (ord != "fro" && ord != "nuc")
    fail<ValueError>("ord must be \"fro\", \"nuc\" or a number, not \"", ord, "\".");
  return norm_over(A, dim, keepdim, [&](const Tensor& a) {
    return ord == "fro" ? vector_norm(a, 2, {-2, -1}) : sum(svdvals(a), -1);
  });
}

Tensor linalg::matrix_norm(const Tensor& A, double ord, const Dims& dim, bool keepdim) {
  const OperatorScope scope("matrix_norm");
  const double kind = std::abs(ord);
  if (kind != 1 && kind != 2 && !std::isinf(kind))
    fail<ValueError>("ord must be 1, 2, infinity or the negative of one, not ", ord, ".");
  return norm_over(A, dim, keepdim, [&](const Tensor& a) {
    const Tensor sizes = kind == 2 ? svdvals(a) : sum(abs(a), kind == 1 ? -2 : -1);
    if (ord < 0) return amin(sizes, -1);
    return shape_of(sizes)[-1] == 0 ? sum(sizes, -1) : amax(sizes, -1);
  });
}

}  // namespace lamina
