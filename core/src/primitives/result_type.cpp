// The shape, dtype and device rules of the primitives.
#include "primitives/primitive.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

void apply_elementwise_rule(const Call& call, TensorType& type) {
  type.weak = true;
  for (const Operand& input : call.inputs) {
    broadcast_into(type.shape, shape_of(*input));
    type.weak = type.weak && is_weak(*input);
  }
  if (call.primitive == Primitive::convert) {
    type.dtype = dtype_attribute(call.attributes[0]);
    type.weak = type.weak && call.attributes[1] != 0;
  } else {
    type.dtype =
        formula_result_dtype(info_of(call.primitive).promotion, call.inputs.back()->dtype());
  }
}

void apply_layout_rule(const Call& call, Shape& shape) {
  const DimSpan attributes = call.attributes;
  switch (call.primitive) {
    case Primitive::reshape:
    case Primitive::expand: shape = Shape(attributes); break;
    case Primitive::permute: shape = extents_at(shape, axes_attribute(attributes)); break;
    case Primitive::slice: shape = slice_shape(attributes); break;
    case Primitive::concatenate:
      shape[call.axis()] = 0;
      for (const Dim extent : attributes.subspan(1))
        shape[call.axis()] = shape[call.axis()] + extent;
      break;
    case Primitive::unfold:
      shape[call.axis()] = (shape[call.axis()] - attributes[1]) / attributes[2] + 1;
      shape.push_back(attributes[1]);
      break;
    default: break;
  }
}

Shape matrix_shape(const Call& call) {
  const Shape &a = shape_of(call.input(0)), &b = shape_of(*call.inputs.back());
  Shape batch = part(a, 0, rank_of(a) - 2);
  broadcast_into(batch, part(b, 0, rank_of(b) - 2));
  const Dim m = a[-2], n = b[-1];
  const auto of = [&](Dim rows, Dim columns) { return joined(std::move(batch), {rows, columns}); };
  switch (call.primitive) {
    case Primitive::lu: return of(m, n + 1);
    case Primitive::qr: return of(n, m + n);
    case Primitive::eigh: return of(n, 1 + call.attributes[0] * n);
    case Primitive::svd: return of(n, 1 + call.attributes[0] * (m + n));
    default: return of(m, n);
  }
}

void apply_real_fft_rule(const Call& call, TensorType& type) {
  const bool inverse = call.attributes[1].value() != 0;
  const Dim length = call.attributes[3];
  type.shape[call.axis()] = inverse ? length : length / 2 + 1;
  type.dtype = inverse ? real_dtype(type.dtype) : complex_dtype(type.dtype);
}

}  // namespace

Device common_device(std::span<const Operand> inputs) {
  const TensorNode* placed = nullptr;
  for (const Operand& input : inputs) {
    const TensorNode& node = node_of(*input);
    if (node.device.is_cpu() && node.shape.empty()) continue;
    if (placed && placed->device != node.device)
      fail<DeviceError>("operands are on ", placed->device, " and ", node.device,
                        ". Move one with .to(device).");
    placed = &node;
  }
  return placed ? placed->device : Device::cpu();
}

Device device_attribute(Dim attribute) {
  return attribute < 0 ? Device::cpu() : cuda_device(static_cast<int>(attribute.value()));
}

Axes axes_attribute(DimSpan attributes) {
  Axes axes;
  for (const Dim axis : attributes) axes.push_back(static_cast<int>(axis.value()));
  return axes;
}

Shape slice_shape(DimSpan ranges) {
  Shape shape;
  for (std::size_t axis = 0; axis < ranges.size() / 3; ++axis)
    if (const Range range = range_at(ranges, axis); !range.drops_axis())
      shape.push_back(range.count);
  return shape;
}

TensorType result_type(const Call& call) {
  const Primitive primitive = call.primitive;
  if (primitive == Primitive::iota)
    return {{call.attributes[0]}, int64, device_attribute(call.attributes[1])};
  if (primitive == Primitive::size) return {{}, int64, Device::cpu(), true};

  TensorType type{shape_of(call.input(0)), call.input(0).dtype(), common_device(call.inputs)};
  switch (info_of(primitive).family) {
    case Family::elementwise: apply_elementwise_rule(call, type); break;
    case Family::identity:
      type.weak = is_weak(call.input(0));
      if (primitive == Primitive::transfer) type.device = device_attribute(call.attributes[0]);
      break;
    case Family::layout: apply_layout_rule(call, type.shape); break;
    case Family::reduce:
      for (const int axis : axes_attribute(call.attributes)) type.shape[axis] = 1;
      break;
    case Family::indexed:
      if (primitive == Primitive::gather)
        type.shape[call.axis()] = shape_of(call.input(1))[call.axis()];
      break;
    case Family::matrices: type.shape = matrix_shape(call); break;
    case Family::along_axis:
      if (primitive == Primitive::real_fft) apply_real_fft_rule(call, type);
      break;
    case Family::source: break;
  }
  if (primitive == Primitive::argmax || primitive == Primitive::argmin ||
      primitive == Primitive::argsort)
    type.dtype = int64;
  return type;
}

}  // namespace lamina::detail
