// vmap: runs a function written for one example on a whole batch at once.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina {

/// A prefix of a tree, with children by position: `0`, `{0, none}`, `{{0, 1}, none}`. A dimension
/// or `none` stands for every leaf below it.
class DimTree {
 public:
  /// That dimension. A negative one counts from the end.
  DimTree(int dim) : dim_(dim) {}
  /// Not mapped.
  DimTree(NoneType) {}
  /// One entry for each child.
  DimTree(std::initializer_list<DimTree> children) : children_(children), is_list_(true) {}
  /// One entry for each child, chosen at run time.
  DimTree(std::vector<DimTree> children) : children_(std::move(children)), is_list_(true) {}

  /// Whether it has an entry for each child.
  bool is_list() const { return is_list_; }
  /// The entries of a list.
  const std::vector<DimTree>& children() const { return children_; }
  /// The dimension; empty for `none` and for a list.
  std::optional<int> dim() const { return dim_; }

 private:
  std::optional<int> dim_;
  std::vector<DimTree> children_;
  bool is_list_ = false;
};

/// What a random draw inside vmap does.
enum class Randomness {
  error,      ///< It is a TransformError.
  different,  ///< Each lane gets its own numbers.
  same        ///< All lanes get the same numbers.
};

/// The options of `vmap`, given by name: `{.in_dims = {0, none}}`.
struct VmapOptions {
  NoneType use_designated_initializers = none;  ///< So that `vmap(f, {0, 1})` does not compile.
  DimTree in_dims = 0;                          ///< Each argument's mapped dimension.
  DimTree out_dims = 0;                         ///< Where each output gets the mapped dimension.
  Randomness randomness = Randomness::error;    ///< What a random draw does.
  std::optional<std::int64_t> chunk_size =
      {};  ///< At most this many lanes at once, to save memory.
};

namespace detail {

// Whether in_dims looks into that argument. Throws if in_dims does not fit the argument list.
bool is_mapped(const DimTree& in_dims, std::size_t argument, std::size_t count);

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

template <class F, std::size_t... I, class... Args>
auto run_vmap(F& f, const VmapOptions& options, std::index_sequence<I...>, Args&... args) {
  static_assert(std::is_invocable_v<F&, Args&...>,
                "lamina: vmap's function cannot be called with these arguments.");
  using Result = Outcome<std::decay_t<std::invoke_result_t<F&, Args&...>>, false>;
  const std::array<std::optional<FlatTree>, sizeof...(Args)> arguments = {
      flatten_if(is_mapped(options.in_dims, I, sizeof...(Args)), args)...};
  const FlatTree result =
      flat_vmap(options, arguments, [&]([[maybe_unused]] MappedArguments lanes) {
        return Result::take(f(Lane<Args>(args, lanes[I]).value...));
      });
  return tree_unflatten<typename Result::Output>(result.spec, result.leaves);
}

}  // namespace detail

/// The function that maps f over a dimension of its arguments. f runs once, on tensors that stand
/// for every lane. An argument with no tensor in it needs `none` in `in_dims`.
template <class F>
auto vmap(F f, VmapOptions options = {}) {
  return [held = detail::Held<F>{std::move(f)}, options = std::move(options)](auto&&... args) {
    return detail::run_vmap(held.function, options, std::make_index_sequence<sizeof...(args)>(),
                            args...);
  };
}

}  // namespace lamina
