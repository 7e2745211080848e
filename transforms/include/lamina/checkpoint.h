/// @file
/// checkpoint: trades time for memory in reverse mode.
#pragma once

#include <lamina/detail/body_arguments.h>

#include <functional>

namespace lamina {

/// Options of checkpoint.
struct CheckpointOptions {
  /// Lets the backward pass call a copy of the function, which is the only way to recompute scalar
  /// code, or code that reads values. What it refers to must stay alive and unchanged until then.
  bool call_again = false;
};

namespace detail {

using KeptBody = std::function<FlatTree(Leaves)>;

// `keep` makes a body that outlives this call, or an empty one if there can be none.
FlatTree flat_checkpoint(const FlatTree& arguments, FlatBody body, FunctionRef<KeptBody()> keep,
                         CheckpointOptions options);

template <bool may_copy, class F, class... Args>
KeptBody kept_body([[maybe_unused]] const F& f,
                   [[maybe_unused]] const BodyArguments<Args...>& arguments) {
  // An argument that is not a tree is held by reference.
  if constexpr (may_copy && (Tree<std::remove_const_t<Args>> && ...)) {
    return [f, arguments](Leaves leaves) {
      F fresh = f;
      return flatten_result(arguments.call(fresh, leaves));
    };
  } else {
    return {};
  }
}

template <bool may_copy, class F>
auto checkpoint_of(F f, CheckpointOptions options) {
  const bool captures = has_captures(f);
  return Transformed{
      captures, [held = Held<F>{std::move(f)}, options]<class... Args>(Args&&... args) {
        const BodyArguments<std::remove_reference_t<Args>...> arguments(args...);
        using Returned = Lift<decltype(arguments.call(held.function, {}))>;
        const auto body = [&](Leaves leaves) {
          return flatten_result(arguments.call(held.function, leaves));
        };
        const auto keep = [&] { return kept_body<may_copy>(held.function, arguments); };
        return rebuild<Returned>(flat_checkpoint(arguments.flat(), body, keep, options));
      }};
}

}  // namespace detail

/// The same function, but reverse mode keeps only its arguments and captures, and recomputes what
/// it made. It cannot write to what it captures. Outside a trace it may branch on values.
template <class F>
auto checkpoint(F f) {
  return detail::checkpoint_of<false>(std::move(f), {});
}

/// The same with options, for a function that can be copied.
template <class F>
auto checkpoint(F f, CheckpointOptions options) {
  return detail::checkpoint_of<true>(std::move(f), options);
}

}  // namespace lamina
