#include "emit/emit.h"

#include <lamina/control_flow.h>

#include <unordered_map>

#include "branches/path_trace.h"
#include "emit/grids.h"
#include "emit/patches.h"
#include "emit/reductions.h"
#include "primitives/calls.h"
#include "random/generator.h"
#include "reroll/reroll.h"
#include "reroll/thresholds.h"
#include "support/provenance.h"

namespace lamina::detail::scalars {
namespace {

// So that a mask hides a NaN in it, as the scalar tape does. See Note [masks].
Tensor guarded(const Tensor& source) {
  const bool can_vary = is_floating(source.dtype()) && !is_weak(source) && !has_one_value(source);
  return can_vary ? bind(Primitive::may_be_nan, {source}) : source;
}

class BlockEmitter {
 public:
  BlockEmitter(const Listing& listing, const Schedule& schedule)
      : listing_(listing), schedule_(schedule), columns_(listing, schedule.moves.size()) {
    for (Index i = 1; i <= listing.sources.size(); ++i) columns_.set(i, guarded(columns_[i]));
  }

  void emit(const Block& block) {
    for (const auto& item : block) std::visit([&](const auto& each) { emit(each); }, item);
  }
  Element element_at(Place place) const {
    const auto [column, position] = schedule_.resolved(place);
    return {columns_[column], position};
  }

 private:
  Places resolved(PlaceSpan places) const {
    Places found;
    found.reserve(places.size());
    for (const Place place : places) found.push_back(schedule_.resolved(place));
    return found;
  }
  Tensor read(PlaceSpan places) const { return columns_.read(resolved(places)); }

  Tensor formula(const Form& form, std::span<Place> inputs, Index width) {
    patch_columns(columns_, inputs, width);
    const Grid grid = best_grid(columns_, inputs, width);
    Tensors holes, results;
    for (std::size_t hole = 0; hole < form.input_count; ++hole)
      holes.push_back(columns_.read(inputs.subspan(hole * width, width), grid));
    for (const ScalarCall& call : form.calls) {
      Tensor operands[3];
      for (int i = 0; i < listing_.function_of(call).arity; ++i)
        operands[i] = (call.operands[i].is_result() ? results : holes)[call.operands[i].index()];
      results.push_back(listing_.apply(call, operands));
    }
    return columns_.expanded(results.back(), grid);
  }

  Tensor column_of(const Step& step) {
    const Form& form = schedule_.forms[step.form];
    Places inputs = resolved(schedule_.inputs_of(step));
    if (form.kind == Form::Kind::formula) return formula(form, inputs, step.width);
    if (form.kind == Form::Kind::sum)
      return sums_of(columns_, inputs, schedule_.targets_of(step), step.width);
    return extremes_of(columns_, inputs, step.width,
                       listing_.function_of(form.calls[0]).role == Function::Role::largest,
                       form.side);
  }

  void emit(const Step& step) { columns_.set(step.column, column_of(step)); }

  // With an axis for the iterations in front.
  Tensor stack_of(const Pack& pack, Index count) const {
    const Tensor all = read(pack.places);
    const std::int64_t each = pack.places.size() / count;
    if (each == 1) return prim::reshape(all, {count});
    return all.size(0) == count ? all : prim::reshape(all, {count, each});
  }

  void emit(const Repeat& loop) {
    for (const Pack& pack : loop.shared) columns_.set(pack.column, read(pack.places));
    Tensors first, stacks;
    for (const Repeat::Carry& carry : loop.carries) first.push_back(read(carry.first));
    for (const Pack& pack : loop.stacks) stacks.push_back(stack_of(pack, loop.count));
    if (stacks.empty()) stacks.push_back(prim::zeros({{loop.count}, boolean, Device::cpu()}));

    const auto body = [&](Leaves carried, Leaves slices) {
      const std::size_t mark = columns_.mark();
      for (std::size_t i = 0; i < carried.size(); ++i)
        columns_.set(loop.carries[i].inside, carried[i]);
      for (std::size_t i = 0; i < loop.stacks.size(); ++i)
        columns_.set(loop.stacks[i].column, slices[i]);
      emit(loop.body);
      Tensors next, outputs;
      for (std::size_t i = 0; i < carried.size(); ++i)
        next.push_back(prim::reshape(read(loop.carries[i].next), carried[i].shape()));
      for (const Pack& pack : loop.outputs) outputs.push_back(read(pack.places));
      columns_.forget_since(mark);
      return FlatStep{tree_flatten(next), tree_flatten(outputs)};
    };
    const auto [last, outputs] = flat_scan(tree_flatten(first), tree_flatten(stacks), body, {});
    for (std::size_t i = 0; i < loop.carries.size(); ++i)
      columns_.set(loop.carries[i].after, last.leaves[i]);
    for (std::size_t i = 0; i < loop.outputs.size(); ++i)
      columns_.set(loop.outputs[i].column, outputs.leaves[i]);
  }

  const Listing& listing_;
  const Schedule& schedule_;
  Columns columns_;
};

std::vector<Element> by_schedule(const Listing& listing, const Rerolled& rerolled) {
  const auto& [schedule, block] = rerolled;
  const TickRefund refund;  // a scan would otherwise change the random numbers that follow
  BlockEmitter emitter(listing, schedule);
  emitter.emit(block);
  std::vector<Element> elements;
  for (const Place place : schedule.wanted) elements.push_back(emitter.element_at(place));
  return elements;
}

}  // namespace

std::vector<Element> replayed(const Listing& listing, std::span<const Index> wanted,
                              std::span<const ScopeChange> scopes) {
  const Uses uses = uses_in(listing, wanted);
  Tensors results(uses.size());
  std::unordered_map<Index, Tensor> elements;
  const auto operand_at = [&](Ref operand) -> Tensor {
    const Index index = operand.index();
    if (operand.is_result()) return results[index];
    if (operand.kind() == Ref::Kind::constant) return listing.constants[index];
    Tensor& element = elements[index];
    const auto& [source, first] = listing.sources[listing.source_at(index)];
    if (!element.defined()) element = guarded(tensor_of({source, index - first}));
    return element;
  };

  const ProvenanceScope provenance;
  for (Index i = 0; i < uses.size(); ++i) {
    for (; !scopes.empty() && scopes[0].call == i; scopes = scopes.subspan(1))
      provenance.set(nullptr, nullptr, &scopes[0].scope);
    if (uses[i].count == 0) continue;
    const ScalarCall& call = listing.calls[i];
    Tensor operands[3];
    for (int k = 0; k < listing.function_of(call).arity; ++k)
      operands[k] = operand_at(call.operands[k]);
    for (const Ref operand : call.operands)
      if (operand.is_result() && uses[operand.index()].last == i) results[operand.index()] = {};
    results[i] = listing.apply(call, operands);
  }
  std::vector<Element> found;
  for (const Index call : wanted) found.push_back({results[call]});
  return found;
}

std::vector<Element> emitted(const Listing& listing, std::span<const Index> wanted,
                             std::span<const ScopeChange> scopes) {
  if (listing.calls.size() >= thresholds.shortest_rerolled)
    if (const std::optional<Rerolled> found = rerolled(listing, wanted))
      return by_schedule(listing, *found);
  return replayed(listing, wanted, scopes);
}

Tensor packed(const Listing& listing, std::span<const Ref> elements) {
  Places places;
  for (const Ref element : elements) places.push_back(place_in(listing, element));
  return prim::reshape(Columns(listing, 1 + listing.sources.size()).read(places),
                       {std::ssize(places)});
}

}  // namespace lamina::detail::scalars
