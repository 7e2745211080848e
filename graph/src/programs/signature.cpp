#include "programs/signature.h"

#include <algorithm>
#include <set>

#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

// Empty if a rank differs.
std::optional<SizeBindings> sizes_for(const Program& program, Leaves inputs) {
  SizeBindings sizes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape& pattern = program.type(program.inputs[i]).shape;
    if (pattern.size() != shape_of(inputs[i]).size()) return std::nullopt;
    sizes.match(pattern, shape_of(inputs[i]));
  }
  return sizes;
}

// "s0 is 9 (dimension 0 of argument 0)", for each symbol of the guard.
std::string explained(SizeCondition guard, const Program& program, Leaves inputs, LeafName name) {
  std::set<int> symbols;
  for_each_symbol(SizeAccess::difference(guard), [&](int symbol) { symbols.insert(symbol); });
  std::string text;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape& pattern = program.type(program.inputs[i]).shape;
    for (int axis = 0; axis < rank_of(pattern); ++axis)
      if (symbols.erase(lone_symbol(pattern[axis])) > 0)
        text += concat(text.empty() ? "" : " and ", pattern[axis], " is ",
                       shape_of(inputs[i])[axis], " (dimension ", axis, " of ", name(i), ")");
  }
  return text;
}

}  // namespace

bool accepts(const Program& program, Leaves inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& type = program.type(program.inputs[i]);
    const TensorNode& node = node_of(inputs[i]);
    if (type.dtype != node.dtype || type.device != node.device || type.weak != node.weak ||
        (!program.is_symbolic() && !known_equal(type.shape, node.shape)))
      return false;
  }
  if (!program.is_symbolic()) return true;
  const std::optional<SizeBindings> sizes = sizes_for(program, inputs);
  if (!sizes) return false;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (!known_equal((*sizes)(program.type(program.inputs[i]).shape), shape_of(inputs[i])))
      return false;
  return std::ranges::all_of(
      program.guards, [&](SizeCondition guard) { return static_cast<bool>((*sizes)(guard)); });
}

void require_fit(const char* caller, const Program& program, Leaves inputs, LeafName name) {
  const SizeBindings sizes = sizes_for(program, inputs).value_or(SizeBindings());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& type = program.type(program.inputs[i]);
    const Tensor& input = inputs[i];
    if (type.shape.size() != shape_of(input).size())
      fail_in<ShapeError>(caller, name(i), " has shape ", input.shape(),
                          ", but was traced with shape ", type.shape, ". Trace it again.");
    if (type.dtype != input.dtype())
      fail_in<DTypeError>(caller, name(i), " is ", input.dtype(), ", but was traced as ",
                          type.dtype, ". Convert it with .to(dtype), or trace it again.");
    if (type.device != input.device())
      fail_in<DeviceError>(caller, name(i), " is on ", input.device(), ", but was traced on ",
                           type.device, ". Move it with .to(device), or trace it again.");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (const Shape shape = sizes(program.type(program.inputs[i]).shape);
        shape != shape_of(inputs[i]))
      fail_in<ShapeError>(caller, name(i), " has shape ", inputs[i].shape(),
                          ", but was traced with shape ", shape,
                          ". Trace it again, or with TraceMode::symbolic.");
  for (const SizeCondition guard : program.guards)
    if (!sizes(guard))
      fail_in<ShapeError>(caller, "the guard ", to_string(guard),
                          " fails: ", explained(guard, program, inputs, name),
                          ". Trace it again at this size.");
}

std::string describe_argument(const TreeSpec& arguments, std::size_t leaf) {
  const std::vector<TreeSpec>& each = SpecNode::of(arguments)->children;
  std::size_t argument = 0;
  while (leaf >= each[argument].num_leaves()) leaf -= each[argument++].num_leaves();
  return describe_leaf(concat("argument ", argument), each[argument], leaf);
}

}  // namespace lamina::detail
