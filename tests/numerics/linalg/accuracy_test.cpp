// Matrices on which the textbook algorithm cancels or leaves the range, though the answer is an
// ordinary number.
#include <numbers>

#include "support/derivatives.h"
#include "support/device.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

Tensor matrix_of(const Literal& values, DType dtype = float64) {
  return tensor(values, dtype).to(device());
}
Tensor unit_matrix(int n, DType dtype = float64) { return eye(n, dtype, device()); }

// Eagerly and compiled, and relative to each element.
Verdict keeps_digits(const Function& f, const Tensor& x, const Tensor& expected,
                     double tolerance = 1e-13) {
  const Verdict eager = relatively_near(f(x), expected, tolerance);
  return eager ? relatively_near(jit(f)(x), expected, tolerance) : eager;
}

TEST_CASE("a determinant and its gradient are as accurate as pivoted elimination") {
  // Of size n, det(c + I) = n c + 1, and its gradient is (n c + 1) I - c.
  for (const int n : {2, 3, 4, 5}) {
    INFO("side ", n);
    const Tensor a = 1e8 + unit_matrix(n);
    const double expected = n * 1e8 + 1;
    CHECK(keeps_digits(linalg::det, a, tensor(expected), 1e-6));
    CHECK(has_derivative(linalg::det, a, expected * unit_matrix(n) - 1e8, 1e-6));
    CHECK(relatively_near(linalg::det(a * Complex(0, 1)), expected * pow(tensor(Complex(0, 1)), n),
                          1e-6));
    CHECK(relatively_near(linalg::det(3000 + unit_matrix(n, float32)),
                          tensor(n * 3000 + 1, float32), 1e-6));
  }
  const Tensor batch = stack({1e8 + unit_matrix(4), 2 * unit_matrix(4)});
  CHECK(keeps_digits(vmap(gradient_of(linalg::det)), batch,
                     stack({(4e8 + 1) * unit_matrix(4) - 1e8, 8 * unit_matrix(4)}), 1e-6));
}

TEST_CASE("a small determinant of small integers is exact") {
  CHECK(keeps_digits(linalg::det, counting({3, 3}).to(device()) + 1, tensor(0.0), 0));
  Sampler sampler(7);
  for (const int n : {2, 3, 4}) {
    const Tensor a = round(sampler.reals({200, n, n}, -3, 3)) + 20;
    CHECK(same(linalg::det(a), linalg::det(a.to(float32)).to(float64)));
    CHECK(same(make_graph(OF_X(linalg::det(x)))(a)(a), linalg::det(a)));
  }
}

TEST_CASE("a compiled batch of determinants may mix those that cancel with those that do not") {
  const Tensor offsets =
      where(arange(43, int64, device()) % 13 == 3, 1e8, zeros({43}, float64, device()));
  CHECK(keeps_digits(linalg::det, reshape(offsets, {43, 1, 1}) + unit_matrix(3), 3 * offsets + 1,
                     1e-6));
}

TEST_CASE("a determinant that fits is found at any scale") {
  const Tensor close = matrix_of({{1.0, 1.0}, {1.0, 1 + 0x1p-10}});
  CHECK(keeps_digits(linalg::det, 0x1p64 * close.to(float32), tensor(0x1p118, float32), 0));
  CHECK(keeps_digits(linalg::det, 0x1p512 * close, tensor(0x1p1014), 0));
  CHECK(same(linalg::det(close * matrix_of({{0x1p700}, {0x1p-700}})), tensor(0x1p-10)));
  CHECK(same(linalg::det(full({2, 2}, 1e308, float64, device())), tensor(0.0)));

  Sampler sampler(8);
  for (const int n : {3, 4, 6}) {
    Tensor scales = ones({n}, float64, device());
    scales.at(slice(0, 3)) = matrix_of({0x1p700, 0x1p700, 0x1p-900});
    for (const Tensor& a : {sampler.reals({n, n}, -1, 1), sampler.complexes({n, n}, -1, 1)}) {
      for (int shift = 0; shift < n; ++shift) {
        INFO(to_string(a.dtype()), " of side ", n, ", shifted by ", shift);
        const Tensor graded = roll(scales, shift, 0);
        CHECK(relatively_near(linalg::det(a * graded), linalg::det(a) * 0x1p500));
        CHECK(relatively_near(linalg::det(a * unsqueeze(graded, 1)), linalg::det(a) * 0x1p500));
      }
    }
  }
  // The determinant is out of range, and its cofactors are not.
  for (const double scale : {1e70, 1e-64})
    CHECK(has_derivative(linalg::det, scale * unit_matrix(5), std::pow(scale, 4) * unit_matrix(5)));
}

