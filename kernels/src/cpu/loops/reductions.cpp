// The loops of sum, prod, max, min, argmax and argmin.
#include "cpu/math/reductions.h"

#include "cpu/loops/install.h"
#include "cpu/math/products.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

template <class R, int lanes, class T = typename R::T>
[[gnu::always_inline]] inline T fold_lanes(Vector<T, lanes> vector) {
  if constexpr (lanes == 2) {
    return R::combine(T{vector[0]}, T{vector[1]});
  } else {
    Vector<T, lanes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return fold_lanes<R, lanes / 2>(R::combine(halves[0], halves[1]));
  }
}

// `count` fills a vector at least.
template <class R, class T = typename R::T>
[[gnu::always_inline]] inline Vector<T> reduce_chains(const T* x, std::int64_t count) {
  constexpr int lanes = lanes_of<T>;
  const Vector<T> identity = splat(R::identity());
  // The last vector overlaps the one before it, so its first lanes are left out.
  const auto overlap = static_cast<MaskLane<T>>(-count & (lanes - 1));
  Vector<T> a = lane_numbers<MaskLane<T>>() < overlap ? identity : load(x + count - lanes);
  if (count > 4 * lanes) {
    Vector<T> b = identity, c = identity, d = identity;
    for (; count > 4 * lanes; count -= 4 * lanes, x += 4 * lanes) {
      fetch_ahead_of(x, 4 * vector_bytes);
      a = R::combine(a, load(x));
      b = R::combine(b, load(x + lanes));
      c = R::combine(c, load(x + 2 * lanes));
      d = R::combine(d, load(x + 3 * lanes));
    }
    a = R::combine(R::combine(a, b), R::combine(c, d));
  }
  for (; count > lanes; count -= lanes, x += lanes) a = R::combine(a, load(x));
  return a;
}

template <class T>
constexpr std::int64_t longest_leaf = 4 * longest_chain * lanes_of<T>;

template <class R, class T = typename R::T>
Vector<T> reduce_pairwise(const T* x, std::int64_t count) {
  if (count <= longest_leaf<T>) return reduce_chains<R>(x, count);
  const std::int64_t half = count / (8 * lanes_of<T>)*(4 * lanes_of<T>);
  const Vector<T> first = reduce_pairwise<R>(x, half);
  return R::combine(first, reduce_pairwise<R>(x + half, count - half));
}

template <class R, class T = typename R::T>
[[gnu::always_inline]] inline T reduce_contiguous(const T* x, std::int64_t count) {
  return fold_lanes<R, lanes_of<T>>(count <= longest_leaf<T> ? reduce_chains<R>(x, count)
                                                             : reduce_pairwise<R>(x, count));
}

template <class R, class T = typename R::T>
void reduce_along(void* result, const void* source, const Axis<2>& kept, const Axis<1>& reduced) {
  const std::int64_t count = reduced.extent;
  if (reduced.strides[0] != 1 || count < lanes_of<T>)
    return reduce_along_strided<R>(result, source, kept, reduced);
  for_each_line<T, T>(result, source, kept,
                      [=](const T* x) { return reduce_contiguous<R>(x, count); });
}

// argmax and argmin: the position of the first NaN, or else of the first extreme.
template <Primitive primitive, DType dtype>
struct Finder {
  using R = Reducer<primitive, dtype>;
  using T = Stored<dtype>;

  // NOLINTBEGIN(misc-redundant-expression): the comparisons of a value with itself find NaN
  static bool beats(T x, T best) {
    const bool within = primitive == Primitive::maximum ? x <= best : x >= best;
    return !within && best == best;
  }

  // Without an early exit, which could be neither vectorised nor predicted.
  static std::int64_t position_of(T extreme, const T* x, std::int64_t count) {
    using Position = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
    const auto end = static_cast<Position>(count);
    Position first = end;
    for (Position i = 0; i < end; ++i) {
      const Position candidate = x[i] == extreme || x[i] != x[i] ? i : end;
      first = candidate < first ? candidate : first;
    }
    return first;
  }
  // NOLINTEND(misc-redundant-expression)

