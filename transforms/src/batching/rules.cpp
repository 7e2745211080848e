#include "batching/rules.h"

#include <algorithm>

#include "primitives/calls.h"

namespace lamina::detail {
namespace {

// Binds the same primitive. `adapt(i)` gives the tensor to use in place of input i, or an undefined
// one to pass that input on, with its donation.
template <class Adapt>
Tensor rebind(const BatchedCall& call, DimSpan attributes, const Adapt& adapt) {
  SmallVector<Tensor, 3> adapted;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) adapted.push_back(adapt(i));
  Operands operands;
  for (std::size_t i = 0; i < adapted.size(); ++i)
    operands.push_back(adapted[i].defined() ? Operand(adapted[i]) : call.inputs[i].value);
  return bind(Call{call.lane.primitive, operands, attributes});
}

Tensor repeated_if_shared(const BatchedCall& call, std::size_t i) {
  return call.inputs[i].is_batched ? Tensor() : repeated(*call.inputs[i].value, call.size);
}

Tensor rebind_all_batched(const BatchedCall& call, DimSpan attributes) {
  return rebind(call, attributes, [&](std::size_t i) { return repeated_if_shared(call, i); });
}

// With a dim 0 that is the batch, or that broadcasts to it.
Tensor with_batch_axis(const BatchedInput& input) {
  return input.is_batched ? *input.value : repeated(*input.value, 1);
}

Attributes prefixed(Attributes front, DimSpan back) {
  front.append(back.begin(), back.end());
  return front;
}

// The first `count` attributes are axes.
Attributes with_axes_shifted(DimSpan attributes, std::size_t count) {
  Attributes shifted(attributes.begin(), attributes.end());
  for (std::size_t i = 0; i < count; ++i) shifted[i] = shifted[i] + 1;
  return shifted;
}

Tensor batch_elementwise(const BatchedCall& call) {
  int rank = 0;
  for (const Operand& input : call.lane.inputs) rank = std::max(rank, input->dim());
  // A lane's 0-d CPU tensor mixes with any device, though the batch of them would not.
  const Device device = common_device(call.lane.inputs);
  return rebind(call, call.lane.attributes, [&](std::size_t i) {
    const Tensor& lane = call.lane.input(i);
    const bool fits = !call.inputs[i].is_batched || (lane.dim() == rank && lane.device() == device);
    return fits ? Tensor() : with_lane_rank(call.inputs[i].value->to(device), rank);
  });
}

Tensor batch_layout(const BatchedCall& call) {
  const DimSpan attributes = call.lane.attributes;
  switch (call.lane.primitive) {
    case Primitive::reshape: return rebind_all_batched(call, prefixed({call.size}, attributes));
    case Primitive::permute:
      return rebind_all_batched(call,
                                prefixed({0}, with_axes_shifted(attributes, attributes.size())));
    case Primitive::expand:
      return prim::expand(
          with_lane_rank(*call.inputs[0].value, static_cast<int>(attributes.size())),
          Shape(prefixed({call.size}, attributes)));
    case Primitive::slice:
    case Primitive::update_slice: {
      Attributes all_lanes;
      append_range(all_lanes, {0, call.size});
      return rebind_all_batched(call, prefixed(all_lanes, attributes));
    }
    default: return rebind_all_batched(call, with_axes_shifted(attributes, 1));
  }
}

// The lanes' indices join into one longer index, so that the table is not repeated, and neither is
// its cotangent.
Tensor gather_from_shared(const Tensor& table, const Tensor& indices, int axis) {
  const Tensor index = prim::move_axis(indices, 0, axis);
  const Shape& shape = shape_of(index);
  const Shape lanes_and_count = part(shape, axis, axis + 2);
  const Tensor all = prim::gather(
      table, prim::reshape(index, spliced(shape, axis, axis + 2, {lanes_and_count.numel()})), axis);
  return prim::move_axis(
      prim::reshape(all, spliced(shape_of(all), axis, axis + 1, lanes_and_count)), axis, 0);
}

Tensor batch_indexed(const BatchedCall& call) {
  constexpr std::size_t index = 1;
  if (call.lane.primitive == Primitive::gather && !call.inputs[0].is_batched)
    return gather_from_shared(*call.inputs[0].value, *call.inputs[index].value, call.lane.axis());
  return rebind(call, with_axes_shifted(call.lane.attributes, 1), [&](std::size_t i) {
    return i == index ? with_batch_axis(call.inputs[i]) : repeated_if_shared(call, i);
  });
}

}  // namespace

Tensor repeated(const Tensor& tensor, Dim size) {
  return prim::expand(tensor, joined(Shape{size}, shape_of(tensor)));
}

Tensor with_lane_rank(const Tensor& lanes, int rank) {
  return prim::reshape(lanes, spliced(shape_of(lanes), 1, 1, all_ones(rank + 1 - lanes.dim())));
}

Tensor run_batched(const BatchedCall& call) {
  const DimSpan attributes = call.lane.attributes;
  switch (info_of(call.lane.primitive).family) {
    case Family::elementwise: return batch_elementwise(call);
    case Family::layout: return batch_layout(call);
    case Family::reduce:
      return rebind_all_batched(call, with_axes_shifted(attributes, attributes.size()));
    case Family::along_axis: return rebind_all_batched(call, with_axes_shifted(attributes, 1));
    case Family::indexed: return batch_indexed(call);
    case Family::matrices:
      if (call.inputs.size() == 1) break;
      return prim::combine_matrices(call.lane.primitive, with_batch_axis(call.inputs[0]),
                                    with_batch_axis(call.inputs[1]), attributes);
    case Family::identity:
    case Family::source: break;
  }
  return rebind_all_batched(call, attributes);
}

}  // namespace lamina::detail
