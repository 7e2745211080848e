// grad and grad_and_value: which arguments they select, and what they return.
#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

Tensor weighted_squares(const Tensor& x, const Tensor& weights, const Tensor& shift) {
  return sum(weights * x * x) + shift;
}

TEST_CASE("grad takes the first argument, or those that it lists, in the order listed") {
  const Tensor x = tensor({1.0, -3.0}), weights = tensor({0.5, 2.0}), shift = tensor(9.0);
  CHECK(same(grad(weighted_squares)(x, weights, shift), tensor({1.0, -12.0})));
  CHECK(same(grad<1>(weighted_squares)(x, weights, shift), tensor({1.0, 9.0})));
  const auto [by_shift, by_x] = grad<2, 0>(weighted_squares)(x, weights, shift);
  CHECK(same(by_shift, 1.0));
  CHECK(same(by_x, tensor({1.0, -12.0})));
}

TEST_CASE("one tensor given twice is two arguments") {
  const Tensor x = tensor(3.0);
  const auto [by_x, by_weights] = grad<0, 1>(weighted_squares)(x, x, x);
  CHECK(same(by_x, 18.0));
  CHECK(same(by_weights, 9.0));
}

TEST_CASE("an argument that is not selected is passed as it is") {
  int calls = 0;
  const auto power = std::make_unique<int>(3);
  const auto f = [](int& count, const Tensor& x, const std::unique_ptr<int>& exponent) {
    ++count;
    return pow(x, *exponent);
  };
  CHECK(near(grad<1>(f)(calls, 2.0, power), 12.0));
  CHECK(calls == 1);
}

TEST_CASE("a number stops being weak when it is differentiated") {
  const auto f = [](const Tensor& x) { return sum(x * ones({2}, float32)); };
  const auto [gradient, value] = grad_and_value(f)(0.1);
  CHECK(same(gradient, 2.0));
  CHECK(same(value, 0.2));
}

TEST_CASE("a gradient has its argument's shape and dtype") {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    INFO(dtype);
    CHECK(same(gradient_of(OF_X(sum(x * counting({2, 3}))))(ones({2, 1}, dtype)),
               tensor({{3}, {12}}, dtype)));
    CHECK(same(gradient_of(OF_X(sum(x * x)))(full({2}, 1.5, dtype)), full({2}, 3, dtype)));
  }
  CHECK(same(gradient_of(OF_X(sum(x)))(zeros({0, 2})), zeros({0, 2})));
}

TEST_CASE("what the output does not depend on has a gradient of zeros") {
  const Tensor at = tensor({1.5, nan}, float32), zero = zeros({2}, float32);
  CHECK(same(gradient_of(OF_X(tensor(4.0)))(at), zero));
  CHECK(same(gradient_of(OF_X(sum(detach(x))))(at), zero));
  CHECK(same(gradient_of(OF_X(sum((x > 1).to(float64))))(at), zero));
  CHECK(same(gradient_of(OF_X(sum(x.to(int64) * 0.5)))(at), zero));
  CHECK(has_derivative(OF_X(x * detach(x)), 3.0, 3.0));
  CHECK(has_derivative(OF_X(x * detach(x).item()), 3.0, 3.0));
}

TEST_CASE("a function may branch and loop on values") {
  const Function halved_below_one = [](Tensor x) {
    while (x > 1) x /= 2;
    return x * x;
  };
  CHECK(has_derivative(halved_below_one, 0.5, 1.0));
  CHECK(has_derivative(halved_below_one, 6.0, 0.1875));
  CHECK(has_derivative(OF_X(sum(square(x[x > 0]))), tensor({-1.0, 2.0}), tensor({0.0, 4.0})));
}

