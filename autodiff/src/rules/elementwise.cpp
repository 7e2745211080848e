// The partial derivatives of the elementwise primitives, which serve both modes.
#include <lamina/operators/elementwise.h>

#include <cmath>
#include <numbers>
#include <string_view>

#include "operators/extremes.h"
#include "rules/rule.h"

// ROW(name, t times the partial in x, the same in y). The operands are x and y, and the result is
// `out`; the tape saves those that a formula names. A formula uses t once, and `zero` is no term.
// They are arranged so that no step overflows or cancels where the derivative itself does not.
// clang-format off
#define LAMINA_PARTIALS(ROW)                                                                       \
  ROW(neg,           -t,                                    zero)                                  \
  ROW(structural,    t,                                     zero)                                  \
  ROW(abs,           t * sign(x),                           zero)                                  \
  ROW(square,        t * x * 2,                             zero)                                  \
  ROW(reciprocal,    -(t * out * out),                      zero)                                  \
  ROW(sqrt,          t / out * 0.5,                         zero)                                  \
  ROW(rsqrt,         t * (out / x) * -0.5,                  zero)                                  \
  ROW(exp,           t * out,                               zero)                                  \
  ROW(exp2,          t * out * ln2,                         zero)                                  \
  ROW(expm1,         t * exp(x),                            zero)                                  \
  ROW(log,           t / x,                                 zero)                                  \
  ROW(log2,          t / x * log2e,                         zero)                                  \
  ROW(log10,         t / x * log10e,                        zero)                                  \
  ROW(log1p,         t / (x + 1.0),                         zero)                                  \
  ROW(sin,           t * cos(x),                            zero)                                  \
  ROW(cos,           t * -sin(x),                           zero)                                  \
  ROW(tan,           t * (square(out) + 1.0),               zero)                                  \
  ROW(asin,          t / cosine_for_sine(x),                zero)                                  \
  ROW(acos,          t / -cosine_for_sine(x),               zero)                                  \
  ROW(atan,          t / (square(x) + 1.0),                 zero)                                  \
  ROW(sinh,          t * cosh(x),                           zero)                                  \
  ROW(cosh,          t * sinh(x),                           zero)                                  \
  ROW(tanh,          t * tanh_slope(x),                     zero)                                  \
  ROW(asinh,         t / hypot_with_one(x),                 zero)                                  \
  ROW(acosh,         t / (root_of(x, -1) * root_of(x, 1)),  zero)                                  \
  ROW(atanh,         t / ((1.0 - x) * (1.0 + x)),           zero)                                  \
  ROW(sigmoid,       t * sigmoid_slope(x),                  zero)                                  \
  ROW(tanh_slope,    t * (tanh(x) * out * -2.0),            zero)                                  \
  ROW(sigmoid_slope, t * (tanh(x * -0.5) * out),            zero)                                  \
  ROW(erf,           t * (gaussian(x) * erf_scale),         zero)                                  \
  ROW(erfc,          t * (gaussian(x) * -erf_scale),        zero)                                  \
  ROW(add,           t,                                     t)                                     \
  ROW(sub,           t,                                     -t)                                    \
  ROW(mul,           t * y,                                 t * x)                                 \
  ROW(div,           t / y,                                 t * -(out / y))                        \
  ROW(remainder,     t,                                     t * -floor_divide(x, y))               \
  ROW(fmod,          t,                                     t * -round((x - out) / y))             \
  ROW(pow,           times_power_slope(t, x, y),            t * (out * log_of_base(x, y)))         \
  ROW(maximum,       halved_if(x == y, t),                  halved_if(x == y, t))                  \
  ROW(minimum,       halved_if(x == y, t),                  halved_if(x == y, t))                  \
  ROW(atan2,         t * over_squared_radius(y, x),         t * -over_squared_radius(x, y))        \
  ROW(hypot,         t * (x / nonzero_radius(out)),         t * (y / nonzero_radius(out)))         \
  ROW(copysign,      t * (sign(x) * sign(out)),             zero)                                  \
  ROW(logaddexp,     t * sigmoid(lead(x, y)),               t * sigmoid(lead(y, x)))               \
  ROW(xlogy,         t * log(one_if(x == 0 && y <= 0, y)),  t * (x / one_if(x == 0 && y == 0, y)))
// clang-format on

