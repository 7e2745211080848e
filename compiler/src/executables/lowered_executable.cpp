#include "executables/lowered_executable.h"

#include <algorithm>
#include <utility>

#include "cpu/runtime/buffers.h"
#include "devices/backend.h"
#include "executables/runtime_callbacks.h"
#include "support/locks.h"
#include "support/traps.h"
#include "tensor/views.h"

namespace lamina::detail::compiler {
namespace {

using codegen::arena_alignment;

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

bool can_fail(const codegen::Statement& statement) {
  return statement.op >= codegen::Op::check_index && statement.op <= codegen::Op::library;
}

}  // namespace

// The arena, the scratch, and then stand-ins for the tensors that the code cannot
// use where they are. Each run that is going on has its own.
class LoweredExecutable::Workspace {
 public:
  Workspace(const LoweredExecutable& owner, std::size_t bytes) : owner_(owner) {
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
  const LoweredExecutable& owner_;
  Block block_{local_, sizeof local_};
};

LoweredExecutable::LoweredExecutable(ProgramPtr program, Lowered&& lowered,
                                     std::size_t scratch_per_statement)
    : JitExecutable(std::move(program)),
      lowered_(std::move(lowered)),
      can_fail_(std::ranges::any_of(lowered_.module.statements, can_fail)),
      workspace_bytes_(lowered_.arena_bytes +
                       scratch_per_statement * lowered_.module.statements.size()) {}

LoweredExecutable::~LoweredExecutable() {
  for (const Block& block : idle_workspaces_) cpu::free_buffer(block.memory, block.bytes);
}

void LoweredExecutable::run_code(Leaves inputs, Leaves outputs, bool writes_last) const {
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
  if (enter(callbacks, {inputs, outputs, pointers.data(), sizes.data(),
                        workspace.data() + lowered_.arena_bytes}) != 0)
    callbacks.rethrow();
  for (std::size_t i = 0; writes_last && i < outputs.size(); ++i)
    copy_view(stand_in_for(outputs[i], pointers[inputs.size() + i]), view_of(outputs[i]));
}

Outputs LoweredExecutable::run_on(Leaves inputs) const {
  Outputs outputs;
  if (program().is_symbolic())
    for (const TensorType& type : result_types(inputs)) outputs.push_back(allocate(type));
  else
    for (const ValueId id : program().outputs) outputs.push_back(allocate(program().type(id)));
  run_code(inputs, outputs, false);
  return outputs;
}

void LoweredExecutable::run_into(Leaves inputs, Leaves targets) const {
  const auto is_apart = [&](const Tensor& target) {
    const auto is_clear_of = [&](const Tensor& other) {
      return &other == &target || !plain(other).contiguous || !overlap(target, other);
    };
    return plain(target).contiguous && std::ranges::all_of(inputs, is_clear_of) &&
           std::ranges::all_of(targets, is_clear_of) &&
           std::ranges::all_of(lowered_.constants, is_clear_of);
  };
  run_code(inputs, targets, can_fail_ || !std::ranges::all_of(targets, is_apart));
}

}  // namespace lamina::detail::compiler
