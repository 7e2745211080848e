#include "fuzz/comparisons.h"

#include <algorithm>
#include <cmath>

namespace lamina::test::fuzz {
namespace {

using Function = std::function<Tensors(const Tensors&)>;
using Computation = std::function<Tensors(Manner)>;

constexpr double rounding_tolerance = 1e-9, difference_tolerance = 1e-6;

// The largest difference, relative to the largest element of its tensor. NaN is infinitely far.
double distance(const Tensors& actual, const Tensors& expected) {
  double largest = actual.size() == expected.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < actual.size() && largest < HUGE_VAL; ++i) {
    if (actual[i].shape() != expected[i].shape() || actual[i].dtype() != expected[i].dtype())
      return HUGE_VAL;
    if (actual[i].numel() == 0) continue;
    const Tensor wide = expected[i] * 1.0;
    const double error = amax(abs(actual[i] - wide)).item() / (1 + amax(abs(wide)).item());
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

std::string listed(const Tensors& tensors) {
  std::string text;
  for (const Tensor& each : tensors) text += to_string(each) + "\n";
  return text;
}

// The simplest reading that draws the program's random numbers.
Manner simplest(const Program& program) {
  return {has_trait(program.steps, draws) ? Reading::unstaged : Reading::plain};
}

Function seeded(const Program& program, Manner manner) {
  return [&program, manner](const Tensors& inputs) {
    manual_seed(1);
    return run(program, inputs, manner);
  };
}

Function differentiable_part(const Program& program, Manner manner) {
  return [whole = seeded(program, manner)](const Tensors& inputs) {
    return differentiable_only(whole(inputs));
  };
}

// `reference` gives the expected values, or their like. If errors far below the difference move it
// as far, the point is ill-conditioned, or at a tie that only rounding decides.
Finding judged(const Program& program, const std::string& kind, const Tensors& actual,
               const Tensors& expected, const Computation& reference,
               double tolerance = rounding_tolerance) {
  const double error = distance(actual, expected);
  if (error <= tolerance) return {};
  Manner manner = simplest(program);
  const Tensors exact = reference(manner);
  if (distance(exact, exact) > 0) return {Finding::undecided};
  for (manner.noise = 1; manner.noise <= 12; ++manner.noise)
    if (distance(reference(manner), exact) > std::min(error / 20, 1e-3))
      return {Finding::undecided};
  return {Finding::disagrees, kind, listed(actual) + "against\n" + listed(expected)};
}

// Shrinking makes programs that are not valid. Those that are must not throw.
Finding guarded(const Program& program, const std::string& kind,
                const std::function<Finding()>& compare) {
  try {
    return compare();
  } catch (const std::exception& error) {
    try {
      seeded(program, {Reading::plain})(inputs_of(program));
    } catch (const Error&) {
      return {Finding::undecided};
    }
    const std::string message = error.what();
    return {Finding::disagrees, kind + " throws " + message.substr(0, message.find(':')),
            message + "\n"};
  }
}

Tensor inner_product(const Tensors& a, const Tensors& b) {
  Tensor total = tensor(0.0);
  for (std::size_t i = 0; i < a.size(); ++i) total = total + sum(real(conj(a[i]) * b[i]));
  return total;
}

Tensors combined(double a, Tensors x, double b, const Tensors& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = a * x[i] + b * y[i];
  return x;
}

Jitted<Function> compiled(const Function& f, bool is_dynamic) {
  return jit(f, {.dynamic_shapes = is_dynamic, .strict = true});
}

Finding compiled_alone(const Program& program, bool is_dynamic) {
  const std::string kind =
      is_dynamic ? "jit with dynamic shapes against eager" : "jit against eager";
  return guarded(program, kind, [&] {
    const Tensors x = inputs_of(program), expected = seeded(program, {})(x);
    manual_seed(1);
    const Tensors actual =
        compiled([&](const Tensors& at) { return run(program, at); }, is_dynamic)(x);
    return judged(program, kind, actual, expected,
                  [&](Manner manner) { return seeded(program, manner)(x); });
  });
}

// Which programs' results differ when all are compiled as one function.
std::vector<bool> differences_together(const std::vector<Program>& programs, bool is_dynamic) {
  Tensors x;
  for (const Program& program : programs)
    for (const Tensor& each : inputs_of(program)) x.push_back(each);
  const Function together = [&](const Tensors& inputs) {
    Tensors outputs;
    auto next = inputs.begin();
    for (const Program& program : programs) {
      for (const Tensor& each : run(program, Tensors(next, next + std::ssize(program.inputs))))
        outputs.push_back(each);
      next += std::ssize(program.inputs);
    }
    return outputs;
  };
  manual_seed(1);
  const Tensors expected = together(x);
  manual_seed(1);
  const Tensors actual = compiled(together, is_dynamic)(x);
  std::vector<bool> differs;
  std::size_t next = 0;
  for (const Program& program : programs) {
    differs.push_back(false);
    for (const std::size_t end = next + program.outputs.size(); next < end; ++next)
      if (distance({actual[next]}, {expected[next]}) > rounding_tolerance) differs.back() = true;
  }
  return differs;
}

}  // namespace

Finding against_plain(const Program& program) {
  const std::string kind = "as written against plain";
  return guarded(program, kind, [&]() -> Finding {
    const Tensors x = inputs_of(program), actual = seeded(program, {})(x);
    if (distance(x, inputs_of(program)) > 0) return {Finding::disagrees, "an input changed"};
    const Computation reference = [&](Manner manner) { return seeded(program, manner)(x); };
    return judged(program, kind, actual, reference(simplest(program)), reference);
  });
}

Finding forward_against_reverse(const Program& program) {
  const std::string kind = "reverse against forward";
  return guarded(program, kind, [&] {
    const Tensors x = inputs_of(program), v = Sampler(2).like(x);
    const auto [y, pullback] = vjp(differentiable_part(program, {}), x);
    const Tensors u = Sampler(3).like(y), actual = {inner_product(pullback(u), v)};
    const Computation forward = [&](Manner manner) {
      return Tensors{inner_product(u, jvp(differentiable_part(program, manner), x, v).second)};
    };
    return judged(program, kind, actual, forward({}), forward);
  });
}

Finding against_differences(const Program& program) {
  const std::string kind = "forward against finite differences";
  if (has_trait(program.steps, hides_slope)) return {Finding::undecided};
  return guarded(program, kind, [&]() -> Finding {
    constexpr double h = 1e-6;
    const Tensors x = inputs_of(program), v = Sampler(2).like(x);
    const auto slope_at = [&](double shift, Manner manner) {
      return jvp(differentiable_part(program, manner), combined(1, x, shift, v), v).second;
    };
    const auto quotient = [&, f = differentiable_part(program, simplest(program))](double step) {
      return combined(0.5 / step, f(combined(1, x, step, v)), -0.5 / step,
                      f(combined(1, x, -step, v)));
    };
    const Tensors actual = slope_at(0, {}), expected = quotient(h);
    const double error = distance(actual, expected);
    if (error <= difference_tolerance) return {};
    // At a jump the quotient depends on the step, and at a kink the slope depends on the side.
    for (const double step : {0.37 * h, -2.3 * h})
      if (distance(quotient(step), expected) >= error / 20 ||
          distance(slope_at(step, {}), actual) >= error / 20)
        return {Finding::undecided};
    return judged(
        program, kind, actual, expected, [&](Manner manner) { return slope_at(0, manner); },
        difference_tolerance);
  });
}

std::vector<Finding> compiled_against_eager(const std::vector<Program>& programs, bool is_dynamic) {
  if (programs.size() == 1) return {compiled_alone(programs[0], is_dynamic)};
  std::vector<bool> differs(programs.size(), true);
  std::string thrown;
  try {
    differs = differences_together(programs, is_dynamic);
  } catch (const std::exception& error) {
    thrown = error.what();
  }
  std::vector<Finding> findings(programs.size());
  for (std::size_t i = 0; i < programs.size(); ++i)
    if (differs[i]) findings[i] = compiled_alone(programs[i], is_dynamic);
  if (std::ranges::count(findings, Finding::disagrees, &Finding::outcome) > 0) return findings;
  for (std::size_t i = 0; i < programs.size(); ++i)
    if (differs[i] && findings[i].outcome == Finding::agrees)
      findings[i] = {Finding::disagrees, "jit against eager, only with the rest of its batch",
                     thrown};
  return findings;
}

std::size_t source_size(const Program& program, bool is_dynamic) {
  return compiled([&](const Tensors& x) { return run(program, x); }, is_dynamic)
      .source(inputs_of(program))
      .size();
}

}  // namespace lamina::test::fuzz
