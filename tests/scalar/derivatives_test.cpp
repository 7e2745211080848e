// Reals that are numbers with a weight, against Reals that hold tensors, as they do under a vmap.
#include "support/derivatives.h"

#include <cfenv>
#include <thread>

namespace differentiated_code {
namespace {

using namespace lamina;
using namespace lamina::test;
using lamina::test::nan;
using Reals = std::vector<Real>;

Function on_tensors(const std::function<Real(const Reals&)>& f) {
  return [f](const Tensor& x) { return f(to_reals(x)).tensor(); };
}

Tensor in_general(const Function& f, const Tensor& x) { return vmap(f)(unsqueeze(x, 0))[0]; }

Tensor slopes_forward(const Function& f, const Tensor& x) {
  Tensors slopes;
  for (const Tensor& axis : unbind(eye(x.size(0)))) slopes.push_back(jvp(f, x, axis).second);
  return stack(slopes);
}

Tensor slopes_on_tape(const Function& f, const Tensor& x) {
  Tape tape;
  const Tensor watched = tape.watch(x);
  return detach(tape.gradient(f(watched), watched));
}

Verdict agrees_with_general(const std::function<Real(const Reals&)>& code, const Tensor& x) {
  const Function f = on_tensors(code);
  const Tensor reverse = in_general(grad(f), x),
               forward = in_general([&](const Tensor& y) { return slopes_forward(f, y); }, x);
  for (const auto& [name, actual, expected] :
       {std::tuple{"value", grad_and_value(f)(x).second, in_general(f, x)},
        {"grad", grad(f)(x), reverse},
        {"Tape", slopes_on_tape(f, x), reverse},
        {"jvp", slopes_forward(f, x), forward}})
    if (const Verdict verdict = near(actual, expected, 1e-11); !verdict)
      return {name + (" at " + to_string(x)) + ": " + verdict.complaint};
  return {};
}

#define CHECK_BOTH_PATHS(...)                                 \
  for (const auto& [a, b] : points)                           \
  CHECK(agrees_with_general(                                  \
      [](const Reals& all) -> Real {                          \
        [[maybe_unused]] const Real &x = all[0], &y = all[1]; \
        return __VA_ARGS__;                                   \
      },                                                      \
      tensor({a, b})))

TEST_CASE("each function of Real has the slopes of its tensor operators") {
  const std::pair<double, double> points[] = {{0.3, 1.7}, {-0.6, 2.5}, {0.9, 3.0}};
  CHECK_BOTH_PATHS((x + y) * (x - y) / (2 - x) - 3 / y + -x * 0.5 + (x * x - x) / x);
  CHECK_BOTH_PATHS(exp(x) * exp2(y) + expm1(x * y) + log(y) * log2(y) + log10(y) * log1p(x));
  CHECK_BOTH_PATHS(sin(x) * cos(y) + tan(x) + asin(x) * acos(x) * atan(y) + sqrt(y) * abs(x));
  CHECK_BOTH_PATHS(sinh(x) * cosh(y) + tanh(x * y) + asinh(x) * acosh(y) * atanh(x) +
                   erf(x) * erfc(y));
  CHECK_BOTH_PATHS(pow(y, x) + pow(x, 2) + pow(x, 3) + pow(2, x) + pow(y, y) + atan2(x, y) +
                   hypot(x, y));
  CHECK_BOTH_PATHS(lgamma(y) + tgamma(x) + cbrt(x) + hypot(x, y, x * y) + fma(x, y, x) +
                   lerp(x, y, x));
  CHECK_BOTH_PATHS(fmod(y, x + 0.01) + remainder(y, x + 0.01) * copysign(y, x) + fdim(y, x) +
                   fdim(x, y));
  CHECK_BOTH_PATHS(min(x, y) + 2 * max(x, y) + 3 * fmin(x, y) + 5 * fmax(x, y) + nextafter(x, y) +
                   ldexp(x, 3));
  CHECK_BOTH_PATHS(x * (floor(y) + ceil(y) + trunc(y) + round(y) + nearbyint(y) + logb(y)));
}

TEST_CASE("both paths agree at kinks, ties and singular points") {
  const std::pair<double, double> points[] = {{0.0, 0.0}, {0.0, 1.0}, {1.0, 1.0}, {-1.0, 0.0}};
  CHECK_BOTH_PATHS(abs(x) + hypot(x, y) + atan2(x, y) + copysign(x, y));
  CHECK_BOTH_PATHS(min(x, y) + 2 * max(x, y) + 4 * fmin(x, y) + 8 * fmax(x, y) + 16 * fdim(x, y));
  CHECK_BOTH_PATHS(pow(abs(x), y) + pow(x, 0) + pow(x, 2) + pow(sqrt(abs(x)), 0));
  CHECK_BOTH_PATHS(sqrt(abs(x)) + y);
  CHECK_BOTH_PATHS(cos(sqrt(x * y)));
  CHECK_BOTH_PATHS((sqrt(x) + y) * (sqrt(x) + y));
  CHECK_BOTH_PATHS(max(1 + y, sqrt(x * x + y * y) / (x + y)) + fmax(log(y), x) + fmin(nan, x));
}

TEST_CASE("what nothing reaches stays out of the tensors before and after the Reals") {
  const Function second_root = [](const Tensor& x) { return (2 * to_reals(sqrt(x))[1]).tensor(); };
  CHECK(same(grad(second_root)(tensor({0.0, 4.0})), tensor({0.0, 0.5})));
  const Function roots = [](const Tensor& x) {
    const Reals r = to_reals(x);
    return from_reals({sqrt(r[0]) + r[1], sqrt(r[1]), 1});
  };
  const Tensor at = tensor({0.0, 4.0}), jacobian = tensor({{inf, 1.0}, {0.0, 0.25}, {0.0, 0.0}});
  CHECK(same(jacrev(roots)(at), jacobian));
  CHECK(same(jacfwd(roots)(at), jacobian));
  CHECK(same(grad([&](const Tensor& x) { return roots(x)[1]; })(at), jacobian[1]));
  CHECK(same(jvp([&](const Tensor& x) { return sqrt(roots(x) - 1)[2]; }, at, ones({2})).second,
             tensor(0.0)));
}

// Reals and tensors take turns, and later Reals read those of every earlier turn.
Tensor alternating(const Tensor& x) {
  const Reals first = to_reals(x);
  Reals now = first;
  Real total = 0;
  for (int turn = 0; turn < 4; ++turn) {
    for (std::size_t i = 0; i < now.size(); ++i) now[i] = sin(now[i] * first[i]) + 0.1 * total;
    total += now[turn] * Real(x[turn]);
    now = to_reals(tanh(roll(from_reals(now), 1, 0)) * x * total.tensor());
  }
  now.push_back(total);
  return from_reals(now);
}

TEST_CASE("Reals and tensors may take turns") {
  const Tensor x = linspace(0.2, 1.4, 9), jacobian = in_general(jacrev(alternating), x);
  CHECK(near(jacrev(alternating)(x), jacobian));
  CHECK(near(jacrev(alternating, {.chunk_size = 3})(x), jacobian));
  CHECK(near(slopes_forward(alternating, x), transpose(jacobian, 0, 1)));
  CHECK(near(slopes_on_tape([](const Tensor& y) { return sum(alternating(y)); }, x),
             sum(jacobian, 0)));
}

TEST_CASE("a pullback through Reals takes every transform") {
  const Tensor x = linspace(0.2, 1.4, 5), jacobian = in_general(jacrev(alternating), x);
  const auto pullback = vjp(alternating, x).second;
  const Function pull = [&](const Tensor& cotangent) { return pullback(cotangent); };
  const Tensor cotangent = linspace(-1, 2, 6), transposed = transpose(jacobian, 0, 1);
  CHECK(near(jit(pull)(cotangent), matmul(transposed, cotangent)));
  CHECK(near(jacfwd(pull)(cotangent), transposed));
  CHECK(near(jacrev(pull)(cotangent), transposed));
  CHECK(near(hessian([&](const Tensor& c) { return sum(square(pull(c))) / 2; })(cotangent),
             matmul(jacobian, transposed)));
  CHECK(near(vmap(vmap(pull))(reshape(eye(6), {2, 3, 6})), reshape(jacobian, {2, 3, 5})));
}

TEST_CASE("a custom rule may be a pullback through Reals, and still gives the other mode") {
  const Function f = on_tensors([](const Reals& x) { return x[0] * sin(x[1]); });
  const auto custom = custom_function(f).with_vjp(
      [f](const Tensor& x, const Tensor&, const Tensor& seed) { return vjp(f, x).second(seed); });
  const Tensor x = tensor({2.0, 0.0});
  CHECK(same(jacfwd(custom)(x), tensor({0.0, 2.0})));
}

TEST_CASE("Reals of different levels are told apart") {
  // d/dx of x * d/dy (x y^2) at y = 3 is 12 x.
  const auto outer = [](const Real& x) {
    return x * grad([&](const Real& y) { return sin(x) * 0 + x * y * y; })(Real(3));
  };
  CHECK(grad(outer)(Real(2)) == 24);
  CHECK(jvp(outer, Real(2), Real(1)).second == 24);
  const auto forward = [](const Real& x) {
    return x * jvp([&](const Real& y) { return x * y * y; }, Real(3), Real(1)).second;
  };
  CHECK(grad(forward)(Real(2)) == 24);
  CHECK(jvp(forward, Real(2), Real(1)).second == 24);

  const auto loss = [](const Tensor& w, const Tensor& x) {
    const Reals r = to_reals(w);
    return (r[0] * r[1] * Real(x) + 2 * r[1]).tensor();
  };
  CHECK(same(vmap(grad(loss), {.in_dims = {none, 0}})(tensor({2.0, 3.0}), tensor({1.0, 10.0})),
             tensor({{3.0, 4.0}, {30.0, 22.0}})));
}

TEST_CASE("a Real that outlives its derivative is its value") {
  Real kept = 1;
  const auto f = [&](const Real& x) {
    Real result = kept * x * x + kept * kept;
    kept = x * x + x;
    return result;
  };
  CHECK(grad(f)(Real(2)) == 4);
  CHECK(grad(f)(Real(1)) == 12);
  CHECK(jvp(f, Real(3), Real(1)).second == 12);
  CHECK(jvp(f, Real(1), Real(1)).second == 24);
  CHECK(static_cast<double>(kept * kept) == 4);
  CHECK(same(from_reals({kept, 1}), tensor({2.0, 1.0})));
}

TEST_CASE("a traced body sees what it does to a Real that it captured") {
  const auto scaled = [](const Real& x) {
    return fori_loop(
        3, [&](const Tensor&, const Real& carry) { return carry * (2 * x); }, Real(tensor(1.0)));
  };
  CHECK(grad(scaled)(Real(2)) == 96);
  const auto writes = [](Real x) {
    fori_loop(
        3, [&](const Tensor&, const Tensor& carry) { return x *= 2, carry; }, tensor(1.0));
    return x;
  };
  CHECK_THROWS_AS(grad(writes)(Real(2)), TransformError);
}

TEST_CASE("lift_branches and a custom rule may capture a differentiated Real") {
  const auto lifted = [](const Real& a) {
    const auto each = [&](const Tensor& r) {
      const Real y = a * Real(r);
      return (y > 1 ? y : y * y).tensor();
    };
    return Real(sum(vmap(lift_branches(each))(tensor({0.25, 2.0}))));
  };
  CHECK(grad(lifted)(Real(2)) == 2.25);
  CHECK(jvp(lifted, Real(2), Real(1)).second == 2.25);

  const auto ruled = [](const Real& a) {
    const auto rule = [a](const Tensor&, const Tensor&, const Tensor& change) {
      return change * (a * a).tensor();
    };
    return Real(custom_function([](const Tensor& x) { return x * 2; }).with_jvp(rule)(a.tensor()));
  };
  CHECK(jvp(ruled, Real(3), Real(1)).second == 9);
  CHECK(grad(ruled)(Real(3)) == 9);
}

TEST_CASE("a result is refused if it was made after a read, even by a constant factor") {
  const Function logged = [](const Tensor& x) {
    const Reals r = to_reals(x);
    const Real result = r[0] * r[1] / 2;
    CHECK(x[0].item() == 3);
    return result.tensor();
  };
  const Function cut_short = [](const Tensor& x) {
    const Reals r = to_reals(x);
    const Real product = r[0] * r[1];
    return (product * x[0].item()).tensor();
  };
  const Tensor x = tensor({3.0, 4.0});
  for (const auto& slopes : {slopes_forward, slopes_on_tape,
                             +[](const Function& f, const Tensor& at) { return grad(f)(at); }}) {
    CHECK(same(slopes(logged, x), tensor({2.0, 1.5})));
    CHECK_FAILS(TransformError, slopes(cut_short, x), "was made after");
  }
}

#if defined(__GLIBC__) && defined(__x86_64__)
TEST_CASE("an infinite slope does not set off the host's traps") {
  const Function f = on_tensors([](const Reals& x) { return sqrt(x[0]) + x[1] * sqrt(x[0]); });
  feenableexcept(FE_DIVBYZERO | FE_INVALID);
  const Tensor reverse = grad(f)(tensor({0.0, 1.0})),
               forward = slopes_forward(f, tensor({0.0, 1.0}));
  fedisableexcept(FE_ALL_EXCEPT);
  CHECK(same(reverse, tensor({inf, 0.0})));
  CHECK(same(forward, reverse));
}
#endif

// Each round reads what other threads made in the round before.
Real relaxed(Reals u, std::size_t threads) {
  for (int round = 0; round < 6; ++round) {
    Reals next(u.size());
    std::vector<std::jthread> workers;
    for (std::size_t t = 0; t < threads; ++t)
      workers.emplace_back([&, t] {
        for (std::size_t i = t; i < u.size(); i += threads)
          next[i] =
              sin(u[i] * u[(i + 1) % u.size()]) + (u[i] > 0.5 ? u[(i + 7) % u.size()] : u[0]) / 3;
      });
    workers.clear();
    u = std::move(next);
  }
  Real total = 0;
  for (const Real& each : u) total += each * each;
  return total;
}

TEST_CASE("threads may share a tape, or a direction") {
  const Tensor x = linspace(0, 1, 20'000);
  const Function serial = on_tensors([](const Reals& u) { return relaxed(u, 1); }),
                 shared = on_tensors([](const Reals& u) { return relaxed(u, 4); });
  const Tensor expected = grad(serial)(x);
  CHECK(near(jvp(shared, x, cos(x)).second, dot(expected, cos(x)), 1e-10));
  CHECK(near(grad(shared)(x), expected, 1e-10));
  CHECK(near(slopes_on_tape(shared, x), expected, 1e-10));
}

TEST_CASE("threads may each have a tape, and a worker cannot make a tensor of another's Real") {
  Real kept;
  grad([&](const Real& x) {
    std::jthread([&] { CHECK_FAILS(TransformError, (x * x).tensor(), "another thread"); }).join();
    return kept = x * x;
  })(Real(2));
  std::vector<double> totals(4);
  std::vector<std::jthread> workers;
  workers.reserve(totals.size());
  for (double& total : totals)
    workers.emplace_back([&] {
      for (int i = 0; i < 200; ++i)
        total += grad(on_tensors([&](const Reals& x) { return kept * x[0] * x[1]; }))(ones({2}))[0]
                     .item();
    });
  workers.clear();
  CHECK(totals == std::vector<double>(4, 800));
}

}  // namespace
}  // namespace differentiated_code
