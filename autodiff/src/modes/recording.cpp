#include "modes/recording.h"

#include <algorithm>
#include <limits>

#include "checks/anomaly.h"
#include "checks/boundary.h"
#include "modes/coverage.h"
#include "random/generator.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

// Only then is a look at the whole mask free: a loop of reads and writes must stay linear.
bool takes_all_elements(Primitive primitive) {
  const Family family = info_of(primitive).family;
  return family != Family::layout && family != Family::indexed && family != Family::identity;
}

}  // namespace

Recording::Recording() {
  constexpr std::size_t usual_length = 16;
  steps_.reserve(usual_length);
  parents_.reserve(2 * usual_length);
  saved_.reserve(2 * usual_length);
  steps_.emplace_back();  // for not_recorded
}

Recording::Step& Recording::add_step(StepKind kind, const Tensor& value, Positions parents,
                                     Risk risk) {
  if ((steps_.size() | parents_.size() | numbers_.size() | saved_.size()) >
      std::numeric_limits<Position>::max() / 2)
    fail<TransformError>("the tape is full. Differentiate the computation in shorter pieces.");
  const TensorNode& node = node_of(value);
  if (scopes_.empty() ? here.scope != nullptr : scopes_.back().path != here.scope_path())
    scopes_.push_back({static_cast<Position>(steps_.size()), here.scope_path()});
  Step& step = steps_.emplace_back();
  step.site = here.site();
  step.kind = kind;
  step.risk = risk;
  step.first_parent = static_cast<std::uint32_t>(parents_.size());
  step.first_saved = static_cast<std::uint32_t>(saved_.size());
  step.first_number = static_cast<std::uint32_t>(numbers_.size());
  step.parent_count = static_cast<std::uint32_t>(parents.size());
  step.rank = static_cast<std::uint32_t>(node.shape.size());
  step.device = node.device;
  step.dtype = node.dtype;
  for (const Position parent : parents) parents_.push_back(parent);
  for (const Dim extent : node.shape) numbers_.push_back(extent);
  return step;
}

Position Recording::add_input(const Tensor& value, Risk risk) {
  add_step(StepKind::input, value, {}, risk);
  return static_cast<Position>(steps_.size() - 1);
}

Position Recording::add_derivative(const Tensor& value, Positions sources) {
  const auto position = static_cast<Position>(steps_.size());
  Position origin = sources.empty() ? position : not_recorded;
  for (const Position source : sources)
    if (source != not_recorded) origin = std::max(origin, origin_of(source));
  add_step(StepKind::derivative, value, {&origin, 1}, Risk::none);
  return position;
}

Position Recording::add_call(const Call& call, Reads reads, Positions parents, const Tensor& output,
                             Risk risk) {
  Step& step = add_step(StepKind::call, output, parents, risk);
  step.name = here.operator_name ? here.operator_name : info_of(call.primitive).name;
  step.primitive = call.primitive;
  step.reads = reads;
  step.attribute_count = static_cast<std::uint32_t>(call.attributes.size());
  for (const Dim attribute : call.attributes) numbers_.push_back(attribute);
  for (std::size_t i = 0; i < readable_inputs; ++i)
    if (includes(reads, i)) saved_.push_back(prim::own(call.input(i)));
  if (includes(reads, output_slot)) saved_.push_back(output);
  return static_cast<Position>(steps_.size() - 1);
}

Position Recording::add_operation(const Operation::Traits& traits, Operation::Recorded& recorded,
                                  Positions parents) {
  const auto position = static_cast<Position>(steps_.size());
  operations_.push_back({position, traits.operator_name(), recorded.outputs.size(),
                         recorded.saved.size(), traits.is_collective(),
                         std::move(recorded.backward)});
  const WatchedValues& outputs = recorded.outputs;
  try {
    const WatchedValue first = outputs.empty() ? WatchedValue{0.0} : outputs[0];
    add_step(StepKind::operation, first.value, parents, first.risk).name = traits.name;
    for (const Tensor& tensor : recorded.saved) saved_.push_back(prim::own(tensor));
    for (std::size_t i = 1; i < outputs.size(); ++i) add_input(outputs[i].value, outputs[i].risk);
  } catch (...) {
    // A Tape may go on after this, and every sweep would visit the half-made step.
    operations_.pop_back();
    steps_.resize(position);
    throw;
  }
  return position;
}

