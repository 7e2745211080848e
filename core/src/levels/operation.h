// The one extension point: anything that holds a function is an Operation with its own rules.
#pragma once

#include <lamina/detail/arguments.h>

#include <functional>
#include <memory>

namespace lamina::detail {

using Tensors = std::vector<Tensor>;

// Note [cotangent masks]. What `where` did not choose must not poison a gradient, even if its
// derivative is NaN. So a cotangent may carry a boolean mask, which broadcasts to its shape.
// Outside the mask the value means nothing, and counts as zero.
struct Cotangent {
  Tensor value;         // undefined for a symbolic zero
  Tensor mask = {};     // undefined for all true
  bool zeroed = false;  // the value is known to be zero outside the mask
};
using Cotangents = std::vector<Cotangent>;

class Operation;
using OperationPtr = std::shared_ptr<const Operation>;

// A rule runs with its own level hidden, and may use any operator, so levels nest to any order.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  struct Pushed {
    Tensors outputs, tangents;
  };
  struct Recorded {
    Tensors outputs;
    // Every tensor that `backward` reads, so that vmap can batch them. It captures none itself.
    Tensors saved;
    // From one cotangent for each output to one for each input, of that input's shape.
    std::function<Cotangents(Leaves saved, const Cotangents&)> backward;
  };
  struct Traits {
    // What error messages call it.
    const char* name;
    // Otherwise a derivative level looks through it, and differentiates `evaluate`.
    bool has_derivatives = true;
    // Otherwise vmap batches `evaluate`.
    bool has_batching = false;
    // It must never be removed, reordered or recomputed.
    bool has_effects = false;
  };

  virtual ~Operation() = default;

  virtual Traits traits() const = 0;
  virtual Tensors evaluate(Leaves inputs) const = 0;
  // An undefined tangent is a symbolic zero.
  virtual Pushed jvp(Leaves inputs, Leaves tangents) const = 0;
  virtual Recorded vjp(Leaves inputs) const = 0;
  // `evaluate` for inputs and outputs that are all batched along dim 0.
  virtual Tensors evaluate_batch(Leaves inputs) const = 0;
};

// Runs an operation through the calling thread's levels.
Tensors call(const OperationPtr& operation, Leaves inputs);

}  // namespace lamina::detail
