/// @file
/// Functions over whole trees.
#pragma once

#include <lamina/tree.h>

#include <functional>

namespace lamina {

namespace detail {
void expect_same_structure(const char* caller, const TreeSpec& first, const TreeSpec& other);
std::map<std::string, Tensor> name_leaves(const FlatTree& tree);
FlatTree stack_trees(std::span<const FlatTree> trees);
void replace_leaves(const char* caller, FlatTree& tree,
                    const std::map<std::string, Tensor>& replacements);
std::pair<Tensor, std::function<std::vector<Tensor>(const Tensor&)>> ravel_leaves(
    const FlatTree& tree);

// A function's default arguments are lost when it is passed, so this gives `zeros_like` its own.
template <class F, class... Leaf>
Tensor call_on_leaves(F& f, Leaf&... leaves) {
  if constexpr (std::same_as<F, Tensor (*)(const Tensor&, std::optional<DType>)>) {
    return f(leaves..., std::nullopt);
  } else {
    static_assert(std::is_invocable_v<F&, Leaf&...>,
                  "lamina: tree_map's function takes one Tensor from each tree.");
    return f(leaves...);
  }
}
}  // namespace detail

/// The first tree, with each leaf replaced by f of it and of the other trees' matching leaves.
template <class F, class Tree, class... Rest>
Tree tree_map(F f, const Tree& tree, const Rest&... rest) {
  FlatTree flat = tree_flatten(tree);
  [&](const auto&... others) {
    (detail::expect_same_structure("tree_map", flat.spec, others.spec), ...);
    for (std::size_t i = 0; i < flat.leaves.size(); ++i)
      flat.leaves[i] = detail::call_on_leaves(f, flat.leaves[i], others.leaves[i]...);
  }(tree_flatten(rest)...);
  return tree_unflatten<Tree>(flat.spec, flat.leaves);
}

/// Each leaf under its path: "layers.0.weight".
template <class Tree>
std::map<std::string, Tensor> named_leaves(const Tree& tree) {
  return detail::name_leaves(tree_flatten(tree));
}

/// One tree whose leaves stack those of the given trees along a new first dimension, for `vmap`.
template <class Tree>
Tree tree_stack(const std::vector<Tree>& trees) {
  std::vector<FlatTree> flat;
  flat.reserve(trees.size());
  for (const Tree& tree : trees) flat.push_back(tree_flatten(tree));
  const FlatTree stacked = detail::stack_trees(flat);
  return tree_unflatten<Tree>(stacked.spec, stacked.leaves);
}

/// All of a tree's elements as one vector, and the function that turns such a vector into a tree.
template <class Tree>
std::pair<Tensor, std::function<Tree(Tensor)>> ravel(const Tree& tree) {
  const FlatTree flat = tree_flatten(tree);
  auto raveled = detail::ravel_leaves(flat);
  return {raveled.first,
          [spec = flat.spec, split = std::move(raveled.second)](const Tensor& vector) {
            return tree_unflatten<Tree>(spec, split(vector));
          }};
}

/// A copy of the tree in which the named leaves are replaced.
template <class Tree>
Tree with_leaves(const Tree& tree, const std::map<std::string, Tensor>& leaves) {
  FlatTree flat = tree_flatten(tree);
  detail::replace_leaves("with_leaves", flat, leaves);
  return tree_unflatten<Tree>(flat.spec, flat.leaves);
}

/// Calls a copy of `model` in which the named leaves are replaced.
template <class Model, class... Args>
auto functional_call(const Model& model, const std::map<std::string, Tensor>& leaves,
                     Args&&... args) {
  FlatTree flat = tree_flatten(model);
  detail::replace_leaves("functional_call", flat, leaves);
  return tree_unflatten<Model>(flat.spec, flat.leaves)(std::forward<Args>(args)...);
}

}  // namespace lamina
