// Spreading in_dims and out_dims over the leaves of a tree.
#pragma once

#include <lamina/vmap.h>

namespace lamina::detail {

struct DimTreeAccess {
  static bool is_list(const DimTree& tree) { return tree.is_list_; }
  static const std::vector<DimTree>& entries(const DimTree& tree) { return tree.children_; }
  // Empty for `none` and for a list.
  static std::optional<int> dim(const DimTree& tree) { return tree.dim_; }
};

// Each leaf's dimension. For errors, `option` names the prefix and `whole` the tree.
std::vector<std::optional<int>> dims_of_leaves(const DimTree& prefix, const TreeSpec& spec,
                                               const char* option, const std::string& whole);

}  // namespace lamina::detail
