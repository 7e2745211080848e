// The parts of the reductions' loops that need no vector type.
#pragma once

#include "cpu/loop_table.h"
#include "math/reducer.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

// How many terms an accumulator takes in turn. Beyond that, sums are pairwise.
inline constexpr std::int64_t longest_chain = 16;

template <class R, class T = typename R::T>
T reduce_in_turn(const T* x, std::int64_t count, std::int64_t stride) {
  T total = R::identity();
  for (std::int64_t i = 0; i < count; ++i) total = R::combine(total, x[i * stride]);
  return total;
}

template <class R, class T = typename R::T>
T reduce_strided(const T* x, std::int64_t count, std::int64_t stride) {
  if (count > 4 * longest_chain) {
    const std::int64_t half = count / 8 * 4;
    return R::combine(reduce_strided<R>(x, half, stride),
                      reduce_strided<R>(x + half * stride, count - half, stride));
  }
  T a = R::identity(), b = a, c = a, d = a;
  for (; count >= 4; count -= 4, x += 4 * stride) {
    a = R::combine(a, x[0]);
    b = R::combine(b, x[stride]);
    c = R::combine(c, x[2 * stride]);
    d = R::combine(d, x[3 * stride]);
  }
  for (int i = 0; i < 3; ++i)
    if (i < count) a = R::combine(a, x[i * stride]);
  return R::combine(R::combine(a, b), R::combine(c, d));
}

// Sets each result to reduce_line(its first element).
template <class Result, class T>
void for_each_line(void* result, const void* source, const Axis<2> kept, const auto& reduce_line) {
  for (std::int64_t i = 0; i < kept.extent; ++i)
    static_cast<Result*>(result)[i * kept.strides[0]] =
        reduce_line(static_cast<const T*>(source) + i * kept.strides[1]);
}

template <class R, int count, class T = typename R::T>
void reduce_short_lines(void* result, const void* source, const Axis<2>& kept,
                        std::int64_t stride) {
  for_each_line<T, T>(result, source, kept,
                      [=](const T* x) { return reduce_in_turn<R>(x, count, stride); });
}

// A ReduceLoop.
template <class R, class T = typename R::T>
void reduce_along_strided(void* result, const void* source, const Axis<2>& kept,
                          const Axis<1>& reduced) {
  const std::int64_t count = reduced.extent, stride = reduced.strides[0];
  // Points in the plane and in space are common, and all overhead unless the count is a constant.
  if (count == 2) return reduce_short_lines<R, 2>(result, source, kept, stride);
  if (count == 3) return reduce_short_lines<R, 3>(result, source, kept, stride);
  for_each_line<T, T>(result, source, kept,
                      [=](const T* x) { return reduce_strided<R>(x, count, stride); });
}

// A ReduceLoop. It takes eight rows at a time, pairwise, over a strip whose totals stay in cache.
template <class R, class T = typename R::T>
void reduce_across(void* result, const void* source, const Axis<2>& kept, const Axis<1>& reduced) {
  constexpr std::int64_t strip = 8192 / sizeof(T);
  const std::int64_t stride = reduced.strides[0];
  T totals[strip];
  for (std::int64_t start = 0; start < kept.extent; start += strip) {
    const std::int64_t width = kept.extent - start < strip ? kept.extent - start : strip;
    for (std::int64_t j = 0; j < width; ++j) totals[j] = R::identity();

    const T* x = static_cast<const T*>(source) + start;
    std::int64_t rows = reduced.extent;
    for (; rows >= 8; rows -= 8, x += 8 * stride) {
      for (std::int64_t j = 0; j < width; ++j) {
        const auto pair = [&](int row) {
          return R::combine(x[row * stride + j], x[(row + 1) * stride + j]);
        };
        const T eight = R::combine(R::combine(pair(0), pair(2)), R::combine(pair(4), pair(6)));
        totals[j] = R::combine(totals[j], eight);
      }
    }
    for (; rows > 0; --rows, x += stride)
      for (std::int64_t j = 0; j < width; ++j) totals[j] = R::combine(totals[j], x[j]);

    for (std::int64_t j = 0; j < width; ++j)
      static_cast<T*>(result)[(start + j) * kept.strides[0]] = totals[j];
  }
}

}  // namespace
}  // namespace lamina::detail::cpu
