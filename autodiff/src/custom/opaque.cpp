#include "custom/opaque.h"

#include <lamina/operators/shape.h>

#include "primitives/calls.h"
#include "random/generator.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {

ReadGuard::ReadGuard(bool is_needed) {
  for (Level* level = VisibleLevels::innermost; level && is_needed; level = level->below())
    if (!level->read_refusal) guarded_.push_back(level);
  for (Level* level : guarded_)
    level->read_refusal =
        "an opaque custom_function's rule reads a tensor's values while the rule is itself being "
        "differentiated, which would lose that derivative. Write the rule with operators or "
        "further custom functions, or read detach(tensor) if its value only picks a branch.";
}

ReadGuard::~ReadGuard() {
  for (Level* level : guarded_) level->read_refusal = nullptr;
}

Tensors in_row_major(Leaves tensors) {
  Tensors results;
  for (const Tensor& tensor : tensors) results.push_back(contiguous(tensor));
  return results;
}

Tensors zero_lane(Leaves batched) {
  Tensors lane;
  for (const Tensor& tensor : batched)
    lane.push_back(
        contiguous(prim::zeros({tail(shape_of(tensor), 1), tensor.dtype(), tensor.device()})));
  return lane;
}

FlatTree loop_over_batch(Leaves inputs, FlatBody function, FlatBody like) {
  const std::int64_t size = inputs[0].size(0);
  FlatTree stacked;
  if (size == 0) {
    stacked = like(zero_lane(inputs));
    for (Tensor& leaf : stacked.leaves)
      leaf = prim::zeros({joined(Shape{0}, leaf.shape()), leaf.dtype(), leaf.device()});
    return stacked;
  }
  std::vector<Tensors> columns;
  const RandomReplay replay;  // for Randomness::same
  for (std::int64_t index = 0; index < size; ++index) {
    Tensors lane;
    for (const Tensor& input : inputs)
      lane.push_back(prim::slice_along(input, 0, Range::at(index)));
    replay.rewind();
    const FlatTree result = function(lane);
    if (index == 0) {
      stacked.spec = result.spec;
      columns.resize(result.leaves.size());
    } else if (result.spec != stacked.spec || cargo_in(result.spec) >= Cargo::incomparable) {
      fail_in<TransformError>(
          "custom_function",
          "under vmap, what is not a tensor must be equal in every lane, but one gave ",
          to_string(stacked.spec), " and another ", to_string(result.spec),
          ". (A field that LAMINA_PYTREE does not list never counts as equal.) Return or save it "
          "as a Tensor.");
    }
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(result.leaves[i]);
  }
  const OperatorScope scope("custom_function");
  for (const Tensors& column : columns) stacked.leaves.push_back(stack(column));
  return stacked;
}

}  // namespace lamina::detail
