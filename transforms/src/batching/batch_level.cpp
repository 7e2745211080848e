#include "batching/batch_level.h"

#include <algorithm>

#include "batching/batched_operation.h"
#include "batching/rules.h"
#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina::detail {

constinit thread_local const BatchLevel* BatchLevel::running_ = nullptr;

BatchLevel::BatchLevel(Dim size, LanesOf kind) : Level(LevelKind::batch), size_(size), kind_(kind) {
  read_refusal =
      "under vmap (or in a Jacobian's derivative rules) a tensor has a value for each lane, so it "
      "cannot be read, branched on, or give a shape. Use where or cond in place of `if`, "
      "lift_branches around code whose `if` must stay (inside the vmap; it cannot read a number), "
      "and an "
      "opaque custom_function for code that reads memory.";
}

Tensor BatchLevel::lanes_of(const Tensor& tensor) const {
  settle();
  return own_wrapper(tensor) ? unwrapped(tensor) : repeated(tensor, size_);
}

Tensor BatchLevel::process(const Call& call) {
  BatchedCall batched{call, size_, {}};
  for (const Operand& input : call.inputs)
    batched.inputs.push_back({unwrapped(input), own_wrapper(*input) != nullptr});
  return batch(run_batched(batched));
}

Tensors BatchLevel::process(const OperationPtr& operation, Tensors inputs) {
  struct Restore {
    ~Restore() { running_ = previous; }
    const BatchLevel* previous;
  } const restore{std::exchange(running_, this)};
  BatchedValues given = leave(inputs);
  if (const std::optional<BatchedValues> outputs = operation->batch(given)) return enter(*outputs);
  if (std::ranges::none_of(given, &BatchedValue::is_batched)) {
    // A custom function that holds a collective. The default rule takes its size from an input.
    if (given.empty()) return look_through(*operation, {});
    given[0] = {repeated(given[0].value, size_), true};
  }
  Flags is_batched;
  for (const BatchedValue& input : given) is_batched.push_back(input.is_batched);
  return enter(as_items<BatchedValue>(
      call(batched_operation(operation, std::move(is_batched)), values_of(given)), true));
}

Tensors BatchLevel::enter(const BatchedValues& values) const {
  Tensors tensors;
  for (const auto& [value, is_batched] : values)
    tensors.push_back(is_batched ? batch(value) : value);
  return tensors;
}

BatchedValues BatchLevel::leave(Leaves tensors) const {
  settle();
  BatchedValues values;
  for (const Tensor& tensor : tensors)
    values.push_back({unwrapped(tensor), own_wrapper(tensor) != nullptr});
  return values;
}

Dim batch_size(const BatchedValues& values) {
  const auto batched = std::ranges::find_if(values, &BatchedValue::is_batched);
  return batched == values.end() ? BatchLevel::running_->size_ : shape_of(batched->value)[0];
}

Tensors in_chunks(const char* caller, Dim size, std::optional<std::int64_t> chunk_size,
                  FunctionRef<Tensors(Dim, Dim)> run) {
  if (chunk_size && *chunk_size < 1)
    fail_in<ValueError>(caller, "chunk_size is ", *chunk_size,
                        ". Give 1 or more, or leave it out for one chunk.");
  if (!chunk_size || size <= *chunk_size) return run(0, size);

  Tensors whole;
  for (Dim start = 0; start < size; start = start + *chunk_size) {
    const Dim count = min(*chunk_size, size - start);
    const Tensors parts = run(start, count);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const TensorType type{spliced(shape_of(parts[i]), 0, 1, {size}), parts[i].dtype(),
                            parts[i].device()};
      if (start == 0) whole.push_back(prim::zeros(type));
      if (type.shape != shape_of(whole[i]) || type.dtype != whole[i].dtype())
        fail_in<TransformError>(caller,
                                "an output changes its shape or dtype from one chunk to the next. "
                                "The function must do the same each time that it is called.");
      whole[i] = prim::update_slice(std::move(whole[i]), parts[i],
                                    prim::ranges_along(type.shape, 0, {start, count}));
    }
  }
  return whole;
}

}  // namespace lamina::detail