TEST_CASE("writes are differentiated, and leave the caller's argument alone") {
  const Function f = [](Tensor x) {
    x.at(0) *= x[1];  // (ab, b, c)
    x.at(2) = 1.0;    // (ab, b, 1)
    x *= x;           // (a²b², b², 1)
    return sum(x);
  };
  const Tensor at = tensor({2.0, 3.0, 5.0});
  CHECK(has_derivative(f, at, tensor({36.0, 30.0, 0.0})));
  CHECK(has_second_derivative(f, at, tensor({{18, 24, 0}, {24, 10, 0}, {0, 0, 0}}, float64)));
  CHECK(same(at, tensor({2.0, 3.0, 5.0})));
}

TEST_CASE("a value that the backward pass needs survives a later write") {
  const Function f = [](const Tensor& x) {
    Tensor y = exp(x), weights = full_like(x, 2.0);
    const Tensor total = sum(y * weights);
    y.at(0) = 0.0;
    y += 1.0;
    weights *= 5.0;
    return total + sum(-exp(x) * 0.5);
  };
  CHECK(has_derivative(f, zeros({100}), full({100}, 1.5)));
}

TEST_CASE("gradients that begin as one tensor are not summed into each other") {
  const auto f = [](const Tensor& a, const Tensor& b, const Tensor& c) {
    const Tensor early = a[3] * 10.0 + sum(b * 2.0);
    return early + sum((a + b + c) * 3.0);
  };
  const Tensor x = zeros({100});
  const auto [da, db, dc] = grad<0, 1, 2>(f)(x, x, x);
  CHECK(same(da, 3.0 + 10.0 * (arange(100) == 3)));
  CHECK(same(db, full({100}, 5.0)));
  CHECK(same(dc, full({100}, 3.0)));
}

TEST_CASE("the gradient of a tree is a tree, with the same static values") {
  const Network network = {{{tensor({{2.0, -1.0}}), tensor({0.5})}}, 3.0};
  const auto loss = [](const Network& model) { return sum(model(tensor({1.0, 2.0}))); };
  const Network gradient = grad(loss)(network);
  const double slope = 3 / std::pow(std::cosh(0.5), 2);
  CHECK(near(gradient.layers[0].weight, tensor({{slope, 2 * slope}})));
  CHECK(near(gradient.layers[0].bias, tensor({slope})));
  CHECK(gradient.gain.value == 3.0);
}

TEST_CASE("aux goes around the transform, and may be anything") {
  const auto with_tensors = [](const Tensor& x) {
    return std::pair{x * x, Tensors{x + 1.0, x > 0}};
  };
  const auto [gradient, value, aux] = grad_and_value(with_tensors, has_aux)(3.0);
  CHECK(same(gradient, 6.0));
  CHECK(same(value, 9.0));
  CHECK(all_near(aux, {4.0, true}, 0));

  const auto with_pointer = [](const Tensor& x) {
    return std::pair{x * x, std::make_unique<Tensor>(x * 5.0)};
  };
  const auto [slope, pointer] = grad(with_pointer, has_aux)(3.0);
  CHECK(same(slope, 6.0));
  CHECK(same(*pointer, 15.0));
}

TEST_CASE("an outer derivative sees through the value and the aux of an inner one") {
  const auto inner = grad_and_value(
      [](const Tensor& y) {
        return std::pair{y * y, y * y * y};
      },
      has_aux);
  CHECK(has_derivative(OF_X(std::get<1>(inner(x))), 2.0, 4.0));
  CHECK(has_derivative(OF_X(std::get<2>(inner(x))), 2.0, 12.0));
}

TEST_CASE("a function with state keeps it from call to call") {
  const auto slope = grad([calls = 0](const Tensor& x) mutable { return x * ++calls; });
  CHECK(same(slope(0.0), 1.0));
  CHECK(same(slope(0.0), 2.0));
}

TEST_CASE("a random draw is a constant to a derivative") {
  manual_seed(5);
  const Tensor noise = randn({3});
  manual_seed(5);
  CHECK(same(gradient_of(OF_X(sum(x * randn_like(x))))(ones({3})), noise));
}

}  // namespace
}  // namespace lamina::test
