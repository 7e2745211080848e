/// @file
/// Derivatives of functions: grad, vjp, jvp and hvp.
///
/// One selected argument is itself, and several are a std::tuple. Each may be a tensor or a tree,
/// and a floating-point number becomes a tensor. An argument that is not selected can be anything.
#pragma once

#include <lamina/detail/derivative_calls.h>

namespace lamina {

/// The type of `has_aux`.
struct HasAux {};
/// Says that f returns a pair {output, aux}. The aux is not differentiated, and is returned last.
inline constexpr HasAux has_aux;

/// The function that gives the gradient of f's 0-d result in the arguments at Argnums (by default
/// the first).
template <int... Argnums, class F>
auto grad(F f) {
  return detail::gradient_function<false, false, Argnums...>(std::move(f));
}
/// As `grad`; the function returns {gradient, aux}.
template <int... Argnums, class F>
auto grad(F f, HasAux) {
  return detail::gradient_function<false, true, Argnums...>(std::move(f));
}

/// As `grad`; the function returns {gradient, value}.
template <int... Argnums, class F>
auto grad_and_value(F f) {
  return detail::gradient_function<true, false, Argnums...>(std::move(f));
}
/// As `grad`; the function returns {gradient, value, aux}.
template <int... Argnums, class F>
auto grad_and_value(F f, HasAux) {
  return detail::gradient_function<true, true, Argnums...>(std::move(f));
}

/// {f(primals...), pullback}. The pullback is a std::function from a cotangent of the output to the
/// cotangents of the primals. It can be called many times, and under other transforms.
template <class F, class... Primals>
auto vjp(F f, const Primals&... primals) {
  using Last = std::tuple_element_t<sizeof...(Primals), std::tuple<void, Primals...>>;
  if constexpr (std::same_as<Last, HasAux>) {
    return [&]<std::size_t... Nth>(std::index_sequence<Nth...>) {
      return detail::run_vjp<true>(f, std::get<Nth>(std::tie(primals...))...);
    }(std::make_index_sequence<sizeof...(Primals) - 1>());
  } else {
    return detail::run_vjp<false>(f, primals...);
  }
}
/// {output, pullback, aux}. `has_aux` may also follow the primals.
template <class F, class... Primals>
auto vjp(F f, const HasAux&, const Primals&... primals) {
  return detail::run_vjp<true>(f, primals...);
}

/// {output, output tangent}. A std::tuple of primals is f's argument list.
template <class F, class Primals, class Tangents = Primals>
auto jvp(F f, const Primals& primals, const Tangents& tangents) {
  return detail::run_jvp<false>(f, primals, tangents);
}
/// {output, output tangent, aux}.
template <class F, class Primals, class Tangents = Primals>
auto jvp(F f, const Primals& primals, const Tangents& tangents, HasAux) {
  return detail::run_jvp<true>(f, primals, tangents);
}

/// The Hessian of f's 0-d result times the tangents. A std::tuple of primals is f's argument list.
template <class F, class Primals, class Tangents = Primals>
detail::Lift<Primals> hvp(F f, const Primals& primals, const Tangents& tangents) {
  const auto call = detail::flat_call<false>(f, detail::select_list(primals));
  detail::require_tensor_output<decltype(call)>();
  return detail::Lift<Primals>(call.input(
      detail::flat_hvp(call.arguments(), detail::flatten_tangents<Primals>(tangents), call)));
}

}  // namespace lamina
