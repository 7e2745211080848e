// Custom rules under several transforms at once.
#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("each vmap sums the cotangent of an argument that only its own lanes share") {
  using Both = std::tuple<Tensor, Tensor>;
  const auto times = custom_function([](const Tensor& a, const Tensor& b) {
                       return detach(a * b);
                     }).with_vjp([](const Both& in, const Tensor&, const Tensor& dy) {
    return Both{dy * std::get<1>(in), dy * std::get<0>(in)};
  });
  const auto table = vmap(vmap(times, {.in_dims = {none, 0}}), {.in_dims = {0, none}});
  // Equal batch sizes, so that summing the wrong one would still give the right shape.
  const Tensor weights = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const auto [da, db] = vjp(table, tensor({1.0, 10.0}), tensor({100.0, 1000.0})).second(weights);
  CHECK(same(da, tensor({2100.0, 4300.0})));
  CHECK(same(db, tensor({31.0, 42.0})));
}

TEST_CASE("a second derivative through an opaque rule that reads values is an error, not 0") {
  const auto cube = custom_function([](const Tensor& x) {
                      return tensor(std::pow(x.item(), 3));
                    }).opaque([](const Tensor& x) { return zeros_like(x); });
  const auto raw_rule = [](const Tensor& x, const Tensor&, const Tensor& d) {
    return d * (3 * x.item() * x.item());
  };
  const auto raw = cube.with_vjp(raw_rule).with_jvp(raw_rule);
  CHECK(same(grad(raw)(2.0), tensor(12.0)));
  CHECK_FAILS(TransformError, grad(grad(raw))(2.0), "opaque", "detach");
  CHECK_FAILS(TransformError, hvp(raw, 2.0, 1.0), "opaque", "detach");

  const auto branching = cube.with_vjp([](const Tensor& x, const Tensor&, const Tensor& dy) {
    return detach(x).item() == 0 ? zeros_like(dy) : 3 * x * x * dy;
  });
  // The function around it may still read its own values.
  const auto around = [&](const Tensor& x) {
    const Tensor slope = grad(branching)(x);
    return x.item() > 0 ? slope : -slope;
  };
  CHECK(same(grad(around)(2.0), tensor(12.0)));
}

}  // namespace
}  // namespace lamina::test
