#include "tracing/rehearsal.h"

#include "tracing/trace_level.h"

namespace lamina::detail {

Tensors TracingStage::rehearse(Leaves examples, FunctionRef<void(Leaves)> code) const {
  TraceLevel level;
  Tensors inputs;
  // With symbols of its own, the code adds no guard to a trace around it.
  for (const TensorType& type : types_of(examples))
    inputs.push_back(level.add_input(is_symbolic(type) ? level.generalised(type) : type));
  code(inputs);
  Tensors captures = level.captures();
  std::erase_if(captures, [](const Tensor& tensor) { return !wrapper_of(tensor); });
  return captures;
}

}  // namespace lamina::detail
