// Note [Real's parts]. A Real is one of three things, by the sign of its identifier:
//
//   zero       a constant
//   positive   a tensor, whose node it is; this is the general path, which every transform follows
//   negative   a float64 number that one level differentiates, and that no other level sees
//
// To first order, the third is `weight` times whatever its identifier names: a slot of the level's
// scalar tape, or in forward mode the one direction. So an operation on one identifier *folds* into
// the weight, and only one on two is recorded. A Real of a level that has closed is its value.
#pragma once

#include <lamina/detail/arithmetic_partials.h>
#include <lamina/detail/inline_gate.h>
#include <lamina/detail/rare_calls.h>

#include <atomic>
#include <cmath>
#include <type_traits>

namespace lamina::detail {

struct RealParts {
  double value;  // a quiet NaN for a tensor, so that arithmetic on it raises no flag
  double weight = 0;
  std::int64_t id = 0;
};

// A slot of a scalar tape, as the sum of two earlier ones with their weights.
struct TapeEntry {
  double x_weight, y_weight;
  std::uint32_t x, y;
};

// The rest of a Real whose value is known. It is returned in registers.
struct RealSlope {
  double weight;
  std::int64_t id;
};

// Tells the compiler so, which spares the next operation and the destructor their tests.
LAMINA_DETAIL_INLINE std::int64_t negative(std::int64_t id) {
  if (id >= 0) __builtin_unreachable();
  return id;
}

// Where this thread writes its next entry. Each slot below `next` may be its operand.
struct TapeCursor {
  // The slot of an identifier. It is at least `next` if it is another tape's, or the gate is
  // closed.
  LAMINA_DETAIL_INLINE static std::uint64_t slot_of(std::int64_t id) {
    return static_cast<std::uint64_t>(id) - InlineGate::tape_base();
  }
  LAMINA_DETAIL_INLINE bool can_take(std::uint64_t x, std::uint64_t y) const {
    return x < next && y < next && next < end.load(std::memory_order_relaxed);
  }
  // Returns its slot.
  LAMINA_DETAIL_INLINE std::uint64_t write(std::uint64_t x, double x_weight, std::uint64_t y,
                                           double y_weight) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    TapeEntry& entry = *reinterpret_cast<TapeEntry*>(origin + next * sizeof(TapeEntry));
    __builtin_prefetch(&entry + 192, 1);  // a long tape outgrows the cache
    entry.x_weight = x_weight;
    entry.y_weight = y_weight;
    entry.x = static_cast<std::uint32_t>(x);
    entry.y = static_cast<std::uint32_t>(y);
    return next++;
  }
  LAMINA_DETAIL_INLINE RealSlope add(std::uint64_t x, double x_weight, std::uint64_t y,
                                     double y_weight) {
    const std::uint64_t base = InlineGate::tape_base();
    return {1, negative(static_cast<std::int64_t>(base + write(x, x_weight, y, y_weight)))};
  }

  std::uint64_t next = 0;
  std::atomic<std::uint64_t> end = 0;  // another thread sets it to 0 when it closes the tape
  std::uintptr_t origin = 0;  // where slot 0 would lie, if the tape were all of a piece with `next`

  static constinit thread_local TapeCursor own;
};

namespace slopes {

using std::cos, std::sin;
inline constexpr double zero = 0;
inline double sign(double x) { return (x > 0) - (x < 0); }

// Each gives the partials of its row, times t.
#define LAMINA_DETAIL_SLOPES(name, in_x, in_y)                                         \
  struct name##_slopes {                                                               \
    template <class T>                                                                 \
    LAMINA_DETAIL_INLINE static T of_x([[maybe_unused]] T t, [[maybe_unused]] T x,     \
                                       [[maybe_unused]] T y, [[maybe_unused]] T out) { \
      return in_x;                                                                     \
    }                                                                                  \
    template <class T>                                                                 \
    LAMINA_DETAIL_INLINE static T of_y([[maybe_unused]] T t, [[maybe_unused]] T x,     \
                                       [[maybe_unused]] T y, [[maybe_unused]] T out) { \
      return in_y;                                                                     \
    }                                                                                  \
  };
