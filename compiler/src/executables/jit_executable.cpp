#include "executables/jit_executable.h"

#include <algorithm>
#include <cstdlib>

#include "c/c_printer.h"
#include "executables/graph_executable.h"
#include "executables/interpreted_executable.h"
#include "executables/interpreter.h"
#include "executables/native_executable.h"
#include "gpu/gpu_fusion.h"
#include "operations/graph_operation.h"
#include "pipeline.h"

namespace lamina::detail::compiler {
namespace {

bool checks_are_asked_for() {
  const char* setting = std::getenv("LAMINA_CHECK_JIT");
  return setting && std::string_view(setting) == "1";
}

}  // namespace

bool is_on_cpu(const Program& program) {
  for (ValueId id = 0; id < program.value_count(); ++id)
    if (!program.type(id).device.is_cpu()) return false;
  return std::ranges::all_of(program.constants(),
                             [](const Tensor& constant) { return constant.device().is_cpu(); }) &&
         std::ranges::all_of(program.instructions(), [&](const Instruction& call) {
           const GraphOperation* holder = as_graph_operation(program.operation(call));
           return !holder || std::ranges::all_of(holder->bodies(), [](const ProgramPtr& body) {
             return is_on_cpu(*body);
           });
         });
}

Compiled compile(const ProgramPtr& program, bool is_strict) {
  if (!is_on_cpu(*program)) {
    bool ran_compiler = false;
    Program fused = compile_for_gpu(*program, is_strict, ran_compiler);
    return {std::make_unique<GraphExecutable>(program, std::move(fused)), ran_compiler};
  }
  const bool checks = checks_are_asked_for();
  Lowered lowered = lower_traced(*program, Goal::cpu, is_strict, checks);
  if (checks || is_better_interpreted(lowered.module))
    return {std::make_unique<InterpretedExecutable>(program, std::move(lowered), checks)};
  const codegen::NativeCode code =
      codegen::compile_c(print_c(lowered.module, codegen::host_target()), is_strict);
  if (code.entry)
    return {std::make_unique<NativeExecutable>(program, std::move(lowered), code),
            code.ran_compiler};
  return {std::make_unique<GraphExecutable>(program, simplify_unfused(*program)),
          code.ran_compiler};
}

SizeBindings JitExecutable::sizes_for(Leaves inputs) const {
  SizeBindings sizes;
  for (std::size_t i = 0; program_->is_symbolic() && i < inputs.size(); ++i)
    sizes.match(program_->type(program_->inputs[i]).shape, shape_of(inputs[i]));
  return sizes;
}

SmallVector<TensorType, 4> JitExecutable::result_types(Leaves inputs) const {
  const SizeBindings sizes = sizes_for(inputs);
  SmallVector<TensorType, 4> types;
  for (const ValueId id : program_->outputs) {
    TensorType& type = types.emplace_back(program_->type(id));
    if (program_->is_symbolic()) type.shape = sizes(type.shape);
  }
  return types;
}

}  // namespace lamina::detail::compiler
