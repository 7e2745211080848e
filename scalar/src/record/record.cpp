#include "record/record.h"

#include <lamina/operators/elementwise.h>
#include <lamina/real.h>

#include <algorithm>

#include "branches/path_trace.h"
#include "checks/anomaly.h"
#include "differentiation/real_level.h"
#include "levels/check.h"
#include "primitives/calls.h"
#include "record/exploration.h"
#include "reroll/thresholds.h"
#include "support/messages.h"

namespace lamina::detail::scalars {
namespace {

bool is_constant_real(RealParts x) { return x.id <= 0 && !RealLevel::of(x.id); }

Element element_in(RealParts x) {
  const Deferred* node = Deferred::at(x.id);
  return node ? Record::element_of(*node) : Element{reals::tensor_of(x)};
}

}  // namespace

Record* Record::find_or_open() {
  Level* const innermost = VisibleLevels::innermost;
  if (!innermost || detects_anomalies()) return nullptr;
  if (innermost->companion) return dynamic_cast<Record*>(innermost->companion.get());
  const Level* level = innermost;
  while (level && level->lets_work_wait() && !level->is_trace()) level = level->below();
  if (!level || !level->lets_work_wait()) return nullptr;
  const auto record = std::make_shared<Record>(*innermost);
  innermost->companion = record;
  return record.get();
}

const Element& Record::element_of(const Deferred& node) {
  if (node.record && node.record->thread_ != &VisibleLevels::innermost)
    fail<TransformError>(
        "a Real belongs to a trace that is running on another thread. Do this work on that "
        "thread, or start the transform inside the worker.");
  if (node.record) node.record->settle();
  if (!node.element.column.defined())
    fail<TransformError>(
        "a Real escaped from a vmap or a trace (make_graph, jit, cond or a loop) that has ended. "
        "Return it from that function instead of storing it outside.");
  return node.element;
}

// ---- appending

// A record computes in one dtype, on one device. It starts afresh for a call that has others. Weak
// tensors alone compute in float64, so those calls have no place in a narrower record.
bool Record::adopt_type(std::span<const RealParts> operands) {
  const Listing& listing = contents_.listing;
  std::optional<DType> dtype;
  Device device;
  bool has_weak_tensor = false;
  const auto meet = [&](DType own_dtype, Device own_device) {
    dtype = dtype ? promote(*dtype, own_dtype) : own_dtype;
    if (device.is_cpu()) device = own_device;
    return !is_half(own_dtype) && (own_device.is_cpu() || own_device == device);
  };
  for (const RealParts& operand : operands) {
    const Deferred* node = Deferred::at(operand.id);
    if (node && node->record == this) {
      if (!node->is_weak && !meet(listing.dtype, listing.device)) return false;
    } else if (!is_constant_real(operand)) {
      const Tensor column = element_in(operand).column;
      if (!node && column.dim() != 0) return false;
      if (is_weak(column)) has_weak_tensor = true;
      else if (!meet(column.dtype(), column.device())) return false;
    }
  }
  if (!dtype) return !has_weak_tensor || listing.dtype == float64;
  if (!listing.calls.empty() && (listing.dtype != *dtype || listing.device != device)) settle();
  contents_.has_type = true;
  contents_.listing.dtype = *dtype;
  contents_.listing.device = device;
  return true;
}

Ref Record::constant(double value) {
  std::vector<double>& constants = contents_.listing.constants;
  const Ref next(Ref::Kind::constant, constants.size());
  const Ref found = exploration_ ? exploration_->shared_constant(value, next) : next;
  if (found == next) constants.push_back(value);
  return found;
}

Ref Record::source(const Element& element) {
  std::vector<Listing::Source>& sources = contents_.listing.sources;
  auto found = contents_.source_numbers.find(&node_of(element.column));
  if (found == contents_.source_numbers.end()) {
    const Tensor column = without_closed_levels(element.column);
    if (column.numel() > Ref::most - contents_.source_elements)
      fail<TransformError>("Reals under a trace can come from at most ", Ref::most,
                           " elements of tensors. Write this part with tensors.");
    found = contents_.source_numbers.emplace(&node_of(element.column), sources.size()).first;
    sources.push_back({column, contents_.source_elements});
    contents_.source_keys.push_back(element.column);
    contents_.source_elements += column.numel();
    contents_.source_traits.push_back((is_weak(column) ? weak : 0) |
                                      (has_one_value(column) ? 0 : varying));
  }
  return {Ref::Kind::source, sources[found->second].first + element.position};
}

Ref Record::ref_of(RealParts operand) {
  if (const Deferred* node = Deferred::at(operand.id))
    return node->record == this ? Ref(Ref::Kind::result, node->element.position)
                                : source(element_of(*node));
  return is_constant_real(operand) ? constant(operand.value) : source(element_in(operand));
}

std::uint8_t Record::traits_of(Ref operand) const {
  if (operand.is_result()) return contents_.call_traits[operand.index()];
  if (operand.kind() != Ref::Kind::source) return weak;
  return contents_.source_traits[contents_.listing.source_at(operand.index())];
}

Tensor Record::value_of(Ref value) {
  const VisibleLevels shown(&level_);
  const Listing& listing = contents_.listing;
  std::unordered_map<Index, Tensor>& values = contents_.known_values;
  const auto known = [&](Ref operand) -> Tensor {
    if (operand.is_result()) return values.at(operand.index());
    if (operand.kind() == Ref::Kind::constant) return listing.constants[operand.index()];
    const auto& [source, first] = listing.sources[listing.source_at(operand.index())];
    const Tensor whole = readable(source);
    const VisibleLevels hidden(nullptr);
    return tensor_of({whole, operand.index() - first});
  };
  for (Index& next = contents_.known_count; next <= value.index(); ++next) {
    if ((contents_.call_traits[next] & varying) != 0) continue;
    const ScalarCall& call = listing.calls[next];
    Tensor operands[3];
    for (int i = 0; i < listing.function_of(call).arity; ++i) operands[i] = known(call.operands[i]);
    const VisibleLevels hidden(nullptr);
    values.emplace(next, listing.apply(call, operands));
  }
  return known(value);
}

Ref Record::call(const Function& function, std::array<Ref, 3> operands) {
  Listing& listing = contents_.listing;
  const Index number = std::ranges::find(listing.functions, &function) - listing.functions.begin();
  if (number == listing.functions.size()) listing.functions.push_back(&function);
  const ScalarCall made{number, operands};
  const Ref next(Ref::Kind::result, listing.calls.size());
  if (exploration_)
    if (const Ref found = exploration_->shared_call(made, next); found != next) return found;

  std::vector<ScopeChange>& scopes = contents_.scopes;
  if (scopes.empty() || (here.scope ? *here.scope != scopes.back().scope : !!scopes.back().scope))
    scopes.push_back({next.index(), here.scope_path()});
  std::uint8_t all = function.role == Function::Role::select ? 0 : weak, any = 0;
  for (const Ref operand : operands) {
    const std::uint8_t own = traits_of(operand);
    all &= own;
    any |= own;
  }
  contents_.call_traits.push_back(all | (any & varying));
  listing.calls.push_back(made);
  return next;
}

RealParts Record::real_of(Ref value) {
  const Listing& listing = contents_.listing;
  if (value.kind() == Ref::Kind::constant) return {listing.constants[value.index()]};
  if (!value.is_result()) {
    const auto& [column, first] = listing.sources[listing.source_at(value.index())];
    return (new Deferred{nullptr, {column, value.index() - first}})->parts();
  }
  if (nodes_.size() == nodes_.capacity() && !exploration_) {
    forget_dead_nodes(0);
    nodes_.reserve(2 * nodes_.size() + 64);
  }
  nodes_.push_back(new Deferred{this, {{}, value.index()}, (traits_of(value) & weak) != 0, 2});
  return nodes_.back()->parts();
}

void Record::require_room() {
  if (contents_.listing.calls.size() < thresholds.most_calls) return;
  release_nodes();
  contents_ = {};
  fail_in<TransformError>(
      "Real", "a trace has recorded ", thresholds.most_calls,
      " operations on Reals, which is its limit. Write the outermost loop, such as the one over "
      "time, as a fori_loop or a scan whose body converts with to_reals and from_reals, so that "
      "one pass is recorded. Or differentiate without jit, on the scalar tape.");
}

std::optional<RealParts> Record::append(const Function& function,
                                        std::span<const RealParts> operands) {
  if (!exploration_) require_room();
  if (!adopt_type(operands)) return std::nullopt;
  std::array<Ref, 3> refs;
  for (std::size_t i = 0; i < operands.size(); ++i) refs[i] = ref_of(operands[i]);
  return real_of(call(function, refs));
}

Tensor Record::pack(std::span<const RealParts> reals) {
  settle();
  if (!adopt_type(reals) || !contents_.has_type) return {};
  std::vector<Ref> elements;
  elements.reserve(reals.size());
  for (const RealParts& each : reals) elements.push_back(ref_of(each));
  return packed(std::exchange(contents_, {}).listing, elements);
}

bool Record::merge(const LiftedCall& call) {
  if (!exploration_) require_room();
  return !detects_anomalies() && Exploration::merge(*this, call);
}

// ---- settling

void Record::forget_dead_nodes(std::size_t first) {
  const auto is_dead = [](Deferred* node) {
    const bool is_last = node->owners.load(std::memory_order_acquire) == 1;
    if (is_last) delete node;
    return is_last;
  };
  nodes_.erase(std::remove_if(nodes_.begin() + first, nodes_.end(), is_dead), nodes_.end());
}

void Record::raise_failures(std::span<const Element> flags, const std::vector<Failure>& failures) {
  Record flat(*VisibleLevels::innermost);
  std::vector<Ref> elements;
  for (const Element& flag : flags) elements.push_back(flat.source(flag));
  flat.contents_.listing.dtype = flags[0].column.dtype();
  flat.contents_.listing.device = flags[0].column.device();
  raise_if(packed(flat.contents_.listing, elements) != 0, [failures](const Shape& index) {
    std::rethrow_exception(failures[index[-1].value()].error);
  });
}

void Record::settle() {
  if (exploration_) exploration_->give_up();
  forget_dead_nodes(0);
  // Emitting may call this again, and finds it empty. If it throws, the Reals have escaped.
  const Contents contents = std::exchange(contents_, {});
  struct Owned {
    std::vector<Deferred*> nodes;
    ~Owned() {
      for (Deferred* node : nodes) node->release();
    }
  } const living{std::exchange(nodes_, {})};
  Indices wanted;
  for (Deferred* node : living.nodes) {
    node->record = nullptr;
    wanted.push_back(node->element.position);
  }
  for (const Failure& failure : contents.failures) wanted.push_back(failure.flag.index());
  if (wanted.empty()) return;

  const VisibleLevels shown(has_closed_ ? level_.below() : &level_);
  const std::vector<Element> elements = emitted(contents.listing, wanted, contents.scopes);
  std::vector<Deferred*> weak_nodes;  // a re-rolled result is never weak
  Indices weak_calls;
  for (std::size_t i = 0; i < living.nodes.size(); ++i) {
    living.nodes[i]->element = elements[i];
    if (!living.nodes[i]->is_weak || is_weak(elements[i].column)) continue;
    weak_nodes.push_back(living.nodes[i]);
    weak_calls.push_back(wanted[i]);
  }
  if (!weak_nodes.empty())
    for (std::size_t i = 0;
         Element & each : replayed(contents.listing, weak_calls, contents.scopes))
      weak_nodes[i++]->element = std::move(each);
  if (!contents.failures.empty())
    raise_failures(std::span(elements).subspan(living.nodes.size()), contents.failures);
}

void Record::release_nodes() noexcept {
  for (Deferred* node : std::exchange(nodes_, {})) {
    node->record = nullptr;
    node->release();
  }
}

// A Real may outlive a derivative, as its value.
void Record::note_close() noexcept {
  has_closed_ = true;
  if (!level_.is_trace() && thread_ == &VisibleLevels::innermost) {
    try {
      settle();
    } catch (...) {  // it is a mistake only if those Reals are used
    }
  }
  release_nodes();
}

}  // namespace lamina::detail::scalars
