// Masks pass into and out of bodies, so that these change no derivative. See Note [masks].
#include "support/derivatives.h"

namespace lamina::test {
namespace {

// Each applies f, inside another kind of body.
std::vector<Function> in_each_body(const Function& f) {
  const auto step = [f](const Tensor& /*index*/, const Tensor& carry) { return f(carry); };
  const auto counted = [f](const std::pair<Tensor, Tensor>& state) {
    return std::pair{state.first + 1, f(state.second)};
  };
  const auto is_first = [](const std::pair<Tensor, Tensor>& state) { return state.first == 0; };
  return {checkpoint(f),
          OF_X(fori_loop(1, step, x)),
          OF_X(while_loop(is_first, counted, std::pair{tensor(0), x}).second),
          OF_X(map(f, unsqueeze(x, 0))[0]),
          OF_X(cond(
              x[1] > 0, f, [](const Tensor& same) { return same; }, x)),
          OF_X(vmap(checkpoint(f))(stack({x, x}))[1])};
}

TEST_CASE("an index masks a singular rule on the other side of a body's edge") {
  const Tensor at = tensor({0.0, 4.0}), slopes = tensor({0.0, 0.25});
  for (const Function& root : in_each_body(OF_X(sqrt(x)))) {
    CHECK(has_derivative(OF_X(root(x)[1]), at, slopes));
    for (const Function& jacobian : both_jacobians(root))
      CHECK(same(jacobian(at), tensor({{inf, 0.0}, {0.0, 0.25}})));
  }
  for (const Function& pick : in_each_body(OF_X(stack({x[1], x[1]})))) {
    CHECK(has_derivative(OF_X(mean(pick(sqrt(x)))), at, slopes));
    CHECK(has_second_derivative(OF_X(mean(pick(sqrt(x)))), at, diag(tensor({0.0, -1.0 / 32}))));
  }
  for (const Function& floor : in_each_body(OF_X(maximum(x, 0))))
    CHECK(has_derivative(OF_X(sum(sqrt(floor(x)))), tensor({-1.0, 4.0}), slopes));
}

TEST_CASE("a carry or a branch that is sometimes constant has no tangent then") {
  // Three steps give sqrt(sqrt(a) + a) + a.
  const Function radical = [](const Tensor& a) {
    return fori_loop(
        3, [&](const Tensor&, const Tensor& c) { return sqrt(c) + a; }, tensor(0.0));
  };
  const double root = std::sqrt(6.0);
  CHECK(has_derivative(radical, 4.0, 1 + 5 / (8 * root)));
  CHECK(has_second_derivative(radical, 4.0, -31 / (384 * root)));

  const Function overflow = [](const Tensor& x) {
    return x + sqrt(cond(
                   x > 1, [&] { return x - 1; }, [] { return tensor(0.0); }));
  };
  CHECK(has_derivative(overflow, 0.5, 1.0));
  CHECK(has_derivative(vmap(overflow), tensor({0.5, 5.0}), diag(tensor({1.0, 1.25}))));

  const Function delayed = [](const Tensor& xs) {
    const auto step = [](const Tensor& before, const Tensor& x) { return std::pair{x, before}; };
    return sum(sqrt(scan(step, tensor(0.0), xs).second));
  };
  CHECK(has_derivative(delayed, tensor({4.0, 0.0}), tensor({0.25, 0.0})));
}

TEST_CASE("a loop that reads some elements of a tensor masks the others") {
  const Function f = [](const Tensor& x) {
    const Tensor roots = sqrt(x);
    return fori_loop(
        2, [&](const Tensor& i, const Tensor& total) { return total + roots[i + 1]; }, tensor(0.0));
  };
  CHECK(has_derivative(f, tensor({0.0, 4.0, 1.0, -1.0}), tensor({0.0, 0.25, 0.5, 0.0})));
}

}  // namespace
}  // namespace lamina::test
