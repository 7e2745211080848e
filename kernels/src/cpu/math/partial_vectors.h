// Moves the first lanes of a vector, and touches no memory beyond them.
#pragma once

#include "cpu/math/vectors.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

template <class T>
class FirstLanes {
 public:
  explicit FirstLanes(std::int64_t count) : words_(static_cast<int>(count * sizeof(T) / 4)) {}

  // The other lanes are 0.
  Vector<T> load(const T* source) const {
#if defined(__AVX512F__)
    return reinterpret_cast<Vector<T>>(_mm512_maskz_loadu_epi32(mask(), source));
#elif defined(__AVX2__)
    return reinterpret_cast<Vector<T>>(
        _mm256_maskload_epi32(reinterpret_cast<const int*>(source), mask()));
#else
    Vector<T> vector{};
    for (int lane = 0; lane < lanes_of<T>; ++lane)
      if (has(lane)) vector[lane] = source[lane];
    return vector;
#endif
  }

  void store(T* target, Vector<T> vector) const {
#ifdef __AVX512F__
    _mm512_mask_storeu_epi32(target, mask(), reinterpret_cast<__m512i>(vector));
#else
    // AVX2's masked store is slower than this on AMD's processors.
    for (int lane = 0; lane < lanes_of<T>; ++lane)
      if (has(lane)) target[lane] = vector[lane];
#endif
  }

 private:
  bool has(int lane) const { return lane * static_cast<int>(sizeof(T) / 4) < words_; }
#if defined(__AVX512F__)
  __mmask16 mask() const { return static_cast<__mmask16>((1 << words_) - 1); }
#elif defined(__AVX2__)
  __m256i mask() const { return reinterpret_cast<__m256i>(lane_numbers<int>() < words_); }
#endif

  int words_;  // of 4 bytes
};

}  // namespace
}  // namespace lamina::detail::cpu