Position Recording::add_side_step(const Tensor& value) {
  add_step(StepKind::side, value, {}, Risk::direct).name = "Real";
  return static_cast<Position>(steps_.size() - 1);
}

void Recording::rewind(Position position) {
  if (position >= steps_.size()) return;
  const Step first = steps_[position];
  steps_.resize(position);
  parents_.resize(first.first_parent);
  numbers_.resize(first.first_number);
  saved_.resize(first.first_saved);
  while (!operations_.empty() && operations_.back().position >= position) operations_.pop_back();
  while (!scopes_.empty() && scopes_.back().first >= position) scopes_.pop_back();
}

std::size_t Recording::bytes() const {
  std::size_t total = std::span(steps_).size_bytes() + std::span(parents_).size_bytes() +
                      std::span(numbers_).size_bytes() + std::span(saved_).size_bytes() +
                      std::span(operations_).size_bytes();
  for (const Tensor& tensor : saved_)
    total += tensor.defined() ? tensor.numel() * size_of(tensor.dtype()) : 0;
  return total + (side ? side->bytes() : 0);
}

SideTape::Reach Recording::reach_of(Positions wanted) const {
  SideTape::Reach least{};
  if (!wanted.empty()) least = {wanted[0], wanted[0]};
  for (const Position position : wanted) {
    const SideTape::Reach own = steps_[position].kind == StepKind::side
                                    ? side->reach_of(position)
                                    : SideTape::Reach{position, position};
    least = {std::min(least.birth, own.birth), std::min(least.floor, own.floor)};
  }
  return least;
}

Accumulator Recording::accumulator(Position position, Cotangent* sum) const {
  if (position == not_recorded) return {};
  const Step& step = steps_[position];
  return {sum, DimSpan(numbers_).subspan(step.first_number, step.rank), step.dtype, step.device,
          step.risk};
}

std::vector<Seed> Recording::seeds(Positions positions, Leaves cotangents) const {
  std::vector<Seed> placed;
  placed.reserve(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const Tensor& given = cotangents[i];
    if (positions[i] == not_recorded || !given.defined()) continue;
    placed.push_back({positions[i], given_seed(given, steps_[positions[i]].risk != Risk::none)});
  }
  return placed;
}

class Recording::Sweep {
 public:
  Sweep(const Recording& tape, const Tensor* saved, Positions wanted)
      : tape_(tape),
        saved_(saved),
        wanted_(wanted),
        sums_(tape.steps_.size()),
        is_wanted_(sums_.size()) {
    for (const Position position : wanted) is_wanted_[position] = true;
    if (is_tracing()) coverage_.emplace();
    if (!tape.side) return;
    std::vector<Position> side_steps;
    for (const Position position : wanted)
      if (is_side(position)) side_steps.push_back(position);
    side_ = tape.side->start_pass(side_steps);
  }

  // `disposable` is the tape's saved tensors, if they may be freed.
  Cotangents run(std::vector<Seed>& seeds, Tensors* disposable) {
    Position last = not_recorded;
    for (Seed& seed : seeds) {
      if (seed.position == not_recorded || !seed.cotangent.value.defined()) continue;
      accumulator(seed.position).add(std::move(seed.cotangent));
      last = std::max(last, seed.position);
    }
    const SideTape::Reach reach =
        wanted_.empty() ? SideTape::Reach{last, last} : tape_.reach_of(wanted_);
    Position first = reach.birth;
    for (const OperationStep& operation : tape_.operations_) {
      if (!operation.is_collective) continue;  // see Note [collectives]
      first = std::min(first, operation.position - 1);
      last = std::max(last, operation.position);
    }
    for (Position position = last; position > std::min(first, reach.floor); --position) {
      const Step& step = tape_.steps_[position];
      if (position <= first && step.kind != StepKind::side) continue;
      if (step.kind == StepKind::call && sums_[position].value.defined())
        pull_call(step, position, take(position));
      else if (step.kind == StepKind::operation) pull_operation(step, position);
      else if (step.kind == StepKind::side) pull_side(step, position);
      else if (step.kind == StepKind::derivative && sums_[position].value.defined() &&
               tape_.origin_of(position) > first)
        fail_in<TransformError>(
            "Tape",
            "the result depends on a gradient that this tape gave, which it cannot "
            "differentiate. For a second derivative, ask a Tape that was opened around this one. "
            "To use the gradient as a constant, detach it.");
      if (disposable) disposable->resize(step.first_saved);
    }
    Cotangents results;
    results.reserve(wanted_.size());
    for (const Position position : wanted_)
      results.push_back(is_side(position) ? side_->total_at(position).value_or(sums_[position])
                                          : take(position));
    return results;
  }

