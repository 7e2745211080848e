/// @file
/// Jacobians and Hessians. The result is the output's tree, with each leaf replaced by the selected
/// arguments' tree of blocks of shape [output..., input...].
#pragma once

#include <lamina/derivatives.h>

namespace lamina {

/// The options of `jacrev`, `jacfwd` and `hessian`.
struct JacobianOptions {
  /// At most this many rows (jacrev) or columns (jacfwd) at once, to save memory.
  std::optional<std::int64_t> chunk_size = {};
};

namespace detail {

// The output's structure, and for each of its leaves one block for each input leaf.
using FlatJacobian = FlatTree (*)(const Arguments& primals, FlatBody body, JacobianOptions options);
FlatTree flat_jacrev(const Arguments& primals, FlatBody body, JacobianOptions options);
FlatTree flat_jacfwd(const Arguments& primals, FlatBody body, JacobianOptions options);

template <FlatJacobian mode, bool with_aux, int... Argnums, class F>
auto jacobian_function(F f, JacobianOptions options) {
  const bool captures = has_captures(f);
  return Transformed{
      captures, [held = Held<F>{std::move(f)}, options](auto&&... args) {
        const auto call = flat_call<with_aux>(held.function, select_arguments<Argnums...>(args...));
        using Flat = decltype(call);
        const FlatTree blocks = mode(call.arguments(), call, options);
        auto next = [&, row = std::size_t{0}]() mutable {
          const std::size_t width = call.arguments().leaves.size();
          return call.input(Leaves(blocks.leaves).subspan(width * row++, width));
        };
        return call.finish(
            build_tree<typename Flat::Output, typename Flat::Input>(blocks.spec, next));
      }};
}

}  // namespace detail

/// The function that gives f's Jacobian in the arguments at Argnums, by reverse mode: best for few
/// outputs.
template <int... Argnums, class F>
auto jacrev(F f, JacobianOptions options = {}) {
  return detail::jacobian_function<detail::flat_jacrev, false, Argnums...>(std::move(f), options);
}
/// As `jacrev`; the function returns {Jacobian, aux}.
template <int... Argnums, class F, std::same_as<HasAux> Tag>
auto jacrev(F f, Tag, JacobianOptions options = {}) {
  return detail::jacobian_function<detail::flat_jacrev, true, Argnums...>(std::move(f), options);
}

/// The function that gives f's Jacobian in the arguments at Argnums, by forward mode: best for few
/// inputs.
template <int... Argnums, class F>
auto jacfwd(F f, JacobianOptions options = {}) {
  return detail::jacobian_function<detail::flat_jacfwd, false, Argnums...>(std::move(f), options);
}
/// As `jacfwd`; the function returns {Jacobian, aux}.
template <int... Argnums, class F, std::same_as<HasAux> Tag>
auto jacfwd(F f, Tag, JacobianOptions options = {}) {
  return detail::jacobian_function<detail::flat_jacfwd, true, Argnums...>(std::move(f), options);
}

/// The function that gives f's second derivatives: `jacfwd` of `jacrev`.
template <int... Argnums, class F>
auto hessian(F f, JacobianOptions options = {}) {
  return jacfwd<Argnums...>(jacrev<Argnums...>(std::move(f)), options);
}

}  // namespace lamina
