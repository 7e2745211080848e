// Flattens the calls of grad, vjp, jvp and hvp.
#pragma once

#include <lamina/detail/arguments.h>

#include <functional>

namespace lamina::detail {

struct FlatGradient {
  std::vector<Tensor> gradients;
  Tensor value;
};
struct FlatVjp {
  FlatTree output;
  std::function<std::vector<Tensor>(const FlatTree&)> pullback;
};
struct FlatJvp {
  FlatTree output;
  std::vector<Tensor> tangents;
};

// `caller` is the name that error messages open with.
FlatGradient flat_grad(const char* caller, const Arguments& primals, FlatBody body);
FlatVjp flat_vjp(const char* caller, const Arguments& primals, FlatBody body);
FlatJvp flat_jvp(const char* caller, const Arguments& primals, const FlatTree& tangents,
                 FlatBody body);
std::vector<Tensor> flat_hvp(const Arguments& primals, const FlatTree& tangents, FlatBody body);

template <class Call>
constexpr void require_tensor_output() {
  // Only a lone leaf, a Tensor or a Real, is wholly replaced by what replaces its leaves.
  static_assert(std::same_as<WithLeaves<typename Call::Output, int>, int> &&
                    !std::same_as<typename Call::Output, int>,
                "lamina: a gradient needs a function that returns one Tensor. To return more, use "
                "has_aux; to differentiate several outputs, use vjp or jacrev.");
}

template <bool with_value, bool with_aux, int... Argnums, class F>
auto gradient_function(F f) {
  const bool captures = has_captures(f);
  return Transformed{
      captures, [held = Held<F>{std::move(f)}](auto&&... args) {
        const auto call = flat_call<with_aux>(held.function, select_arguments<Argnums...>(args...));
        require_tensor_output<decltype(call)>();
        FlatGradient flat =
            flat_grad(with_value ? "grad_and_value" : "grad", call.arguments(), call);
        using Output = typename decltype(call)::Output;
        if constexpr (with_value)
          return call.finish(call.input(flat.gradients),
                             tree_unflatten<Output>({}, {&flat.value, 1}));
        else return call.finish(call.input(flat.gradients));
      }};
}

template <bool with_aux, class F, class... Primals>
auto run_vjp(F& f, const Primals&... primals) {
  const auto call = flat_call<with_aux>(f, select_all(primals...));
  using Input = typename decltype(call)::Input;
  using Output = typename decltype(call)::Output;
  FlatVjp flat = flat_vjp("vjp", call.arguments(), call);
  std::function<Input(Output)> pullback =
      [spec = call.arguments().spec, pull = std::move(flat.pullback)](const Output& cotangent) {
        return tree_unflatten<Input>(spec, pull(tree_flatten(cotangent)));
      };
  return call.finish(tree_unflatten<Output>(flat.output.spec, flat.output.leaves),
                     std::move(pullback));
}

// A std::tuple is an argument list.
template <class Primals>
auto select_list(const Primals& primals) {
  if constexpr (is_tuple<Primals>)
    return std::apply([](const auto&... each) { return select_all(each...); }, primals);
  else return select_all(primals);
}

template <class Primals, class Tangents>
FlatTree flatten_tangents(const Tangents& tangents) {
  static_assert(std::same_as<Lift<Primals>, Lift<Tangents>>,
                "lamina: the tangents must have the same type as the primals.");
  return select_list(tangents).flat();
}

template <bool with_aux, class F, class Primals, class Tangents>
auto run_jvp(F& f, const Primals& primals, const Tangents& tangents) {
  const auto call = flat_call<with_aux>(f, select_list(primals));
  using Output = typename decltype(call)::Output;
  const FlatJvp flat = flat_jvp("jvp", call.arguments(), flatten_tangents<Primals>(tangents), call);
  return call.finish(tree_unflatten<Output>(flat.output.spec, flat.output.leaves),
                     tree_unflatten<Output>(flat.output.spec, flat.tangents));
}

}  // namespace lamina::detail
