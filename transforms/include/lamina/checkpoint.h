/// @file
/// checkpoint: trades time for memory in reverse mode.
#pragma once

#include <lamina/detail/body_arguments.h>

namespace lamina {

namespace detail {
FlatTree flat_checkpoint(const FlatTree& arguments, FlatBody body);
}

/// The same function, but reverse mode keeps only its arguments and captures, and recomputes what
/// it made. Like a loop's body it is traced, so it cannot read values or write to what it captures.
template <class F>
auto checkpoint(F f) {
  const bool captures = detail::has_captures(f);
  return detail::Transformed{
      captures, [held = detail::Held<F>{std::move(f)}]<class... Args>(Args&&... args) {
        const detail::BodyArguments<std::remove_reference_t<Args>...> arguments(args...);
        using Returned = detail::Lift<decltype(arguments.call(held.function, {}))>;
        return detail::rebuild<Returned>(
            detail::flat_checkpoint(arguments.flat(), [&](detail::Leaves leaves) {
              return detail::flatten_result(arguments.call(held.function, leaves));
            }));
      }};
}

}  // namespace lamina
