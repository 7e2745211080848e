// Facts about dtypes, and how two of them combine.
#pragma once

#include <lamina/dtype.h>

#include <cstddef>

namespace lamina::detail {

inline constexpr std::size_t dtype_count = 9;

// In the order of promotion. A conversion to an earlier kind drops information.
enum class Kind : std::uint8_t { boolean, integer, floating, complex };

constexpr Kind kind_of(DType dtype) {
  if (dtype >= complex64) return Kind::complex;
  if (dtype >= float16) return Kind::floating;
  return dtype == boolean ? Kind::boolean : Kind::integer;
}

constexpr bool is_integer(DType dtype) { return kind_of(dtype) == Kind::integer; }
constexpr bool is_floating(DType dtype) { return kind_of(dtype) == Kind::floating; }
constexpr bool is_complex(DType dtype) { return kind_of(dtype) == Kind::complex; }
// Floating-point or complex: the dtypes that have derivatives.
constexpr bool is_inexact(DType dtype) { return dtype >= float16; }
constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

constexpr std::int64_t size_of(DType dtype) {
  constexpr std::uint8_t sizes[dtype_count] = {1, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(dtype)];
}

// The dtype in which arithmetic on `dtype` is done.
constexpr DType compute_dtype(DType dtype) { return is_half(dtype) ? float32 : dtype; }

constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == complex64 ? float32 : float64;
}

constexpr DType complex_dtype(DType dtype) {
  return is_inexact(dtype) && real_dtype(dtype) != float64 ? complex64 : complex128;
}

constexpr DType promote(DType a, DType b) {
  if (a > b) return promote(b, a);
  if (a == float16 && b == bfloat16) return float32;
  if (a == float64 && b == complex64) return complex128;
  return b;
}

// The dtype of a total that takes its terms in turn, since it cannot be pairwise.
constexpr DType running_dtype(DType dtype) {
  return is_inexact(dtype) ? promote(dtype, float64) : dtype;
}

// Of a floating-point dtype, or of a complex one's parts.
struct FloatLimits {
  double largest;
  int significand_bits;
};
FloatLimits limits_of(DType dtype);

}  // namespace lamina::detail
