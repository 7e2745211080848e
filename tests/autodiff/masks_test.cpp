// What `where` does not choose cannot poison a gradient. Each case needs one clause of the rule.
#include "support/derivatives.h"
#include "support/graphs.h"

namespace lamina::test {
namespace {

// The square root has a NaN slope at the first point, and an infinite one at the second.
Tensor roots_points() { return tensor({-1.0, 0.0, 4.0}); }
Tensor only_at_four(double value) { return tensor({0.0, 0.0, value}); }

TEST_CASE("a mask passes through elementwise operators, from either side of where") {
  for (const Function& f : {OF_X(sum(where(x > 0, x * sqrt(x), 0.0))),
                            OF_X(sum(where(x <= 0, 1.0, exp(1.5 * log(x)))))}) {
    CHECK(has_derivative(f, roots_points(), only_at_four(3)));
    CHECK(has_second_derivative(f, roots_points(), diag(only_at_four(0.375))));
  }
}

TEST_CASE("nested conditions must both hold") {
  const Function f = OF_X(sum(where(x >= 0, where(x != 0, sqrt(x), x), 0.0)));
  CHECK(has_derivative(f, roots_points(), tensor({0.0, 1.0, 0.25})));
}

TEST_CASE("cotangents that meet keep what either of them chose") {
  const Function f = [](const Tensor& x) {
    const Tensor root = sqrt(x);
    return sum(where(x > 2, root * root, 0.0) + where(x > 0 && x < 5, root, 0.0));
  };
  CHECK(has_derivative(f, tensor({-1.0, 1.0, 4.0, 9.0}), tensor({0.0, 0.5, 1.25, 1.0})));
}

TEST_CASE("a mask passes through layout operators") {
  const Tensor chosen = roots_points() > 0;
  const auto check = [&](const Function& rearrange, double copies) {
    const Function f = OF_X(sum(where(rearrange(chosen), rearrange(sqrt(x)), 0.0)));
    return has_derivative(f, roots_points(), only_at_four(0.25 * copies));
  };
  CHECK(check(OF_X(transpose(reshape(x, {1, 3}), 0, 1)), 1));
  CHECK(check(OF_X(flip(x, 0)), 1));
  CHECK(check(OF_X(x[slice(1, none)]), 1));
  CHECK(check(OF_X(x[2]), 1));
  CHECK(check(OF_X(expand(x, {5, 3})), 5));
  CHECK(check(OF_X(cat({x, x})), 2));
  CHECK(check(OF_X(unfold(x, 0, 2, 1)), 1));
  CHECK(check(OF_X(slice_scatter(x, x[slice(2, 3)], {.start = 0, .end = 1})), 2));
}

TEST_CASE("a mask passes through sums and broadcasts") {
  const Tensor rows = tensor({{-1.0, 1.0}, {4.0, 16.0}});
  CHECK(has_derivative(OF_X(sum(where(all(x > 0, 1), sum(sqrt(x), 1), 0.0))), rows,
                       tensor({{0.0, 0.0}, {0.25, 0.125}})));
  // The scale multiplies NaNs too, and those products must not reach its sum.
  CHECK(has_derivative(OF_X(sum(where(rows > 0, x * sqrt(rows), 0.0))), 2.0, 7.0));
  CHECK(has_derivative(OF_X(sum(where(x > 0, sqrt(x) * ones({2, 1}), 0.0))), roots_points(),
                       only_at_four(0.5)));
}

TEST_CASE("other operators pass on whether anything in a batch entry was chosen") {
  const Tensor rows = tensor({{-1.0, 1.0}, {4.0, 16.0}}), second = tensor({false, true});
  const auto check = [&](const Function& of_rows, double left, double right) {
    const Function f = OF_X(sum(where(second, of_rows(sqrt(x)), 0.0)));
    return has_derivative(f, rows, tensor({{0.0, 0.0}, {left, right}}));
  };
  CHECK(check(OF_X(prod(x, 1)), 1, 0.25));
  CHECK(check(OF_X(amax(x, 1)), 0, 0.125));
  CHECK(check(OF_X(sum(cumsum(x, 1), 1)), 0.5, 0.125));
  CHECK(check(OF_X(sum(cumprod(x, 1), 1)), 1.25, 0.25));
  CHECK(check(OF_X(flatten(gather(x, 1, tensor({{0}, {0}})))), 0.25, 0));
  CHECK(check(OF_X(flatten(bmm(unsqueeze(x, 1), unsqueeze(x, 2)))), 1, 1));
  CHECK(check(OF_X(linalg::vector_norm(x, 2, 1)), 0.5 / std::sqrt(20.0), 0.5 / std::sqrt(20.0)));
}

TEST_CASE("operators that choose hide NaNs as where does") {
  CHECK(has_derivative(OF_X(sum(masked_fill(sqrt(x), x <= 0, 0.0))), roots_points(),
                       only_at_four(0.25)));
  CHECK(has_derivative(OF_X(sum(nan_to_num(sqrt(x)))), tensor({-1.0, 4.0}), tensor({0.0, 0.25})));
  const Function overwritten = [](const Tensor& x) {
    Tensor root = sqrt(x);
    root.at(x <= 0) = 0.0;
    return sum(root);
  };
  CHECK(has_derivative(overwritten, roots_points(), only_at_four(0.25)));
}

TEST_CASE("a mask is taken lane by lane, inside and outside vmap") {
  const Function f = OF_X(where(x > 0, sqrt(x), 0.0));
  CHECK(same(vmap(gradient_of(f))(roots_points()), only_at_four(0.25)));
  CHECK(has_derivative(OF_X(sum(vmap(f)(x))), roots_points(), only_at_four(0.25)));
}

TEST_CASE("a trace drops the mask of slices and gathers only if they take every element") {
  const auto taking = [](int first, const Tensor& indices) {
    return gradient_of([=](const Tensor& x) {
      const Tensor roots = sqrt(x);
      return sum(roots(slice(first, 2))) + sum(roots(slice(2, none))) +
             sum(gather(roots, 0, indices));
    });
  };
  const Tensor x = roots_points();
  CHECK(same(traced(taking(2, tensor({2})), x)(x), only_at_four(0.5)));
  CHECK(same(traced(taking(1, tensor({2})), x)(x), tensor({0.0, inf, 0.5})));
  const auto whole = traced(taking(0, tensor({2})), x);
  CHECK(same(whole(x), tensor({nan, inf, 0.5})));
  CHECK(nodes_named(whole.graph(), "where").empty());
}

TEST_CASE("a NaN that is chosen stays loud") {
  const Function root = OF_X(sum(where(x >= 0, cos(sqrt(x)), 0.0)));
  CHECK(near(gradient_of(root)(roots_points()), tensor({0.0, nan, -std::sin(2.0) / 4})));
  CHECK(same(gradient_of(OF_X(0.0 * sqrt(x)))(tensor(0.0)), nan));
  CHECK(same(slope_of(OF_X(0.0 * sqrt(x)))(tensor(0.0)), nan));
  const Function also_unmasked = [](const Tensor& x) {
    const Tensor y = sqrt(x);
    return where(x > 0, y, 0.0) + y;
  };
  CHECK(same(gradient_of(also_unmasked)(tensor(-1.0)), nan));
}

}  // namespace
}  // namespace lamina::test
