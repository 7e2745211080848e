// vjp, jvp and hvp: products of a vector with a Jacobian or a Hessian.
#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

// At a = (1, 2) and b = 3 its Jacobian is [[3, 0 | 1], [0, 3 | 2], [2, 4 | 0]].
Layer scaled_and_squared(const Tensor& a, const Tensor& b) { return {a * b, dot(a, a)}; }

TEST_CASE("vjp pulls a tree of cotangents back to every primal, as often as asked") {
  const auto [y, pullback] = vjp(scaled_and_squared, tensor({1.0, 2.0}), 3.0);
  CHECK(same(y.weight, tensor({3.0, 6.0})));
  CHECK(same(y.bias, 5.0));
  for (const double scale : {1.0, -2.0, 1.0}) {
    const auto [da, db] = pullback({tensor({1.0, 10.0}) * scale, 100 * scale});
    CHECK(same(da, tensor({203.0, 430.0}) * scale));
    CHECK(same(db, 21 * scale));
  }
}

TEST_CASE("jvp pushes a tangent of each primal forward to a tree") {
  const auto [y, dy] = jvp(scaled_and_squared, std::tuple{tensor({1.0, 2.0}), 3.0},
                           std::tuple{tensor({1.0, 10.0}), 100.0});
  CHECK(same(y.weight, tensor({3.0, 6.0})));
  CHECK(same(dy.weight, tensor({103.0, 230.0})));
  CHECK(same(dy.bias, 42.0));
}

TEST_CASE("outputs may repeat, be an input, be constant or be integers") {
  const auto f = [](const Tensor& x) {
    const Tensor y = x * x;
    return Tensors{y, y, x, ones({2}), argmax(x), x > 1};
  };
  const Tensor at = tensor({1.0, 2.0}), one = ones({2});
  CHECK(all_near(jvp(f, at, one).second,
                 {2.0 * at, 2.0 * at, one, zeros({2}), 0, zeros({2}, boolean)}, 0));
  const auto pullback = vjp(f, at).second;
  CHECK(same(pullback({one, 10.0 * one, 100.0 * one, one, tensor(7), ones({2}, boolean)}),
             tensor({122.0, 144.0})));
}

TEST_CASE("a plain number serves as a tangent or a cotangent of any width") {
  const Function f = OF_X(x * x);
  const Tensor at = tensor(3.0, float32);
  CHECK(same(jvp(f, at, Tensor(0.5)).second, tensor(3.0, float32)));
  CHECK(same(vjp(f, at).second(0.5), tensor(3.0, float32)));
  CHECK(same(vjp(f, at).second(2), tensor(12.0, float32)));
}

TEST_CASE("a tangent is broadcast and converted along with its value") {
  CHECK(same(slope_of(OF_X(x + zeros({2, 2})))(ones({2}, float32)), ones({2, 2})));
  CHECK(same(slope_of(OF_X(cat({x, ones({1})})))(ones({1}, float32)), tensor({1.0, 0.0})));
}

TEST_CASE("vjp and jvp return aux last") {
  const auto f = [](const Tensor& x) { return std::pair{x * x, std::string("note")}; };
  const auto [y, pullback, note] = vjp(f, 3.0, has_aux);
  CHECK(same(y, 9.0));
  CHECK(same(pullback(2.0), 12.0));
  CHECK(note == "note");
  CHECK(std::get<2>(vjp(f, has_aux, 3.0)) == "note");
  const auto [value, tangent, aux] = jvp(f, 3.0, 2.0, has_aux);
  CHECK(same(tangent, 12.0));
  CHECK(aux == "note");
}

TEST_CASE("a pullback changes neither its cotangent nor the output") {
  const auto [y, pullback] = vjp(OF_X(exp(x) + x), zeros({100}));
  const Tensor cotangent = ones({100});
  for (int call = 0; call < 2; ++call) CHECK(same(pullback(cotangent), full({100}, 2.0)));
  CHECK(same(cotangent, ones({100})));
  CHECK(same(y, ones({100})));
}

TEST_CASE("a pullback does not read borrowed memory later") {
  std::vector<double> primal(100, 3.0), factor(100, 5.0);
  std::vector<std::int64_t> order = {0, 1};
  const Tensor weights = borrow(factor.data(), {100}), index = borrow(order.data(), {2});
  const auto pullback =
      vjp(OF_X(sum((x * x * flip(weights, 0))[index])), borrow(primal.data(), {100})).second;
  primal.assign(100, nan);
  factor.assign(100, nan);
  order.assign(2, 50);
  CHECK(same(pullback(1.0), 30.0 * (arange(100) < 2)));
}

TEST_CASE("a pullback can be differentiated, in its cotangent and in the primal") {
  const Function pullback = vjp(OF_X(x * x * x), tensor(2.0)).second;
  CHECK(has_derivative(OF_X(pullback(x * x)), 5.0, 120.0));
  const Function cube = OF_X(x * x * x);
  CHECK(has_derivative(OF_X(vjp(cube, x).second(x)), 2.0, 36.0));
}

TEST_CASE("a jvp can be differentiated in its tangent") {
  const Function cube = OF_X(x * x * x);
  CHECK(has_derivative(OF_X(jvp(cube, tensor(2.0), x * x).second), 5.0, 120.0));
}

TEST_CASE("hvp multiplies by the Hessian") {
  // At (2, 3) the Hessian of a²b is [[6, 4], [4, 0]].
  CHECK(same(hvp(OF_X(x[0] * x[0] * x[1]), tensor({2.0, 3.0}), tensor({1.0, 10.0})),
             tensor({46.0, 4.0})));
  const auto f = [](const Tensor& a, const Tensor& b) { return a * a * b; };
  const auto [along_a, along_b] = hvp(f, std::tuple{2.0, 3.0}, std::tuple{1.0, 10.0});
  CHECK(same(along_a, 46.0));
  CHECK(same(along_b, 4.0));
  CHECK(same(hvp(OF_X(sum(x)), ones({2}), ones({2})), zeros({2})));
}

}  // namespace
}  // namespace lamina::test
