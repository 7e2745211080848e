// Points where a textbook derivative rule gives NaN, cancels or overflows, and kinks.
#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("powers of zero") {
  const Function polynomial = OF_X(dot(tensor({5.0, 3.0, 2.0}), pow(x, tensor({0.0, 1.0, 2.0}))));
  const Function with_numbers = OF_X(5 * pow(x, 0) + 3 * pow(x, 1.0) + 2 * pow(x, 2));
  for (const Function& f : {polynomial, with_numbers}) {
    CHECK(has_derivative(f, 0.0, 3.0));
    CHECK(has_second_derivative(f, 0.0, 4.0));
  }
  for (const Function& f : {OF_X(pow(0.0, x)), OF_X(pow(tensor(0.0), x))}) {
    CHECK(has_derivative(f, 2.5, 0.0));
    CHECK(has_second_derivative(f, 2.5, 0.0));
  }
  CHECK(has_second_derivative(OF_X(pow(x[0], x[1])), tensor({0.0, 2.5}), zeros({2, 2})));
}

TEST_CASE("a shortcut for a special value does not hide the slope around it") {
  CHECK(has_derivative(OF_X(xlogy(x, 5.0)), 0.0, std::log(5.0)));
  CHECK(has_second_derivative(OF_X(xlogy(x[0], x[1])), tensor({0.0, 5.0}),
                              tensor({{0.0, 0.2}, {0.2, 0.0}})));
  // The mixed derivative of a^b is a^(b - 1) (1 + b ln a), which is not 0 at b = 0.
  const double ln2 = std::log(2.0);
  CHECK(has_second_derivative(OF_X(pow(x[0], x[1])), tensor({2.0, 0.0}),
                              tensor({{0.0, 0.5}, {0.5, ln2 * ln2}})));
  CHECK(has_derivative(OF_X(add(1.0, 3.0, x)), 1.0, 3.0));
  CHECK(has_derivative(OF_X(lerp(2.0, 5.0, x)), 0.0, 3.0));
  CHECK(has_derivative(OF_X(sum(addmm(ones({2, 2}), eye(2), eye(2), x))), 0.0, 4.0));
}

TEST_CASE("the curvature of a squared norm at the origin is NaN, and not 0") {
  const Function norms[] = {OF_X(linalg::vector_norm(x * ones({3}))),
                            OF_X(linalg::vector_norm(x * ones({3}), 3)),
                            OF_X(linalg::vector_norm(x * ones({3}), 0.5)),
                            OF_X(linalg::matrix_norm(x * ones({2, 2}))),
                            OF_X(lamina::std(4 + x * arange(3))),
                            OF_X(hypot(x, 2 * x)),
                            OF_X(hypot(Real(x), Real(x), Real(x)).tensor()),
                            OF_X(abs(complex(x, x)))};
  for (const Function& norm : norms) {
    CHECK(has_derivative(norm, tensor(0.0), tensor(0.0)));
    CHECK(has_second_derivative(OF_X(square(norm(x))), tensor(0.0), tensor(nan)));
  }
  const auto of_rows = OF_X(sum(where(arange(2) == 1, square(linalg::vector_norm(x, 2, 1)), 0)));
  CHECK(has_second_derivative(of_rows, tensor({{0.0}, {3.0}}),
                              reshape(tensor({0.0, 0.0, 0.0, 2.0}), {2, 1, 2, 1})));
}

TEST_CASE("a smooth function of a norm has no wrong curvature at the origin") {
  // Both are smooth, but their slopes in the norm cancel only to rounding, or across two calls.
  for (const Function& norm : {OF_X(linalg::vector_norm(x * ones({2}))), OF_X(hypot(x, x))})
    for (const Function& f :
         {OF_X((1 + norm(x) / 0.9) * exp(-1 / 0.9 * norm(x))), OF_X(exp(norm(x)) + exp(-norm(x)))})
      CHECK(has_second_derivative(f, tensor(0.0), tensor(nan)));
  for (const Function& norm : {OF_X(hypot(x, x)), OF_X(abs(complex(x, x)))})
    CHECK(has_second_derivative(OF_X(maximum(norm(x), 0.1) + x * x), 0.0, 2.0));
}

TEST_CASE("a norm of negative order is 0 if an element is, also under a derivative") {
  for (const double order : {-1.0, -2.0}) {
    const auto [slope, value] =
        grad_and_value(OF_X(linalg::vector_norm(x, order)))(tensor({0.0, 1.0, 1.0}));
    CHECK(same(value, 0.0));
    CHECK(same(slope, zeros({3})));
  }
}

