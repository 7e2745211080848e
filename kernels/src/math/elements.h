// The C++ type in which each dtype is stored.
#pragma once

#include <tuple>

#include "math/portability.h"
#include "tensor/dtypes.h"

#ifdef LAMINA_DEVICE_CODE
#include <cuda/std/complex>
#endif

namespace lamina::detail::math {

// std::complex does not compile for a GPU. CUDA's has the same layout and functions.
#ifdef LAMINA_DEVICE_CODE
namespace complex_std = ::cuda::std;
#else
namespace complex_std = ::std;
#endif
template <class T>
using ComplexOf = complex_std::complex<T>;

// 0 or 1. Compilers vectorise loops over small integers, but seldom those over bool.
using Bool = std::int8_t;
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

template <DType dtype>
using Stored = std::tuple_element_t<static_cast<std::size_t>(dtype),
                                    std::tuple<Bool, std::int32_t, std::int64_t, Float16, BFloat16,
                                               float, double, ComplexOf<float>, ComplexOf<double>>>;

// For code that moves elements without reading them, so that dtypes of one size share it.
struct TwoWords {
  std::uint64_t first, second;
};
template <DType dtype>
using Opaque = std::tuple_element_t<
    static_cast<std::size_t>(dtype),
    std::tuple<std::uint8_t, std::uint32_t, std::uint64_t, std::uint16_t, std::uint16_t,
               std::uint32_t, std::uint64_t, std::uint64_t, TwoWords>>;

// A list of dtypes. The visitors are lambdas with a template parameter: []<DType dtype>() {...}.
template <DType... dtypes>
struct DTypes {
  static constexpr void for_each(const auto& visit) { (visit.template operator()<dtypes>(), ...); }
  // Returns whether the dtype is in the list.
  static bool select(DType dtype, const auto& visit) {
    return ((dtype == dtypes && (visit.template operator()<dtypes>(), true)) || ...);
  }
};

using FloatDTypes = DTypes<float32, float64>;
using ComplexDTypes = DTypes<complex64, complex128>;
// Those that the processor computes in.
using NativeDTypes = DTypes<boolean, int32, int64, float32, float64>;
using RealDTypes = DTypes<boolean, int32, int64, float16, bfloat16, float32, float64>;
using ArithmeticDTypes = DTypes<boolean, int32, int64, float32, float64, complex64, complex128>;
using AllDTypes =
    DTypes<boolean, int32, int64, float16, bfloat16, float32, float64, complex64, complex128>;

}  // namespace lamina::detail::math
