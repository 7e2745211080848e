// matrix_exp, matrix_power and matrix_norm.
#include <lamina/control_flow.h>

#include <cmath>

#include "linalg/matrices.h"
#include "random/generator.h"

namespace lamina {

using namespace detail;

namespace {

// (exp(A) - I) / A by Taylor's series to degree 19, which is exact to rounding up to norm 1. As a
// polynomial in A⁴ it takes seven products.
Tensor exponential_series(const Tensor& a) {
  const Tensor second = matmul(a, a), fourth = matmul(second, second);
  const Tensor powers[] = {identity_like(a, rows_of(a)), a, second, matmul(second, a)};
  Tensor total;
  for (int degree = 19; degree >= 0; --degree) {
    if (total.defined() && degree % 4 == 3) total = matmul(total, fourth);
    double factorial = 1;
    for (int factor = 2; factor <= degree + 1; ++factor) factorial *= factor;
    Tensor term = powers[degree % 4] * (1 / factorial);
    total = total.defined() ? std::move(total) + std::move(term) : std::move(term);
  }
  return total;
}

// Scaling and squaring, with exp(h A) held as diag(ones) + h rate. Adding the ones would round away
// the slow parts of A, and multiplying by h could make them underflow. A diagonal element gives up
// its one when it has decayed, and so keeps its digits too.
Tensor exponential(const Tensor& a) {
  const Tensor norm = amax(sum(abs(detach(a)) * 0x1p-32, -2, true), -1, true);
  const Tensor halvings = where(isfinite(norm), maximum(ceil(log2(norm) + 32), 0), 0);
  using State = std::array<Tensor, 2>;
  const auto square_again = [&](const Tensor& done, const State& state) {
    const auto& [rate, ones] = state;
    const Tensor h = exp2(minimum(done - halvings, 0)), change = rate * h;
    const Tensor decayed = where(real(as_row(diagonal_of(detach(change)))) < -0.5, ones, 0),
                 kept = ones - decayed;
    const Tensor moved = rate + on_diagonal(rate) * (decayed / h), half = moved * 0.5;
    const Tensor squared = half * (kept + prim::matrix_transpose(kept)) + matmul(moved * h, half);
    return State{where(done < halvings, squared, rate), where(done < halvings, kept, ones)};
  };
  State state{matmul(a, exponential_series(a * exp2(-halvings))),
              ones_like(as_row(diagonal_of(a)), float64)};
  const Tensor count = amax(halvings).to(int64);
  // Tracing the body would take longer than a small matrix does.
  if (const std::optional<double> steps = known_number(count); steps && *steps <= 2)
    for (int done = 0; done < *steps; ++done) state = square_again(done, state);
  else state = fori_loop(count, square_again, state);
  const auto& [rate, ones] = state;
  return rate + on_diagonal(rate) * ones;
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
  return a.finish(exponential(in_double(a.value)));
}

Tensor linalg::matrix_power(const Tensor& A, std::int64_t n) {
  const OperatorScope scope("matrix_power");
  const Inexact a = square_operand(A);
  if (n == 0) return prim::expand(identity_like(A, rows_of(A)), shape_of(A));
  const bool is_exact = n > 0 && !is_inexact(A.dtype());
  Tensor power = is_exact ? A : n < 0 ? inv(a.value) : a.value, result;
  for (auto bits = n < 0 ? 0 - static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n);
       bits != 0;) {
    if (bits & 1) result = result.defined() ? matmul(result, power) : power;
    bits >>= 1;
    if (bits != 0) power = matmul(power, power);
  }
  return is_exact ? result : a.finish(result);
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
