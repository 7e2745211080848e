// Formulas, conversions and copies within a device.
#include <cstring>

#include "cuda/launches.h"

namespace lamina::detail::cuda {
namespace {

using Arguments = ElementwiseArguments;

Arguments::Input input_at(const std::byte* data, DType dtype, Device device) {
  Arguments::Input input{data, {}};
  if (!device.is_cpu()) return input;
  input.data = nullptr;
  std::memcpy(input.value, data, size_of(dtype));
  return input;
}

Arguments::Input number_input(double number, DType dtype) {
  const auto narrow = static_cast<float>(number);
  const void* data = dtype == float32 ? static_cast<const void*>(&narrow) : &number;
  return input_at(static_cast<const std::byte*>(data), dtype, Device::cpu());
}

// Cuts the innermost axis into packs, and starts the kernel.
void launch_packs(const Turn& turn, std::string_view job, DType from, DType to,
                  const Layout<4>& layout, Arguments& arguments) {
  if (layout.count() == 0) return;
  const int length = pack_length(static_cast<std::size_t>(std::max(size_of(from), size_of(to))));
  Layout<5> packs;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int step = axis + 1 == layout.rank() ? length : 1;
    Axis<5> next{divide_up(layout[axis].extent, step)};
    for (std::size_t i = 0; i < Arguments::along_line; ++i)
      next.strides[i] = layout[axis].strides[i] * step;
    if (axis + 1 == layout.rank()) next.strides[Arguments::along_line] = length;
    packs.push(next);
  }
  arguments.packs = walk_of(packs);
  arguments.line = layout.columns();
  turn.launch(job, from, packs.count(), arguments);
}

std::string conversion_to(DType dtype) { return concat("to_", kernel_spelling(dtype)); }

}  // namespace

void elementwise(const Turn& turn, const Call& call, const PlainNode& result) {
  Arguments arguments{};
  arguments.result = result.data;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const PlainNode& input = plain(call.input(i));
    arguments.inputs[i] = input_at(input.data, input.dtype, input.device);
  }
  if (is_special(call.primitive)) arguments.inputs[1] = number_input(call.order(), float64);
  Layout<4> layout;
  for (int axis = 0; axis < rank_of(result); ++axis) {
    Axis<4> next{extent_of(result, axis)};
    for (std::size_t i = 0; i < call.inputs.size(); ++i)
      next.strides[i] = broadcast_stride(plain(call.input(i)), axis, rank_of(result));
    next.strides[Arguments::of_result] = result.strides[axis];
    layout.push(next);
  }
  launch_packs(turn,
               call.primitive == Primitive::convert ? conversion_to(result.dtype)
                                                    : info_of(call.primitive).name,
               call.inputs.back()->dtype(), result.dtype, layout, arguments);
}

void scale(const Turn& turn, std::byte* data, DType dtype, std::int64_t count, double factor) {
  Arguments arguments{};
  arguments.result = data;
  arguments.inputs[0] = input_at(data, dtype, turn.gpu().device);
  arguments.inputs[1] = number_input(factor, dtype);
  Layout<4> layout;
  layout.push({count, {1, 0, 0, 1}});
  launch_packs(turn, info_of(Primitive::mul).name, dtype, dtype, layout, arguments);
}

void copy_on_device(const Turn& turn, const View& source, const View& target) {
  if (source.count() == 0) return;
  if (!source.device.is_cpu() && source.is_contiguous() && target.is_contiguous()) {
    const auto bytes = static_cast<std::size_t>(source.count() * size_of(source.dtype));
    return driver().check(driver().cuMemcpyDtoDAsync(address_of(target.data),
                                                     address_of(source.data), bytes, turn.stream()),
                          "copy memory");
  }
  Arguments arguments{};
  arguments.result = target.data;
  arguments.inputs[0] = input_at(source.data, source.dtype, source.device);
  Layout<4> layout;
  for (int axis = 0; axis < source.rank(); ++axis)
    layout.push({source.extents[axis], {source.strides[axis], 0, 0, target.strides[axis]}});
  layout.follow(Arguments::of_result);
  launch_packs(turn, conversion_to(source.dtype), source.dtype, source.dtype, layout, arguments);
}

}  // namespace lamina::detail::cuda
