// Terms that are equal in eager code cancel in compiled code too.
#include "support/derivatives.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

// Each is exactly 0 where x and y are equal.
Tensors differences_of_products(const Tensor& x, const Tensor& y) {
  const Tensor rows = stack({x, 0.3 * x, x / 7}, -1), others = stack({y, 0.3 * y, y / 7}, -1);
  const Tensor turned = stack({y / 7, -0.3 * y}, -1);
  const auto carry = [&](const Tensor&, const std::pair<Tensor, Tensor>& last) {
    return std::pair{x * 0.3, last.first - y * 0.3};
  };
  return {sqrt(x * x - y * y),
          square(x) + -pow(y, 2),
          0.3 * x + y * -0.3,
          where(x > 0, x * 0.7, 0) - abs(y * 0.7),
          x * 0.3 - cond(
                        any(y > 0), [&] { return y * 0.3; }, [&] { return y; }),
          fori_loop(3, carry, std::pair{x, x}).second,
          linalg::cross(rows, others),
          linalg::det(stack({narrow(rows, -1, 0, 2), narrow(others, -1, 0, 2)}, -1)),
          matmul(stack({0.3 * x, x / 7}, -1).to(x.dtype())(ellipsis, none, slice()),
                 unsqueeze(turned, -1)),
          imag(complex(x, 0.3 * x) * complex(y, -0.3 * y))};
}

TEST_CASE("two equal products cancel, as scalars and as vectors") {
  for (const DType dtype : {float64, float32}) {
    for (const int n : {3, 203}) {
      const Tensor x = Sampler(1).reals({n}, 0.1, 0.9).to(dtype);
      for (const Tensor& each : jit(differences_of_products)(x, x))
        CHECK(same(each, zeros_like(each)));
    }
  }
}

TEST_CASE("a product ties with one that is stored, constant or averaged") {
  const Tensor points = Sampler(1).reals({200}, 0.1, 0.9), radius = tensor(0.7);
  const auto pairs = [](const Tensor& a, const Tensor& b) {
    const Tensor stored = 0.3 * b;
    return std::pair{0.3 * unsqueeze(a, 1) - stored, stored};
  };
  CHECK(same(diagonal(jit(pairs)(points, points).first), zeros({200})));
  CHECK(same(jit(OF_X(sqrt(0.7 * 0.7 - x * x)))(radius), 0.0));
  CHECK(same(jit(OF_X(x * 0.3 - radius * 0.3))(radius), 0.0));
  const auto spread = OF_X(mean(x * x, 1) - square(mean(x, 1)));
  const Tensor level = expand(unsqueeze(points, 1), {200, 2});
  CHECK(same(jit(spread)(level), zeros({200})));
}

TEST_CASE("a product that meets no other may still be fused") {
  const auto plain = jit([](const Tensor& x, const Tensor& y) {
    return sum(x * y) + sum(square(x - 0.3 * y)) + sum((x * 0.3 + 0.7) * x + 0.1);
  });
  CHECK(plain.source(ones({200}), ones({200})).find("_rounded") == std::string::npos);
}

}  // namespace
}  // namespace lamina::test
