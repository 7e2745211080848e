// The loops of prod for inexact dtypes. A result that is a normal number has lost no digits to
// underflow on the way. See Note [order of a product] for the others.
#pragma once

#include <cfenv>

#include "cpu/loop_table.h"
#include "math/reducer.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

template <class T>
bool is_below_normal(T x) {
  if constexpr (std::floating_point<T>) return abs(x) < std::numeric_limits<T>::min();
  else return is_below_normal(x.real()) && is_below_normal(x.imag());
}

// A product that becomes 0 once it is subnormal.
template <DType dtype>
struct FlushedProduct : Reducer<Primitive::mul, dtype> {
  using T = Stored<dtype>;

  template <class V>
  [[gnu::always_inline]] static V combine(V a, V b) {
    const V product = a * b;
    if constexpr (std::same_as<V, T>) {
      return is_below_normal(product) ? product * V() : product;
    } else {
      constexpr T least = std::numeric_limits<T>::min();
      return ((product < least) & (product > -least)) ? product * V() : product;
    }
  }
};

// A ReduceLoop. Flushing takes three times as long, so it waits for the processor to report an
// underflow. That matters only if a product came back from it.
template <class T, const ReduceLoops& plains, const ReduceLoops& flushing,
          ReduceLoop ReduceLoops::*way>
void watch_for_underflow(void* result, const void* source, const Axis<2>& kept,
                         const Axis<1>& reduced) {
  const ReduceLoop plain = plains.*way, flushed = flushing.*way;
  constexpr std::int64_t fewest_worth_watching = 128;
  if (kept.extent * reduced.extent < fewest_worth_watching)
    return flushed(result, source, kept, reduced);
  std::fexcept_t hosts_flag{};
  std::fegetexceptflag(&hosts_flag, FE_UNDERFLOW);
  const bool was_raised = std::fetestexcept(FE_UNDERFLOW) != 0;
  if (was_raised) std::feclearexcept(FE_UNDERFLOW);
  plain(result, source, kept, reduced);
  if (std::fetestexcept(FE_UNDERFLOW) == 0) {
    if (was_raised) std::fesetexceptflag(&hosts_flag, FE_UNDERFLOW);
    return;
  }
  for (std::int64_t i = 0; i < kept.extent; ++i)
    if (static_cast<const T*>(result)[i * kept.strides[0]] != T())
      return flushed(result, source, kept, reduced);
}

template <class T, const ReduceLoops& plain, const ReduceLoops& flushed>
constexpr ReduceLoops product_loops{watch_for_underflow<T, plain, flushed, &ReduceLoops::along>,
                                    watch_for_underflow<T, plain, flushed, &ReduceLoops::across>};

}  // namespace
}  // namespace lamina::detail::cpu