  static std::int64_t find_strided(const T* x, std::int64_t count, std::int64_t stride) {
    T best = x[0];
    std::int64_t position = 0;
    for (std::int64_t i = 1; i < count; ++i) {
      const bool better = beats(x[i * stride], best);
      position = better ? i : position;
      best = R::combine(best, x[i * stride]);
    }
    return position;
  }

  // Finds the best block by its extreme, and then searches that block alone.
  static std::int64_t find_contiguous(const T* x, std::int64_t count) {
    constexpr std::int64_t block = longest_leaf<T>;
    const std::int64_t length = count < block ? count : block;
    T best{};
    std::int64_t best_start = 0;
    for (std::int64_t next = 0; next < count; next += length) {
      const std::int64_t start = next + length <= count ? next : count - length;
      const T extreme = fold_lanes<R, lanes_of<T>>(reduce_chains<R>(x + start, length));
      if (next == 0 || beats(extreme, best)) {
        best = extreme;
        best_start = start;
      }
    }
    return best_start + position_of(best, x + best_start, length);
  }

  static void along(void* result, const void* source, const Axis<2>& kept, const Axis<1>& reduced) {
    const std::int64_t count = reduced.extent, stride = reduced.strides[0];
    for_each_line<std::int64_t, T>(result, source, kept, [=](const T* x) {
      return stride == 1 && count >= lanes_of<T> ? find_contiguous(x, count)
                                                 : find_strided(x, count, stride);
    });
  }

  static void across(void* result, const void* source, const Axis<2>& kept,
                     const Axis<1>& reduced) {
    constexpr std::int64_t strip = 1024;
    T best[strip];
    std::int64_t positions[strip];
    for (std::int64_t start = 0; start < kept.extent; start += strip) {
      const std::int64_t width = kept.extent - start < strip ? kept.extent - start : strip;
      const T* x = static_cast<const T*>(source) + start;
      for (std::int64_t j = 0; j < width; ++j) {
        best[j] = x[j];
        positions[j] = 0;
      }
      for (std::int64_t i = 1; i < reduced.extent; ++i) {
        x += reduced.strides[0];
        for (std::int64_t j = 0; j < width; ++j) {
          positions[j] = beats(x[j], best[j]) ? i : positions[j];
          best[j] = R::combine(best[j], x[j]);
        }
      }
      for (std::int64_t j = 0; j < width; ++j)
        static_cast<std::int64_t*>(result)[(start + j) * kept.strides[0]] = positions[j];
    }
  }
};

template <Primitive primitive, DType dtype, class R = Reducer<primitive, dtype>>
constexpr ReduceLoops reduce_loops{reduce_along<R>, reduce_across<R>};

template <Primitive primitive, DType dtype, class F = Finder<primitive, dtype>>
constexpr ReduceLoops find_loops{F::along, F::across};

}  // namespace

void install_reductions(LoopTable& table) {
  NativeDTypes::for_each([&]<DType dtype>() {
    Loops& loops = table[dtype];
    loops.max = reduce_loops<Primitive::maximum, dtype>;
    loops.min = reduce_loops<Primitive::minimum, dtype>;
    loops.sum = reduce_loops < dtype == boolean ? Primitive::maximum : Primitive::add, dtype > ;
    if constexpr (is_floating(dtype))
      loops.prod = product_loops<Stored<dtype>, reduce_loops<Primitive::mul, dtype>,
                                 reduce_loops<Primitive::mul, dtype, FlushedProduct<dtype>>>;
    else
      loops.prod = reduce_loops < dtype == boolean ? Primitive::minimum : Primitive::mul, dtype > ;
    loops.argmax = find_loops<Primitive::maximum, dtype>;
    loops.argmin = find_loops<Primitive::minimum, dtype>;
  });
}

}  // namespace lamina::detail::cpu::LAMINA_SET
