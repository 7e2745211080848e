// The elementwise primitives on complex numbers, in terms of their parts. `Part` has the operators
// of a real tensor.
#pragma once

#include <optional>

#include "primitives/primitive.h"
#include "tensor/dtypes.h"

namespace lamina::detail::compiler {

template <class Part>
struct Parts {
  Part real, imag;
};

// Smith's method, which squares nothing, and so overflows only if the result does.
template <class Part>
Parts<Part> quotient_of(const Parts<Part>& x, const Parts<Part>& y) {
  using enum Primitive;
  const Part is_upright = y.real.through(abs).with(lt, y.imag.through(abs));
  const Part large = is_upright.chooses(y.imag, y.real), small = is_upright.chooses(y.real, y.imag),
             first = is_upright.chooses(x.imag, x.real),
             second = is_upright.chooses(x.real, x.imag);
  const Part ratio = small.with(eq, small.number(0))
                         .chooses(small * large.number(1).with(copysign, large), small / large);
  // A sum of two huge numbers might overflow, and a product with a subnormal one loses digits.
  const Part most =
      large.through(abs).with(maximum, first.through(abs)).with(maximum, second.through(abs));
  const double huge = limits_of(most.type().dtype).largest / 2;
  const Part scale =
      most.with(gt, most.number(huge))
          .chooses(most.number(0.5), most.with(lt, most.number(0x1p60 / huge))
                                         .chooses(most.number(0x1p60), most.number(1)));
  const Part a = first * scale, b = second * scale, divisor = large * scale + small * scale * ratio;
  return {(a + b * ratio) / divisor, is_upright.chooses(a * ratio - b, b - a * ratio) / divisor};
}

// A zero times what may have overflowed is still that zero.
template <class Part>
Part amplified(const Part& wave, const Part& growth) {
  using enum Primitive;
  return wave *
         wave.with(eq, wave.number(0)).chooses(wave.number(1).with(copysign, growth), growth);
}

// Empty if it has no formula here. `y` is x again for a function of one.
template <class Part>
std::optional<Parts<Part>> complex_formula(Primitive primitive, const Parts<Part>& x,
                                           const Parts<Part>& y) {
  using enum Primitive;
  using Result = Parts<Part>;
  const auto& [a, b] = x;
  const auto& [c, d] = y;
  switch (primitive) {
    case neg: return Result{-a, -b};
    case conj: return Result{a, -b};
    case add: return Result{a + c, b + d};
    case sub: return Result{a - c, b - d};
    case square:
    case mul: return Result{a * c - b * d, a * d + b * c};
    case reciprocal: return quotient_of({a.number(1), a.number(0)}, x);
    case div: return quotient_of(x, y);
    case exp: {
      // The whole power may overflow where neither part does.
      const Part root = (a * a.number(0.5)).through(exp);
      return Result{b.through(cos) * root * root, amplified(amplified(b.through(sin), root), root)};
    }
    case sin:
    case cos: {
      // So may cosh b and sinh b.
      const Part half = b * b.number(0.5), even = half.through(cosh), odd = half.through(sinh);
      const Part first = a.through(primitive),
                 second = primitive == sin ? a.through(cos) : -a.through(sin);
      return Result{amplified(amplified(first, even), even) + amplified(amplified(first, odd), odd),
                    amplified(amplified(second + second, odd), even)};
    }
    default: return std::nullopt;
  }
}

// The same for those that give a boolean.
template <class Part>
std::optional<Part> complex_test(Primitive primitive, const Parts<Part>& x, const Parts<Part>& y) {
  using enum Primitive;
  switch (primitive) {
    case eq: return x.real.with(eq, y.real).with(logical_and, x.imag.with(eq, y.imag));
    case ne: return x.real.with(ne, y.real).with(logical_or, x.imag.with(ne, y.imag));
    case isfinite: return x.real.through(isfinite).with(logical_and, x.imag.through(isfinite));
    case isnan:
    case isinf: return x.real.through(primitive).with(logical_or, x.imag.through(primitive));
    default: return std::nullopt;
  }
}

}  // namespace lamina::detail::compiler