namespace lamina::detail {
namespace {

using std::numbers::ln2, std::numbers::log10e, std::numbers::log2e;
constexpr double erf_scale = 2 * std::numbers::inv_sqrtpi;

Tensor one_if(Tensor condition, const Tensor& x) { return where(std::move(condition), 1, x); }
Tensor gaussian(const Tensor& x) { return exp(-square(x)); }

// The root of x + shift. A complex sum would lose the sign of a zero imaginary part, which says
// which side of a branch cut x is on.
Tensor root_of(const Tensor& x, double shift) {
  return sqrt(is_complex(x.dtype()) ? complex(real(x) + shift, imag(x)) : x + shift);
}
Tensor cosine_for_sine(const Tensor& x) {
  return is_complex(x.dtype()) ? root_of(-x, 1) * root_of(x, 1) : sqrt((1.0 - x) * (1.0 + x));
}
Tensor hypot_with_one(const Tensor& x) {
  return is_complex(x.dtype()) ? cosine_for_sine(complex(-imag(x), real(x))) : hypot(x, 1.0);
}

// 1 - tanh² and s(1 - s) would cancel to 0 in the tails.
Tensor tanh_slope(const Tensor& x) {
  return is_complex(x.dtype()) ? 1.0 - square(tanh(x)) : bind(Primitive::tanh_slope, {x});
}
Tensor sigmoid_slope(const Tensor& x) {
  return is_complex(x.dtype()) ? sigmoid(x) * sigmoid(-x) : bind(Primitive::sigmoid_slope, {x});
}

// x^0 is constant even at 0, where y x^(y - 1) would be 0 times infinity.
Tensor times_power_slope(Tensor t, const Tensor& x, const Tensor& y) {
  const std::optional<double> number = known_number(y);
  if (!number) return std::move(t) * (y * pow(x, one_if(x == 0 && y == 0, y - 1)));
  return *number == 0 ? Tensor() : std::move(t) * (pow(x, *number - 1) * y);
}

// 0^y is flat wherever it is finite.
Tensor log_of_base(const Tensor& x, const Tensor& y) {
  const std::optional<double> number = known_number(x);
  return log(number && *number != 0 ? x : one_if(x == 0 && real(y) >= 0, x));
}

// Tied operands get half each.
Tensor halved_if(Tensor tied, const Tensor& t) { return where(std::move(tied), t * 0.5, t); }

bool selects(const PrimalCall& primal) {
  return primal.primitive == Primitive::maximum || primal.primitive == Primitive::minimum;
}
// Where a selection leaves that input out.
Tensor is_beaten(const PrimalCall& primal, std::size_t input) {
  return (primal.primitive == Primitive::maximum) == (input == 0) ? primal.x() < primal.y()
                                                                  : primal.y() < primal.x();
}

// At the origin the slope is taken as 0, which dividing by infinity gives. That infinity is 1 / 0
// and not a constant, so that the next derivative is NaN: a curvature of 0 would be wrong for r².
Tensor nonzero_radius(const Tensor& radius) {
  return where(radius == 0, reciprocal(radius), radius);
}
Tensor over_squared_radius(const Tensor& a, const Tensor& b) {
  const Tensor radius = hypot(a, b), divisor = where(radius == 0, HUGE_VAL, radius);
  return a / divisor / divisor;
}

// a - b, where equal infinities are level.
Tensor lead(const Tensor& a, const Tensor& b) { return where(a == b && isinf(a), 0, a - b); }

// Hands its tensor on at its one use, so that the buffer can be reused.
struct Once {
  operator Tensor() const { return std::move(tensor); }
  Tensor& tensor;
};

struct Zero {
  operator Tensor() const { return {}; }
};
constexpr Zero zero;

constexpr bool names(std::string_view formula, std::string_view name) {
  const auto is_in_name = [&](std::size_t i) {
    return i < formula.size() && (formula[i] == '_' || (formula[i] >= 'a' && formula[i] <= 'z'));
  };
  for (std::size_t i = formula.find(name); i != std::string_view::npos;
       i = formula.find(name, i + 1))
    if (!is_in_name(i - 1) && !is_in_name(i + name.size())) return true;
  return false;
}

struct Partial {
  using Function = Tensor (*)(Once t, const Tensor& x, const Tensor& y, const Tensor& out);

  constexpr Partial() = default;
  constexpr Partial(std::string_view formula, Function times)
      : function(times),
        reads((names(formula, "x") ? reads_x : 0) | (names(formula, "y") ? reads_y : 0) |
              (names(formula, "out") ? reads_output : 0)) {}

  Tensor operator()(Tensor t, const PrimalCall& primal) const {
    return function({t}, primal.x(), primal.y(), primal.output());
  }

