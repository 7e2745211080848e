// Flattens a call of vmap.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina {
struct VmapOptions;
}

namespace lamina::detail {

// Whether in_dims looks into that argument. Throws if in_dims does not fit the argument list.
bool is_mapped(const VmapOptions& options, std::size_t argument, std::size_t count);

// An argument that is not mapped, or is no tree, has no leaves and no structure.
using MappedArguments = std::span<const std::optional<FlatTree>>;
FlatTree flat_vmap(const VmapOptions& options, MappedArguments arguments,
                   FunctionRef<FlatTree(MappedArguments)> body);

template <class T>
std::optional<FlatTree> flatten_if(bool mapped, const T& argument) {
  if constexpr (Tree<T>)
    if (mapped) return tree_flatten(argument);
  return std::nullopt;
}

// What the function sees of one argument: a lane of it, or the argument itself.
template <class T>
struct Lane {
  Lane(T& argument, const std::optional<FlatTree>&) : value(argument) {}
  T& value;
};
template <class T>
  requires Tree<std::remove_const_t<T>>
struct Lane<T> {
  using Plain = std::remove_const_t<T>;
  Lane(T& argument, const std::optional<FlatTree>& flat)
      : value(flat ? rebuilt.emplace(tree_unflatten<Plain>(flat->spec, flat->leaves)) : argument) {}
  std::optional<Plain> rebuilt;
  T& value;
};

template <class F, std::size_t... Nth, class... Args>
auto run_vmap(F& f, const VmapOptions& options, std::index_sequence<Nth...>, Args&... args) {
  static_assert(std::is_invocable_v<F&, Args&...>,
                "lamina: vmap's function cannot be called with these arguments. Check their number "
                "and types.");
  using Result = Outcome<std::decay_t<std::invoke_result_t<F&, Args&...>>, false>;
  const std::array<std::optional<FlatTree>, sizeof...(Args)> arguments = {
      flatten_if(is_mapped(options, Nth, sizeof...(Args)), args)...};
  const FlatTree result =
      flat_vmap(options, arguments, [&]([[maybe_unused]] MappedArguments lanes) {
        return Result::take(f(Lane<Args>(args, lanes[Nth]).value...));
      });
  return tree_unflatten<typename Result::Output>(result.spec, result.leaves);
}

}  // namespace lamina::detail