TEST_CASE("eliminations hold for rows at both ends of the range") {
  Sampler sampler(12);
  for (const int n : {2, 5}) {
    for (const auto& [dtype, size, tolerance] :
         {std::tuple{float64, 1e200, 1e-12}, {float32, 1e23, 1e-4}}) {
      INFO(to_string(dtype), " of side ", n);
      Tensor scales = ones({n, 1}, dtype, device());
      scales.at(slice(0, 2)) = matrix_of({{1 / size}, {size}}, dtype);
      const Tensor a = (sampler.reals({n, n}, 1, 2) + 2 * unit_matrix(n)).to(dtype),
                   b = sampler.reals({n, 1}, -1, 1).to(dtype);
      CHECK(near(linalg::solve(a * scales, b * scales), linalg::solve(a, b), tolerance));
      CHECK(near(linalg::inv(a * scales) * transpose(scales, 0, 1), linalg::inv(a), tolerance));
      CHECK(near(linalg::slogdet(a * scales).logabsdet, linalg::slogdet(a).logabsdet, tolerance));
      CHECK(near(gradient_of(linalg::det)(a * scales) * scales, gradient_of(linalg::det)(a),
                 tolerance));
    }
    // The sum of two rows overflows.
    const Tensor signs = 2 * triu(ones({n, n}, float64, device())) - 1, b = unit_matrix(n)[0];
    CHECK(near(linalg::solve(1e308 * signs, 1e308 * b), linalg::solve(signs, b)));
  }
}

TEST_CASE("one large entry does not wash the others out of matrix_exp") {
  // exp [[a, b], [0, d]] = [[exp a, b (exp a - exp d) / (a - d)], [0, exp d]].
  constexpr double e = std::numbers::e;
  for (const double b : {1e8, 1e17, 1e300})
    CHECK(keeps_digits(linalg::matrix_exp, matrix_of({{1.0, b}, {0.0, -1.0}}),
                       tensor({{e, b * std::sinh(1.0)}, {0.0, 1 / e}})));
  const auto top_row = OF_X(
      linalg::matrix_exp(matrix_of({{0.0, 1e12}, {0.0, -1.0}}) + diag(matrix_of({1, 0})) * x)[0]);
  CHECK(has_derivative(top_row, tensor(1.0), tensor({e, 1e12 * std::cosh(1.0) / 2})));
  // A fast decay that feeds a slow one.
  CHECK(keeps_digits(linalg::matrix_exp, matrix_of({{-1e17, 0.0}, {1e17, -1.0}}),
                     tensor({{0.0, 0.0}, {1 / e, 1 / e}})));
  const Tensor rates = matrix_of({-40.0, 1.0, -1e-9, -600.0});
  CHECK(relatively_near(linalg::matrix_exp(diag(rates)), diag(exp(rates)), 1e-12));

  // A change of units commutes with it.
  Sampler sampler(9);
  const Tensor units = matrix_of({1.0, 1e100, 1e-100, 1e20, 1e-7}),
               ratios = unsqueeze(units, 1) / units;
  for (const Tensor& a : {sampler.reals({5, 5}, -2, 2), sampler.complexes({5, 5}, -2, 2)})
    CHECK(near(linalg::matrix_exp(a * ratios) / ratios, linalg::matrix_exp(a)));
}

TEST_CASE("the derivatives of lstsq and pinv do not square the condition number") {
  // The condition number is 2e10, which leaves five digits.
  const Tensor a = matrix_of({{1.0, 1.0}, {1.0, 1 + 0x1p-33}, {1.0, 1 - 0x1p-33}});
  const Tensor solution = matrix_of({1.0, 2.0}), b = matmul(a, solution), one = tensor(1.0);
  for (const double scale : {1.0, 0x1p-700, 0x1p700}) {
    const auto fit = OF_X(linalg::lstsq(x * a * scale, b * scale));
    CHECK(relatively_near(fit(one), solution, 1e-4));
    CHECK(has_derivative(fit, one, -solution, 1e-4));
  }
  // Of the second derivative it leaves one or two.
  CHECK(has_second_derivative(OF_X(linalg::lstsq(x * a, b)), one, 2 * solution, 0.1));
  for (const Tensor& each : {a, transpose(a, 0, 1)}) {
    const Tensor inverse = linalg::pinv(each), size = amax(abs(inverse));
    for (const Function& slope : both_jacobians(OF_X(linalg::pinv(x * each))))
      CHECK(near(slope(one.to(device())) / size, -inverse / size, 1e-4));
  }
}