  Function function = nullptr;
  Reads reads = 0;
};

#define LAMINA_PARTIAL(formula)                                         \
  Partial(#formula,                                                     \
          []([[maybe_unused]] Once t, [[maybe_unused]] const Tensor& x, \
             [[maybe_unused]] const Tensor& y,                          \
             [[maybe_unused]] const Tensor& out) -> Tensor { return formula; })
#define LAMINA_ROW(name, in_x, in_y) \
  table[static_cast<std::size_t>(Primitive::name)] = {LAMINA_PARTIAL(in_x), LAMINA_PARTIAL(in_y)};

constexpr auto partials = [] {
  std::array<std::array<Partial, 2>, formula_count> table;
  LAMINA_PARTIALS(LAMINA_ROW)
  return table;
}();

const std::array<Partial, 2>& partials_of(Primitive primitive) {
  return partials[static_cast<std::size_t>(primitive)];
}

Tangent push_selection(const PrimalCall& primal, Duals inputs) {
  const bool is_whole =
      inputs[0].tangent && inputs[1].tangent && !inputs[0].mask && !inputs[1].mask;
  Tangent total;
  for (const std::size_t i : {0, 1}) {
    if (!inputs[i].tangent) continue;
    const Tensor beaten = is_beaten(primal, i);
    Tensor term = partials_of(primal.primitive)[i](inputs[i].take_tangent(), primal);
    total = sum_of(std::move(total),
                   {zeroed_inside(beaten, std::move(term)),
                    is_whole ? Tensor() : both_masks(!beaten, inputs[i].take_mask())});
  }
  return total;
}

Tangent push(const PrimalCall& primal, Duals inputs) {
  if (selects(primal)) return push_selection(primal, inputs);
  Tangent total;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].tangent) continue;
    const Partial& partial = partials_of(primal.primitive)[i];
    Tangent term{partial(inputs[i].take_tangent(), primal), inputs[i].take_mask()};
    total = sum_of(std::move(total), guarded(std::move(term), primal, inputs, partial.reads));
  }
  return total;
}

void pull_one(std::size_t which, const PrimalCall& primal, Cotangent&& term,
              const Accumulator& input) {
  const Partial& partial = partials_of(primal.primitive)[which];
  // A constant partial commutes with the sum over broadcast axes, which leaves it less to do.
  if (partial.reads != 0) term.zeroed = false;
  else if (term.value.dim() > 0) term = reduced_to(std::move(term), input.shape());
  // PyTorch's convention multiplies a complex cotangent by the conjugate of the partial.
  const bool conjugates = is_complex(input.dtype) && partial.reads != 0;
  term.value = partial(conjugates ? conj(std::move(term.value)) : std::move(term.value), primal);
  if (!term.value.defined()) return;
  if (conjugates) term.value = conj(std::move(term.value));
  if (!selects(primal)) return input.add(std::move(term));
  input.add_chosen(std::move(term), is_beaten(primal, which), false, Risk::indirect);
}

// See `modulus`.
void pull_modulus(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const Tensor radius =
      where(primal.output() == 0 && safeguard(cotangent.value) != 0, HUGE_VAL, primal.output());
  PrimalCall blunted = primal;
  blunted.values[output_slot] = &radius;
  for (const std::size_t i : {0, 1})
    if (inputs[i]) pull_one(i, blunted, Cotangent(cotangent), inputs[i]);
}

void pull(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  if (primal.primitive == Primitive::hypot && !primal.attributes.empty())
    return pull_modulus(primal, cotangent, inputs);
  const std::array<Partial, 2>& both = partials_of(primal.primitive);
  const std::size_t last = inputs.size() == 2 && inputs[1] ? 1 : 0;
  if (last == 1 && inputs[0]) {
    // Summing for a broadcast term, such as a bias, zeroes the cotangent. The other term keeps
    // that.
    if (cotangent.mask.defined() && both[0].reads == 0 && both[1].reads == 0 &&
        !known_equal(inputs[0].extents, inputs[1].extents)) {
      cotangent.value = take_zeroed(cotangent);
      cotangent.zeroed = true;
    }
    pull_one(0, primal, Cotangent(cotangent), inputs[0]);
  }
  pull_one(last, primal, std::move(cotangent), inputs[last]);
}

}  // namespace

Rule elementwise_rule(Primitive primitive) {
  if (!has_formula(primitive) || !partials_of(primitive)[0].function) return {};
  return {push, pull, {partials_of(primitive)[0].reads, partials_of(primitive)[1].reads}};
}

}  // namespace lamina::detail
