// What the templates of aot_function and jit share.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina::detail {

class StagedFunction;
// Whether each call traces it again, to see if what it captures has changed.
bool is_checked(const StagedFunction& function);
FlatTree call_staged(const StagedFunction& function, const FlatTree& arguments, FlatBody body);

template <class F, class... Args>
auto run_staged(const StagedFunction& function, F& f, const Args&... args) {
  static_assert(std::is_invocable_v<F&, Lift<Args>&...>,
                "lamina: the function cannot be called with these arguments. Check their number, "
                "and take a Tensor, not a double, for each floating-point one.");
  using Tuple = std::tuple<Lift<Args>...>;
  const FlatTree arguments = tree_flatten(Tuple(lift(args)...));
  const auto body = [&](Leaves leaves) {
    return call_with_leaves<Tuple>(f, arguments.spec, leaves);
  };
  return rebuild<Lift<std::invoke_result_t<F&, Lift<Args>&...>>>(
      call_staged(function, arguments, body));
}

}  // namespace lamina::detail