TEST_CASE("more rows do not lower the rank that lstsq finds by default") {
  // Points exactly on 3 + 2 t.
  const auto line = OF_X(linalg::lstsq(stack({ones_like(x), x}, 1), 3 + 2 * x));
  // Columns that differ only by rounding still count as one, and the norm is least.
  const auto twice = OF_X(linalg::lstsq(stack({x, 3 * x}, 1), x));
  for (const int rows : {80, 1000, 80'000}) {
    INFO(rows, " rows");
    const Tensor steps = arange(rows, float64, device()) % 8;
    CHECK(near(line(100 + steps.to(float32)), tensor({3.0, 2.0}, float32), 1e-3));
    CHECK(near(line(1e6 + steps)[1], tensor(2.0), 1e-6));
    for (const DType dtype : {float32, float64, complex128})
      for (const Tensor& column : {linspace(1, 2, rows, float64, device()), 0 * steps + 0.1})
        CHECK(near(twice(column.to(dtype)), tensor({0.1, 0.3}, dtype), 1e-5));
  }
}

// Larger ones go to cuSOLVER on a GPU.
TEST_CASE("the small singular values and eigenvalues of a graded matrix keep their digits") {
  constexpr double root = std::numbers::sqrt2;
  const Tensor corner = matrix_of({{1.0, 1.0}, {0.0, 1e-20}});
  for (const Tensor& a : {corner, transpose(corner, 0, 1), flip(corner, 0), flip(corner, {0, 1})})
    CHECK(relatively_near(linalg::svdvals(a), tensor({root, 1e-20 / root})));
  // The block [[2, 1], [1, 2]] has the values 3 and 1, at any scale.
  for (const double s : {1e-20, 1e-250}) {
    const Tensor blocks = matrix_of({{1.0, 0.0, 0.0}, {0.0, 2 * s, s}, {0.0, s, 2 * s}});
    CHECK(relatively_near(linalg::svdvals(blocks), tensor({1.0, 3 * s, s})));
    CHECK(relatively_near(linalg::eigvalsh(blocks), tensor({s, 3 * s, 1.0})));
  }

  // Orthonormal columns times scales have those scales as singular values.
  Sampler sampler(10);
  const Tensor scales = matrix_of({1e-30, 1e200, 1.0, 1e-200, 3e-30, 1e-9});
  for (const Tensor& dense : {sampler.reals({6, 6}, -1, 1), sampler.complexes({6, 6}, -1, 1)}) {
    const Tensor a = linalg::qr(dense).Q * scales, sorted = sort(scales, 0, true).values;
    CHECK(relatively_near(linalg::svdvals(a), sorted));
    const Tensor mild = pow(scales, 0.25), by_rows = unsqueeze(mild, 1);
    CHECK(relatively_near(linalg::svd(linalg::qr(dense).Q * by_rows).S, pow(sorted, 0.25)));
    // The values multiply to the determinant.
    const Tensor definite =
        (matmul(dense, transpose(conj(dense), 0, 1)) + unit_matrix(6)) * mild * by_rows;
    CHECK(relatively_near(prod(linalg::eigvalsh(definite)),
                          square(prod(abs(diagonal(linalg::cholesky(definite)))))));
    CHECK(relatively_near(prod(abs(diagonal(linalg::qr(dense * by_rows).R))),
                          abs(linalg::det(dense)) * prod(mild)));
  }
}

TEST_CASE("taking the symmetric part neither overflows nor underflows") {
  // [[a, b], [b, a]] has the eigenvalues a - b and a + b.
  CHECK(keeps_digits(OF_X(linalg::eigvalsh(x)), matrix_of({{1e308, 1e307}, {1e307, 1e308}}),
                     tensor({0.9e308, 1.1e308})));
  for (const int n : {2, 5}) {
    const Tensor a = 1.2 + 0.5 * unit_matrix(n);
    CHECK(relatively_near(linalg::cholesky(1e308 * a), 1e154 * linalg::cholesky(a)));
    CHECK(same(linalg::cholesky(0x1p-1074 * unit_matrix(n)), 0x1p-537 * unit_matrix(n)));
  }
  // The gap between the values is beyond the range.
  const auto turning =
      OF_X(linalg::eigh(1e308 * (diag(matrix_of({-1, 1})) + x * (1 - unit_matrix(2))))
               .eigenvectors(0, 1));
  CHECK(relatively_near(slope_of(turning)(tensor(0.0)), tensor(0.5)));
}

TEST_CASE("matrix_power rounds a 16-bit result once") {
  // The square holds 90,000, which is beyond float16.
  const Tensor a = matrix_of({{0, 300, 0}, {0, 0, 300}, {0x1p-10, 0, 0}}, float16);
  CHECK(same(linalg::matrix_power(a, 3), (90'000 * 0x1p-10 * unit_matrix(3)).to(float16)));
}

}  // namespace
}  // namespace lamina::test
