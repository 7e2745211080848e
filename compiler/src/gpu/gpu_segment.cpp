#include "gpu/gpu_segment.h"

#include <cstring>

#include "sizes/symbols.h"
#include "tensor/views.h"

namespace lamina::detail::compiler {
namespace {

std::int64_t word_for(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

std::int64_t word_for(const Tensor& tensor) {
  if (!tensor.device().is_cpu()) return word_for(plain(tensor).data);
  std::int64_t word = 0;
  std::memcpy(&word, plain(tensor).data, size_of(tensor.dtype()));
  return word;
}

}  // namespace

std::shared_ptr<GpuSegment> GpuSegment::make(const Program& program, Device device,
                                             bool is_strict) {
  auto segment = std::make_shared<GpuSegment>();
  segment->lowered_ = lower(Plan(program, Goal::gpu), is_strict);
  Flags by_value;
  for (const ValueId id : program.inputs) by_value.push_back(program.type(id).device.is_cpu());
  std::optional<codegen::CudaProgram> printed = print_cuda(segment->lowered_.module, by_value);
  if (!printed || printed->counts.empty() || !segment->lowered_.constants.empty()) return nullptr;
  segment->printed_ = std::move(*printed);
  segment->device_ = device;
  segment->is_strict_ = is_strict;
  segment->results_ = program.types(program.outputs);
  return segment;
}

bool GpuSegment::compile(bool& ran_compiler) {
  code_ = codegen::GpuBackend::of(device_).compile(source(), printed_.counts.size(), is_strict_);
  ran_compiler = ran_compiler || code_.ran_compiler;
  return !code_.kernels.empty();
}

Tensors GpuSegment::evaluate(Tensors inputs) const {
  const std::size_t first_size = inputs.size() - lowered_.symbols.size(),
                    first_result = inputs.size();
  SmallVector<std::int64_t, 8> sizes;
  SizeBindings bound;
  for (const int symbol : lowered_.symbols) {
    sizes.push_back(word_for(inputs[first_size + sizes.size()]));
    bound.match({symbol_named(symbol)}, {sizes.back()});
  }
  const auto value_of = [&](codegen::Reg reg) {
    return size_value(lowered_.module, reg, sizes.data());
  };

  // The pointer arguments, and then scratch. The device frees each in its turn, after the kernels.
  Tensors buffers = std::move(inputs);
  for (Tensor& input : buffers)
    if (!plain(input).contiguous) input = copy_of(view_of(input));
  for (TensorType type : results_) {
    type.shape = bound(type.shape);
    buffers.push_back(allocate(type));
  }
  const auto add_scratch = [&](std::int64_t bytes) {
    return word_for(buffers.emplace_back(allocate({{bytes}, boolean, device_})));
  };
  if (lowered_.arena_bytes > 0) add_scratch(lowered_.arena_bytes);

  SmallVector<std::int64_t, 32> words, items;
  for (const auto& [kind, number] : printed_.words) {
    using enum codegen::CudaWord::Kind;
    switch (kind) {
      case fault: words.push_back(0); break;
      case pointer: words.push_back(word_for(buffers[number])); break;
      case size: words.push_back(sizes[number]); break;
      case scratch: words.push_back(add_scratch(value_of(lowered_.module[number].b))); break;
      case caller: words.push_back(word_for(lowered_.checks[number].operator_name)); break;
    }
  }
  for (const std::vector<codegen::Reg>& counts : printed_.counts) {
    std::int64_t& product = items.emplace_back(1);
    for (const codegen::Reg count : counts) product *= value_of(count);
  }
  codegen::GpuBackend::of(device_).start(code_, items, words, !lowered_.checks.empty());
  return copied(Leaves(buffers).subspan(first_result, results_.size()));
}

}  // namespace lamina::detail::compiler
