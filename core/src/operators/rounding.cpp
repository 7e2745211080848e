// round, to any number of decimals.
#include <lamina/operators/elementwise.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "levels/check.h"
#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

Tensor rounded_float(const Tensor& input, int decimals) {
  // The last power of ten that float32 holds exactly, and the last that float64 holds at all.
  constexpr int most_in_float32 = 10, most_in_float64 = 308;
  const int places = std::abs(std::clamp(decimals, -2 * most_in_float64, 2 * most_in_float64));
  const bool is_wide = places > most_in_float32 && is_floating(input.dtype());
  const Tensor x = Inexact(detach(input), is_wide ? float64 : input.dtype()).value;
  const double scale = std::pow(10.0, std::min(places, most_in_float64)),
               beyond = std::pow(10.0, std::max(places - most_in_float64, 0));
  const auto up = [&](const Tensor& y) { return beyond == 1 ? y * scale : y * beyond * scale; };
  const auto down = [&](const Tensor& y) { return beyond == 1 ? y / scale : y / beyond / scale; };
  const Tensor scaled = decimals > 0 ? up(x) : down(x), whole = round(scaled);
  // Where neighbouring floats are further apart than the last decimal, there is nothing to round.
  const double all_whole = std::ldexp(1.0, limits_of(x.dtype()).significand_bits);
  return promoted(where(abs(scaled) < all_whole, decimals > 0 ? down(whole) : up(whole), x),
                  input.dtype());
}

// In integers, since a double cannot hold every int64.
Tensor rounded_integer(const Tensor& input, int decimals) {
  constexpr int most_places = std::numeric_limits<std::int64_t>::digits10;
  const std::int64_t largest = input.dtype() == int32 ? INT32_MAX : INT64_MAX;
  std::int64_t unit = 1;
  for (int place = std::max(decimals, -most_places); place < 0; ++place) unit *= 10;
  const Tensor x = promoted(input, int64);
  Tensor units = x * 0, overflows = false;
  if (decimals >= -most_places) {
    const Tensor below = floor_divide(x, unit), twice_rest = x % unit * 2;
    units = below + (twice_rest > unit || (twice_rest == unit && below % 2 == 1));
    overflows = abs(units) > largest / unit;
  } else if (decimals == -most_places - 1) {
    overflows = x > 5 * unit || x < -5 * unit;
  }
  raise_if(overflows, [dtype = input.dtype()](const Shape&) {
    fail_in<ValueError>("round", "a rounded number does not fit ", dtype,
                        ". Convert with .to(float64).");
  });
  return promoted(units * unit, input.dtype());
}

}  // namespace

Tensor round(Tensor input, int decimals) {
  const OperatorScope scope("round");
  if (decimals == 0 || (decimals > 0 && is_integer(input.dtype())))
    return elementwise<Primitive::round>(std::move(input));
  return is_integer(input.dtype()) ? rounded_integer(input, decimals)
                                   : rounded_float(input, decimals);
}

}  // namespace lamina
