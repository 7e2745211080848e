// Both modes match finite differences, to second order, for every entry.
#include <functional>

#include "catalogue/catalogue.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

using Call = std::function<Tensors(const Tensors&)>;

// Central differences lose about 1e-16 / step to rounding and step² to truncation.
constexpr double step = 1e-6;
constexpr double difference_tolerance = 1e-7;
constexpr double rounding_tolerance = 1e-11;

// An entry as a function of some of its inputs, at one point.
struct Problem {
  Call f;
  Tensors x;
};

// One for each set of inputs that can be differentiated.
void for_each_problem(const Entry& entry, Sampler& sampler,
                      void (*check)(const Problem&, Sampler&)) {
  for (const Positions& inputs : nonempty_subsets(entry.differentiable_inputs())) {
    INFO("differentiating", listed(inputs));
    const Tensors all = entry.draw(sampler);
    const Call f = [&](const Tensors& x) {
      return differentiable_only(entry.call(replace(all, inputs, x)));
    };
    if (!f(pick(all, inputs)).empty()) check({f, pick(all, inputs)}, sampler);
  }
}

Tensors differences(const Call& f, const Tensors& x, const Tensors& direction) {
  const auto at = [&](double distance) {
    return f(
        tree_map([&](const Tensor& a, const Tensor& d) { return a + distance * d; }, x, direction));
  };
  return tree_map(
      [](const Tensor& after, const Tensor& before) { return (after - before) / (2 * step); },
      at(step), at(-step));
}

// The real inner product, in which a vjp is the transpose of a jvp for complex numbers too.
Tensor inner(const Tensors& a, const Tensors& b) {
  Tensor total = tensor(0.0);
  for (std::size_t i = 0; i < a.size(); ++i) total += sum(real(conj(a[i]) * b[i]));
  return total;
}

// The gradient of a real function, from its slope along each coordinate.
Tensors gradient_from_slopes(const Tensors& x, const std::function<Tensor(const Tensors&)>& slope) {
  const Tensors still = tree_map([](const Tensor& each) { return zeros_like(each); }, x);
  Tensors gradient = still;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Tensor basis = eye(x[i].numel(), x[i].dtype(), x[i].device());
    for (const Tensor& row : unbind(basis)) {
      const Tensor unit = reshape(row, x[i].shape());
      gradient[i] += unit * slope(replace(still, {i}, {unit}));
      if (!is_complex(x[i].dtype())) continue;
      const Tensor imaginary = unit * Complex(0, 1);
      gradient[i] += imaginary * slope(replace(still, {i}, {imaginary}));
    }
  }
  return gradient;
}

Tensors push(const Call& f, const Tensors& x, const Tensors& tangents) {
  return jvp(f, x, tangents).second;
}
Tensors pull(const Call& f, const Tensors& x, const Tensors& cotangents) {
  return vjp(f, x).second(cotangents);
}

void check_first_order(const Problem& problem, Sampler& sampler) {
  const Call& f = problem.f;
  const Tensors &x = problem.x, y = f(x), v = sampler.like(x), w = sampler.like(y);

  const auto [forward_value, tangents] = jvp(f, x, v);
  CHECK(all_near(forward_value, y));
  CHECK(all_near(tangents, differences(f, x, v), difference_tolerance));

  const auto [reverse_value, pullback] = vjp(f, x);
  CHECK(all_near(reverse_value, y));
  const auto slope = [&](const Tensors& unit) { return inner(w, differences(f, x, unit)); };
  CHECK(all_near(pullback(w), gradient_from_slopes(x, slope), difference_tolerance));
  CHECK(near(inner(pullback(w), v), inner(w, tangents), rounding_tolerance));
}

// The Hessian of <w, f(x)> + <f(x), f(x)> / 2 times v. The square makes the cotangent depend on x,
// so the rules of linear operators are differentiated too.
void check_second_order(const Problem& problem, Sampler& sampler) {
  const Tensors &x = problem.x, v = sampler.like(x), w = sampler.like(problem.f(x));
  const Tensors one = {tensor(1.0)};
  const Call loss = [&](const Tensors& at) {
    const Tensors y = problem.f(at);
    return Tensors{inner(w, y) + inner(y, y) / 2};
  };
  const Call gradient = [&](const Tensors& at) { return pull(loss, at, one); };
  const Call slope = [&](const Tensors& at) { return push(loss, at, v); };

  const Tensors forward_over_reverse = push(gradient, x, v);
  CHECK(all_near(forward_over_reverse, differences(gradient, x, v), 10 * difference_tolerance));
  const Tensors reverse_over_reverse = pull(gradient, x, v);
  CHECK(all_near(reverse_over_reverse, forward_over_reverse, rounding_tolerance));
  const Tensors reverse_over_forward = pull(slope, x, one);
  CHECK(all_near(reverse_over_forward, forward_over_reverse, rounding_tolerance));
  const Tensors forward_over_forward =
      gradient_from_slopes(x, [&](const Tensors& unit) { return push(slope, x, unit)[0]; });
  CHECK(all_near(forward_over_forward, forward_over_reverse, rounding_tolerance));
}

void check_zero_derivative(const Problem& problem, Sampler& sampler) {
  const auto zeroed = [](const Tensor& each) { return zeros_like(each); };
  const Tensors &x = problem.x, y = problem.f(x);
  CHECK(all_near(push(problem.f, x, sampler.like(x)), tree_map(zeroed, y), 0));
  CHECK(all_near(pull(problem.f, x, sampler.like(y)), tree_map(zeroed, x), 0));
}

TEST_CASE("both modes match finite differences, for any differentiated inputs") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    for_each_problem(entry, sampler, entry.is_detached ? check_zero_derivative : check_first_order);
  });
}

TEST_CASE("the four second-order combinations agree, and match finite differences") {
  for_each_entry([](const Entry& entry, Sampler& sampler) {
    if (!entry.is_detached) for_each_problem(entry, sampler, check_second_order);
  });
}

}  // namespace
}  // namespace lamina::test
