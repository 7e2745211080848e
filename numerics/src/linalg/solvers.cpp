// The operators that solve linear systems, and the eliminations behind them.
#include "linalg/rules.h"
#include "linalg/unrolled.h"

namespace lamina {

using namespace detail;

namespace {

// The operands of A X = B, checked and promoted, with X A = B turned into that form.
class LinearSystem {
 public:
  LinearSystem(const Tensor& matrix, const Tensor& sides, bool is_left)
      : promotion_(square_operand(matrix.to(common_dtype({matrix, sides})))),
        is_left_(is_left),
        is_vector_(sides.dim() == 1) {
    if (sides.dim() == 0 || shape_of(sides)[is_left && !is_vector_ ? -2 : -1] != rows_of(matrix))
      fail<ShapeError>("a matrix of shape ", matrix.shape(),
                       " does not fit right-hand sides of shape ", sides.shape(),
                       ". They are a vector only if they have one dimension; give a batch of "
                       "vectors as columns, with unsqueeze.");
    a = promotion_.value;
    b = sides.to(a.dtype());
    b = is_vector_ ? as_column(b) : is_left ? b : prim::matrix_transpose(b);
    common_batch(a, b);
    if (!is_left) a = prim::matrix_transpose(a);
  }

  Tensor finish(const Tensor& x) const {
    return promotion_.finish(is_vector_ ? select(x, -1, 0)
                             : is_left_ ? x
                                        : prim::matrix_transpose(x));
  }

  Tensor a, b;

