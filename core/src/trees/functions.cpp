#include <lamina/factories.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/shape.h>
#include <lamina/tree_functions.h>

#include "primitives/calls.h"
#include "support/messages.h"
#include "tensor/narrowing.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

std::map<std::string, std::size_t> positions_by_path(const TreeSpec& spec) {
  std::map<std::string, std::size_t> positions;
  for (const std::string& path : leaf_paths(spec))
    if (!positions.emplace(path, positions.size()).second)
      fail<ValueError>("two leaves have the path \"", path,
                       "\". Rename a key that contains a dot.");
  return positions;
}

}  // namespace

std::map<std::string, Tensor> name_leaves(const FlatTree& tree) {
  const OperatorScope scope("named_leaves");
  std::map<std::string, Tensor> named;
  for (const auto& [path, position] : positions_by_path(tree.spec))
    named.emplace(path, tree.leaves[position]);
  return named;
}

void replace_leaves(const char* caller, FlatTree& tree,
                    const std::map<std::string, Tensor>& replacements) {
  const OperatorScope scope(caller);
  const auto positions = positions_by_path(tree.spec);
  for (const auto& [path, leaf] : replacements) {
    const auto found = positions.find(path);
    if (found == positions.end())
      fail<ValueError>("the model has no leaf \"", path, "\". named_leaves lists those of ",
                       to_string(tree.spec), ".");
    tree.leaves[found->second] = leaf;
  }
}

FlatTree stack_trees(std::span<const FlatTree> trees) {
  const OperatorScope scope("tree_stack");
  if (trees.empty()) fail<ValueError>("there must be at least one tree.");
  FlatTree stacked{{}, trees[0].spec};
  for (const FlatTree& tree : trees) {
    expect_same_structure("tree_stack", stacked.spec, tree.spec);
    if (const auto difference = unlisted_difference(stacked.spec, tree.spec))
      fail<ValueError>("the trees differ", *difference);
  }
  for (std::size_t leaf = 0; leaf < stacked.spec.num_leaves(); ++leaf) {
    Tensors pieces;
    for (const FlatTree& tree : trees) {
      pieces.push_back(tree.leaves[leaf]);
      if (shape_of(pieces.back()) != shape_of(pieces[0]))
        fail<ShapeError>(describe_leaf(concat("tree ", pieces.size() - 1), stacked.spec, leaf),
                         " has shape ", pieces.back().shape(), ", but the first has ",
                         pieces[0].shape(), ".");
    }
    stacked.leaves.push_back(stack(pieces));
  }
  return stacked;
}

std::pair<Tensor, std::function<std::vector<Tensor>(const Tensor&)>> ravel_leaves(
    const FlatTree& tree) {
  const OperatorScope scope("ravel");
  require_listed_tensors("ravel", tree.spec);
  Tensors pieces;
  std::vector<TensorType> types;
  const Device device = prim::leading_device(tree.leaves);
  for (const Tensor& leaf : tree.leaves) {
    pieces.push_back(flatten(prim::on_device(leaf, device)));
    types.push_back(type_of(leaf));
  }
  const Tensor whole = pieces.empty() ? zeros({0}) : cat(pieces);
  std::vector<std::string> names(types.size());  // of the leaves that hold integers
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (is_inexact(types[i].dtype)) continue;
    names[i] = describe_leaf("the tree", tree.spec, i);
    converted_exactly(pieces[i], whole.dtype(), "ravel",
                      concat(names[i], " holds an integer that the vector's ", whole.dtype(),
                             " cannot. Keep that leaf out of the tree that you ravel."));
  }
  return {whole, [types = std::move(types), names = std::move(names),
                  shape = whole.shape()](const Tensor& vector) {
            const OperatorScope unravel("unravel");
            if (shape_of(vector) != shape)
              fail<ShapeError>("the vector has shape ", vector.shape(), ", but the tree needs ",
                               shape, ".");
            Tensors leaves;
            Dim start = 0;
            for (const TensorType& type : types) {
              const Tensor piece = prim::slice_along(vector, 0, {start, type.shape.numel()});
              const Tensor leaf = prim::reshape(piece, type.shape);
              leaves.push_back(
                  is_inexact(type.dtype)
                      ? prim::convert(leaf, type.dtype)
                      : converted_exactly(leaf, type.dtype, "unravel",
                                          concat("the vector has a number for ",
                                                 names[leaves.size()], " that ", type.dtype,
                                                 " cannot hold. Round it, or keep that leaf out of "
                                                 "the tree that you ravel.")));
              start = start + type.shape.numel();
            }
            return leaves;
          }};
}

}  // namespace lamina::detail