TEST_CASE("a norm has gradient 0 at the origin") {
  for (const double order : {1.0, 1.5, 2.0, 3.0, inf}) {
    INFO("order ", order);
    CHECK(has_derivative(OF_X(linalg::vector_norm(x, order)), zeros({2}), zeros({2})));
  }
  CHECK(has_derivative(OF_X(sum(linalg::vector_norm(x, 2, 1))), tensor({{0.0, 0.0}, {3.0, 4.0}}),
                       tensor({{0.0, 0.0}, {0.6, 0.8}})));
  CHECK(has_derivative(OF_X(lamina::std(x)), full({3}, 4.0), zeros({3})));
  CHECK(has_derivative(OF_X(hypot(x[0], x[1])), zeros({2}), zeros({2})));
  CHECK(has_derivative(OF_X(abs(complex(x[0], x[1]))), zeros({2}), zeros({2})));
}

TEST_CASE("a norm is smooth where only some elements are 0") {
  CHECK(has_second_derivative(OF_X(linalg::vector_norm(x)), tensor({0.0, 2.0}),
                              tensor({{0.5, 0.0}, {0.0, 0.0}})));
  CHECK(
      has_second_derivative(OF_X(var(x)), tensor({4.0, 4.0}), tensor({{1.0, -1.0}, {-1.0, 1.0}})));
}

TEST_CASE("a norm's gradient holds at the ends of the range") {
  for (const double scale : {1e200, 1e-200}) {
    INFO(scale);
    const Tensor at = tensor({3.0, 4.0}) * scale;
    CHECK(has_derivative(OF_X(linalg::vector_norm(x)), at, tensor({0.6, 0.8})));
    CHECK(has_derivative(OF_X(hypot(x[0], x[1])), at, tensor({0.6, 0.8})));
  }
}

TEST_CASE("zeros in a product") {
  const Function product = OF_X(prod(x)), running = OF_X(sum(cumprod(x, 0)));
  CHECK(has_derivative(product, tensor({2.0, 0.0, 7.0}), tensor({0.0, 14.0, 0.0})));
  CHECK(has_derivative(product, tensor({0.0, 0.0, 7.0}), zeros({3})));
  CHECK(has_second_derivative(product, tensor({0.0, 0.0, 7.0}),
                              tensor({{0, 7, 0}, {7, 0, 0}, {0, 0, 0}}, float64)));
  CHECK(has_derivative(running, tensor({2.0, 0.0, 5.0}), tensor({1.0, 12.0, 0.0})));
  CHECK(has_second_derivative(running, tensor({2.0, 0.0, 5.0}),
                              tensor({{0, 6, 0}, {6, 0, 2}, {0, 2, 0}}, float64)));
  // The product underflows to 0, so dividing it by an element would give 0.
  CHECK(has_derivative(product, tensor({1e-200, 1e-200}), tensor({1e-200, 1e-200})));
}

TEST_CASE("a smooth function that is computed with abs or max has no kink") {
  const Function softplus = OF_X(logaddexp(x, 0.0));
  const Function stacked = OF_X(logsumexp(stack({x, 0.0})));
  for (const Function& f : {softplus, stacked}) {
    CHECK(has_derivative(f, 0.0, 0.5));
    CHECK(has_second_derivative(f, 0.0, 0.25));
    CHECK(has_second_derivative(f, -800.0, 0.0));
    CHECK(has_derivative(f, 800.0, 1.0));
    CHECK(has_second_derivative(f, 800.0, 0.0));
  }
  CHECK(has_derivative(OF_X(sigmoid(x)), 0.0, 0.25));
  CHECK(has_second_derivative(OF_X(sigmoid(x)), -800.0, 0.0));
  CHECK(has_second_derivative(OF_X(tanh(x)), 0.0, 0.0));
  CHECK(has_second_derivative(OF_X(tanh(x)), 800.0, 0.0));
  CHECK(has_second_derivative(slope_of(OF_X(tanh(x))), 0.0, -2.0));
  CHECK(has_second_derivative(slope_of(OF_X(sigmoid(x))), 0.0, -0.125));
  CHECK(has_second_derivative(slope_of(OF_X(asinh(x))), 0.0, -1.0));
}

TEST_CASE("a rule does not cancel") {
  const double exp_minus_45 = 2.8625185805493936e-20;
  CHECK(has_derivative(OF_X(expm1(x)), -45.0, exp_minus_45));
  CHECK(has_derivative(OF_X(sigmoid(x)), 45.0, exp_minus_45));
  CHECK(has_derivative(OF_X(tanh(x)), 22.5, 4 * exp_minus_45));
  CHECK(has_derivative(OF_X(logaddexp(x, 45.0)), 0.0, exp_minus_45));
  // x² rounds here, but 1 - x² is exactly h (2 - h).
  const double h = 0x1p-30;
  CHECK(has_derivative(OF_X(atanh(x)), 1 - h, 1 / (h * (2 - h))));
  CHECK(has_derivative(OF_X(asin(x)), 1 - h, 1 / std::sqrt(h * (2 - h))));
  CHECK(has_derivative(OF_X(acosh(x)), 1 + h, 1 / std::sqrt(h * (2 + h))));
}

