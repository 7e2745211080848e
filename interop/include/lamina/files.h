/// @file
/// NumPy's .npy files, and safetensors.
///
/// Saving replaces the file whole or not at all. Loading checks a header against the file before it
/// allocates, and widens the integers that no dtype matches. A bad file is a ValueError.
#pragma once

#include <lamina/detail/stored_tree.h>

#include <filesystem>

namespace lamina {

namespace detail {
void save_tree(const std::filesystem::path& path, const FlatTree& tree);
StoredTree load_tree(const std::filesystem::path& path, const FlatTree& like);
}  // namespace detail

/// Writes what `numpy.load` reads. NumPy has no bfloat16, so that is a DTypeError.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);
/// Reads what `numpy.save` writes, into a contiguous tensor on the CPU.
Tensor load_npy(const std::filesystem::path& path);

/// Writes each leaf under its path, "layers.0.weight". The tree's integers and strings go in the
/// file's metadata. The format has no complex128, so that is a DTypeError.
template <class Tree>
void save_safetensors(const std::filesystem::path& path, const Tree& tree) {
  detail::save_tree(path, tree_flatten(tree));
}

/// Every tensor in the file, on the CPU.
std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path);

/// `like`, with the file's tensors, integers and strings. Names and shapes must match, and each
/// tensor takes its leaf's dtype and device. An undefined leaf takes the tensor as it is.
template <class Tree>
Tree load_safetensors(const std::filesystem::path& path, const Tree& like) {
  const FlatTree flat = tree_flatten(like);
  detail::StoredTree stored = detail::load_tree(path, flat);
  return detail::build_tree<Tree, Tensor>(flat.spec, stored);
}

}  // namespace lamina
