#include "executables/graph_executable.h"

#include "devices/backend.h"
#include "programs/execution.h"
#include "tensor/views.h"

namespace lamina::detail::compiler {

GraphExecutable::GraphExecutable(ProgramPtr original, Program simplified)
    : JitExecutable(std::move(original)), simplified_(std::move(simplified)) {
  // Its symbols are bound as the original's are.
  for (std::size_t i = 0; i < program().inputs.size(); ++i)
    simplified_.set_type(simplified_.inputs[i], program().type(program().inputs[i]));
  simplified_.finish();
}

Outputs GraphExecutable::run_on(Leaves inputs) const {
  Outputs outputs;
  for (Tensor& output : owned(detail::run(simplified_, copied(inputs)))) {
    const bool is_weak_result = program().type(program().outputs[outputs.size()]).weak;
    if (!plain(output).contiguous || is_weak(output) != is_weak_result) {
      output = copy_of(view_of(output));
      unshared(output).weak = is_weak_result;
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

void GraphExecutable::run_into(Leaves inputs, Leaves targets) const {
  const Outputs outputs = run_on(inputs);
  for (std::size_t i = 0; i < targets.size(); ++i)
    copy_view(view_of(outputs[i]), view_of(targets[i]));
}

}  // namespace lamina::detail::compiler
