// Derivatives at the matrices where the textbook rules fail.
#include "support/derivatives.h"
#include "support/device.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

Tensor placed(const Literal& values) { return tensor(values, float64).to(device()); }
Tensor identity(int n) { return eye(n, float64, device()); }

// Each is the determinant with that element's row replaced by a unit row.
Tensor cofactors_by_definition(const Tensor& a) {
  const int n = static_cast<int>(a.size(0));
  Tensors all;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      all.push_back(linalg::det(select_scatter(a, identity(n)[j].to(a.dtype()), 0, i)));
  return reshape(stack(all), {n, n});
}

TEST_CASE("det has its gradient at any singular matrix") {
  CHECK(has_derivative(OF_X(linalg::det(x)), placed({{1, 3}, {2, 6}}), placed({{6, -2}, {-3, 1}})));
  Sampler sampler(4);
  for (const int n : {3, 4, 5, 7}) {
    const Tensor dense = sampler.reals({n, n}, -1, 1);
    for (const Tensor& a :
         {select_scatter(dense, dense[0], 0, 2), select_scatter(dense, 0 * dense[0], 1, 1),
          triu(roll(identity(n), 1, 1)),
          matmul(narrow(dense, 1, 0, n - 1), narrow(dense, 0, 0, n - 1)), ones_like(dense),
          zeros_like(dense)})
      for (const Function& jacobian : both_jacobians(OF_X(linalg::det(x))))
        CHECK(near(jacobian(a), cofactors_by_definition(a)));
  }
  const Tensor z = sampler.complexes({5, 5}, -1, 1), singular = select_scatter(z, 0 * z[0], 0, 3);
  CHECK(near(jvp(OF_X(linalg::det(x)), singular, z).second,
             sum(cofactors_by_definition(singular) * z)));
}

TEST_CASE("det has its second derivative at and near a singular matrix") {
  CHECK(has_second_derivative(OF_X(linalg::det(diag(placed({2, 3, 0, 0})) + x * identity(4))),
                              tensor(0.0), tensor(12.0)));
  CHECK(has_second_derivative(OF_X(linalg::det(diag(placed({2, 3, 0, 0, 1, 5})) + x * identity(6))),
                              tensor(0.0), tensor(60.0)));
  // det is linear in one row.
  const Tensor a = diag(placed({2, 3, 7, 1, 1e-13})) + triu(ones({5, 5}, float64, device()), 1),
               row = diag(placed({0, 0, 0, 0, 1.3}));
  const auto along_row = OF_X(linalg::det(a + x * row));
  CHECK(near(gradient_of(gradient_of(along_row))(tensor(0.0)), tensor(0.0)));
  const auto cubic = OF_X(linalg::det(identity(6) * (1 + x)));
  CHECK(near(gradient_of(slope_of(gradient_of(cubic)))(tensor(0.0)), tensor(120.0)));
}

TEST_CASE("the rules of solve and slogdet can be differentiated again") {
  for (const int n : {2, 6}) {
    Tensor m = identity(n);
    m.at(slice(0, 2), slice(0, 2)) = placed({{2, 1}, {0, 3}});
    const Tensor moving = diag(arange(n, int64, device()) < 2), b = identity(n)[1];
    CHECK(has_second_derivative(OF_X(linalg::solve(m + x * moving, b)[1]), tensor(0.0),
                                tensor(2.0 / 27)));
    CHECK(has_second_derivative(OF_X(log(linalg::det(m + x * moving))), tensor(0.0),
                                tensor(-13.0 / 36)));
    CHECK(has_second_derivative(OF_X(linalg::slogdet(m + x * moving).logabsdet), tensor(0.0),
                                tensor(-13.0 / 36)));
  }
}

TEST_CASE("repeated eigenvalues harm only what uses the vectors") {
  const auto squares = OF_X(sum(square(linalg::eigh(x).eigenvalues)));
  CHECK(has_derivative(squares, identity(3), 2 * identity(3)));
  CHECK(near(grad(jit(squares))(identity(3)), 2 * identity(3)));
  CHECK(near(vmap(grad(squares))(stack({identity(2), identity(2)}))[1], 2 * identity(2)));
  CHECK(has_derivative(OF_X(sum(square(linalg::svd(x).S))), identity(3), 2 * identity(3)));
  const Tensor swap = placed({{0, 1}, {1, 0}});
  CHECK(has_derivative(OF_X(linalg::matrix_exp(identity(2) + x * swap)(0, 1)), tensor(0.0),
                       tensor(std::exp(1.0))));
  CHECK(has_second_derivative(OF_X(linalg::pinv(identity(2) + x * swap)(0, 0)), tensor(0.0),
                              tensor(2.0)));

  // The slope of the matrix logarithm is 1. A rule that dropped 0 / 0 would give 0, silently.
  const auto logarithm = [&](const Tensor& t) {
    const auto [values, vectors] = linalg::eigh(identity(2) + t * swap);
    return matmul(vectors * log(values), transpose(vectors, 0, 1))(0, 1);
  };
  for (const Function& slope : both_jacobians(logarithm))
    CHECK(isnan(slope(tensor(0.0))).item<bool>());
}

