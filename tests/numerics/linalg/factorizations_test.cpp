// The factors multiply back to the matrix, at sizes that reach every path and on hard matrices.
#include "support/checks.h"
#include "support/device.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

Tensor adjoint(const Tensor& a) { return transpose(conj(a), -2, -1); }
double largest(const Tensor& a) { return a.numel() == 0 ? 0 : amax(abs(a)).item<double>(); }
double distance(const Tensor& a, const Tensor& b) {
  return largest(a - b) / std::max(largest(b), 1e-300);
}
double from_orthonormal(const Tensor& q) {
  return largest(matmul(adjoint(q), q) - eye(q.size(-1), q.dtype(), q.device()));
}

Tensor drawn(Sampler& sampler, const Shape& shape, DType dtype) {
  return is_complex(dtype) ? sampler.complexes(shape, -1, 1) : sampler.reals(shape, -1, 1);
}

// Dense, of low rank, graded, sparse, constant, zero, and at both ends of the range.
Tensors hard_matrices(Sampler& sampler, std::int64_t m, std::int64_t n, DType dtype) {
  const Tensor dense = drawn(sampler, {m, n}, dtype);
  const Tensor grades = pow(10.0, linspace(0, -40, n, float64, device()));
  const Tensor shift = roll(eye(m, n, dtype, device()), 1, 1);
  return {dense,
          matmul(drawn(sampler, {m, 2}, dtype), drawn(sampler, {2, n}, dtype)),
          dense * grades,
          dense * flip(grades, 0),
          where(abs(dense) > 0.9, dense, 0),
          triu(shift),
          shift,
          ones_like(dense),
          zeros_like(dense),
          dense * 1e290,
          dense * 1e-290};
}

constexpr std::pair<int, int> shapes[] = {{1, 1}, {2, 2},   {5, 3},  {3, 7},
                                          {9, 9}, {21, 13}, {35, 35}};
constexpr double small = 1e-13;

void for_hard_matrices(bool only_square, void (*check)(const Tensor&)) {
  Sampler sampler(1);
  for (const DType dtype : {float64, complex128}) {
    for (const auto& [m, n] : shapes) {
      int kind = 0;
      if (only_square && m != n) continue;
      for (const Tensor& a : hard_matrices(sampler, m, n, dtype)) {
        INFO(to_string(dtype), " ", m, " by ", n, ", kind ", kind++);
        check(a);
      }
    }
  }
}

TEST_CASE("qr gives orthonormal columns and a triangle with a diagonal that is not negative") {
  for_hard_matrices(false, [](const Tensor& a) {
    for (const char* mode : {"reduced", "complete"}) {
      const auto [q, r] = linalg::qr(a, mode);
      CHECK(distance(matmul(q, r), a) < small);
      CHECK(from_orthonormal(q) < small);
      CHECK(same(r, triu(r)));
      CHECK(same(diagonal(r), abs(real(diagonal(r))).to(r.dtype())));
    }
  });
}

TEST_CASE("eigh gives ascending values and orthonormal vectors") {
  for_hard_matrices(true, [](const Tensor& given) {
    const Tensor a = given + adjoint(given);
    const auto [values, vectors] = linalg::eigh(a);
    CHECK(distance(matmul(vectors * values, adjoint(vectors)), a) < small);
    CHECK(from_orthonormal(vectors) < small);
    CHECK(same(values, sort(values).values));
    CHECK(distance(linalg::eigvalsh(a), values) < small);
  });
}

TEST_CASE("svd gives descending values and square orthonormal factors") {
  for_hard_matrices(false, [](const Tensor& a) {
    const auto [u, s, vh] = linalg::svd(a);
    const Dim k = s.numel();
    CHECK(distance(matmul(narrow(u, 1, 0, k) * s, narrow(vh, 0, 0, k)), a) < small);
    CHECK(from_orthonormal(u) < small);
    CHECK(from_orthonormal(vh) < small);
    CHECK(same(s, sort(abs(s), -1, true).values));
    CHECK(distance(linalg::svdvals(a), s) < small);
  });
}

TEST_CASE("eliminations hold at every size, alone and in batches") {
  Sampler sampler(2);
  for (const DType dtype : {float64, complex128}) {
    for (const int n : {1, 2, 3, 4, 5, 8, 9, 17, 33, 90}) {
      INFO(to_string(dtype), " of side ", n);
      const Tensor a = drawn(sampler, {n < 90 ? 3 : 1, n, n}, dtype),
                   b = drawn(sampler, {n, 3}, dtype);
      const Tensor identity = eye(n, dtype, device()), definite = matmul(a, adjoint(a)) + identity;
      const Tensor x = linalg::solve(a, b), factor = linalg::cholesky(definite);
      CHECK(largest(matmul(a, x) - b) < small * largest(x) * n);
      CHECK(distance(linalg::solve(a, select(b, 1, 0)), select(x, -1, 0)) < 1e-10);
      CHECK(distance(matmul(linalg::inv(definite), definite), identity) < 1e-12);
      CHECK(distance(matmul(factor, adjoint(factor)), definite) < small);
      CHECK(same(factor, tril(factor)));
      CHECK(largest(matmul(definite, cholesky_solve(b, factor)) - b) < 1e-12);
      const auto [sign, logarithm] = linalg::slogdet(a);
      CHECK(distance(sign * exp(logarithm), linalg::det(a)) < 1e-11);
      CHECK(distance(logarithm, sum(log(linalg::svdvals(a)), -1)) < 1e-11);
    }
  }
}

