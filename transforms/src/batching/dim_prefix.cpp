#include "batching/dim_prefix.h"

#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

struct Spreader {
  void spread(const DimTree& prefix, const TreeSpec& spec, const std::string& path) {
    if (!DimTreeAccess::is_list(prefix)) {
      dims.insert(dims.end(), spec.num_leaves(), DimTreeAccess::dim(prefix));
      return;
    }
    const SpecNode* node = SpecNode::of(spec);
    // These two add no level of their own.
    if (node && (node->kind == NodeKind::optional || node->kind == NodeKind::converted)) {
      for (const TreeSpec& child : node->children) spread(prefix, child, path);
      return;
    }
    const std::vector<DimTree>& entries = DimTreeAccess::entries(prefix);
    if (!node || node->children.size() != entries.size())
      fail_in<TransformError>("vmap", option, " has a list of ", entries.size(), " for ",
                              at_path(whole, path), ", whose structure is ", to_string(spec),
                              ". Give one entry for each child, or one dimension for all of it.");
    for (std::size_t i = 0; i < entries.size(); ++i)
      spread(entries[i], node->children[i], child_path(path, *node, i));
  }

  const char* option;
  const std::string& whole;
  std::vector<std::optional<int>> dims = {};
};

}  // namespace

std::vector<std::optional<int>> dims_of_leaves(const DimTree& prefix, const TreeSpec& spec,
                                               const char* option, const std::string& whole) {
  Spreader spreader{option, whole};
  // `{1}` is a natural way to write 1 for a lone tensor.
  const bool is_lone = !SpecNode::of(spec) && DimTreeAccess::entries(prefix).size() == 1;
  spreader.spread(is_lone ? DimTreeAccess::entries(prefix)[0] : prefix, spec, "");
  return std::move(spreader.dims);
}

}  // namespace lamina::detail
