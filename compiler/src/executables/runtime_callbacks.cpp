#include "executables/runtime_callbacks.h"

#include <algorithm>
#include <cstring>

#include "cpu/runtime/buffers.h"
#include "cpu/runtime/threads.h"
#include "devices/backend.h"
#include "programs/replacements.h"
#include "support/messages.h"
#include "support/traps.h"
#include "tensor/views.h"

namespace lamina::detail::compiler {
namespace {

View next_view(const std::int64_t*& words, const TensorType& type) {
  const std::size_t rank = type.shape.size();
  View view{std::bit_cast<std::byte*>(words[0]),
            type.dtype,
            Device::cpu(),
            {words + 1, words + 1 + rank},
            {words + 1 + rank, words + 1 + 2 * rank}};
  words += 1 + 2 * rank;
  return view;
}

// Whether the kernel can write straight into memory that it is given.
bool fills_any_buffer(Primitive primitive) {
  const Family family = info_of(primitive).family;
  return family != Family::layout && family != Family::identity && family != Family::source &&
         primitive != Primitive::scatter && primitive != Primitive::scatter_add;
}

int run_in_fixed_runs(codegen::Runtime* runtime, codegen::Runtime::Kernel kernel, void* arguments,
                      std::int64_t count, std::int64_t length) {
  const std::int64_t runs = std::max<std::int64_t>(count / length, 1);
  std::atomic<int> status = 0;
  cpu::parallel_for(runs, 1, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t run = first; run < last && status == 0; ++run)
      status |=
          kernel(runtime, arguments, run * length, run + 1 == runs ? count : (run + 1) * length);
  });
  return status.load();
}

void restore(const ProvenanceScope& provenance, const HostCall& call, ScopePath& path) {
  path = joined_paths(provenance.outer().scope_path(), call.scope);
  provenance.set(call.operator_name, call.site, &path);
}

}  // namespace

// It stands in front of the memory, so that a run that fails can free it all.
struct alignas(cpu::cache_line) RuntimeCallbacks::Allocation {
  Allocation *next, **link;
  std::size_t bytes;
};

template <class Work>
int RuntimeCallbacks::guarded(const Work& work) noexcept {
  try {
    work();
    return 0;
  } catch (...) {
    if (!has_failed_.test_and_set()) failure_ = std::current_exception();
    return 1;
  }
}

RuntimeCallbacks::RuntimeCallbacks(const Lowered& code) : Runtime{}, code_(code) {
  library = [](Runtime* runtime, std::int64_t call, const std::int64_t* words) {
    RuntimeCallbacks& callbacks = *static_cast<RuntimeCallbacks*>(runtime);
    return callbacks.guarded([&] { callbacks.call_library(callbacks.code_.calls[call], words); });
  };
  resize = [](Runtime* runtime, void* memory, std::int64_t bytes) {
    RuntimeCallbacks& callbacks = *static_cast<RuntimeCallbacks*>(runtime);
    void* resized = nullptr;
    callbacks.guarded([&] { resized = callbacks.reallocate(memory, bytes); });
    return resized;
  };
  bad_index = [](Runtime* runtime, std::int64_t check, std::int64_t position, std::int64_t extent) {
    RuntimeCallbacks& callbacks = *static_cast<RuntimeCallbacks*>(runtime);
    if (!callbacks.has_failed_.test_and_set())
      std::tie(callbacks.failed_check_, callbacks.bad_position_, callbacks.bad_extent_) =
          std::tuple{&callbacks.code_.checks[check], position, extent};
    return 1;
  };
  share = [](Runtime* runtime, Kernel kernel, void* arguments, std::int64_t count,
             std::int64_t grain) {
    // The last run takes what is left over.
    if (grain < 0) return run_in_fixed_runs(runtime, kernel, arguments, count, -grain);
    const std::int64_t unit = grain < codegen::run_alignment ? 1 : codegen::run_alignment;
    const std::int64_t units = count / unit;
    if (count < 2 * std::max(grain, unit)) return kernel(runtime, arguments, 0, count);
    std::atomic<int> status = 0;
    cpu::parallel_for(units, (grain + unit - 1) / unit, [&](std::int64_t begin, std::int64_t end) {
      status |= kernel(runtime, arguments, begin * unit, end == units ? count : end * unit);
    });
    return status.load();
  };
}

RuntimeCallbacks::~RuntimeCallbacks() {
  while (allocations_) reallocate(allocations_ + 1, 0);
}

void* RuntimeCallbacks::reallocate(void* memory, std::int64_t bytes) {
  const std::lock_guard guard(lock_);
  Allocation *old = memory ? static_cast<Allocation*>(memory) - 1 : nullptr, *made = nullptr;
  if (bytes != 0) {
    if (bytes < 0) throw_size_overflow();
    const std::size_t total = sizeof(Allocation) + static_cast<std::size_t>(bytes);
    made = new (cpu::allocate_buffer(total)) Allocation{allocations_, &allocations_, total};
    if (made->next) made->next->link = &made->next;
    allocations_ = made;
    if (old) std::memcpy(made + 1, memory, std::min(old->bytes, total) - sizeof(Allocation));
  }
  if (old) {
    *old->link = old->next;
    if (old->next) old->next->link = old->link;
    cpu::free_buffer(old, old->bytes);
  }
  return made ? made + 1 : nullptr;
}

void RuntimeCallbacks::call_library(const HostCall& call, const std::int64_t* words) const {
  const ProvenanceScope provenance;
  ScopePath path;
  restore(provenance, call, path);
  SmallVector<Tensor, 3> inputs;
  SmallVector<View, 1> targets;
  for (const TensorType& type : call.operands)
    inputs.push_back(borrow_view(next_view(words, type)));
  for (const TensorType& type : call.results) targets.push_back(next_view(words, type));
  if (call.operation) {
    const WithHostTraps as_in_eager_code;
    // The user's function may keep its arguments.
    Tensors copies;
    for (const Tensor& input : inputs) copies.push_back(copy_of(view_of(input)));
    const Tensors results =
        detail::call(ReplacementScope::current(call.operation), std::move(copies));
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!std::ranges::equal(view_of(results[i]).extents, targets[i].extents) ||
          results[i].dtype() != targets[i].dtype)
        fail_in<ShapeError>(call.operation->traits().name, "it gives ", results[i].dtype(),
                            results[i].shape(), ", which is not what it gave when it was traced.");
      copy_view(view_of(results[i]), targets[i]);
    }
    return;
  }
  const Operands operands(inputs.begin(), inputs.end());
  const Attributes attributes(words, words + call.attribute_count);
  const Call primitive{call.primitive, operands, attributes};
  if (fills_any_buffer(call.primitive) && targets[0].is_contiguous()) {
    targets[0].strides = row_major_strides(targets[0].extents);
    backend_of(Device::cpu()).run(primitive, borrow_view(targets[0]));
  } else {
    copy_view(view_of(call.primitive == Primitive::contiguous ? inputs[0] : evaluate(primitive)),
              targets[0]);
  }
}

void RuntimeCallbacks::rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
  const ProvenanceScope provenance;
  ScopePath path;
  restore(provenance, *failed_check_, path);
  fail<IndexError>("index ", bad_position_, " is out of range for a dimension of extent ",
                   bad_extent_, ".");
}

}  // namespace lamina::detail::compiler
