/// @file
/// Checking derivatives against finite differences.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina {

namespace detail {
void flat_gradcheck(const Arguments& primals, FlatBody body);

// Selects every argument that holds tensors or is a floating-point number.
template <std::size_t Next, int... Chosen, class... Args>
auto select_trees(Args&... args) {
  if constexpr (Next == sizeof...(Args)) {
    return select_arguments<Chosen...>(args...);
  } else {
    using Argument = Lift<std::tuple_element_t<Next, std::tuple<Args...>>>;
    if constexpr (Tree<Argument> && !StaticValue<Argument>)
      return select_trees<Next + 1, Chosen..., int{Next}>(args...);
    else return select_trees<Next + 1, Chosen...>(args...);
  }
}
}  // namespace detail

/// Checks both modes, and all four second-order combinations, against finite differences at these
/// arguments. Throws a ValueError that names the first wrong entry. It varies every float64 and
/// complex128 tensor, one element at a time, so keep them small.
template <class F, class... Args>
void gradcheck(F f, const Args&... args) {
  const auto call = detail::flat_call<false>(f, detail::select_trees<0>(args...));
  detail::flat_gradcheck(call.arguments(), call);
}

}  // namespace lamina
