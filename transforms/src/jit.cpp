// The toolchain that makes machine code, and the ways of calling what it makes.
#include <lamina/jit.h>

#include <algorithm>

#include "c/c_printer.h"
#include "c/export_c.h"
#include "executables/jit_executable.h"
#include "gpu/gpu_fusion.h"
#include "operators/promotion.h"
#include "pipeline.h"
#include "staging/staged_function.h"
#include "tensor/narrowing.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

using compiler::JitExecutable;

class NativeToolchain final : public Toolchain {
 public:
  explicit NativeToolchain(const JitOptions& options)
      : Toolchain("jit", Saving::heavy, options.dynamic_shapes), is_strict(options.strict) {}

  std::unique_ptr<const Executable> compile(const ProgramPtr& program, Pass) const override {
    compiler::Compiled compiled = compiler::compile(program, is_strict);
    if (compiled.ran_compiler) ++compilations;
    return std::move(compiled.executable);
  }

  bool is_strict;
  mutable std::atomic<std::int64_t> compilations = 0;
};

const NativeToolchain& toolchain_of(const StagedFunction& function) {
  return static_cast<const NativeToolchain&>(function.toolchain());
}

// Null if the call must go through its operation.
const JitExecutable* direct_executable(const StagedFunction::Prepared& call) {
  if (VisibleLevels::innermost || std::ranges::any_of(call.operands, wrapper_of)) return nullptr;
  const CompiledCall& compiled = *call.entry->call;
  const auto& executable = static_cast<const JitExecutable&>(compiled.executable());
  return compiled.replacements().empty() ? &executable : nullptr;
}

compiler::Outputs run_as_operation(const StagedFunction::Prepared& prepared) {
  const Tensors outputs = call(prepared.entry->call, copied(prepared.operands));
  return {outputs.begin(), outputs.end()};
}

// Whether the destination has the result's own dtype.
bool check_destination(const Tensor& memory, const TensorType& result, const TreeSpec& spec,
                       std::size_t leaf) {
  const char* caller = "call_into";
  const auto subject = [&] { return describe_leaf("the output", spec, leaf); };
  if (shape_of(memory) != result.shape)
    fail_in<ShapeError>(caller, subject(), " has shape ", result.shape,
                        ", but its destination has ", memory.shape(), ".");
  if (memory.device() != result.device)
    fail_in<DeviceError>(caller, subject(), " is on ", result.device,
                         ", but its destination is on ", memory.device(), ".");
  if (kind_of(result.dtype) > kind_of(memory.dtype()))
    fail_in<DTypeError>(caller, subject(), " is ", result.dtype, ", but its destination is ",
                        memory.dtype(), ". Convert it with .to(dtype).");
  return memory.dtype() == result.dtype;
}

// Whether a level must see what is computed from the tensor.
bool is_followed(const Tensor& leaf) {
  if (!leaf.defined()) return false;
  const Tensor current = without_closed_levels(leaf);
  const Wrapper* wrapper = wrapper_of(current);
  return wrapper && (!wrapper->is_derivative || is_followed(wrapper->value));
}

// It takes no random numbers.
ProgramPtr program_for(const StagedFunction& function, const JitCall& given) {
  const RandomReplay replay;
  const StagedFunction::Prepared prepared = function.prepare(given.spec, given.leaves, given.body);
  replay.rewind();
  return shared(prepared.entry->call->program());
}

}  // namespace

void throw_empty_jitted() {
  fail_in<ValueError>(
      "jit",
      "it holds no function: it was default-constructed or moved from. Assign it one first.");
}

std::shared_ptr<const StagedFunction> stage_for_jit(const JitOptions& options, bool is_checked) {
  return std::make_shared<const StagedFunction>(std::make_shared<const NativeToolchain>(options),
                                                StagingRules{is_checked});
}

JitStats jit_stats(const StagedFunction& function) {
  return {function.trace_count(), toolchain_of(function).compilations};
}

JitResult jit_call(const StagedFunction& function, const JitCall& given) {
  const StagedFunction::Prepared prepared = function.prepare(given.spec, given.leaves, given.body);
  const JitExecutable* executable = direct_executable(prepared);
  JitResult result{executable ? executable->run_on(prepared.operands) : run_as_operation(prepared),
                   prepared.entry->output};
  function.weigh_check(prepared);
  return result;
}

void jit_call_into(const StagedFunction& function, const JitCall& given,
                   std::span<const Output> outputs) {
  if (std::ranges::any_of(given.leaves, is_followed) || is_tracing())
    fail_in<TransformError>("call_into",
                            "plain memory cannot hold what a transform needs to follow. Inside "
                            "one, call the function itself.");
  const StagedFunction::Prepared prepared = function.prepare(given.spec, given.leaves, given.body);
  const CompiledCall& compiled = *prepared.entry->call;
  if (outputs.size() != compiled.program().outputs.size())
    fail_in<ValueError>("call_into", "the result has ", compiled.program().outputs.size(),
                        " tensors, but there are ", outputs.size(), " destinations.");
  SmallVector<Tensor, 8> operands, targets;
  for (const Tensor& operand : prepared.operands) operands.push_back(readable(operand));
  const VisibleLevels hidden(nullptr);
  const auto& executable = static_cast<const JitExecutable&>(compiled.executable());
  const ReplacementScope scope(compiled.replacements());
  bool is_exact = true;
  for (const TensorType& type : executable.result_types(operands)) {
    const std::size_t leaf = targets.size();
    is_exact = check_destination(targets.emplace_back(memory_of(outputs[leaf])), type,
                                 prepared.entry->output, leaf) &&
               is_exact;
  }
  if (is_exact) {
    executable.run_into(operands, targets);
  } else {
    compiler::Outputs results = executable.run_on(operands);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = converted_for_output(results[i], targets[i].dtype(), "call_into", "the result");
    for (std::size_t i = 0; i < results.size(); ++i) write_into(outputs[i], results[i]);
  }
  function.weigh_check(prepared);
}

std::string jit_source(const StagedFunction& function, const JitCall& given) {
  const ProgramPtr program = program_for(function, given);
  const VisibleLevels hidden(nullptr);
  const bool is_strict = toolchain_of(function).is_strict;
  if (!compiler::is_on_cpu(*program)) return compiler::cuda_source(*program, is_strict);
  return print_c(compiler::lower_traced(*program, compiler::Goal::cpu, is_strict).module,
                 codegen::host_target());
}

std::string jit_plan(const StagedFunction& function, const JitCall& given) {
  const ProgramPtr program = program_for(function, given);
  const VisibleLevels hidden(nullptr);
  if (!compiler::is_on_cpu(*program))
    fail_in<DeviceError>("plan", "the function uses a GPU. Its source() lists the kernels.");
  return compiler::plan_text(*program, toolchain_of(function).is_strict);
}

void jit_export_c(const StagedFunction& function, const JitCall& given,
                  const std::filesystem::path& folder, const std::string& name) {
  const TracedFunction traced =
      function.trace_afresh({copied(given.leaves), given.spec}, given.body);
  const Program& program = traced.closure.program;
  if (!traced.closure.captures.empty())
    fail_in<TransformError>("export_c",
                            "the function captures borrowed memory or another transform's tensor. "
                            "Pass that as an argument.");
  if (!compiler::is_on_cpu(program))
    fail_in<DeviceError>("export_c", "the function uses a GPU, but C code runs on the CPU.");
  compiler::export_c(program, toolchain_of(function).is_strict, folder, name, traced.random.draws);
}

}  // namespace lamina::detail
