#include "fuzz/scripts.h"

namespace lamina::test::fuzz {
namespace {

template <class T>
using Variables = std::array<T, 3>;

void run_line(const Script& script, const Line& line, Variables<Tensor>& variables) {
  Tensor& target = variables[line.target];
  line.statement.on_tensors(target, variables[line.source]);
  if (script.add_noise) target = script.add_noise(target);
}

// The two kinds of number that scalar code runs on.
struct TensorScalars {
  using Number = Tensor;

  static Tensors split(const Tensor& x) { return unbind(flatten(x)); }
  static Tensor joined(const Tensors& numbers) { return stack(numbers); }
  static Tensor as_tensor(const Tensor& number) { return number; }
  static Tensor zero(DType dtype) { return zeros({}, dtype); }
  static void run(const Flow&, const Script& script, Variables<Tensor>& variables) {
    for (const Line& line : script.lines) run_line(script, line, variables);
  }
};

struct RealScalars {
  using Number = Real;

  static std::vector<Real> split(const Tensor& x) { return to_reals(x); }
  static Tensor joined(const std::vector<Real>& numbers) { return from_reals(numbers); }
  static Tensor as_tensor(const Real& number) { return number.tensor(); }
  static Real zero(DType) { return 0; }
  static void run(const Flow& flow, const Script& script, Variables<Real>& variables) {
    for (const Line& line : script.lines) {
      const auto changed = [&](Real a, const Real& b) {
        line.statement.on_reals(a, b);
        return a;
      };
      Real &a = variables[line.target], &b = variables[line.source];
      if (flow.can_read || line.statement.text.find("if (") == std::string_view::npos)
        line.statement.on_reals(a, b);
      else a = lift_branches(changed)(a, b);
    }
  }
};

// The third variable is left out, so that some of what is recorded reaches no result.
template <class Scalars, class T = typename Scalars::Number>
T outcome(const Flow& flow, const Script& script, Variables<T> variables) {
  Scalars::run(flow, script, variables);
  return variables[0] + 0.5 * variables[1];
}

template <class Scalars, class T = typename Scalars::Number>
Tensor in_cpp_loop(const Flow& flow, Loop loop, const Script& script, const Tensor& x,
                   const Tensor& y) {
  const std::vector<T> xs = Scalars::split(x), ys = Scalars::split(y);
  const std::size_t count = xs.size();
  // The accumulators have one more, which stays a constant.
  std::vector<T> results(loop == Loop::assembled ? count + 1 : count, Scalars::zero(x.dtype()));
  T carry = xs.back();
  for (std::size_t i = 0; i < count; ++i) {
    const bool carries = loop == Loop::chained || loop == Loop::scanned;
    const T result = outcome<Scalars>(
        flow, script, {xs[i], ys[i % ys.size()], carries ? carry : xs[count - 1 - i]});
    if (carries) carry = 0.5 * sin(result);
    if (loop == Loop::summed) results[0] += result;
    else if (loop != Loop::assembled) results[i] = result;
    else results[i / 2] += result, results[(3 * i + 1) % count] -= result * xs[i];
  }
  if (loop == Loop::summed) return Scalars::as_tensor(results[0] / static_cast<double>(count));
  return loop == Loop::assembled ? Scalars::joined(results)
                                 : reshape(Scalars::joined(results), x.shape());
}

Tensor in_staged_loop(const Flow& flow, Loop loop, const Script& script, const Tensor& x,
                      const Tensor& y) {
  const Tensor xs = flatten(x), ys = recycled(y, xs.shape());
  const auto each = [&](const Tensor& first, const Tensor& second, const Real& third) {
    return outcome<RealScalars>(flow.without_reads(), script, {Real(first), Real(second), third});
  };
  const auto lane = [&](const Tensor& first, const Tensor& second, const Tensor& third) {
    return each(first, second, Real(third));
  };
  const auto step = [&](const Real& carry, const Tensors& row) {
    const Real result = each(row[0], row[1], carry);
    return std::pair{0.5 * sin(result), result.tensor()};
  };
  return reshape(loop == Loop::mapped ? vmap(lane)(xs, ys, flip(xs, 0)).tensor()
                                      : scan(step, Real(xs[-1]), Tensors{xs, ys}).second,
                 x.shape());
}

}  // namespace

Tensor scalar_code(const Flow& flow, Loop loop, const Script& script, const Tensor& x,
                   const Tensor& y) {
  if (x.shape().numel() == 0 || y.shape().numel() == 0)
    throw ShapeError("scalar_code: it needs an element");
  if (flow.reading == Reading::plain) return in_cpp_loop<TensorScalars>(flow, loop, script, x, y);
  if (loop == Loop::mapped || loop == Loop::scanned)
    return in_staged_loop(flow, loop, script, x, y);
  return in_cpp_loop<RealScalars>(flow, loop, script, x, y);
}

Tensor overwritten(const Flow& flow, const Script& script, const Tensor& x) {
  const Tensor start = recycled(x, {overwritten_side, overwritten_side});
  Variables<Tensor> variables = {start, start * 0.5, ramp(start.shape(), x) + 0.5};
  Tensors copies;
  for (const Line& line : script.lines) {
    if (flow.reading == Reading::plain)
      copies.insert(copies.end(), variables.begin(), variables.end());
    run_line(script, line, variables);
  }
  return (std::move(variables[0]) + std::move(variables[1]) + std::move(variables[2])) * cos(start);
}

Tensor with_nans_hidden(const Script& script, const Tensor& x) {
  const Tensor start = recycled(x, {3, 3}), shift = ramp(start.shape(), x);
  Variables<Tensor> variables = {start + shift, flip(start, 1) - shift, 2 * sin(start)};
  for (const Line& line : script.lines) run_line(script, line, variables);
  const auto shown = [](const Tensor& y) { return where(isnan(y), hidden_nan, y * tanh(y)); };
  return cat({shown(variables[0]), shown(variables[1])});
}

}  // namespace lamina::test::fuzz
