// The mode that is derived from a custom rule is right, or refused.
#include "support/graphs.h"

namespace lamina::test {
namespace {

using DerivativeRule = std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)>;
using TwoTensors = std::tuple<Tensor, Tensor>;

// The rule whose result is this expression of the input `x` and the derivative `d`.
#define OF_D(...)                                                     \
  DerivativeRule([=]([[maybe_unused]] const Tensor& x, const Tensor&, \
                     [[maybe_unused]] const Tensor& d) -> Tensor { return __VA_ARGS__; })

DerivativeRule times(double factor) { return OF_D(factor * d); }

Function square_by_jvp(const DerivativeRule& rule) {
  return custom_function(OF_X(detach(x * x))).with_jvp(rule);
}
Function square_by_vjp(const DerivativeRule& rule) {
  return custom_function(OF_X(detach(x * x))).with_vjp(rule);
}

// x / 2 + x / 4 + ..., until a term is small.
Tensor halves_to_tolerance(const Tensor& x) {
  using State = std::pair<Tensor, Tensor>;
  return while_loop([](const State& s) { return any(abs(s.second) > 1e-15); },
                    [](const State& s) {
                      return State{s.first + s.second, s.second / 2};
                    },
                    State{zeros_like(x), x / 2})
      .first;
}

Tensor halves_in_cpp(const Tensor& x) {
  Tensor total = zeros_like(x);
  for (Tensor term = x / 2; abs(term) > 1e-15; term = term / 2) total = total + term;
  return total;
}

// A function that cannot be seen into, with rules that give it the slope 2.
Function sealed(const Function& f) {
  return custom_function(f).opaque(OF_X(x)).with_jvp(times(2)).with_vjp(times(2));
}

TEST_CASE("a rule that is not linear serves its own mode, and the other is refused") {
  const Function doubled_square =
      custom_function(OF_X(2 * x * x)).with_jvp(OF_D(4 * x * d)).with_vjp(OF_D(4 * x * d));
  const auto root = implicit_root([](const Tensor& v, const Tensor& p) { return v * v - p; },
                                  [](const Tensor&, const Tensor& p) { return sqrt(p); });
  const std::vector<DerivativeRule> rules = {
      OF_D(2 * x * d * d), OF_D(2 * x / d), OF_D(2 * x * abs(d)), OF_D(clamp(8 * x * d, -6, 6)),
      OF_D(2 * x * detach(d)), OF_D(2 * x * d.to(int64)), OF_D(where(d == 0, 0, 2 * x * d)),
      OF_D(cond(d != 0, OF_Z(2 * x * z), OF_Z(zeros_like(z)), d)),
      OF_D(cond(x > 0, OF_Z(2 * x * z * z), OF_Z(z), d)), OF_D(halves_to_tolerance(2 * x * d)),
      OF_D(halves_in_cpp(2 * x * d)),
      OF_D(2 * x *
           fori_loop(
               2, [&](const Tensor&, const Tensor& c) { return c * d; }, ones({}))),
      OF_D(checkpoint(OF_Z(2 * x * z * z))(d)), OF_D(aot_function(OF_Z(2 * x * z * z))(d)),
      OF_D(2 * x * linalg::solve(reshape(1 + d, {1, 1}), 2 * ones({1}))[0]),
      OF_D(2 * x * root(1.0, d)), OF_D(x * doubled_square(d)),
      OF_D(x * vmap(doubled_square)(stack({d, d}))[0]), OF_D(x * sealed(OF_Z(2 * abs(z)))(d)),
      OF_D(x * sealed(OF_Z(2 * sqrt(z)))(d)),
      // These have a constant term.
      OF_D(2 * x), OF_D(x * d + x),
      OF_D(fori_loop(
          1, [&](const Tensor&, const Tensor& c) { return c + x * d; }, x)),
      OF_D(x * custom_function(OF_Z(z + 1)).with_jvp(times(1))(d))};
  const Tensor at = tensor(3.0);
  for (const DerivativeRule& rule : rules) {
    INFO("rule ", &rule - rules.data());
    const Function pushed = square_by_jvp(rule), pulled = square_by_vjp(rule);
    CHECK(near(slope_of(pushed)(at), tensor(6.0)));
    CHECK(near(gradient_of(pulled)(at), tensor(6.0)));
    for (const Function& derived :
         {gradient_of(pushed), slope_of(pulled), Function(aot_function(gradient_of(pushed))),
          gradient_of(OF_X(sum(vmap(pushed)(stack({x, x}))))), slope_of(checkpoint(pulled))})
      CHECK_FAILS(TransformError, derived(at), "not linear", "with_jvp and with_vjp");
  }
  CHECK_FAILS(TransformError, grad(square_by_jvp(OF_D(x * sin(d))))(3.0), "jvp rule", "sin");
  CHECK_FAILS(TransformError, jit(grad(square_by_jvp(OF_D(2 * x))))(3.0), "not 0");
}

TEST_CASE("a linear rule may do anything with its inputs, and keeps both modes") {
  const Function twice = OF_X(2 * x);
  const auto quotient =
      implicit_root([](const Tensor& v, const Tensor& a, const Tensor& b) { return a * v - b; },
                    [](const Tensor&, const Tensor& a, const Tensor& b) { return b / a; });
  const std::vector<DerivativeRule> rules = {
      OF_D(where(x > 0, 2 * x * d, 0)), OF_D(cond(x > 0, OF_Z(2 * x * z), OF_Z(zeros_like(z)), d)),
      OF_D(x * fori_loop((x * 0 + 2).to(int64),
                         [&](const Tensor&, const Tensor& c) { return c + d; }, zeros_like(d))),
      OF_D(sum(map(OF_Z(x * z), stack({d, d})))), OF_D(x * checkpoint(twice)(d)),
      OF_D(x * aot_function(twice)(d)), OF_D(2 * x * (d + 1) - 2 * x),
      OF_D(quotient(0.0, 1 / x, 2 * d)), OF_D(jvp(OF_Z(z * z), x, d).second),
      OF_D(vjp(OF_Z(z * z), x).second(d)), OF_D(x * custom_function(twice)(d)),
      OF_D(x * sealed(twice)(d)),
      OF_D(2 * x * custom_function(halves_to_tolerance).with_vjp(times(1))(d)),
      // The rule of a function that is applied to the derivative does not say what it does to that.
      OF_D(x * custom_function(twice).with_vjp(times(-1))(d)),
      OF_D((static_cast<void>(abs(d)), 2 * x * d))};
  for (const DerivativeRule& rule : rules) {
    INFO("rule ", &rule - rules.data());
    for (const Function& f : {square_by_jvp(rule), square_by_vjp(rule)}) {
      CHECK(has_derivative(f, 3.0, 6.0));
      CHECK(has_derivative(aot_function(f), 3.0, 6.0));
      CHECK(has_second_derivative(f, 3.0, 2.0));
    }
  }
}

TEST_CASE("a rule may use any linear operator") {
  const Tensor a = counting({4, 4}) / 16 + eye(4), spd = matmul(a, transpose(a, 0, 1));
  const Tensor places = tensor({2, 0, 2, 1});
  const std::vector<Function> operators = {
      OF_X(x - mean(x)),
      OF_X(cumsum(flip(x, 0), 0)),
      OF_X(roll(x, 1, 0)),
      OF_X(x[places]),
      OF_X(index_add(zeros({4}), 0, places, x)),
      OF_X(cat({diff(x), zeros({1})})),
      OF_X(einsum("ij,j->i", a, x)),
      OF_X(x * 0 + trace(outer(x, a[0]))),
      OF_X(x.to(float32).to(float64)),
      OF_X(lerp(x, 3 * x, 0.25)),
      OF_X(interp(a[0], counting({4}), x)),
      OF_X(imag(fft::fft(x))),
      OF_X(fft::irfft(fft::rfft(x) * Complex(1, 2))),
      OF_X(linalg::solve(a, x)),
      OF_X(linalg::lstsq(a, x)),
      OF_X(flatten(linalg::solve_triangular(triu(a), unsqueeze(x, 1), true))),
      OF_X(flatten(cholesky_solve(unsqueeze(x, 1), linalg::cholesky(spd)))),
      OF_X(flatten(nn::conv1d(reshape(x, {1, 1, 4}), reshape(a[0][0], {1, 1, 1}))))};
  for (const Function& f : operators) {
    INFO("operator ", &f - operators.data());
    const Function blind = custom_function(OF_X(detach(f(x)))).with_jvp(OF_D(f(d)));
    const Tensor at = ones({4}), expected = jacfwd(f)(at);
    CHECK(near(jacrev(blind)(at), expected, 1e-6));
    CHECK(near(aot_function(jacrev(blind))(at), expected, 1e-6));
  }
}

TEST_CASE("only the results that are needed must be linear") {
  const auto clip = [](const TwoTensors& in, const Tensor&, const Tensor& d) {
    return TwoTensors{2 * d, std::get<1>(in) + d * d};
  };
  const auto f = custom_function([](const Tensor& a, const Tensor&) { return a; }).with_vjp(clip);
  CHECK(has_derivative(OF_X(f(x, tensor(5.0))), 1.0, 2.0));
  CHECK_FAILS(TransformError, slope_of(OF_X(f(tensor(5.0), x)))(tensor(1.0)), "not linear");

  const auto product = [](const TwoTensors&, const Tensor&, const TwoTensors& d) {
    return std::get<0>(d) * std::get<1>(d);
  };
  const auto g =
      custom_function([](const Tensor& a, const Tensor&) { return a; }).with_jvp(product);
  CHECK_FAILS(TransformError, grad(OF_X(g(x, x)))(1.0), "not linear");
}

TEST_CASE("a complex rule may conjugate, but not take a modulus") {
  const Tensor at = tensor(Complex(3, 4));
  const auto conjugate = custom_function(OF_X(detach(conj(x))));
  CHECK(same(vjp(conjugate.with_jvp(OF_D(conj(d))), at).second(at), conj(at)));
  CHECK_FAILS(TransformError, vjp(conjugate.with_jvp(OF_D(abs(d) * abs(d) / d)), at).second(at),
              "not linear");
}

// a⁻¹ b. Its body has no derivative in a, so any that is found comes from the rule.
Tensor solve_by_own_rule(const Tensor& a, const Tensor& b) {
  const auto rule = [](const TwoTensors& in, const Tensor& y, const TwoTensors& d) {
    return solve_by_own_rule(std::get<0>(in), std::get<1>(d) - matmul(std::get<0>(d), y));
  };
  const auto body = [](const Tensor& m, const Tensor& v) { return linalg::solve(detach(m), v); };
  return custom_function(body).with_jvp(rule)(a, b);
}

TEST_CASE("a jvp rule that applies its own function to the tangent has derivatives of any order") {
  const auto loss_by = [](Tensor (*solve)(const Tensor&, const Tensor&)) {
    return OF_X(sum(sin(solve(tensor({{2.0, 1.0}, {0.0, 3.0}}) + outer(x, x * x), exp(x)))));
  };
  const Function f = loss_by(solve_by_own_rule),
                 plain =
                     loss_by([](const Tensor& a, const Tensor& b) { return linalg::solve(a, b); });
  const Tensor at = tensor({0.3, -0.7}), curvature = hessian(plain)(at);
  CHECK(has_derivative(f, at, grad(plain)(at)));
  CHECK(has_second_derivative(f, at, curvature, 1e-10));
  CHECK(has_second_derivative(gradient_of(f), at, jacfwd(hessian(plain))(at), 1e-10));
  CHECK(has_second_derivative(OF_X(sum(vmap(f)(unsqueeze(x, 0)))), at, curvature, 1e-10));
  CHECK(has_second_derivative(OF_X(sum(map(f, unsqueeze(x, 0)))), at, curvature, 1e-10));
  CHECK(near(jit(hessian(f))(at), curvature));
}

Tensor blind_double(const Tensor& input) {
  return custom_function(OF_X(detach(2 * x))).with_jvp(OF_D(blind_double(d)))(input);
}

TEST_CASE("a function that cannot be transposed, and is its own rule, needs both rules") {
  CHECK(same(slope_of(blind_double)(tensor(1.0)), 2.0));
  CHECK_FAILS(TransformError, grad(blind_double)(1.0), "calls the function itself", "with_vjp");
}

#undef OF_D

}  // namespace
}  // namespace lamina::test
