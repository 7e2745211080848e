#include "staging/compiled_call.h"

#include <algorithm>

#include "batching/batch_level.h"
#include "checks/anomaly.h"
#include "control/differentiated_outputs.h"
#include "custom/linearity.h"
#include "programs/signature.h"
#include "support/messages.h"
#include "tensor/borrowing.h"

namespace lamina::detail {
namespace {

// A symbolic trace gives each input symbols of its own, so it must be told which are the same.
void equate(const Shape& a, const Shape& b) {
  if (a != b) fail<ShapeError>("shapes ", a, " and ", b, " must be equal.");
}

}  // namespace

template <class Item>
std::vector<Item> CompiledRule<Item>::operator()(const CompiledCall& owner, Pass pass,
                                                 const std::vector<Item>& inputs,
                                                 Function function) const {
  Entry entry{Packings<Item>(inputs), detects_anomalies(), Transposing::is_on(), {}, nullptr};
  Tensors flat = entry.inputs.pack(inputs);
  {
    const std::lock_guard guard(lock_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& other) {
      return other.inputs == entry.inputs && other.detects_anomalies == entry.detects_anomalies &&
             other.is_transposing == entry.is_transposing && accepts(other.call->program(), flat);
    });
    if (found != entries_.end()) {
      const ForkDelay delay;
      std::rotate(entries_.begin(), found, found + 1);
    } else {
      const bool is_dynamic = owner.toolchain()->is_dynamic || has_symbols(flat);
      TraceLevel level({.closes = false, .drops_dead_code = true});
      Tensors traced;
      for (const TensorType& type : types_of(flat))
        traced.push_back(level.add_input(is_dynamic ? level.generalised(type) : type));
      const BorrowWatch borrows;
      const std::vector<Item> outputs = function(entry.inputs.unpack(traced));
      borrows.require_none(owner.toolchain()->name);
      entry.outputs = Packings<Item>(outputs);
      level.add_outputs(entry.outputs.pack(outputs));
      entry.call =
          std::make_shared<CompiledCall>(shared(level.finish().program), owner.toolchain(), pass);
      const ForkDelay delay;
      entries_.insert(entries_.begin(), entry);
      if (entries_.size() > most_cached_programs) entries_.pop_back();
    }
    entry = entries_[0];
  }
  return entry.outputs.unpack(call(entry.call, std::move(flat)));
}

// Reverse mode for one choice of the inputs that vary.
struct CompiledCall::Adjoint {
  Variations input_varies, output_varies;
  // Absent for a program with symbols, whose backward pass runs it again: a tape holds for one
  // size.
  std::optional<Linearization> split;
  CompiledCallPtr forward;
  CompiledRule<WatchedValue> unsplit_forward;  // if custom rules may change the outputs
  CompiledRule<Cotangent> backward;
};

const Executable& CompiledCall::executable() const {
  if (!is_compiled_.load(std::memory_order_acquire)) {
    const std::lock_guard guard(lock_);
    const VisibleLevels hidden(nullptr);
    if (!built_.executable) built_ = toolchain_->build(bodies()[0], pass_);
    is_compiled_.store(true, std::memory_order_release);
  }
  return *built_.executable;
}

Tensors CompiledCall::evaluate(Tensors inputs) const {
  const Executable& code = executable();
  const ReplacementScope scope(replacements());
  return code.run(std::move(inputs));
}

OperationPtr CompiledCall::with_bodies(std::vector<ProgramPtr> bodies) const {
  return std::make_shared<CompiledCall>(std::move(bodies[0]), toolchain_, pass_);
}

Tensors CompiledCall::run_with_guards(Tensors inputs) const {
  require_fit(toolchain_->name, program(), inputs,
              [](std::size_t i) { return concat("input ", i); });
  return run(program(), std::move(inputs));
}

DualValues CompiledCall::jvp(const DualValues& inputs) const {
  return pushed_(*this, pass_, inputs, [&](const DualValues& traced) {
    for (const auto& [value, tangent, mask, risk] : traced) {
      if (tangent.defined()) equate(value.shape(), tangent.shape());
      if (mask.defined() && mask.dim() > 0) equate(value.shape(), mask.shape());
    }
    return push_forward([&](Tensors duals) { return run_with_guards(std::move(duals)); }, traced);
  });
}