TEST_CASE("beside repeated eigenvalues a derivative is right or NaN, and never a wrong number") {
  const Tensor base = diag(placed({1, 1, 3})), change = placed({{0, 1, 1}, {1, 0, 2}, {1, 2, 0}});
  // The isolated vector moves by change(i, 2) / (3 - 1) along the others.
  const Tensor is_last = arange(3, int64, device()) == 2;
  CHECK(
      has_derivative(OF_X(sum(where(is_last, linalg::eigh(base + x * change).eigenvectors, 0), 1)),
                     tensor(0.0), tensor({0.5, 1.0, 0.0})));

  // In another basis, rounding parts the values a little.
  Sampler sampler(11);
  for (const DType dtype : {float32, float64}) {
    for (int draw = 0; draw < 5; ++draw) {
      const Tensor q = draw == 0 ? identity(3) : linalg::qr(sampler.reals({3, 3}, -1, 1)).Q;
      const auto turned = [=](const Tensor& a) {
        return matmul(matmul(q, a), transpose(q, 0, 1)).to(dtype);
      };
      const auto by_eigh = [=](const Tensor& t) {
        const auto [values, vectors] = linalg::eigh(turned(base + t * change));
        return sum(vectors[0] * exp(values) * vectors[1]);
      };
      const auto by_svd = [=](const Tensor& t) {
        const auto [u, s, vh] = linalg::svd(turned(base + t * change));
        return matmul(u * exp(s), vh)(0, 1);
      };
      const Tensor expected =
          slope_of(OF_X(linalg::matrix_exp(turned(base + x * change))(0, 1)))(tensor(0.0));
      for (const Function& f : {Function(by_eigh), Function(by_svd)}) {
        for (const Function& slope : both_jacobians(f)) {
          const Tensor actual = slope(tensor(0.0)).to(dtype);
          CHECK(near(where(isnan(actual), expected, actual), expected, 1e-4));
        }
      }
    }
  }
  // Values that are close only beside the largest are still apart.
  const auto small_pair =
      OF_X(linalg::eigh(diag(placed({1e-20, 3e-20, 1})) + 1e-20 * x * change).eigenvectors(0, 1));
  CHECK(has_derivative(small_pair, tensor(0.0), tensor(0.5)));
}

TEST_CASE("cholesky and eigh agree with finite differences of single entries") {
  const Tensor a = placed({{4, 1, 0.5}, {1, 3, -1}, {0.5, -1, 6}});
  CHECK_NOTHROW(gradcheck(OF_X(linalg::cholesky(x)), a));
  CHECK_NOTHROW(gradcheck(OF_X(linalg::eigvalsh(x)), a));
  CHECK(near(linalg::eigvalsh(triu(a), "U"), linalg::eigvalsh(a)));
}

TEST_CASE("a square right-hand side is a matrix, whatever the batch") {
  const Tensor b = placed({{1, 2}, {3, 4}});
  CHECK(near(linalg::solve(stack({identity(2), 2 * identity(2)}), b), stack({b, b / 2})));
}

TEST_CASE("pinv is differentiated at a deficient rank, and where it truncates") {
  Sampler sampler(5);
  const Tensor left = sampler.reals({5, 2}, -1, 1), right = sampler.reals({2, 4}, -1, 1);
  CHECK_NOTHROW(gradcheck(OF_X(linalg::pinv(matmul(x, right), 1e-10)), left));
  const Tensor a =
      eye(4, 3, float64, device()) * placed({3, 2, 0.5}) + sampler.complexes({4, 3}, -0.1, 0.1);
  CHECK_NOTHROW(gradcheck(OF_X(linalg::pinv(x, 0.4)), a));
  CHECK_NOTHROW(gradcheck(OF_X(linalg::lstsq(x, placed({1, 2, 3, 5}), 0.4)), a));
  CHECK_NOTHROW(gradcheck(OF_X(linalg::lstsq(matmul(x, right), select(x, 1, 0) + 1, 1e-10)), left));
  CHECK(
      near(linalg::lstsq(ones({3, 2}, float64, device()), placed({1, 2, 3})), tensor({1.0, 1.0})));
}

TEST_CASE("a failed member that is masked out leaves the others their gradients") {
  for (const int n : {2, 5}) {
    const auto total = [](const Tensor& a) {
      const auto [factor, info] = linalg::cholesky_ex(a);
      return sum(where(info == 0, sum(diagonal(factor, 0, -2, -1), -1), 0));
    };
    CHECK(near(grad(total)(stack({4 * identity(n), -identity(n)})),
               stack({identity(n) / 4, 0 * identity(n)})));
  }
}

TEST_CASE("small forms fuse under jit, and still report a failure") {
  const auto energy = [](const Tensor& a) {
    const Tensor factor = linalg::cholesky(matmul(transpose(a, 0, 1), a));
    return log(linalg::det(factor)) + trace(linalg::inv(a)) + sum(linalg::solve(a, factor[0]));
  };
  Sampler sampler(6);
  Tensor batch = sampler.reals({100, 3, 3}, -0.2, 0.2) + identity(3);
  const auto compiled = jit(vmap(grad(energy)));
  CHECK(near(compiled(batch), vmap(grad(energy))(batch), 1e-11));
  batch.at(57) = 0;
  CHECK_FAILS(ValueError, compiled(batch), "cholesky", "batch member 57");
}

}  // namespace
}  // namespace lamina::test
