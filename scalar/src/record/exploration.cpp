#include "record/exploration.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

struct GaveUp {};

Tensor choose_between(Tensor* operands) { return where(operands[0], operands[1], operands[2]); }
constexpr Function choice{"lift_branches", 3, choose_between, Function::Role::select};

}  // namespace

Exploration::Exploration(Record& record, const LiftedCall& call)
    : Level(LevelKind::trace), record_(record), call_(call) {
  companion = below()->companion;
  record.exploration_ = this;
}

Exploration::~Exploration() {
  record_.exploration_ = outer_;
  companion = nullptr;
}

Exploration* Exploration::current() {
  return VisibleLevels::trace_count > 0 ? dynamic_cast<Exploration*>(VisibleLevels::innermost)
                                        : nullptr;
}

void Exploration::give_up_after_this_run() {
  for (Exploration* each = this; each; each = each->outer_) each->has_given_up_ = true;
}

void Exploration::give_up() {
  give_up_after_this_run();
  throw GaveUp();
}

std::size_t Exploration::CallHash::operator()(const ScalarCall& call) const {
  std::uint64_t hash = call.function;
  for (const Ref operand : call.operands) hash = mixed(hash, operand.bits());
  return hash;
}

Ref Exploration::shared_call(const ScalarCall& call, Ref next) {
  if (outermost_.calls_.size() > thresholds.most_merged) give_up_after_this_run();
  return outermost_.calls_.try_emplace(call, next).first->second;
}

Ref Exploration::shared_constant(double value, Ref next) {
  const auto halves = std::bit_cast<std::array<Index, 2>>(value);
  return shared_call({no_index, {Ref::from_bits(halves[0]), Ref::from_bits(halves[1])}}, next);
}

Tensor Exploration::leaf_at(Ref value) const {
  Tensor leaf = new_wrapper();
  mutable_wrapper(leaf).position = value.bits();
  return leaf;
}

Tensor Exploration::leaf_of(RealParts x) {
  if (!record_.adopt_type({&x, 1})) give_up();
  return leaf_at(record_.ref_of(x));
}

std::optional<RealParts> Exploration::real_in(const Tensor& leaf) {
  const Wrapper* wrapper = own_wrapper(leaf);
  if (!wrapper) return std::nullopt;
  return record_.real_of(Ref::from_bits(wrapper->position));
}

bool Exploration::answer(const Function& test, std::span<const RealParts> operands) {
  if (!record_.adopt_type(operands)) give_up();
  std::array<Ref, 3> refs;
  for (std::size_t i = 0; i < operands.size(); ++i) refs[i] = record_.ref_of(operands[i]);
  if (test.role == Function::Role::equality && refs[0].bits() > refs[1].bits())
    std::swap(refs[0], refs[1]);
  const Ref condition = record_.call(test, refs);
  // One that has a value must not fork: its other side may be one that the code cannot survive.
  if ((record_.traits_of(condition) & Record::varying) == 0)
    return record_.value_of(condition).item<bool>();
  for (const Fork& fork : std::span(forks_).first(depth_))
    if (fork.condition == condition) return fork.holds;
  if (depth_ == forks_.size()) forks_.push_back({condition, true});
  if (forks_[depth_].condition != condition || std::ssize(forks_) >= call_.max_paths) give_up();
  return forks_[depth_++].holds;
}

Exploration::Outcome Exploration::run_path() {
  if (++path_count_ > call_.max_paths) give_up();
  depth_ = 0;
  const std::size_t first_node = record_.nodes_.size();
  Outcome outcome;
  std::optional<FlatTree> output;
  std::vector<Record::Failure>& failures = record_.contents_.failures;
  const std::size_t first_failure = failures.size();
  try {
    output = call_.run_path();
  } catch (const TransformError&) {
    give_up();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    if (!has_given_up_) failures.push_back({record_.constant(1), std::current_exception()});
  }
  outcome.failures.assign(failures.begin() + first_failure, failures.end());
  failures.resize(first_failure);
  // A Real of this run that is still alive was written to a capture.
  record_.forget_dead_nodes(first_node);
  if (has_given_up_ || record_.nodes_.size() > first_node || depth_ < forks_.size()) give_up();
  if (!output) return outcome;

  if (!spec_) spec_ = output->spec;
  if (output->spec != *spec_) give_up();
  std::vector<Ref>& outputs = outcome.outputs.emplace();
  for (const Tensor& leaf : output->leaves) {
    const Wrapper* wrapper = leaf.defined() ? own_wrapper(leaf) : nullptr;
    if (!wrapper) give_up();
    outputs.push_back(Ref::from_bits(wrapper->position));
  }
  return outcome;
}

Ref Exploration::selected(Ref condition, Ref if_true, Ref if_false) {
  return if_true == if_false ? if_true : record_.call(choice, {condition, if_true, if_false});
}

Exploration::Outcome Exploration::joined(Ref condition, Outcome if_true, const Outcome& if_false) {
  if (!if_true.outputs) if_true.outputs = if_false.outputs;
  else if (if_false.outputs)
    for (std::size_t i = 0; i < if_true.outputs->size(); ++i)
      (*if_true.outputs)[i] = selected(condition, (*if_true.outputs)[i], (*if_false.outputs)[i]);
  for (Record::Failure& failure : if_true.failures)
    failure.flag = selected(condition, failure.flag, record_.constant(0));
  for (const auto& [flag, error] : if_false.failures)
    if_true.failures.push_back({selected(condition, record_.constant(0), flag), error});
  return if_true;
}

// A new fork is taken as true. Then each is taken as false, from the last to the first.
Exploration::Outcome Exploration::explore(std::vector<Fork> start) {
  const std::size_t given = start.size();
  forks_ = std::move(start);
  Outcome outcome = run_path();
  for (std::vector<Fork> forks = forks_; forks.size() > given; forks.pop_back()) {
    forks.back().holds = false;
    outcome = joined(forks.back().condition, std::move(outcome), explore(forks));
  }
  return outcome;
}

bool Exploration::merge(Record& record, const LiftedCall& call) {
  Exploration paths(record, call);
  std::vector<Record::Failure>& failures = record.contents_.failures;
  const std::size_t failure_count = failures.size();
  try {
    const Outcome outcome = paths.explore({});
    if (!outcome.outputs || !paths.spec_) paths.give_up();
    failures.insert(failures.end(), outcome.failures.begin(), outcome.failures.end());
    FlatTree output{{}, *paths.spec_};
    for (const Ref value : *outcome.outputs) output.leaves.push_back(paths.leaf_at(value));
    if (paths.has_given_up_) paths.give_up();
    call.finish(output);
    return true;
  } catch (const GaveUp&) {
    if (paths.outer_) throw;
    failures.resize(failure_count);
    return false;
  }
}

}  // namespace lamina::detail::scalars