 private:
  Inexact promotion_;
  bool is_left_, is_vector_;
};

// The position of the first true element in each row, from 1, or 0 for none.
Tensor first_fault(const Tensor& faults) {
  const Dim n = shape_of(faults)[-1];
  if (n == 0) return zeros(part(shape_of(faults), 0, faults.dim() - 1), int32, faults.device());
  return where(any(faults, -1), argmax(faults.to(int32), -1) + 1, 0).to(int32);
}

// The solution, and which pivots are zero.
std::pair<Tensor, Tensor> solve_any(const Tensor& a, const Tensor& b) {
  if (unrolled::fits(a)) {
    const auto [x, pivots] = unrolled::solve(a, b);
    return {x, pivots == 0};
  }
  const Tensor wide = in_double(a);
  const LuFactors factors(wide);
  return {solve_factored(wide, factors, in_double(b)), diagonal_of(factors.triangles()) == 0};
}

std::pair<Tensor, Tensor> solve_scaled(const LinearSystem& system) {
  if (needs_no_row_scales(system.a)) return solve_any(system.a, system.b);
  const Tensor scales = row_scales(system.a);
  return solve_any(system.a * scales, system.b * scales);
}

void require_regular(const Tensor& zero_pivots) {
  fail_members(any(zero_pivots, -1), "is singular",
               "solve_ex gives a status instead, and lstsq and pinv take any rank.");
}

// With L and U made square by the identity, P dA = L (lower + upper) U.
Tensors push_lu(Leaves inputs, Leaves outputs, const Tensor& tangent) {
  const Tensor& both = outputs[0];
  const Dim m = rows_of(both), n = columns_of(both), k = min(m, n);
  const Tensor lower =
      nn::pad(narrow(tril(both, -1), -1, 0, k), {0, m - k}) + identity_like(both, m);
  const Tensor upper = nn::pad(narrow(triu(both), -2, 0, k), {0, 0, 0, n - k}) +
                       diag(arange(n, int64, both.device()) >= k);
  const Tensor swapped = reordered_rows(tangent, row_order(LuFactors(inputs, 1).swaps()));
  const Tensor inner = solve_triangle_on_right(
      upper, solve_triangle(lower, swapped, {.is_unit = true}), {.is_upper = true});
  return {matmul(lower, tril(inner, -1)) + matmul(triu(inner), upper)};
}

Tensors push_cholesky(Leaves /*inputs*/, Leaves outputs, const Tensor& tangent) {
  const Tensor& lower = outputs[0];
  const Tensor inner = solve_triangle_on_right(
      adjoint_of(lower), solve_triangle(lower, tangent, {}), {.is_upper = true});
  return {matmul(lower, tril(where(on_diagonal(inner), inner * 0.5, inner)))};
}

// The factor, and which of its pivots are not positive.
std::pair<Tensor, Tensor> cholesky_any(const Tensor& A, bool upper) {
  const Inexact a = square_operand(A);
  Tensor lower, pivots;
  if (unrolled::fits(a.value)) {
    std::tie(lower, pivots) = unrolled::cholesky(a.value);
  } else {
    const auto evaluate = [](Leaves inputs) {
      return Tensors{adjoint_of(factored(Primitive::cholesky, inputs[0]))};
    };
    const Tensor wide = in_double(a.value);
    lower = call_with_rules({"cholesky", evaluate, push_cholesky}, {hermitian_part(wide)})[0];
    pivots = diagonal_of(lower);
  }
  return {a.finish(upper ? adjoint_of(lower) : lower), !(real(detach(pivots)) > 0)};
}

}  // namespace

Tensor linalg::solve(const Tensor& A, const Tensor& B, bool left) {
  const OperatorScope scope("solve");
  const LinearSystem system(A, B, left);
  const auto [x, zero_pivots] = solve_scaled(system);
  require_regular(zero_pivots);
  return system.finish(x);
}

linalg::SolveEx linalg::solve_ex(const Tensor& A, const Tensor& B, bool left) {
  const OperatorScope scope("solve_ex");
  const LinearSystem system(A, B, left);
  const auto [x, zero_pivots] = solve_scaled(system);
  return {system.finish(x), first_fault(zero_pivots)};
}

Tensor linalg::solve_triangular(const Tensor& A, const Tensor& B, bool upper, bool left,
                                bool unitriangular) {
  const OperatorScope scope("solve_triangular");
  const LinearSystem system(A, B, left);
  return system.finish(solve_triangle(system.a, system.b, {upper == left, unitriangular}));
}

Tensor linalg::inv(const Tensor& A) {
  const OperatorScope scope("inv");
  const Inexact a = square_operand(A);
  const Tensor scales = row_scales(a.value);
  const auto [inverse, zero_pivots] =
      solve_any(a.value * scales, identity_like(a.value, rows_of(A)));
  require_regular(zero_pivots);
  return a.finish(inverse * prim::matrix_transpose(scales));
}

linalg::LuFactor linalg::lu_factor(const Tensor& A) {
  const OperatorScope scope("lu_factor");
  const Inexact a = matrix_operand(A);
  const Tensor wide = in_double(a.value);
  const LuFactors factors(wide);
  require_regular(diagonal_of(factors.triangles()) == 0);
  const auto evaluate = [](Leaves inputs) { return Tensors{LuFactors(inputs, 1).triangles()}; };
  const Tensor swaps =
      narrow(select(factors.swaps(), -1, 0), -1, 0, min(rows_of(A), columns_of(A)));
  return {a.finish(call_with_rules({"lu_factor", evaluate, push_lu}, {wide, factors.packed})[0]),
          real(swaps).to(int32) + 1};
}

Tensor linalg::lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left,
                        bool adjoint) {
  const OperatorScope scope("lu_solve");
  const LinearSystem system(LU, B, left);
  if (!is_integer(pivots.dtype()))
    fail<DTypeError>("pivots must be int32 or int64, not ", pivots.dtype(), ".");
  if (shape_of(pivots) != part(shape_of(LU), 0, LU.dim() - 1))
    fail<ShapeError>("pivots of shape ", pivots.shape(), " do not go with factors of shape ",
                     LU.shape(), ".");
  fail_members(any(pivots < 1 || pivots > rows_of(LU), -1),
               "has a pivot that is not one of its rows",
               "Pivots count from 1, as lu_factor gives them.");
  const Tensor order = row_order(as_column(pivots - 1).to(float64));
  if (left)
    return system.finish(solve_with_triangles(system.a, order, system.b, adjoint, solve_triangle));
  // X A = B is Aᴴ Xᴴ = Bᴴ.
  return system.finish(conj(solve_with_triangles(prim::matrix_transpose(system.a), order,
                                                 conj(system.b), !adjoint, solve_triangle)));
}

Tensor linalg::cholesky(const Tensor& A, bool upper) {
  const OperatorScope scope("cholesky");
  const auto [factor, faults] = cholesky_any(A, upper);
  fail_members(any(faults, -1), "is not positive definite", "cholesky_ex gives a status instead.");
  return factor;
}

linalg::CholeskyEx linalg::cholesky_ex(const Tensor& A, bool upper) {
  const OperatorScope scope("cholesky_ex");
  const auto [factor, faults] = cholesky_any(A, upper);
  return {factor, first_fault(faults)};
}

Tensor cholesky_solve(const Tensor& B, const Tensor& L, bool upper) {
  const OperatorScope scope("cholesky_solve");
  const LinearSystem system(L, B, true);
  const Tensor lower = upper ? adjoint_of(system.a) : system.a;
  return system.finish(
      solve_triangle(adjoint_of(lower), solve_triangle(lower, system.b, {}), {.is_upper = true}));
}

}  // namespace lamina