TEST_CASE("a rule does not square its argument") {
  const double e = 1e-200;
  CHECK(has_derivative(OF_X(e / x), e, -1e200));
  CHECK(has_derivative(OF_X(1e200 / x), 1e200, -1e-200));
  CHECK(has_derivative(OF_X(atan2(x, e)), e, 5e199));
  CHECK(has_derivative(OF_X(atan2(1e200, x)), 1e200, -5e-201));
  CHECK(has_derivative(OF_X(asinh(x)), 1e200, e));
  CHECK(has_derivative(OF_X(acosh(x)), 1e200, e));
  CHECK(has_derivative(OF_X(sqrt(x)), 1e-310, 5e154));
}

TEST_CASE("a term of log 0 has no weight in a sum of exponentials") {
  const Tensor at = tensor({-inf, -inf, 1.0}), last = tensor({0.0, 0.0, 1.0});
  CHECK(has_derivative(OF_X(logaddexp(logaddexp(x[0], x[1]), x[2])), at, last));
  CHECK(has_derivative(OF_X(logsumexp(stack({logsumexp(x[slice(0, 2)]), x[2]}))), at, last));
  CHECK(has_derivative(OF_X(logsumexp(x)), at, last));
  CHECK(has_second_derivative(OF_X(logsumexp(x)), at, zeros({3, 3})));
  CHECK(has_derivative(OF_X(softmax(x, 0)[2]), at, zeros({3})));
}

TEST_CASE("among repeated writes only the last has a gradient") {
  const Tensor slots = tensor({0, 0}), values = tensor({3.0, 8.0});
  const Function through_at = [&](const Tensor& x) {
    Tensor y = zeros({2});
    y.at(slots) = x;
    return sum(y);
  };
  for (const Function& f : {through_at, OF_X(sum(scatter(zeros({2}), 0, slots, x))),
                            OF_X(sum(index_put(zeros({2}), {tensor({0, -2})}, x)))}) {
    CHECK(same(f(values), 8.0));
    CHECK(has_derivative(f, values, tensor({0.0, 1.0})));
  }
  CHECK(has_derivative(OF_X(sum(x[slots])), values, tensor({2.0, 0.0})));
}

TEST_CASE("kinks take PyTorch's subgradients") {
  CHECK(has_derivative(OF_X(abs(x)), 0.0, 0.0));
  CHECK(has_derivative(OF_X(maximum(x, 1.0)), 1.0, 0.5));
  CHECK(has_derivative(OF_X(minimum(x, x)), 1.0, 1.0));
  CHECK(has_derivative(OF_X(clamp(x, 0.0, 1.0)), 0.0, 1.0));
  CHECK(has_derivative(OF_X(clamp(x, 0.0, 1.0)), 1.0, 1.0));
  CHECK(has_derivative(OF_X(amax(x)), tensor({2.0, 1.0, 2.0}), tensor({0.5, 0.0, 0.5})));
  CHECK(has_derivative(OF_X(sort(x).values[0]), tensor({1.0, 1.0}), tensor({1.0, 0.0})));
}

TEST_CASE("the norm of no elements is a constant") {
  const auto f = [](const Tensor& x) { return linalg::vector_norm(narrow(x, 0, 0, 0)) + sum(x); };
  CHECK(has_derivative(f, tensor({1.0, 2.0}), ones({2})));
}

TEST_CASE("cumprod's derivative needs no product that its value does not") {
  const auto running = [](const Tensor& x) { return cumprod(x, 0); };
  // Along x itself, the slope of element i is i + 1 times its value.
  const Tensor x = tensor({1e300, 1e-200, 1e-200});
  CHECK(relatively_near(jvp(running, x, x).second, tensor({1e300, 2e100, 3e-100})));
  const Tensor steep = cat({zeros({1}), full({1100}, 2.0)});
  const auto first_three = [&](const Tensor& y) { return sum(running(y)[slice(0, 3)]); };
  CHECK(same(grad(first_three)(steep), cat({tensor({7.0}), zeros({1100})})));
}

TEST_CASE("the float32 gradient of a much repeated index does not stall") {
  const Tensor index = expand(tensor(0), {20'000'000});
  const auto f = [&](const Tensor& w) { return sum(gather(w, 0, index)); };
  CHECK(same(grad(f)(ones({1}, float32)), full({1}, 2e7, float32)));
}

}  // namespace
}  // namespace lamina::test
