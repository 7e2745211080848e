#include "fuzz/real_loops/trials.h"

#include "fuzz/functions.h"
#include "fuzz/real_loops/drawn_thresholds.h"
#include "fuzz/real_loops/interpreter.h"
#include "fuzz/real_loops/kernels.h"
#include "fuzz/real_loops/printing.h"
#include "fuzz/real_loops/pruning.h"
#include "fuzz/real_loops/verdicts.h"

namespace lamina::test::fuzz::real_loops {
namespace {

Tensors followed_by(Tensors front, const Tensors& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

// Tangents or cotangents. For some seeds half are zeros, which must hide a singular slope.
Tensors weights_like(const Tensors& tensors, std::uint64_t seed) {
  Dice dice(seed);
  const bool has_zeros = dice.one_in(4);
  Tensors weights;
  for (const Tensor& each : tensors) {
    std::vector<double> numbers(each.numel());
    for (double& number : numbers)
      number = has_zeros && dice.one_in(2) ? 0 : (dice.below(200) - 99.5) / 64;
    weights.push_back(tensor(numbers, each.shape()).to(each.dtype()));
  }
  return weights;
}

Function with_gradient(const Function& f, std::uint64_t seed) {
  return [f, seed](const Tensors& x) {
    const auto [y, pullback] = vjp(f, x);
    return followed_by(y, pullback(weights_like(y, seed)));
  };
}

Function with_tangents(const Function& f, std::uint64_t seed) {
  return [f, seed](const Tensors& x) {
    const auto [y, tangents] = jvp(f, x, weights_like(x, seed + 1));
    return followed_by(y, tangents);
  };
}

Function transformed(const Trial& trial, const Function& f, Reading reading) {
  switch (trial.transform) {
    case Transform::none: return f;
    case Transform::jvp: return with_tangents(f, trial.seed);
    case Transform::vmap_of_vjp: return over_lanes(with_gradient(f, trial.seed), reading);
    case Transform::jvp_of_vjp: return with_tangents(with_gradient(f, trial.seed), trial.seed);
    default: return with_gradient(f, trial.seed);
  }
}

Tensors point_of(const Trial& trial) {
  const Code& code = trial.code;
  const Tensors x{tensor(code.field_values, code.grid).to(trial.precision),
                  tensor(code.parameter_values).to(trial.precision)};
  return trial.transform == Transform::vmap_of_vjp ? lanes_around(x, 2) : x;
}

Function interpreted(const Trial& trial, Noise noise = {}) {
  return [&trial, noise](const Tensors& x) { return results_of(trial.code, x, noise); };
}

// What goes inside the trace.
Function inner_function(const Trial& trial) {
  if (trial.transform == Transform::vjp_of_the_trace) return interpreted(trial);
  return transformed(trial, interpreted(trial), Reading::as_written);
}

DrawnThresholds thresholds_of(const Trial& trial) {
  return DrawnThresholds(trial.has_default_thresholds ? std::nullopt : std::optional(trial.seed));
}

Tensors traced_results(const Trial& trial, const Tensors& x) {
  const DrawnThresholds drawn = thresholds_of(trial);
  const Function inner = inner_function(trial);
  const Function traced =
      trial.jit ? Function(jit(inner, *trial.jit)) : Function(make_graph(inner)(x));
  return trial.transform == Transform::vjp_of_the_trace ? with_gradient(traced, trial.seed)(x)
                                                        : traced(x);
}

Numbers numbers_of(const Trial& trial, const Function& f) {
  Numbers numbers;
  try {
    for (const Tensor& each : f(point_of(trial)))
      numbers.tensors.push_back(each.to(float64).to_vector());
  } catch (const Raised& raised) {
    // Lanes throw in no fixed order.
    numbers.raised = trial.transform == Transform::vmap_of_vjp ? 1 : raised.number;
  }
  return numbers;
}

std::string description_of(const Trial& trial) {
  constexpr std::array transforms = {"values",      "vjp",        "jvp",
                                     "vmap of vjp", "jvp of vjp", "vjp from outside"};
  const std::string tracer = !trial.jit ? "make_graph" : trial.jit->strict ? "strict jit" : "jit";
  return "loops over Reals by " + tracer + ", for the " +
         transforms[static_cast<int>(trial.transform)] + " in " + to_string(trial.precision);
}

}  // namespace

std::vector<Trial> draw_trials(std::uint64_t seed, bool compiles) {
  Dice dice(seed * 7 + 3);
  const bool is_large = dice.one_in(16);
  std::vector<Trial> trials(2, {seed, draw_code(is_large, dice), is_large});
  trials[1].transform = Transform::jvp;
  // Eager Reals are tensors in float32 and in a second derivative, which is slow.
  Trial other = trials[0];
  other.transform = static_cast<Transform>(dice.one_of({0, 1, 2, 3, 3, is_large ? 1 : 4, 5}));
  if (!is_large && dice.one_in(4)) other.precision = float32;
  if (dice.one_in(2)) trials.push_back(other);
  other.jit = JitOptions{.strict = dice.one_in(2)};
  if (compiles) trials.push_back(other);
  return trials;
}

std::size_t source_size(const Trial& trial) {
  const DrawnThresholds drawn = thresholds_of(trial);
  try {
    return jit(inner_function(trial), *trial.jit).source(point_of(trial)).size();
  } catch (...) {
    return 0;  // The comparison will report it.
  }
}

Finding finding_of(const Trial& trial) {
  const auto eager = [&](Noise noise) {
    return numbers_of(trial, transformed(trial, interpreted(trial, noise), Reading::plain));
  };
  Finding finding;
  try {
    const Numbers actual =
        numbers_of(trial, [&](const Tensors& x) { return traced_results(trial, x); });
    finding =
        verdict_on(actual, eager,
                   {trial.code.results.size(), trial.precision == float32 ? in_float32 : in_float64,
                    trial.precision == float64 && trial.transform != Transform::jvp_of_vjp});
  } catch (const std::exception& error) {
    const std::string message = error.what();
    finding = {Finding::disagrees, "it throws " + message.substr(0, message.find(':')),
               message + "\n"};
  }
  finding.kind = description_of(trial) + ": " + finding.kind;
  return finding;
}

std::string report_of(const Trial& trial, Finding finding) {
  const auto still_fails = [&](const Code& code) {
    Trial changed = trial;
    changed.code = code;
    const Finding found = finding_of(changed);
    if (found.kind != finding.kind) return false;
    finding = found;
    return true;
  };
  const Code small = pruned(trial.code, still_fails, trial.jit ? 100 : 1000);
  return "// Seed " + std::to_string(trial.seed) + ": " + finding.kind + "\n/*\n" + as_text(small) +
         "thresholds: " + thresholds_of(trial).text() + "\n" + finding.details + "*/\n";
}

}  // namespace lamina::test::fuzz::real_loops
