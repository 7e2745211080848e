// Derivatives inside derivatives, and what exceptions and threads do to them.
#include <future>
#include <thread>

#include "support/derivatives.h"

namespace lamina::test {
namespace {

using Differentiate = Function (*)(const Function&);
constexpr Differentiate both_modes[] = {gradient_of, slope_of};

Tensor on_worker(const std::function<Tensor()>& work) {
  return std::async(std::launch::async, work).get();
}

TEST_CASE("a fourth derivative is right in all sixteen orders of the two modes") {
  for (int order = 0; order < 16; ++order) {
    INFO("order ", order);
    Function f = OF_X(x * exp(2.0 * x));
    for (int depth = 0; depth < 4; ++depth) f = both_modes[order >> depth & 1](f);
    CHECK(near(f(tensor(0.5)), 40 * std::exp(1.0)));  // (16 x + 32) exp(2 x)
  }
}

TEST_CASE("an inner derivative takes a captured variable as a constant") {
  for (const Differentiate inner : both_modes) {
    // d/dy (x y²) at y = x is 2 x².
    const Function f = [inner](const Tensor& x) {
      return inner([&](const Tensor& y) { return x * y * y; })(x);
    };
    CHECK(has_derivative(f, 3.0, 12.0));
    CHECK(has_second_derivative(f, 3.0, 4.0));

    const Function only_captured = [inner](const Tensor& x) {
      return x + inner([&](const Tensor&) { return x; })(x);
    };
    CHECK(has_derivative(only_captured, 3.0, 1.0));
  }
}

TEST_CASE("a tensor left over from an inner derivative still carries the outer one") {
  for (const Differentiate inner : both_modes) {
    const Function f = [inner](const Tensor& x) {
      Tensor kept;
      inner([&](const Tensor& y) { return kept = y * y; })(x);
      return kept * x;
    };
    CHECK(has_derivative(f, 2.0, 12.0));
  }
}

TEST_CASE("detach stops every level") {
  CHECK(has_second_derivative(OF_X(x * x * detach(x * x)), 3.0, 18.0));
}

TEST_CASE("derivatives nest deeper than any fixed stack of levels") {
  for (const Differentiate mode : both_modes) {
    // The slope of y ↦ y f(x) is f(x), so each round adds a level and changes nothing.
    Function f = OF_X(x * x);
    for (int depth = 0; depth < 200; ++depth) {
      f = [mode, inner = std::make_shared<Function>(std::move(f))](const Tensor& x) {
        return mode([&](const Tensor& y) { return y * (*inner)(x); })(tensor(1.0));
      };
    }
    CHECK(same(mode(f)(tensor(3.0)), 6.0));
  }
}

TEST_CASE("an exception from an inner derivative leaves the outer one working") {
  for (const Differentiate inner : both_modes) {
    const Function f = [inner](const Tensor& x) {
      Tensor total = x * x;
      const Function failing = [&](const Tensor& y) -> Tensor {
        total += y;
        throw std::logic_error("the user's own");
      };
      CHECK_FAILS(std::logic_error, inner(failing)(x), "the user's own");
      CHECK_FAILS(IndexError, total.at(0) = x);
      return total;
    };
    CHECK(has_derivative(f, 3.0, 7.0));
  }
}

TEST_CASE("work handed to another thread is an error, never a silent zero") {
  for (const Differentiate mode : both_modes) {
    const Function f = [](const Tensor& x) { return on_worker([&] { return x * x; }); };
    CHECK_FAILS(TransformError, mode(f)(tensor(3.0)), "thread");
    const Function nested = [mode](const Tensor& x) {
      return on_worker([&] { return mode([&](const Tensor& y) { return x * y; })(tensor(1.0)); });
    };
    CHECK_FAILS(TransformError, mode(nested)(tensor(3.0)), "thread");
  }
  Tape tape;
  CHECK_FAILS(TransformError, on_worker([&] { return tape.watch(1.0); }), "thread");
}

TEST_CASE("another thread may work on constants, and take derivatives of its own") {
  const Function f = [](const Tensor& x) {
    const Tensor constant = detach(x);
    const Function slope = gradient_of([](const Tensor& y) { return y * y; });
    return x * on_worker([&] { return slope(constant); });
  };
  CHECK(has_derivative(f, 3.0, 6.0));
}

TEST_CASE("threads may share one gradient function and one pullback") {
  const Function gradient = gradient_of(OF_X(sum(x * x)));
  const Function pullback = vjp(OF_X(x * x), counting({100})).second;
  Tensors totals(4, zeros({100}));
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        const Tensor own = full({100}, i, float64);
        for (int round = 0; round < 200; ++round) totals[i] += gradient(own) + pullback(own);
      });
    }
  }
  CHECK(same(stack(totals), 400.0 * outer(counting({4}), 1.0 + counting({100}))));
}

}  // namespace
}  // namespace lamina::test
