#include "custom/opaque.h"

#include <lamina/operators/shape.h>

#include "primitives/calls.h"
#include "support/messages.h"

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

Tensors blank_lane(Leaves batched) {
  Tensors lane;
  for (const Tensor& tensor : batched)
    lane.push_back(
        contiguous(prim::zeros({tail(shape_of(tensor), 1), tensor.dtype(), tensor.device()})));
  return lane;
}

Tensors loop_over_batch(Leaves inputs, LeafFunction function, LeafFunction like) {
  const std::int64_t size = inputs[0].size(0);
  Tensors outputs;
  if (size == 0) {
    for (const Tensor& each : like(blank_lane(inputs)))
      outputs.push_back(prim::zeros({joined(Shape{0}, each.shape()), each.dtype(), each.device()}));
    return outputs;
  }
  std::vector<Tensors> columns;
  for (std::int64_t index = 0; index < size; ++index) {
    Tensors lane;
    for (const Tensor& input : inputs)
      lane.push_back(prim::slice_along(input, 0, Range::at(index)));
    const Tensors results = function(lane);
    if (index == 0) columns.resize(results.size());
    if (results.size() != columns.size())
      fail_in<TransformError>("custom_function", "under vmap it gave ", columns.size(),
                              " tensors for one lane and ", results.size(), " for another.");
    for (std::size_t i = 0; i < results.size(); ++i) columns[i].push_back(results[i]);
  }
  const OperatorScope scope("custom_function");
  for (const Tensors& column : columns) outputs.push_back(stack(column));
  return outputs;
}

}  // namespace lamina::detail
