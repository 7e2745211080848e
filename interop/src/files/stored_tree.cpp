// A tree in a safetensors file. Every later release must read what this writes: docs/files.md has
// the format, and the files tests/interop/files/tree-v*.safetensors pin it.
#include <lamina/files.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>
#include <lamina/tree_functions.h>

#include <charconv>

#include "files/safetensors.h"
#include "files/scanner.h"
#include "levels/level.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

constexpr const char *version_key = "__lamina__", *tree_version = "1.1";
// huggingface_hub refuses metadata that has no format. A tree's own value of that name moves aside.
constexpr const char *format_key = "format", *moved_format_key = "__lamina__.format";

using ValueNodes = std::map<std::string, const SpecNode*>;

void collect_values(const TreeSpec& spec, const std::string& path, ValueNodes& values) {
  const SpecNode* node = SpecNode::of(spec);
  if (!node) return;
  for (std::size_t i = 0; i < node->children.size(); ++i)
    collect_values(node->children[i], child_path(path, *node, i), values);
  // A device belongs to the program, not to the file, and "?" stands for a value with no text.
  if (node->kind != NodeKind::value || *node->type == typeid(Device) ||
      *node->type == typeid(Static<Device>) ||
      (node->cargo() != Cargo::discrete && node->label() == "?"))
    return;
  if (path == version_key || path == moved_format_key || !values.emplace(path, node).second)
    fail<ValueError>("two values have the path ", json_string(path), ". Rename one.");
}

// The static values that a file holds, by their paths.
ValueNodes stored_values(const TreeSpec& spec) {
  ValueNodes values;
  collect_values(spec, "", values);
  return values;
}

// The file's entry for that leaf.
const SafetensorsFile::Entry& entry_for(const SafetensorsFile& stored, const std::string& path,
                                        const Tensor& leaf, const std::string& file_name) {
  const auto found = stored.entries.find(path);
  if (found == stored.entries.end())
    stored.file.refuse("has no tensor ", json_string(path),
                       ". To see what it has, load it without a tree.");
  const SafetensorsFile::Entry& entry = found->second;
  if (leaf.defined() && leaf.shape() != entry.shape)
    fail<ShapeError>(json_string(path), " has shape ", entry.shape, " in ", file_name, ", but ",
                     leaf.shape(), " in the tree.");
  if (leaf.defined() && kind_of(entry.type->dtype) > kind_of(leaf.dtype()))
    fail<DTypeError>(json_string(path), " is ", entry.type->dtype, " in ", file_name, ", but ",
                     leaf.dtype(), " in the tree, which cannot hold it.");
  return entry;
}

// The static values in a file that Lamina wrote, by their paths.
Metadata values_in(const SafetensorsFile& stored) {
  Metadata texts = stored.metadata;
  const std::string version = texts.extract(version_key).mapped();
  if (version == "1") return texts;
  if (version != tree_version)
    stored.file.refuse("holds a tree of format version ", json_string(version),
                       ", which needs a later Lamina. Its tensors still load without a tree.");
  texts.erase(format_key);
  if (const auto moved = texts.extract(moved_format_key)) texts[format_key] = moved.mapped();
  return texts;
}

// A number may be rounded, but it may not wrap around or become infinite.
Tensor in_dtype(const Tensor& read, DType dtype, const InputFile& file, const std::string& path) {
  if (read.dtype() == dtype) return read;
  const VisibleLevels untraced(nullptr);
  Tensor value = read.to(dtype);
  if (any(is_inexact(dtype) ? isfinite(read) && !isfinite(value) : value != read))
    file.refuse("has a number in ", json_string(path), " that does not fit ", dtype,
                ". Make that leaf ", read.dtype(), ", or leave it undefined.");
  return value;
}

[[noreturn]] void refuse_text(const StoredText& stored, const std::string& wanted) {
  fail_in<ValueError>("load_safetensors", stored.subject, " is ", json_string(stored.text),
                      ", but the tree needs ", wanted, " there.");
}

