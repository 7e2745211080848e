#include "custom/origins.h"

#include "support/messages.h"
#include "tensor/nodes.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

const Tensor& at(Leaves inputs, Leaves outputs, std::size_t position) {
  return position < inputs.size() ? inputs[position] : outputs[position - inputs.size()];
}

[[noreturn]] void throw_untraceable(const std::string& what) {
  fail_in<TransformError>(
      "custom_function", "a second derivative needs that of ", what,
      ", which opaque code made. Save only inputs and outputs, or make it an output.");
}

}  // namespace

Tensors Origins::distinct(Leaves inputs) {
  Tensors views;
  for (const Tensor& input : inputs) views.push_back(share(input, view_of(input)));
  return views;
}

void Origins::note(Leaves saved, Leaves inputs, Leaves outputs) {
  for (std::size_t i = 0; i < saved.size(); ++i) {
    std::size_t origin = unknown, matches = 0;
    for (std::size_t position = 0; position < inputs.size() + outputs.size(); ++position)
      if (is_same_node(at(inputs, outputs, position), saved[i]))
        origin = ++matches == 1 ? position : unknown;
    if (i == positions_.size()) positions_.push_back(origin);
    else if (positions_[i] != origin) positions_[i] = unknown;
  }
}

void Origins::restore(FlatTree& saved, Leaves inputs, Leaves outputs) const {
  if (cargo_in(saved.spec) != Cargo::discrete)
    throw_untraceable(concat("a Static or an unlisted field in ", to_string(saved.spec)));
  for (std::size_t i = 0; i < saved.leaves.size(); ++i) {
    if (positions_[i] != unknown) saved.leaves[i] = at(inputs, outputs, positions_[i]);
    else if (is_inexact(saved.leaves[i].dtype()))
      throw_untraceable(describe_leaf("the saved value", saved.spec, i));
  }
}

}  // namespace lamina::detail