std::optional<BatchedValues> CompiledCall::batch(const BatchedValues& inputs) const {
  BatchedValues sized = inputs;
  const bool is_collective = traits().is_collective();
  if (is_collective) sized.push_back({size_carrier(batch_size(inputs)), true});
  const auto& rule = batched_[is_collective && BatchLevel::running_kind() == LanesOf::derivatives];
  return rule(*this, pass_, sized, [&](const BatchedValues& traced) {
    const Dim size = batch_size(traced);
    for (const auto& [value, is_batched] : traced)
      if (is_batched) equate({size}, {shape_of(value)[0]});
    return over_lanes([&](Tensors lanes) { return run_with_guards(std::move(lanes)); }, size,
                      sublist(traced, 0, inputs.size()));
  });
}

std::shared_ptr<const CompiledCall::Adjoint> CompiledCall::adjoint_for(
    const WatchedValues& inputs) const {
  const Variations varies = varies_of(inputs);
  const std::lock_guard guard(lock_);
  for (const auto& adjoint : adjoints_)
    if (adjoint->input_varies == varies) return adjoint;

  const auto adjoint = std::make_shared<Adjoint>();
  adjoint->input_varies = varies;
  const BorrowWatch borrows;
  if (program().is_symbolic() || has_symbols(values_of(inputs))) {
    require_repeatable(*this);
    adjoint->output_varies = varying_outputs(program(), inputs);
  } else {
    const Linearization& split = adjoint->split.emplace(
        bodies()[0], inputs, std::vector(inputs.size(), InputAccess::kept), toolchain_->saving);
    adjoint->output_varies = split.output_varies();
    adjoint->forward = std::make_shared<CompiledCall>(split.forward(), toolchain_, pass_);
  }
  borrows.require_none(toolchain_->name);
  if (adjoints_.size() == most_cached_programs) adjoints_.erase(adjoints_.begin());
  const ForkDelay delay;
  return adjoints_.emplace_back(adjoint);
}

Operation::Recorded CompiledCall::vjp(const WatchedValues& inputs) const {
  const auto adjoint = adjoint_for(inputs);
  const Tensors values = values_of(inputs);
  const std::optional<Linearization>& split = adjoint->split;
  const auto differentiated = [&](const WatchedValues& traced) {
    return record_vjp([&](Tensors given) { return run_with_guards(std::move(given)); }, traced)
        .outputs;
  };
  const Tensors results =
      !split && holds_custom_rules(program())
          ? values_of(adjoint->unsplit_forward(*this, pass_, inputs, differentiated))
          : call(split ? adjoint->forward : shared_from_this(), values);
  const std::size_t count = program().outputs.size();
  const auto self = std::static_pointer_cast<const CompiledCall>(shared_from_this());
  return {watched(Leaves(results).first(count), adjoint->output_varies),
          split ? chained(selected(values, split->needs()), sublist(results, count)) : values,
          [self, adjoint](Leaves saved, const Cotangents& of_outputs) {
            return self->pull(*adjoint, saved, of_outputs);
          }};
}

Cotangents CompiledCall::pull(const Adjoint& adjoint, Leaves saved,
                              const Cotangents& of_outputs) const {
  return adjoint.backward(
      *this, Pass::backward, chained(as_items<Cotangent>(saved), of_outputs),
      [&](const Cotangents& traced) {
        const Tensors values = values_of(sublist(traced, 0, saved.size()));
        const Cotangents seeds = sublist(traced, saved.size());
        const auto equate_with_seeds = [&](const Types& outputs) {
          for (std::size_t i = 0; i < seeds.size(); ++i)
            for (const Tensor* part : {&seeds[i].value, &seeds[i].mask})
              if (part->defined() && part->dim() > 0) equate(outputs[i].shape, part->shape());
        };
        if (adjoint.split) {
          for (const Tensor& value : values)
            extents_of(shape_of(value));  // the tape knows them as numbers
          equate_with_seeds(program().types(program().outputs));
          const std::size_t needed = std::ranges::count(adjoint.split->needs(), true);
          return adjoint.split->backward(sublist(values, 0, needed), sublist(values, needed),
                                         seeds);
        }
        const auto forward = [&](Tensors inputs) {
          Tensors outputs = run_with_guards(std::move(inputs));
          equate_with_seeds(types_of(outputs));
          return outputs;
        };
        return pull_by_replay(forward, watched(values, adjoint.input_varies), seeds);
      });
}

}  // namespace lamina::detail
