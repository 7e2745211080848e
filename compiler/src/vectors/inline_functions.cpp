#include "vectors/inline_functions.h"

#include <array>
#include <cmath>
#include <numbers>

#include "loop_ir/recorded.h"

namespace lamina::detail::codegen {
namespace {
namespace approximations {

using math::choose;
using recorded::Float, recorded::Integer;

template <class T>
struct Format;

// The first part of ln 2 is short, so that its whole multiples are exact.
template <>
struct Format<float> {
  using Bits = std::int32_t;
  static constexpr double ln2[] = {0x1.62e4p-1, 0x1.7f7d1cp-20};
  static constexpr double exp_vanishes = -104, exp_overflows = 89, tanh_is_one = 10;
  static constexpr int exp_terms = 6;
};
template <>
struct Format<double> {
  using Bits = std::int64_t;
  static constexpr double ln2[] = {0x1.62e42fp-1, 0x1.df473de6af279p-26};
  static constexpr double exp_vanishes = -746, exp_overflows = 710, tanh_is_one = 20;
  static constexpr int exp_terms = 12;
};

// A number as a multiple of 2^-bits, and the rest.
struct Parts {
  double leading, rest;
};
Parts parts_of(long double x, int bits) {
  const long double leading = std::ldexp(std::round(std::ldexp(x, bits)), -bits);
  return {static_cast<double>(leading), static_cast<double>(x - leading)};
}

double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

// Its even and odd terms are two chains, which a processor overlaps.
Float polynomial(Float x, int terms, FunctionRef<double(int power)> coefficient) {
  const Float square = x * x;
  const auto chain = [&](int first) {
    int power = first + (terms - 1 - first) / 2 * 2;
    Float sum = x.with_value(coefficient(power));
    while ((power -= 2) >= 0) sum = sum * square + coefficient(power);
    return sum;
  };
  const Float even = chain(0);
  return even + x * chain(1);
}

// It passes NaN on.
Float at_most(Float x, double limit) { return choose(limit < x, x.with_value(limit), x); }

template <class T>
class Writer {
 public:
  // AVX-512 scales by a power of two in one instruction, and two of its registers hold a table.
  Writer(Builder& builder, bool can_scale, bool has_tables)
      : out_(builder), can_scale_(can_scale), has_tables_(has_tables) {}

  // Within 1 unit in the last place. Lanes that vanish never reach the scaling, as underflow is
  // slow.
  Float exp(Float x) {
    const Integer vanishes = x < Own::exp_vanishes;
    const Float zero = x.with_value(0), bounded = at_most(x, Own::exp_overflows);
    const Exponential e = exponential(can_scale_ ? bounded : choose(vanishes, zero, bounded));
    const Float near = e.rest + e.power;
    if (can_scale_) return scaled(choose(vanishes, zero, near), e.exponent);
    // Two factors reach the subnormals and infinity.
    const Integer both = e.whole + 2 * bias, first = both >> 1;
    const Float part = near * from_bits(first << fraction_bits);
    return choose(vanishes, zero, part * from_bits((both - first) << fraction_bits));
  }

  // Within 3 units. With t = exp(2|x|) - 1 it is t / (t + 2).
  Float tanh(Float x) {
    const Float size = fabs(x);
    const Exponential e = exponential(at_most(size + size, 2 * Own::tanh_is_one));
    const Float power = has_tables_ ? scaled(e.power, e.exponent)
                                    : from_bits((e.whole + bias) << fraction_bits),
                rest = has_tables_ ? scaled(e.rest, e.exponent) : e.rest * power,
                t = rest + (power - 1);
    return flipped(t / (t + 2), sign_of(x));
  }

  // Within 1 unit.
  Float log(Float x) { return has_tables_ ? log_by_tables(x) : log_by_quotient(x); }

  std::vector<std::vector<std::int64_t>> tables;

 private:
  using Own = Format<T>;
  using Bits = typename Own::Bits;
  using Limits = std::numeric_limits<T>;
  static constexpr int fraction_bits = Limits::digits - 1, bias = Limits::max_exponent - 1;
  static constexpr Bits bits(double x) { return std::bit_cast<Bits>(static_cast<T>(x)); }
  // Adding it rounds to a whole number, and leaves that in the low bits.
  static constexpr double rounder = 3 * (Bits{1} << (fraction_bits - 1));

  // exp(x) = 2^floor(exponent) (power + rest). Without tables, power is 1 and `whole` is the
  // exponent.
  struct Exponential {
    Float exponent, power, rest;
    Integer whole;
  };

  // x = exponent ln 2 + r. With tables the exponent is in sixteenths, so r is much smaller.
  Exponential exponential(Float x) {
    const double shift = has_tables_ ? rounder / 16 : rounder;
    const Float shifted = x * std::numbers::log2e + shift, exponent = shifted - shift;
    Float r = x;
    for (const double part : Own::ln2) r = r - exponent * part;
    const Float square = r * r,
                expm1 = r + square * polynomial(r, has_tables_ ? 6 : Own::exp_terms,
                                                [](int n) { return 1 / factorial(n + 2); });
    const Integer whole = bits_of(shifted) - bits(shift);
    if (!has_tables_) return {exponent, x.with_value(1), expm1, whole};
    const auto [power, error] =
        looked_up(shifted, [](int j) { return parts_of(std::exp2(j / 16.0L), fraction_bits); });
    return {exponent, power, power * expm1 + error, whole};
  }

