/// @file
/// Element types.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>

namespace lamina {

/// The type of a tensor's elements. float16 and bfloat16 are stored narrow and computed in float32.
enum class DType : std::uint8_t {
  boolean,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128
};
using enum DType;

/// The dtype's name: "float64", and "bool" for `boolean`.
std::string to_string(DType dtype);
/// Prints the dtype's name.
std::ostream& operator<<(std::ostream& stream, DType dtype);

namespace detail {

template <class T>
concept Complex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
concept Number = std::is_arithmetic_v<T> || Complex<T>;

// A C++ type that is laid out as one of the dtypes.
template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
                  Complex<T> || (std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8));

template <class T>
constexpr DType dtype_of() {
  static_assert(Element<T>,
                "lamina: memory must hold bool, 32- or 64-bit signed integers, float, double or "
                "std::complex. Copy other types in with lamina::tensor(std::vector).");
  if constexpr (std::same_as<T, bool>) return boolean;
  else if constexpr (std::integral<T>) return sizeof(T) == 4 ? int32 : int64;
  else if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? float32 : float64;
  else return sizeof(T) == 8 ? complex64 : complex128;
}

}  // namespace detail
}  // namespace lamina