LAMINA_DETAIL_ARITHMETIC_PARTIALS(LAMINA_DETAIL_SLOPES)

}  // namespace slopes

namespace reals {

// What is left: work on a tape that does not fold, and whatever `general` must do. It takes the
// parts one by one, since a struct would be passed in memory, and then be kept there all along.
template <class Slopes, auto general>
[[gnu::cold, gnu::noinline]] RealSlope slope_out_of_line(double out, double x, double x_weight,
                                                         std::int64_t x_id, double y,
                                                         double y_weight,
                                                         std::int64_t y_id) noexcept {
  TapeCursor& cursor = TapeCursor::own;
  const std::uint64_t a = x_id != 0 ? TapeCursor::slot_of(x_id) : 0,
                      b = y_id != 0 ? TapeCursor::slot_of(y_id) : 0;
  if (cursor.can_take(a, b))
    return cursor.add(a, x_id != 0 ? Slopes::of_x(x_weight, x, y, out) : 0, b,
                      y_id != 0 ? Slopes::of_y(y_weight, x, y, out) : 0);
  RealParts result{};
  if constexpr (std::is_invocable_v<decltype(general), RealParts>)
    result = HeldError::call<general>(RealParts{x, x_weight, x_id});
  else
    result = HeldError::call<general>(RealParts{x, x_weight, x_id}, RealParts{y, y_weight, y_id});
  return {result.weight, result.id};
}

template <class Slopes, auto general>
LAMINA_DETAIL_INLINE RealSlope rare_slope(double out, const RealParts& x, const RealParts& y) {
  const RealSlope slope =
      slope_out_of_line<Slopes, general>(out, x.value, x.weight, x.id, y.value, y.weight, y.id);
  HeldError::throw_if_any();
  return slope;
}

// For the function whose value is `out`. `general` computes it for operands of any kind.
template <class Slopes, RealParts (*general)(RealParts)>
LAMINA_DETAIL_INLINE RealSlope slope_of(double out, const RealParts& x) {
  if (x.id == 0) return {0, 0};
  if (x.id < InlineGate::limit())
    return {Slopes::of_x(x.weight, x.value, 0.0, out), negative(x.id)};
  return rare_slope<Slopes, general>(out, x, {0});
}

template <class Slopes, RealParts (*general)(RealParts, RealParts)>
LAMINA_DETAIL_INLINE RealSlope slope_of(double out, const RealParts& x, const RealParts& y) {
  if (y.id == 0) {
    if (x.id == 0) return {0, 0};
    if (x.id < InlineGate::limit()) [[likely]]
      return {Slopes::of_x(x.weight, x.value, y.value, out), negative(x.id)};
  } else if (x.id == 0) {
    if (y.id < InlineGate::limit()) [[likely]]
      return {Slopes::of_y(y.weight, x.value, y.value, out), negative(y.id)};
  } else if (x.id == y.id) {
    if (x.id < InlineGate::limit()) [[likely]]
      return {Slopes::of_x(x.weight, x.value, y.value, out) +
                  Slopes::of_y(y.weight, x.value, y.value, out),
              negative(x.id)};
  } else {
    TapeCursor& cursor = TapeCursor::own;
    const std::uint64_t a = TapeCursor::slot_of(x.id), b = TapeCursor::slot_of(y.id);
    if (cursor.can_take(a, b)) [[likely]]
      return cursor.add(a, Slopes::of_x(x.weight, x.value, y.value, out), b,
                        Slopes::of_y(y.weight, x.value, y.value, out));
  }
  return rare_slope<Slopes, general>(out, x, y);
}

}  // namespace reals
}  // namespace lamina::detail
