/// @file
/// functionalize: makes a pure function of one that writes to its arguments.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina {

namespace detail {

// A tree is copied, which is O(1) for each tensor, so that no write reaches the caller.
template <class T>
using PrivateCopy = std::conditional_t<Tree<std::decay_t<T>>, std::decay_t<T>, T&>;

template <int... Argnums, class F, std::size_t... Nth, class... Args>
auto run_functionalized(F& f, std::index_sequence<Nth...>, Args&... args) {
  static_assert(((Argnums >= 0 && Argnums < static_cast<int>(sizeof...(Args))) && ...),
                "lamina: an argument number is out of range for this call.");
  constexpr auto is_written = [](int argument) { return ((argument == Argnums) || ...); };
  std::tuple<std::conditional_t<is_written(Nth), Lift<Args>, PrivateCopy<Args>>...> copies(args...);
  using Written = OneOrTuple<std::tuple_element_t<std::size_t{Argnums}, decltype(copies)>...>;
  if constexpr (std::is_void_v<decltype(std::apply(f, copies))>) {
    std::apply(f, copies);
    return Written(std::move(std::get<Argnums>(copies))...);
  } else {
    auto result = std::apply(f, copies);
    return std::pair{std::move(result), Written(std::move(std::get<Argnums>(copies))...)};
  }
}

}  // namespace detail

/// f writes to the `Tensor&` or tree arguments at Argnums (by default the first). The function that
/// this returns leaves them as they were, and returns their new values: alone, or as the pair
/// {f's result, new values} if f returns something. Several arguments are a std::tuple.
template <int... Argnums, class F>
auto functionalize(F f) {
  if constexpr (sizeof...(Argnums) == 0) {
    return functionalize<0>(std::move(f));
  } else {
    const bool captures = detail::has_captures(f);
    return detail::Transformed{captures, [held = detail::Held<F>{std::move(f)}](auto&&... args) {
                                 return detail::run_functionalized<Argnums...>(
                                     held.function, std::make_index_sequence<sizeof...(args)>(),
                                     args...);
                               }};
  }
}

}  // namespace lamina
