// The rules of the elementwise primitives, from their table of partials.
#include <lamina/operators/elementwise.h>

#include <cmath>
#include <string_view>

#include "operators/extremes.h"
#include "rules/partials.h"
#include "rules/rule.h"

namespace lamina::detail {
namespace {

using partials::erf_scale, partials::ln2, partials::log10e, partials::log2e;
using partials::gaussian, partials::nonzero_radius, partials::one_if, partials::over_squared_radius;

// What follows adds complex operands and known numbers to the functions of partials.h.

// The root of x + shift. A complex sum would lose the sign of a zero imaginary part, which says
// which side of a branch cut x is on.
Tensor root_of(const Tensor& x, double shift) {
  return is_complex(x.dtype()) ? sqrt(complex(real(x) + shift, imag(x)))
                               : partials::root_of(x, shift);
}
Tensor cosine_for_sine(const Tensor& x) {
  return is_complex(x.dtype()) ? root_of(-x, 1) * root_of(x, 1) : partials::cosine_for_sine(x);
}
Tensor hypot_with_one(const Tensor& x) {
  return is_complex(x.dtype()) ? cosine_for_sine(complex(-imag(x), real(x)))
                               : partials::hypot_with_one(x);
}

// 1 - tanh² and s(1 - s) would cancel to 0 in the tails.
Tensor tanh_slope(const Tensor& x) {
  return is_complex(x.dtype()) ? 1.0 - square(tanh(x)) : bind(Primitive::tanh_slope, {x});
}
Tensor sigmoid_slope(const Tensor& x) {
  return is_complex(x.dtype()) ? sigmoid(x) * sigmoid(-x) : bind(Primitive::sigmoid_slope, {x});
}

Tensor times_power_slope(Tensor t, const Tensor& x, const Tensor& y) {
  const std::optional<double> number = known_number(y);
  if (!number) return partials::times_power_slope(std::move(t), x, y);
  return *number == 0 ? Tensor() : std::move(t) * (pow(x, *number - 1) * y);
}

Tensor log_of_base(const Tensor& x, const Tensor& y) {
  const std::optional<double> number = known_number(x);
  return number && *number != 0 ? log(x) : partials::log_of_base(x, real(y));
}

Tensor halved_if(Tensor tied, const Tensor& t) { return partials::halved_if(std::move(tied), t); }

bool selects(const PrimalCall& primal) {
  return primal.primitive == Primitive::maximum || primal.primitive == Primitive::minimum;
}
// Where a selection leaves that input out.
Tensor is_beaten(const PrimalCall& primal, std::size_t input) {
  return (primal.primitive == Primitive::maximum) == (input == 0) ? primal.x() < primal.y()
                                                                  : primal.y() < primal.x();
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

constexpr auto partial_table = [] {
  std::array<std::array<Partial, 2>, formula_count> table;
  LAMINA_PARTIALS(LAMINA_ROW)
  return table;
}();

const std::array<Partial, 2>& partials_of(Primitive primitive) {
  return partial_table[static_cast<std::size_t>(primitive)];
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
