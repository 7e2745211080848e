#include "executables/native_executable.h"

#include <algorithm>
#include <utility>

#include "c/c_printer.h"
#include "cpu/runtime/buffers.h"
#include "devices/backend.h"
#include "executables/interpreter.h"
#include "executables/runtime_callbacks.h"
#include "gpu/gpu_fusion.h"
#include "operations/graph_operation.h"
#include "simplify/simplify.h"
#include "support/locks.h"
#include "support/traps.h"
#include "tensor/views.h"

namespace lamina::detail::compiler {
namespace {

// The tensors are contiguous.
bool overlap(const Tensor& a, const Tensor& b) {
  const auto end_of = [](const Tensor& tensor) {
    return plain(tensor).data + tensor.numel() * size_of(tensor.dtype());
  };
  return std::less()(plain(a).data, end_of(b)) && std::less()(plain(b).data, end_of(a));
}

std::size_t aligned_size(std::size_t bytes) {
  return (bytes + arena_alignment - 1) / arena_alignment * arena_alignment;
}

std::size_t stand_in_bytes(const Tensor& tensor) {
  return aligned_size(tensor.numel() * size_of(tensor.dtype()));
}

// Row-major memory with the tensor's shape and dtype.
View stand_in_for(const Tensor& tensor, void* memory) {
  View view = view_of(tensor);
  view.data = static_cast<std::byte*>(memory);
  view.strides = row_major_strides(view.extents);
  return view;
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

// The arena, the interpreter's registers, and then stand-ins for the tensors that the code cannot
// use where they are. Each run that is going on has its own.
class NativeExecutable::Workspace {
 public:
  Workspace(const NativeExecutable& owner, std::size_t bytes) : owner_(owner) {
    if (bytes <= sizeof local_) return;
    const BriefLock guard(owner.lock_);
    std::vector<Block>& idle = owner.idle_workspaces_;
    if (idle.empty()) {
      idle.reserve(idle.capacity() + 1);  // so that giving it back cannot fail
      idle.push_back({cpu::allocate_buffer(bytes), bytes});
    } else if (idle.back().bytes < bytes) {
      const Block small = std::exchange(idle.back(), {cpu::allocate_buffer(bytes), bytes});
      cpu::free_buffer(small.memory, small.bytes);
    }
    block_ = idle.back();
    idle.pop_back();
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    if (block_.memory == local_) return;
    const BriefLock guard(owner_.lock_);
    owner_.idle_workspaces_.push_back(block_);
  }

  std::byte* data() const { return static_cast<std::byte*>(block_.memory); }

 private:
  alignas(arena_alignment) std::byte local_[2048];
  const NativeExecutable& owner_;
  Block block_{local_, sizeof local_};
};

NativeExecutable::NativeExecutable(ProgramPtr program, bool is_strict)
    : program_(std::move(program)) {
  if (is_on_cpu(*program_)) {
    lowered_ = lower(simplify(*program_, Expansion::thin_products), is_strict);
    const codegen::Module& module = lowered_.module;
    can_fail_ = std::ranges::any_of(module.statements, [](const codegen::Statement& statement) {
      return statement.op >= codegen::Op::check_index && statement.op <= codegen::Op::library;
    });
    is_interpreted_ = is_better_interpreted(module);
    workspace_bytes_ = lowered_.arena_bytes +
                       (is_interpreted_ ? module.statements.size() * sizeof(std::int64_t) : 0);
    if (is_interpreted_) return;
    code_ = codegen::compile_c(print_c(module, codegen::host_target()), is_strict);
    lowered_.module = {};
  }
  if (code_.entry) return;
  lowered_ = {};
  simplified_ = is_on_cpu(*program_) ? simplify_unfused(*program_)
                                     : compile_for_gpu(*program_, is_strict, code_.ran_compiler);
  // Its symbols are bound as the original's are.
  for (std::size_t i = 0; i < program_->inputs.size(); ++i)
    simplified_.set_type(simplified_.inputs[i], program_->type(program_->inputs[i]));
  simplified_.finish();
}

NativeExecutable::~NativeExecutable() {
  for (const Block& block : idle_workspaces_) cpu::free_buffer(block.memory, block.bytes);
}

SizeBindings NativeExecutable::sizes_for(Leaves inputs) const {
  SizeBindings sizes;
  for (std::size_t i = 0; program_->is_symbolic() && i < inputs.size(); ++i)
    sizes.match(program_->type(program_->inputs[i]).shape, shape_of(inputs[i]));
  return sizes;
}

SmallVector<TensorType, 4> NativeExecutable::result_types(Leaves inputs) const {
  const SizeBindings sizes = sizes_for(inputs);
  SmallVector<TensorType, 4> types;
  for (const ValueId id : program_->outputs) {
    TensorType& type = types.emplace_back(program_->type(id));
    if (program_->is_symbolic()) type.shape = sizes(type.shape);
  }
  return types;
}

void NativeExecutable::run_code(Leaves inputs, Leaves outputs, bool writes_last) const {
  const WithoutTraps quiet;
  std::size_t used = aligned_size(workspace_bytes_), bytes = used;
  for (const Tensor& input : inputs) bytes += plain(input).contiguous ? 0 : stand_in_bytes(input);
  for (const Tensor& output : outputs) bytes += writes_last ? stand_in_bytes(output) : 0;
  const Workspace workspace(*this, bytes);
  const auto room_for = [&](const Tensor& tensor) {
    return workspace.data() + std::exchange(used, used + stand_in_bytes(tensor));
  };
  SmallVector<void*, 32> pointers;
  for (const Tensor& input : inputs) {
    pointers.push_back(plain(input).contiguous ? plain(input).data : room_for(input));
    if (!plain(input).contiguous) copy_view(view_of(input), stand_in_for(input, pointers.back()));
  }
  for (const Tensor& output : outputs)
    pointers.push_back(writes_last ? room_for(output) : plain(output).data);
  pointers.push_back(workspace.data());
  for (const Tensor& constant : lowered_.constants) pointers.push_back(plain(constant).data);
  SmallVector<std::int64_t, 8> sizes;
  if (!lowered_.symbols.empty()) {
    const SizeBindings bound = sizes_for(inputs);
    for (const int symbol : lowered_.symbols) sizes.push_back(bound.value_of(symbol).value());
  }
  RuntimeCallbacks callbacks(lowered_);
  auto* registers = reinterpret_cast<std::int64_t*>(workspace.data() + lowered_.arena_bytes);
  if ((is_interpreted_
           ? interpret(lowered_.module, registers, &callbacks, pointers.data(), sizes.data())
           : code_.entry(&callbacks, pointers.data(), sizes.data())) != 0)
    callbacks.rethrow();
  for (std::size_t i = 0; writes_last && i < outputs.size(); ++i)
    copy_view(stand_in_for(outputs[i], pointers[inputs.size() + i]), view_of(outputs[i]));
}

Outputs NativeExecutable::run_on(Leaves inputs) const {
  Outputs outputs;
  if (has_code()) {
    if (program_->is_symbolic())
      for (const TensorType& type : result_types(inputs)) outputs.push_back(allocate(type));
    else
      for (const ValueId id : program_->outputs) outputs.push_back(allocate(program_->type(id)));
    run_code(inputs, outputs, false);
    return outputs;
  }
  for (Tensor& output : owned(detail::run(simplified_, copied(inputs)))) {
    const bool is_weak_result = program_->type(program_->outputs[outputs.size()]).weak;
    if (!plain(output).contiguous || is_weak(output) != is_weak_result) {
      output = copy_of(view_of(output));
      unshared(output).weak = is_weak_result;
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

Tensors NativeExecutable::run(Tensors inputs) const { return copied(run_on(inputs)); }

void NativeExecutable::run_into(Leaves inputs, Leaves targets) const {
  const auto is_apart = [&](const Tensor& target) {
    const auto is_clear_of = [&](const Tensor& other) {
      return &other == &target || !plain(other).contiguous || !overlap(target, other);
    };
    return plain(target).contiguous && std::ranges::all_of(inputs, is_clear_of) &&
           std::ranges::all_of(targets, is_clear_of) &&
           std::ranges::all_of(lowered_.constants, is_clear_of);
  };
  if (has_code())
    return run_code(inputs, targets, can_fail_ || !std::ranges::all_of(targets, is_apart));
  const Outputs outputs = run_on(inputs);
  for (std::size_t i = 0; i < targets.size(); ++i)
    copy_view(view_of(outputs[i]), view_of(targets[i]));
}

}  // namespace lamina::detail::compiler