template <class T>
bool parse_whole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

template <class T>
T integer_in(const StoredText& stored, T least, T most) {
  T value = 0;
  if (!parse_whole(stored.text, value) || value < least || value > most)
    refuse_text(stored, concat("an integer from ", least, " to ", most));
  return value;
}

}  // namespace

void save_tree(const std::filesystem::path& path, const FlatTree& tree) {
  const OperatorScope scope("save_safetensors");
  require_listed_tensors("save_safetensors", tree.spec);
  Metadata metadata{{version_key, tree_version}, {format_key, "pt"}};
  for (const auto& [name, node] : stored_values(tree.spec))
    metadata.emplace(name == format_key ? moved_format_key : name, node->label());
  write_safetensors(path, name_leaves(tree), metadata);
}

StoredTree load_tree(const std::filesystem::path& path, const FlatTree& like) {
  const OperatorScope scope("load_safetensors");
  const SafetensorsFile stored(path);
  // Another program's file has metadata of its own, and none of the tree's.
  const bool is_ours = stored.metadata.contains(version_key);
  const Metadata texts = is_ours ? values_in(stored) : stored.metadata;

  const std::string file_name = quoted_path(path);
  std::vector<const SafetensorsFile::Entry*> entries;
  for (const std::string& name : leaf_paths(like.spec))
    entries.push_back(&entry_for(stored, name, like.leaves[entries.size()], file_name));
  const std::map<std::string, Tensor> leaves = name_leaves(like);
  for (const auto& [name, entry] : stored.entries)
    if (!leaves.contains(name))
      stored.file.refuse("has a tensor ", json_string(name),
                         " that the tree lacks. To take only some, load it without a tree.");

  StoredTree tree;
  const ValueNodes values = stored_values(like.spec);
  for (const auto& [name, node] : values) {
    if (const auto found = texts.find(name); found != texts.end())
      tree.values[node] = {found->second, concat(json_string(name), " in ", file_name)};
    else if (is_ours) stored.file.refuse("has no value for ", json_string(name), ".");
  }
  for (const auto& [name, text] : texts)
    if (is_ours && !values.contains(name))
      stored.file.refuse("has a value for ", json_string(name), " that the tree lacks.");

  for (const std::string& name : leaf_paths(like.spec)) {
    const Tensor& leaf = like.leaves[tree.leaves.size()];
    const Tensor read = stored.read(*entries[tree.leaves.size()]);
    tree.leaves.push_back(
        leaf.defined() ? in_dtype(read, leaf.dtype(), stored.file, name).to(leaf.device()) : read);
  }
  return tree;
}

std::int64_t StoredText::as_signed(std::int64_t least, std::int64_t most) const {
  return integer_in(*this, least, most);
}

std::uint64_t StoredText::as_unsigned(std::uint64_t most) const {
  return integer_in<std::uint64_t>(*this, 0, most);
}

bool StoredText::as_bool() const {
  if (text != "true" && text != "false") refuse_text(*this, "true or false");
  return text == "true";
}

double StoredText::as_double() const {
  double value = 0;
  if (!parse_whole(text, value)) refuse_text(*this, "a number");
  return value;
}

DType StoredText::as_dtype() const {
  for (const StoredType& type : stored_types)
    if (to_string(type.dtype) == text) return type.dtype;
  refuse_text(*this, "a dtype");
}

Shape StoredText::as_shape() const {
  Shape shape;
  for (std::size_t next = 1; next + 1 < text.size();) {
    const std::size_t end = std::min(text.find_first_of(",]", next), text.size());
    std::int64_t extent = 0;
    if (!parse_whole(text.substr(next, end - next), extent)) break;
    shape.push_back(extent);
    next = end + 2;
  }
  if (to_string(shape) != text) refuse_text(*this, "a shape");
  return shape;
}

}  // namespace lamina::detail