  // x = 2^k (1 + f), with 1 + f within a factor of √2 of 1. With s = f / (2 + f),
  // log(1 + f) = 2 atanh(s) = f - f²/2 + s (f²/2 + 2s²/3 + 2s⁴/5 + ...).
  Float log_by_quotient(Float x) {
    constexpr int log_terms = 9;
    constexpr Bits least = bits(std::numbers::sqrt2 / 2), unit = Bits{1} << fraction_bits;
    const Integer is_subnormal = x < Limits::min(),
                  moved = bits_of(choose(is_subnormal, x * unit, x)) + (bits(1) - least);
    const Float offset =
        choose(is_subnormal, x.with_value(unit + bias + fraction_bits), x.with_value(unit + bias));
    const Float k = from_bits((moved >> fraction_bits) + bits(unit)) - offset,
                f = from_bits((moved & (unit - 1)) + least) - 1, s = f / (f + 2), square = s * s,
                half_square = f * 0.5 * f,
                series = polynomial(square, log_terms, [](int n) { return 2.0 / (2 * n + 3); }),
                least_part = k * Own::ln2[1],
                small = s * (square * series + half_square) + least_part,
                fraction = f - (half_square - small);
    const Float finite = k * Own::ln2[0] + fraction,
                positive = choose(x <= Limits::max(), finite, x),
                not_negative = choose(x == 0, x.with_value(-HUGE_VAL), positive);
    return choose(x < 0, x.with_value(Limits::quiet_NaN()), not_negative);
  }

  // x = 2^k c (1 + r), where c is in sixteenths. The leading parts are so short that the two terms
  // that they make are exact. k alone carries the infinities.
  Float log_by_tables(Float x) {
    const Float mantissa = unary(Op::mantissa, x), whole = unary(Op::exponent, x),
                k = whole - unary(Op::exponent, mantissa), shifted = mantissa + rounder / 16,
                offset = mantissa - (shifted - rounder / 16);
    static constexpr auto c = [](int low_bits) {
      return (low_bits + (low_bits < 12 ? 16 : 0)) / 16.0L;
    };
    const auto [inverse, inverse_rest] =
        looked_up(shifted, [](int j) { return parts_of(1 / c(j), 4); });
    const auto [log_c, log_c_rest] =
        looked_up(shifted, [](int j) { return parts_of(std::log(c(j)), 32); });
    const Float r = offset * (inverse + inverse_rest), square = r * r,
                series =
                    polynomial(r, 10, [](int n) { return (n % 2 == 0 ? -1.0 : 1.0) / (n + 2); }),
                least = k * Own::ln2[1] + log_c_rest, less = offset * inverse_rest + least,
                small = square * series + less, fraction = offset * inverse + small;
    return (k * Own::ln2[0] + log_c) + fraction;
  }

  Integer bits_of(Float x) {
    return {
        &out_,
        out_.emit({.op = Op::reinterpret, .dtype = sizeof(T) == 4 ? int32 : int64, .a = x.reg})};
  }
  Float from_bits(Integer x) {
    return {&out_,
            out_.emit(
                {.op = Op::reinterpret, .dtype = sizeof(T) == 4 ? float32 : float64, .a = x.reg})};
  }
  Integer sign_of(Float x) { return bits_of(x) & bits(-0.0); }
  Float flipped(Float x, Integer sign) { return from_bits(bits_of(x) ^ sign); }
  Float scaled(Float x, Float exponent) {
    return {&out_, out_.binary(Op::scale, x.reg, exponent.reg)};
  }
  Float unary(Op op, Float x) {
    return {&out_, out_.emit({.op = op, .dtype = x.dtype(), .a = x.reg})};
  }

  // Both parts of the entry that the low four bits choose.
  std::array<Float, 2> looked_up(Float low_bits, FunctionRef<Parts(int)> entry) {
    const Reg position = bits_of(low_bits).reg;
    const auto part = [&](double Parts::*which) {
      std::vector<std::int64_t>& table = tables.emplace_back(16);
      for (int i = 0; i < 16; ++i) table[i] = std::bit_cast<std::int64_t>(entry(i).*which);
      return Float{&out_, out_.emit({.op = Op::look_up,
                                     .dtype = float64,
                                     .a = position,
                                     .number = std::ssize(tables) - 1})};
    };
    return {part(&Parts::leading), part(&Parts::rest)};
  }

  Builder& out_;
  bool can_scale_, has_tables_;
};

template <class T>
Module written(std::string_view name, DType dtype, int lanes, const Target& target) {
  const std::size_t bytes = lanes * sizeof(T);
  const bool can_scale = target.lanes == 8 && bytes >= 16;
  Builder out(true);
  Writer<T> writer(out, can_scale, can_scale && dtype == float64 && bytes == 64);
  const Float x{&out, out.emit({.op = Op::argument, .dtype = dtype})};
  const Float y = name == "exp" ? writer.exp(x) : name == "tanh" ? writer.tanh(x) : writer.log(x);
  out.emit({.op = Op::result, .a = y.reg});
  Module module = out.finish();
  module.tables = std::move(writer.tables);
  return module;
}

}  // namespace approximations
}  // namespace

std::optional<Module> inline_function(std::string_view name, DType dtype, int lanes,
                                      const Target& target) {
  if (name != "exp" && name != "tanh" && (name != "log" || dtype != float64)) return std::nullopt;
  return dtype == float32 ? approximations::written<float>(name, dtype, lanes, target)
                          : approximations::written<double>(name, dtype, lanes, target);
}

}  // namespace lamina::detail::codegen