TEST_CASE("lu_factor takes any shape, and gives LAPACK's pivots") {
  Sampler sampler(3);
  for (const auto& [m, n] : {std::pair{3, 3}, {40, 19}, {19, 40}, {3, 30}, {30, 30}}) {
    Tensor a = sampler.reals({m, n}, -1, 1);
    const auto [both, pivots] = linalg::lu_factor(a);
    const int k = std::min(m, n);
    for (int i = 0; i < k; ++i) {
      const int other = pivots[i].item<int>() - 1;
      const Tensor row = a[i];
      a.at(i) = a[other];
      a.at(other) = row;
    }
    const Tensor lower = narrow(tril(both, -1), 1, 0, k) + eye(m, k, float64, device());
    CHECK(largest(lower) <= 1);
    CHECK(distance(matmul(lower, narrow(triu(both), 0, 0, k)), a) < small);
  }
}

TEST_CASE("small systems hold when they are ill conditioned or their determinant would overflow") {
  const Tensor steps = arange(4, float64, device()),
               hilbert = 1 / (unsqueeze(steps, 1) + steps + 101);
  const Tensor b = sum(hilbert, 1);
  CHECK(largest(matmul(hilbert, linalg::solve(hilbert, b)) - b) < 1e-15);
  for (const double scale : {1e-200, 1e200}) {
    const Tensor a = eye(3, float64, device()) * scale;
    CHECK(distance(linalg::inv(a), eye(3, float64, device()) / scale) < small);
    CHECK(near(linalg::slogdet(a).logabsdet, tensor(3 * std::log(scale))));
  }
}

TEST_CASE("a numerical failure names the batch member, whatever the size and the transforms") {
  for (const int n : {1, 3, 6, 20}) {
    const Tensor identity = eye(n, float64, device());
    const Tensor definite_first = stack({4 * identity, -identity}),
                 singular_last = stack({identity, identity, 0 * identity});
    const auto cholesky = [](const Tensor& a) { return linalg::cholesky(a); };
    CHECK_FAILS(ValueError, cholesky(definite_first), "cholesky", "batch member 1",
                "not positive definite");
    CHECK_FAILS(ValueError, vmap(cholesky)(definite_first), "batch member 1");
    CHECK_FAILS(ValueError, vmap(cholesky)(unsqueeze(definite_first, 0)), "batch member [0, 1]");
    CHECK_FAILS(ValueError, cholesky(-identity), "the matrix is not");
    CHECK_FAILS(ValueError, linalg::inv(singular_last), "inv", "batch member 2", "singular");
    CHECK_FAILS(ValueError, linalg::solve(singular_last, identity), "solve", "batch member 2");
    CHECK_FAILS(ValueError, linalg::lu_factor(singular_last), "batch member 2");
    CHECK(same(linalg::cholesky_ex(definite_first).info, tensor({0, 1}, int32)));
    CHECK(near(linalg::cholesky_ex(definite_first).L[0], 2 * identity));
    CHECK(same(linalg::solve_ex(singular_last, identity).info, tensor({0, 0, 1}, int32)));

    Tensor last_fails = identity;
    last_fails.at(n - 1, n - 1) = 0;
    CHECK(linalg::cholesky_ex(last_fails).info.item<int>() == n);
    CHECK(linalg::solve_ex(last_fails, identity).info.item<int>() == n);
    for (const double bad : {nan, inf}) {
      const Tensor spoiled = stack({identity, where(identity == 1, bad, 1.0)});
      CHECK_FAILS(ValueError, linalg::eigh(spoiled), "eigh", "batch member 1", "NaN");
      CHECK_FAILS(ValueError, linalg::svdvals(spoiled), "batch member 1");
      CHECK_FAILS(ValueError, linalg::pinv(spoiled), "pinv", "batch member 1");
      CHECK_FALSE(all(isfinite(linalg::matrix_exp(spoiled)[1])).item<bool>());
      CHECK_FALSE(isfinite(linalg::det(spoiled)[1]).item<bool>());
    }
  }
}

TEST_CASE("matrix_exp holds for large and tiny norms in one batch") {
  const Tensor angles = tensor({1e-9, 0.7, 300.0}).to(device()), c = cos(angles), s = sin(angles);
  const Tensor turn = tensor({{0.0, -1.0}, {1.0, 0.0}}).to(device());
  CHECK(near(linalg::matrix_exp(reshape(angles, {3, 1, 1}) * turn),
             reshape(stack({c, -s, s, c}, 1), {3, 2, 2})));
}

TEST_CASE("misuse of linalg is refused") {
  const Tensor wide = ones({2, 3}, float64, device()), square = eye(3, float64, device());
  CHECK_FAILS(ShapeError, linalg::det(wide), "det", "square", "[2, 3]");
  CHECK_FAILS(ShapeError, linalg::qr(wide[0]), "qr", "matrix");
  CHECK_FAILS(ShapeError, linalg::solve(square, wide), "solve", "[2, 3]", "unsqueeze");
  CHECK_FAILS(ShapeError,
              linalg::solve(stack({square, square}), ones({3, 3, 1}, float64, device())), "solve");
  CHECK_FAILS(ShapeError, linalg::lstsq(wide, square), "lstsq");
  CHECK_FAILS(ValueError, linalg::eigh(square, "X"), "UPLO");
  CHECK_FAILS(ValueError, linalg::qr(square, "raw"), "mode");
  CHECK_FAILS(ValueError, linalg::matrix_norm(square, 3), "ord");
  CHECK_FAILS(ValueError, linalg::pinv(square, -1), "negative");
  CHECK_FAILS(ValueError, linalg::lu_solve(square, arange(3, int32, device()), square),
              "count from 1");
}

}  // namespace
}  // namespace lamina::test
