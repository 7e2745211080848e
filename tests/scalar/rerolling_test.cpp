// Long scalar codes under a trace. The eager scalar tape is the reference.
#include "reroll/thresholds.h"
#include "scalar/loops.h"
#include "support/graphs.h"

namespace scalar_loops {
namespace {

using namespace lamina;
using namespace lamina::test;

const std::pair<std::string, Real (*)(const Reals&)> codes[] = {
    {"rod", rod},           {"membrane", membrane},       {"mesh", mesh},
    {"pairs", pair_forces}, {"many chains", many_chains}, {"one chain", one_chain}};

TEST_CASE("a long scalar code becomes a short graph, which does not grow with its size") {
  for (const auto& code : codes) {
    INFO(code.first);
    const Function f = on_reals(code.second);
    const Tensor x = input_of_size(200);
    const std::size_t count = node_count(traced(f, x).graph());
    CHECK(count < 200);
    CHECK(node_count(traced(f, input_of_size(400)).graph()) < count + 10);
    CHECK(near(traced(gradient_of(f), x)(1.1 * x), gradient_of(f)(1.1 * x), 1e-10));
  }
}

TEST_CASE("re-rolled code takes every transform") {
  const Tensor x = input_of_size(200), both = stack({x, 1.1 * x});
  for (const Function f : {on_reals(rod), on_reals(mesh)}) {
    const Function gradient = gradient_of(f);
    CHECK(near(jit(gradient)(x), gradient(x), 1e-10));
    CHECK(near(traced(slope_of(f), x)(x), slope_of(f)(x), 1e-10));
    CHECK(near(traced(vmap(gradient), both)(both), stack({gradient(x), gradient(1.1 * x)}), 1e-10));
    CHECK(near(traced(slope_of(gradient), x)(x), slope_of(gradient)(x), 1e-10));

    const Tensor narrow = traced(gradient, x.to(float32))(x.to(float32));
    CHECK(near(narrow, gradient(x).to(float32), 1e-3));
  }
}

TEST_CASE("a sweep in place keeps its order") {
  const Function gradient = gradient_of(on_reals(sweeps));
  const Tensor x = input_of_size(600);
  CHECK(node_count(traced(on_reals(sweeps), input_of_size(2400)).graph()) <
        node_count(traced(on_reals(sweeps), x).graph()) + 10);
  CHECK(near(traced(gradient, x)(x), gradient(x), 1e-10));
}

TEST_CASE("code with no loops to find has an operator for each operation") {
  const Function gradient = gradient_of(on_reals(tangle));
  const Tensor x = input_of_size(100);
  CHECK(node_count(traced(on_reals(tangle), x).graph()) > 6000);
  CHECK(near(traced(gradient, x)(x), gradient(x), 1e-10));
}

TEST_CASE("a NaN in a cell that the result does not depend on stays out of the gradient") {
  const Function gradient = gradient_of([](const Tensor& start) {
    Reals now = to_reals(start), next = now;
    for (int step = 0; step < 20; ++step) {
      for (std::size_t i = 1; i < now.size(); ++i) next[i] = now[i] + 0.01 * now[i] * now[i - 1];
      now.swap(next);
    }
    return (now[150] * now[170]).tensor();
  });
  Tensor x = input_of_size(200);
  x.at(175) = test::nan;
  CHECK(all(isfinite(gradient(x))).item<bool>());
  CHECK(near(traced(gradient, x)(x), gradient(x)));
}

TEST_CASE("a power with a constant exponent of 0 has no slope, even among other exponents") {
  const Function gradient = gradient_of([](const Tensor& x) {
    Real total = 0;
    for (int i = 0; const Real& each : to_reals(x)) total += pow(sqrt(each), i++ % 3);
    return total.tensor();
  });
  const Tensor x = linspace(0, 1199, 1200);
  CHECK(all(isfinite(gradient(x))).item<bool>());
  CHECK(near(traced(gradient, x)(x), gradient(x)));
}

TEST_CASE("numbers that are arguments keep their precision beside float32 Reals") {
  for (const int steps : {10, 2000}) {
    const auto growth = [steps](const Tensor& x, const Tensor& rate) {
      Real level = to_reals(x)[0], factor = 1;
      const Real h(rate);
      for (int step = 0; step < steps; ++step) {
        factor *= 1 + h;
        level = 0.5 * level + (factor - 1) / h / steps;
      }
      return std::pair{((factor - 1) / h / steps).tensor(), level.tensor()};
    };
    const Tensor x = ones({2}, float32);
    const auto [mean, level] = make_graph(growth)(x, Tensor(1e-9))(x, Tensor(1e-9));
    CHECK(near(mean, tensor(1.0), 1e-5));
    CHECK(near(level, growth(x, 1e-9).second, 1e-5));
  }
}

TEST_CASE("a long record of numbers alone leaves a float32 result float32") {
  const auto scaled = [](const Tensor& x, const Tensor& rate) {
    Real time = 0;
    for (int step = 0; step < 4000; ++step) time += Real(rate);
    return (time * Real(x)).tensor();
  };
  const Tensor x = ones({}, float32);
  CHECK(same(make_graph(scaled)(x, Tensor(0.25))(x, Tensor(0.25)), 1000 * x));
}

TEST_CASE("a record past the limit is refused, and the way out stays within it") {
  struct Lowered {
    Lowered() { detail::scalars::thresholds.most_calls = 5000; }
    ~Lowered() { detail::scalars::thresholds = {}; }
  } const limit;
  const auto pass = [](const Tensor& state) {
    Reals u = to_reals(state);
    for (Real& each : u) each -= 0.01 * sin(each);
    return from_reals(u);
  };
  const Function unrolled = [](const Tensor& state) {
    Reals u = to_reals(state);
    for (int step = 0; step < 100; ++step)
      for (Real& each : u) each -= 0.01 * sin(each);
    return from_reals(u);
  };
  const Tensor x = input_of_size(200);
  CHECK_FAILS(TransformError, jit(unrolled)(x), "5000 operations", "fori_loop", "without jit");
  const Function looped = OF_Z(fori_loop(
      100, [&](Tensor, Tensor u) { return pass(u); }, z));
  CHECK(near(traced(looped, x)(x), unrolled(x)));
}

TEST_CASE("a Real that is still in a record is made before its level ends or is read") {
  const auto after_an_error = [](const Tensor& x) {
    Real kept;
    const auto fails = [&](const Tensor& y) -> Tensor {
      kept = Real(y) * 2;
      throw std::domain_error("stop");
    };
    CHECK_THROWS_AS(grad(fails)(x), std::domain_error);
    return kept.tensor();
  };
  CHECK(same(traced(after_an_error, tensor(3.0))(tensor(4.0)), tensor(8.0)));

  const auto read_afterwards = [](const Tensor& x) {
    const Real square = Real(x) * Real(x);
    CHECK(x.item() == 3);
    return square.tensor();
  };
  CHECK(same(traced(OF_X(x * grad(read_afterwards)(tensor(3.0))), tensor(1.0))(tensor(2.0)),
             tensor(12.0)));
}

}  // namespace
}  // namespace scalar_loops
