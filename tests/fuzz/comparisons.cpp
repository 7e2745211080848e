#include "fuzz/comparisons.h"

#include <lamina/cpu.h>

#include "fuzz/functions.h"

namespace lamina::test::fuzz {
namespace {

Function differentiable(const Program& program, Manner manner) {
  return differentiable_part(seeded(function_of(program, manner)));
}

// One number, which depends on each output.
Function loss_of(const Program& program, Manner manner) {
  return [f = differentiable(program, manner)](const Tensors& x) {
    const Tensors y = f(x);
    return Tensors{inner_product(directions_like(y, 3), y)};
  };
}

Function gradient_of(const Function& loss) {
  return grad([loss](const Tensors& x) { return sum(loss(x)[0]); });
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Finding against_plain(const Program& program, const std::string& name) {
  const Tensors x = inputs_of(program);
  const Computation values = [&](Manner manner) { return seeded(function_of(program, manner))(x); };
  const Tensors actual = values({});
  if (distance(x, inputs_of(program)) > 0) return {Finding::disagrees, "an input changed"};
  return judged(program, name, actual, values(simplest(program)), values);
}

Finding reverse_against_forward(const Program& program, const std::string& name) {
  const Tensors x = inputs_of(program), v = directions_like(x, 2);
  const Computation forward = [&](Manner manner) {
    return pushed_forward(loss_of(program, manner), v)(x);
  };
  return judged(program, name, {inner_product(gradient_of(loss_of(program, {}))(x), v)},
                forward({}), forward);
}

Finding against_differences(const Program& program, const std::string& name) {
  constexpr double h = 1e-6;
  constexpr Accuracy accuracy{1e-6, in_float64.noise};
  const Tensors x = inputs_of(program), v = directions_like(x, 2);
  const auto slope_at = [&](double shift, Manner manner) {
    return pushed_forward(differentiable(program, manner), v)(combined(1, x, shift, v));
  };
  const auto quotient = [&, f = differentiable(program, simplest(program))](double step) {
    return combined(0.5 / step, f(combined(1, x, step, v)), -0.5 / step,
                    f(combined(1, x, -step, v)));
  };
  const Tensors actual = slope_at(0, {}), expected = quotient(h);
  const double error = distance(actual, expected);
  if (error <= accuracy.tolerance) return {};
  // At a jump the quotient depends on the step, and at a kink the slope depends on the side.
  for (const double step : {0.37 * h, -2.3 * h})
    if (distance(quotient(step), expected) >= error / 20 ||
        distance(slope_at(step, {}), actual) >= error / 20)
      return {Finding::undecided};
  return judged(
      program, name, actual, expected, [&](Manner manner) { return slope_at(0, manner); },
      accuracy);
}

// The expected values are rounded to float32, so a result that was widened is a difference too.
Finding float32_against_float64(const Program& program, const std::string& name) {
  const auto values_and_gradient = [&](const Tensors& x, Manner manner) {
    const Function f = differentiable(program, manner);
    return joined(f(x), pulled_back(f)(x));
  };
  const Tensors narrow = inputs_of(program, float32);
  Tensors wide = narrow;
  for (Tensor& each : wide) each = each.to(float64);
  const Computation reference = [&](Manner manner) {
    Tensors results = values_and_gradient(wide, manner);
    for (Tensor& each : results) each = each.to(is_complex(each.dtype()) ? complex64 : float32);
    return results;
  };
  return judged(program, name, values_and_gradient(narrow, {.precision = float32}), reference({}),
                reference, in_float32);
}

Finding second_order(const Program& program, const std::string& name) {
  const Tensors x = inputs_of(program), v = directions_like(x, 2), w = directions_like(x, 4);
  const Function loss = loss_of(program, {}), gradient = gradient_of(loss),
                 slope = pushed_forward(loss, v);
  const Tensors actual = {pushed_forward(slope, w)(x)[0], inner_product(gradient_of(slope)(x), w),
                          inner_product(pushed_forward(gradient, v)(x), w),
                          inner_product(vjp(gradient, x).second(v), w)};
  const Computation reference = [&](Manner manner) {
    return Tensors(actual.size(),
                   pushed_forward(pushed_forward(loss_of(program, manner), v), w)(x)[0]);
  };
  return judged(program, name, actual, reference(simplest(program)), reference);
}

// Of the values, of the gradient, and inside the gradient.
Finding vmap_against_loop(const Program& program, const std::string& name) {
  const Tensors x = lanes_around(inputs_of(program), 2);
  const Computation batched = [&](Manner manner) {
    manner.can_read = false;
    const auto mapped = [&](const Function& f) { return over_lanes(f, manner.reading); };
    const Function f = function_of(program, manner), part = differentiable_part(f);
    return joined(joined(mapped(f)(x), mapped(pulled_back(part))(x)), pulled_back(mapped(part))(x));
  };
  return judged(program, name, batched({}), batched(simplest(program)), batched);
}

Finding pattern_against_jacobian(const Program& program, const std::string& name) {
  const Tensors x = inputs_of(program);
  const auto flattened = [](const Tensors& tensors) {
    Tensors parts = {zeros({0})};
    for (const Tensor& each : tensors) {
      parts.push_back(flatten(real(each)));
      if (is_complex(each.dtype())) parts.push_back(flatten(imag(each)));
    }
    return cat(parts);
  };
  const auto flat_function = [&](Manner manner) -> Body {
    return [&, manner](const Tensor& flat) {
      Tensors inputs;
      std::int64_t start = 0;
      for (const Tensor& each : x) {
        inputs.push_back(reshape(narrow(flat, 0, start, each.numel()), each.shape()));
        start += each.numel();
      }
      return flattened(differentiable_only(run(program, inputs, manner)));
    };
  };
  const Tensor at = flattened(x);
  const Computation jacobian = [&](Manner manner) {
    return Tensors{jacfwd(flat_function(manner))(at)};
  };
  const Tensors dense = jacobian(simplest(program));
  const Tensor pattern = to_dense(sparse_jacobian(flat_function({.can_read = false})).pattern(at));
  return judged(program, name, {dense[0] * pattern}, dense, jacobian);
}

// Each side's vectors and threads then begin and end at other elements.
Finding threads_and_layouts(const Program& program, const std::string& name) {
  const auto on_threads = [&](int count, const Tensors& x, Manner manner) {
    struct Restorer {
      ~Restorer() { set_num_threads(before); }
      int before = num_threads();
    } const restorer;
    set_num_threads(count);
    const Function f = seeded(function_of(program, manner));
    return joined(f(x), pulled_back(differentiable_part(f))(x));
  };
  const Tensors x = inputs_of(program);
  Tensors moved = x;
  for (std::size_t i = 0; i < x.size(); ++i)
    moved[i] = program.inputs[i].layout == Layout::dense ? select(stack({x[i], x[i]}, -1), -1, 1)
                                                         : contiguous(x[i]);
  const Computation reference = [&](Manner manner) { return on_threads(1, moved, manner); };
  return judged(program, name, on_threads(3, x, {}), reference({}), reference);
}

std::int64_t size_of_inputs(const Program& program) {
  std::int64_t size = 0;
  for (const Input& each : program.inputs) size += each.shape.numel().value();
  return size;
}

bool any_program(const Program& /*program*/) { return true; }
bool shows_slope(const Program& program) { return !has_trait(program.steps, hides_slope); }
// Another dtype or a loop in place of vmap would draw other numbers.
bool draws_nothing(const Program& program) { return !has_trait(program.steps, draws); }
// A program with transforms of its own is already such a test, and would cost many times more.
bool is_untransformed(const Program& program) {
  return draws_nothing(program) && !has_trait(program.steps, is_transform) &&
         size_of_inputs(program) < 500;
}
bool has_small_jacobian(const Program& program) {
  return draws_nothing(program) && size_of_inputs(program) < 10;
}
bool is_wide(const Program& program) { return size_of_inputs(program) >= 500; }

}  // namespace

const std::vector<Comparison>& eager_comparisons() {
  static const std::vector<Comparison> comparisons = {
      {plain_comparison, any_program, against_plain},
      {"reverse against forward", any_program, reverse_against_forward},
      {differences_comparison, shows_slope, against_differences},
      {float32_comparison, draws_nothing, float32_against_float64},
      {"second derivatives in all four modes", is_untransformed, second_order},
      {"vmap against a loop", is_untransformed, vmap_against_loop},
      {"sparse pattern against the Jacobian", has_small_jacobian, pattern_against_jacobian},
      {"three threads against one, in other layouts", is_wide, threads_and_layouts}};
  return comparisons;
}

}  // namespace lamina::test::fuzz
