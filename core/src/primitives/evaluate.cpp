// The bottom of the level stack: makes views, finds a buffer for a result, and calls the device.
#include <algorithm>
#include <functional>

#include "devices/backend.h"
#include "tensor/views.h"

namespace lamina::detail {
namespace {

// The caller may have borrowed a tensor's own data().
bool is_borrowed_by_an_input(const PlainNode& node, const Call& call) {
  const std::byte* first =
      node.storage ? static_cast<std::byte*>(node.storage->memory) : node.inline_bytes;
  const std::byte* last = first + (node.storage ? node.storage->bytes : inline_capacity);
  return std::ranges::any_of(call.inputs, [&](const Operand& input) {
    const PlainNode& other = plain(*input);
    return other.borrowed && std::less_equal<>()(first, other.data) &&
           std::less<>()(other.data, last);
  });
}

bool can_overwrite(const Operand& operand, const Call& call) {
  if (!operand.is_expendable()) return false;
  const PlainNode& node = plain(*operand);
  return !node.borrowed && !node.overlapping && !node.weak &&
         !is_borrowed_by_an_input(node, call) &&
         (!node.storage || node.storage->owners.load(std::memory_order_acquire) == 1);
}

// The first input of a write: itself if it may be overwritten, or else a copy.
Tensor write_target(const Call& call, bool must_be_contiguous) {
  const Operand& base = call.inputs[0];
  const bool in_place =
      can_overwrite(base, call) && (plain(*base).contiguous || !must_be_contiguous);
  Tensor target = in_place ? *base : copy_of(view_of(*base));
  unshared(target).updated = true;
  return target;
}

Tensor overlapping_view(const Tensor& source, const View& view) {
  Dim count = 1;  // no allocation bounds it, and Dim refuses to overflow
  for (const std::int64_t extent : view.extents) count = count * std::max<std::int64_t>(extent, 1);
  Tensor tensor = share(source, view);
  if (!plain(tensor).contiguous) unshared(tensor).overlapping = true;
  return tensor;
}

Tensor evaluate_reshape(const Tensor& source, const Integers& extents) {
  const View view = view_of(source);
  if (const std::optional<View> same_elements = reshaped(view, extents))
    return share(source, *same_elements);
  return evaluate_reshape(copy_of(view), extents);
}

// A view would keep its source's buffer shared, and so make the next write copy all of it.
Tensor evaluate_slice(const Tensor& source, DimSpan ranges) {
  const View view = sliced(view_of(source), ranges);
  const std::int64_t count = view.count();
  const bool copy = (view.device.is_cpu() && count <= inline_capacity / size_of(view.dtype)) ||
                    (plain(source).updated && count <= source.numel() / 2);
  return copy ? copy_of(view) : share(source, view);
}

Tensor evaluate_concatenate(const Call& call) {
  Tensor result = allocate(result_type(call));
  View target = view_of(result);
  const int axis = call.axis();
  for (const Operand& piece : call.inputs) {
    target.extents[axis] = piece->size(axis);
    copy_view(view_of(*piece), target);
    target.data += target.extents[axis] * target.strides[axis] * size_of(target.dtype);
  }
  return result;
}

Tensor evaluate_layout(const Call& call) {
  const Tensor& source = call.input(0);
  const DimSpan attributes = call.attributes;
  switch (call.primitive) {
    case Primitive::reshape: return evaluate_reshape(source, extents_of(Shape(attributes)));
    case Primitive::permute:
      return share(source, permuted(view_of(source), axes_attribute(attributes)));
    case Primitive::expand:
      return overlapping_view(source, expanded(view_of(source), extents_of(Shape(attributes))));
    case Primitive::unfold:
      return overlapping_view(source, unfolded(view_of(source), call.axis(), attributes[1].value(),
                                               attributes[2].value()));
    case Primitive::slice: return evaluate_slice(source, attributes);
    case Primitive::update_slice: {
      common_device(call.inputs);
      Tensor target = write_target(call, false);
      copy_view(view_of(call.input(1)), sliced(view_of(target), attributes));
      return target;
    }
    default: return evaluate_concatenate(call);
  }
}

Tensor evaluate_identity(const Call& call) {
  const Tensor& source = call.input(0);
  if (call.primitive == Primitive::transfer) {
    Tensor result = allocate(result_type(call));
    copy_view(view_of(source), view_of(result));
    return result;
  }
  if (call.primitive == Primitive::contiguous && !plain(source).contiguous)
    return copy_of(view_of(source));
  if (call.primitive == Primitive::own && plain(source).borrowed) {
    const View view = view_of(source);
    const Tensor distinct = copy_of(without_repeats(view));
    return overlapping_view(distinct, expanded(view_of(distinct), view.extents));
  }
  return source;
}

Tensor buffer_for(const Call& call) {
  const TensorType type = result_type(call);
  if (call.primitive == Primitive::scatter || call.primitive == Primitive::scatter_add)
    return write_target(call, true);
  if (has_formula(call.primitive) || is_special(call.primitive)) {
    for (const Operand& input : call.inputs) {
      const PlainNode& node = plain(*input);
      if (node.storage && node.contiguous && node.dtype == type.dtype &&
          can_overwrite(input, call) && node.shape == type.shape)
        return *input;
    }
  }
  return allocate(type);
}

// Scalar programs are all overhead, so a formula on 0-d CPU tensors skips the general rules.
PlainNode* scalar_result(const Call& call) {
  bool weak = true;
  for (const Operand& input : call.inputs) {
    const TensorNode& node = node_of(*input);
    if (!node.shape.empty() || !node.device.is_cpu()) return nullptr;
    weak = weak && node.weak;
  }
  return allocate_scalar(
      formula_result_dtype(info_of(call.primitive).promotion, call.inputs.back()->dtype()), weak);
}

}  // namespace

Tensor evaluate(const Call& call) {
  const Family family = info_of(call.primitive).family;
  if (family == Family::layout) return evaluate_layout(call);
  if (family == Family::identity) return evaluate_identity(call);
  if (call.primitive == Primitive::size) return call.attributes[0].value();
  PlainNode* scalar = has_formula(call.primitive) ? scalar_result(call) : nullptr;
  Tensor result = scalar ? TensorAccess::adopt(scalar) : buffer_for(call);
  backend_of(result.device()).run(call, result);
  return result;
}

}  // namespace lamina::detail