 private:
  Accumulator accumulator(Position position) {
    return tape_.accumulator(position, &sums_[position]);
  }
  bool is_side(Position position) const { return tape_.steps_[position].kind == StepKind::side; }
  Positions parents_of(const Step& step) const {
    return Positions(tape_.parents_).subspan(step.first_parent, step.parent_count);
  }
  DimSpan attributes_of(const Step& step) const {
    return DimSpan(tape_.numbers_).subspan(step.first_number + step.rank, step.attribute_count);
  }
  Cotangent take(Position position) {
    if (Cotangent& sum = sums_[position];
        coverage_ && sum.mask.defined() && coverage_->is_full(position))
      sum = {std::move(sum.value)};
    return is_wanted_[position] ? sums_[position] : std::exchange(sums_[position], {});
  }

  Cotangents handed_over(const Step& step, const Flags& takes) {
    Cotangents so_far(takes.size());
    for (std::size_t i = 0; i < takes.size(); ++i)
      if (takes[i]) so_far[i] = std::exchange(sums_[parents_of(step)[i]], {});
    return so_far;
  }
  // x(i, j) gathers from a permuted and reshaped x. That takes over the sum of x, and its own rule
  // hands it back, so that the gather can add in place.
  void lend_to_view(Position view, int depth = 2) {
    const Step& step = tape_.steps_[view];
    if (depth == 0 || step.kind != StepKind::call || is_wanted_[view] ||
        sums_[view].value.defined() ||
        (step.primitive != Primitive::reshape && step.primitive != Primitive::permute))
      return;
    const Position source = parents_of(step)[0];
    lend_to_view(source, depth - 1);
    if (!sums_[source].value.defined()) return;
    Cotangent& sum = sums_[view] = std::exchange(sums_[source], {});
    if (sum.mask.defined() && sum.mask.dim() > 0)
      sum.mask = bind(step.primitive, {full_mask(sum)}, attributes_of(step));
    sum.value = bind(step.primitive, {sum.value}, attributes_of(step));
  }

  // See Note [provenance]. The positions only go down.
  void restore_provenance(const char* name, Site site, Position position) {
    while (scope_count_ > 0 && tape_.scopes_[scope_count_ - 1].first > position) --scope_count_;
    const ScopePath* path = scope_count_ > 0 ? &tape_.scopes_[scope_count_ - 1].path : nullptr;
    provenance_.set(name, site, path && *path ? path : provenance_.outer().scope);
  }

  template <class Pull>
  void checked(const Step& step, std::span<const Cotangent> of_outputs, const Pull& pull) {
    if (!detects_) return pull();
    AnomalyCheck check;
    for (const Cotangent& each : of_outputs) check.before(each);
    for (const Position parent : parents_of(step)) check.before(sums_[parent]);
    pull();
    for (const Position parent : parents_of(step)) check.after(sums_[parent]);
    check.finish(step.name, "cotangent");
  }

