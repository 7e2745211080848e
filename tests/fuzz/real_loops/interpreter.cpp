#include "fuzz/real_loops/interpreter.h"

#include <algorithm>
#include <bit>

#include "support/sampler.h"

namespace lamina::test::fuzz::real_loops {
namespace {

using Reals = std::vector<Real>;

int modulo(int number, int size) { return (number % size + size) % size; }

// Arithmetic on such numbers is exact in any order, even in float32, so their ties must be kept.
bool has_few_digits(double x) { return std::abs(x) < 256 && x * 256 == std::trunc(x * 256); }

class Interpreter {
 public:
  Interpreter(const Code& code, const Tensors& inputs, Noise noise)
      : code_(code),
        noise_(noise),
        dtype_(inputs[0].dtype()),
        arrays_(array_count, Reals(code.field_values.size())) {
    arrays_[field] = to_reals(inputs[0]);
    arrays_[parameters] = to_reals(inputs[1]);
  }

  Tensors results() && {
    arrays_[locals].resize(local_count);
    run(code_.commands, arrays_[locals]);
    std::vector<Reals> kept;
    for (const auto [array, count] : code_.results) {
      kept.push_back(arrays_[array]);
      kept.back().resize(std::max(count, 1));
    }
    if (code_.frees_arrays) arrays_.clear();
    Tensors tensors;
    for (std::size_t i = 0; i < kept.size(); ++i)
      tensors.push_back(
          (code_.results[i].count == 0 ? kept[i][0].tensor() : from_reals(kept[i])).to(dtype_));
    return tensors;
  }

 private:
  int position(const Subscript& at, int size) const {
    int sum = at.offset;
    for (const auto [counter, stride, shift, period] : at.terms) {
      const int shifted = (counter < std::ssize(counters_) ? counters_[counter] : 0) + shift;
      sum += stride * (period > 0 ? modulo(shifted, period) : shifted);
    }
    if (at.kind == Subscript::table) return Sampler(sum).integer(0, size);
    return at.kind == Subscript::clamped ? std::clamp(sum, 0, size - 1) : modulo(sum, size);
  }

  Real& cell(const Formula& formula, Reals& own) {
    Reals& array = formula.array == locals ? own : arrays_[formula.array];
    return array[position(formula.at, std::ssize(array))];
  }

  Real disturbed(const Real& x, std::uint64_t key) const {
    return x * (1 + noise_.size * Sampler(key * 1001 + noise_.seed).real(-1, 1));
  }

  // The same value. A derivative's own arithmetic rounds too, and may cancel, as that of x / x
  // does.
  Real with_disturbed_slope(const Real& x) {
    const double value = detail::plain_value(x);
    if (value == 0 || !std::isfinite(value)) return x;
    return x + (disturbed(1, ++error_count_) - 1) * (x - value);
  }

  // Each term of a sum gets an error of its own. Any other function errs alike for equal results,
  // so noise excuses no tie between them, unless C++ computes one and a kernel the other.
  Real with_noise(const RealFunction& function, std::array<Real, 3> x) {
    for (Real& each : x) each = with_disturbed_slope(each);
    // Only the scalar tape knows that an exponent of 0 stays so, which hides a singular base.
    if (function.text.starts_with("pow(") && x[1] == 0 && noise_.seed % 3 == 1) x[1] += noise_.size;
    Real result = function.apply(x[0], x[1], x[2]);
    if (noise_.seed % 3 == 2) return result;  // other values may hide a cancellation of slopes
    // The sign of a NaN is left open, and copysign reads it.
    if (function.kind != RealFunction::test && isnan(result))
      return Sampler(++error_count_ * 1001 + noise_.seed).integer(0, 2) == 0 ? -result : result;
    if (function.kind == RealFunction::either_zero && x[0] == 0 && x[1] == 0)
      return signbit(x[0]) == signbit(x[1]) ? result : x[noise_.seed % 2];
    if (function.kind != RealFunction::rounded && function.kind != RealFunction::sum) return result;
    const auto is_short = [](const Real& each) {
      return has_few_digits(detail::plain_value(each));
    };
    if (is_short(result) && std::ranges::all_of(x, is_short)) return result;
    if (function.kind == RealFunction::sum) {
      for (Real& each : x) each = disturbed(each, ++error_count_);
      return function.apply(x[0], x[1], x[2]);
    }
    const auto bits = std::bit_cast<std::uint64_t>(detail::plain_value(result));
    const std::uint64_t row = &function - real_functions().data();
    return disturbed(result, bits + 2 * row + (detail::is_plain_number(result) ? 1 : 0));
  }

  Real value(const Formula& formula, Reals& own) {
    if (formula.kind == Formula::cell) return cell(formula, own);
    if (formula.kind == Formula::constant)
      return formula.number + position(formula.at, constant_levels) / 4.0;
    std::array<Real, 3> x;
    for (std::size_t i = 0; i < formula.operands.size(); ++i)
      x[i] = value(formula.operands[i], own);
    const RealFunction& function = *formula.function;
    return noise_.size > 0 ? with_noise(function, x) : function.apply(x[0], x[1], x[2]);
  }

  void run_loop(const Command& loop, Reals& own) {
    const int count = loop.count + position(loop.at, loop.size);
    for (counters_.push_back(0); counters_.back() < count; ++counters_.back()) run(loop.body, own);
    counters_.pop_back();
  }

  void run_lift(const Command& lift, Reals& own) {
    const auto function = [&](Reals passed) {
      run(lift.body, passed);
      passed.resize(lift.count);
      return passed;
    };
    std::ranges::copy(lift_branches(function)(own), own.begin());
  }

  // False if it has met a `leave`.
  bool run(const Commands& commands, Reals& own) {
    return std::ranges::all_of(commands, [&](const Command& each) { return run(each, own); });
  }

  bool run(const Command& command, Reals& own) {
    const std::vector<Formula>& formulas = command.formulas;
    const auto array = arrays_.begin() + command.array;
    const auto choose = [&](bool holds) { return run(holds ? command.body : command.other, own); };
    switch (command.kind) {
      case Command::assign: cell(formulas[0], own) = value(formulas[1], own); break;
      case Command::loop: run_loop(command, own); break;
      case Command::when: return choose(position(command.at, command.size) == 0);
      case Command::rotate:
        std::rotate(array, array + command.count - 1, array + command.count);
        break;
      case Command::to_tensor:
        cell(formulas[0], own) = Real(cell(formulas[0], own).tensor().to(dtype_));
        break;
      case Command::round_trip: *array = to_reals(from_reals(*array).to(dtype_)); break;
      case Command::lift: run_lift(command, own); break;
      case Command::branch: return choose(value(formulas[0], own) != 0);
      case Command::leave: return false;
      case Command::raise: throw Raised{command.count};
    }
    return true;
  }

  const Code& code_;
  const Noise noise_;
  const DType dtype_;  // each tensor is converted to it, since constants alone make float64
  std::vector<Reals> arrays_;
  std::vector<int> counters_;
  std::uint64_t error_count_ = 0;
};

}  // namespace

Tensors results_of(const Code& code, const Tensors& inputs, Noise noise) {
  return Interpreter(code, inputs, noise).results();
}

}  // namespace lamina::test::fuzz::real_loops
