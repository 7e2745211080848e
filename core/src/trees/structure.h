// Comparing tree structures, and naming places in them for error messages.
#pragma once

#include <lamina/detail/arguments.h>

namespace lamina::detail {

// Empty if the two have the same containers and keys, whatever their static values. Otherwise the
// end of a sentence: " at layers: [*] against [*, *]."
std::optional<std::string> layout_difference(const TreeSpec& a, const TreeSpec& b);

// The same, but static values must be equal too.
std::optional<std::string> structure_difference(const TreeSpec& a, const TreeSpec& b);

// For two that have no `structure_difference`: whether what that cannot see differs. The text goes
// after "differ".
std::optional<std::string> unlisted_difference(const TreeSpec& a, const TreeSpec& b);

// Throws if a struct holds a tensor that is no leaf, which the caller would pass over.
void require_listed_tensors(const char* caller, const TreeSpec& spec);

// The least knowable of the static values anywhere in the structure.
Cargo cargo_in(const TreeSpec& spec);

// The path of a node's child, given the node's.
std::string child_path(const std::string& path, const SpecNode& node, std::size_t position);

// "the output", or "the output at layers.0.weight".
std::string at_path(const std::string& whole, const std::string& path);
std::string describe_leaf(const std::string& whole, const TreeSpec& spec, std::size_t leaf);
// "argument 1 at layers.0.weight".
std::string describe_leaf(const Arguments& arguments, std::size_t leaf);

// A leaf's name for a message: "argument 1 at layers.0.weight".
using LeafName = FunctionRef<std::string(std::size_t leaf)>;

[[noreturn]] void throw_undefined_leaf(const char* caller, const std::string& name);
void require_defined(const char* caller, const char* whole, const FlatTree& tree);

}  // namespace lamina::detail