  [[gnu::always_inline]] void pull_call(const Step& step, Position position, Cotangent cotangent) {
    PrimalCall primal{step.primitive, attributes_of(step), {}};
    const Tensor* saved = saved_ + step.first_saved;
    for (std::size_t i = 0; i < primal.values.size(); ++i)
      primal.values[i] = includes(step.reads, i) ? saved++ : &nothing_;
    SmallVector<Accumulator, 3> inputs;
    for (const Position parent : parents_of(step)) inputs.emplace_back(accumulator(parent));

    if (cotangent.mask.defined() && takes_all_elements(step.primitive))
      cotangent.mask = unless_all_true(std::move(cotangent.mask));
    restore_provenance(step.name, step.site, position);
    if (step.primitive == Primitive::gather) lend_to_view(parents_of(step)[0]);
    const bool has_mask = cotangent.mask.defined();
    checked(step, {&cotangent, 1},
            [&] { rule_of(step.primitive).pull(primal, cotangent, inputs); });
    if (coverage_) note_coverage(primal, position, has_mask, inputs);
  }

  void note_coverage(const PrimalCall& primal, Position position, bool has_mask,
                     Accumulators inputs) {
    const Positions parents = parents_of(tape_.steps_[position]);
    for (std::size_t i = 0; Coverage::follows(primal.primitive) && i < inputs.size(); ++i)
      if (inputs[i] && inputs[i].sum->mask.defined())
        coverage_->follow(primal, position, has_mask, i, parents[i], inputs[i].shape());
    coverage_->forget(position);
  }

  void pull_operation(const Step& step, Position position) {
    const OperationStep& operation =
        *std::ranges::lower_bound(tape_.operations_, position, {}, &OperationStep::position);
    Cotangents of_outputs;
    for (Position i = 0; i < operation.output_count; ++i) of_outputs.push_back(take(position + i));
    if (!operation.is_collective && std::ranges::none_of(of_outputs, [](const Cotangent& each) {
          return each.value.defined();
        }))
      return;

    restore_provenance(operation.operator_name, step.site, position);
    const TickRefund refund;
    checked(step, of_outputs, [&] {
      const Leaves saved(saved_ + step.first_saved, operation.saved_count);
      const auto* adding = operation.backward.target<AddingBackward>();
      Cotangents of_inputs =
          adding ? adding->add(saved, std::move(of_outputs), handed_over(step, adding->takes))
                 : operation.backward(saved, of_outputs);
      for (std::size_t i = 0; i < step.parent_count; ++i) {
        const Accumulator input = accumulator(parents_of(step)[i]);
        if (input && of_inputs[i].value.defined()) input.add(std::move(of_inputs[i]));
      }
    });
  }

  void pull_side(const Step& step, Position position) {
    restore_provenance(step.name, step.site, position);
    side_->pull(position, take(position), [&](Position source) { return accumulator(source); });
  }

  const Recording& tape_;
  const Tensor* saved_;
  Positions wanted_;
  std::optional<Coverage> coverage_;  // under a trace
  Cotangents sums_;
  std::vector<bool> is_wanted_;
  std::unique_ptr<SideTape::Pass> side_;
  std::size_t scope_count_ = tape_.scopes_.size();
  const ProvenanceScope provenance_{};
  const Tensor nothing_{};
  const bool detects_ = detects_anomalies();
};

Cotangents Recording::pull(std::vector<Seed> seeds, Positions wanted) && {
  return Sweep(*this, saved_.data(), wanted).run(seeds, &saved_);
}

Cotangents Recording::pull(std::vector<Seed> seeds, Positions wanted, Leaves saved) const {
  return Sweep(*this, saved.data(), wanted).run(seeds, nullptr);
}

Tensors Recording::gradients(std::vector<Seed> seeds, Positions wanted) && {
  Cotangents cotangents = Sweep(*this, saved_.data(), wanted).run(seeds, &saved_);
  return as_gradients(std::move(cotangents), wanted);
}

Tensors Recording::gradients(std::vector<Seed> seeds, Positions wanted) const& {
  Cotangents cotangents = Sweep(*this, saved_.data(), wanted).run(seeds, nullptr);
  return as_gradients(std::move(cotangents), wanted);
}

Tensors Recording::as_gradients(Cotangents cotangents, Positions positions) const {
  Tensors results;
  results.reserve(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const bool is_zero = !cotangents[i].value.defined();
    results.push_back(presentable(is_zero
                                      ? structural_zeros(accumulator(positions[i], nullptr).type())
                                      : take_zeroed(cotangents[i])));
  }
  return results;
}

}  // namespace lamina::detail
