// The one extension point: anything that holds a function is an Operation with its own rules.
#pragma once

#include <lamina/detail/arguments.h>

#include <functional>
#include <memory>
#include <optional>

#include "tensor/nodes.h"

namespace lamina::detail {

using Tensors = std::vector<Tensor>;
using Flags = std::vector<bool>;

inline Tensors copied(Leaves leaves) { return {leaves.begin(), leaves.end()}; }

// Note [masks]. A derivative is zero for one of two reasons. It may have been computed, and then
// 0 times infinity must stay NaN. Or nothing reaches it: it is a zero of a seed, or a selection or
// an index left it out. Then no later rule may turn it into NaN, so a derivative carries a boolean
// mask, which broadcasts to its shape and is false there.
//
// Masks cost time, and matter only to a rule whose partial may not be finite. So each value knows
// its Risk, and a cotangent's mask is dropped once the risk is below its `least_risk`:
//
//   none       `where` and `cond`, which also guard against NaNs in the data
//   indirect   indices, `maximum`, `amax` and seeds
//   direct     activations and losses, so that a network's mask ends at the layer before
//
// The primitive `may_be_nan` is the identity, and gives the highest risk. It marks what Reals read.
struct Cotangent {
  Tensor value;         // undefined for a symbolic zero; it means nothing outside the mask
  Tensor mask = {};     // undefined for all true
  bool zeroed = false;  // the value is known to be zero outside the mask
  Risk least_risk = Risk::none;
};
using Cotangents = std::vector<Cotangent>;

// An input or an output, as each kind of rule sees it.
struct DualValue {
  Tensor value;
  Tensor tangent = {};  // undefined for a symbolic zero
  Tensor mask = {};     // the tangent is zero outside it, so a rule may ignore it
  Risk risk = Risk::direct;
};
struct WatchedValue {
  Tensor value;
  bool varies = false;  // it depends on what is differentiated
  Risk risk = Risk::direct;
};
struct BatchedValue {
  Tensor value;
  bool is_batched = false;  // along dim 0
};
using DualValues = std::vector<DualValue>;
using WatchedValues = std::vector<WatchedValue>;
using BatchedValues = std::vector<BatchedValue>;

template <class Items>
Tensors values_of(const Items& items) {
  Tensors values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(item.value);
  return values;
}

// The tensors as items of one of those kinds, each followed by `rest`.
template <class Item>
std::vector<Item> as_items(Leaves values, const auto&... rest) {
  std::vector<Item> items;
  items.reserve(values.size());
  for (const Tensor& value : values) items.push_back({value, rest...});
  return items;
}

// Note [collectives]. Every process must make the same exchanges in the same order, though each
// differs in which of its tensors vary, are batched or are used. So nothing about an exchange may
// depend on those. Every level takes a collective operation, whether or not it owns an input, and
// every backward pass pulls it, whether or not it has a cotangent. It is run again only as part of
// a whole body, which all the processes then run again.
enum class Effects : std::uint8_t {
  none,
  check,       // it may throw, so it is never removed
  collective,  // it exchanges values with other processes, so it is never removed or reordered
  ordered      // it is never removed, reordered or recomputed
};

class Operation;
using OperationPtr = std::shared_ptr<const Operation>;

// A rule runs with its own level hidden, and may use any operator, so levels nest to any order.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  struct Recorded {
    WatchedValues outputs;
    // Every tensor that `backward` reads, so that vmap can batch them. It captures none itself.
    Tensors saved;
    // From one cotangent for each output to one for each input, of that input's shape.
    std::function<Cotangents(Leaves saved, const Cotangents&)> backward;
  };
  struct Traits {
    // What graphs and error messages call it.
    const char* name;
    // Otherwise a derivative level looks through it, and differentiates `evaluate`.
    bool has_derivatives = true;
    // vmap calls `evaluate_batch`, not `evaluate`.
    bool has_batching = false;
    // `evaluate` needs plain tensors, so a trace asks `like` for the outputs' types.
    bool is_opaque = false;
    bool runs_users_code = false;
    Effects effects = Effects::none;

    bool is_collective() const { return effects == Effects::collective; }
    // See OperatorScope.
    const char* operator_name() const { return runs_users_code ? nullptr : name; }
  };

  virtual ~Operation() = default;

  virtual Traits traits() const = 0;
  // Whether another object is known to do the same, so that code compiled for one serves both.
  virtual bool equals(const Operation& /*other*/) const { return false; }
  // It may overwrite an input that has no other owner.
  virtual Tensors evaluate(Tensors inputs) const = 0;
  // Tensors of the outputs' types, whose values mean nothing.
  virtual Tensors like(Leaves inputs) const { return evaluate(copied(inputs)); }
  // The default rules are for an operation that has no floating-point output.
  virtual DualValues jvp(const DualValues& inputs) const;
  virtual Recorded vjp(const WatchedValues& inputs) const;
  // The whole batching rule. Without one, vmap makes an operation of the batched rules.
  virtual std::optional<BatchedValues> batch(const BatchedValues& /*inputs*/) const { return {}; }
  // `evaluate` for inputs and outputs that are all batched along dim 0.
  virtual Tensors evaluate_batch(Leaves inputs) const { return evaluate(copied(inputs)); }
};

// Runs an operation through the calling thread's levels.
Tensors call(const OperationPtr& operation, Tensors inputs);

inline DualValues Operation::jvp(const DualValues& inputs) const {
  return as_items<DualValue>(call(shared_from_this(), values_of(inputs)));
}

inline Operation::Recorded Operation::vjp(const WatchedValues& inputs) const {
  return {as_items<WatchedValue>(call(shared_from_this(), values_of(inputs))), {}, {}};
}

}  // namespace lamina::detail
