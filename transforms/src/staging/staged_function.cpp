#include "staging/staged_function.h"

#include <lamina/detail/staging.h>

#include <algorithm>

#include "checks/anomaly.h"
#include "support/messages.h"
#include "tensor/borrowing.h"
#include "tracing/comparison.h"
#include "tracing/signature.h"
#include "tracing/user_function.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

// So many signatures of one function are more likely a mistake than a plan.
constexpr int suspicious_miss_count = 16;

bool matches(const StagedFunction::Entry& entry, const TreeSpec& spec, Leaves leaves) {
  return entry.detects_anomalies == detects_anomalies() && entry.arguments == spec &&
         accepts(entry.call->program(), leaves);
}

std::string what_changed(const StagedFunction::Entry& last, const FlatTree& arguments) {
  if (const auto difference = structure_difference(arguments.spec, last.arguments))
    return concat("the arguments differ", *difference, " Pass what changes as a Tensor.");
  const Program& program = last.call->program();
  for (std::size_t i = 0; i < arguments.leaves.size(); ++i) {
    const TensorType now = type_of(arguments.leaves[i]), &before = program.type(program.inputs[i]);
    if (!identical(now, before) && !is_symbolic(before))
      return concat(describe_argument(arguments.spec, i), " is ", now.dtype, now.shape,
                    ", and was ", before.dtype, before.shape,
                    ". Pad it to one size, or give jit dynamic_shapes.");
  }
  return "a guard on the sizes fails. Use shape()[i], not size(i), to keep a size symbolic.";
}

}  // namespace

// Under a level, a captured variable may now hold one of its tensors, which only a trace can tell.
StagedFunction::EntryPtr StagedFunction::find(const TreeSpec& spec, Leaves leaves) const {
  const BriefLock guard(entries_lock_);
  const auto found = std::ranges::find_if(entries_, [&](const EntryPtr& entry) {
    return entry->is_reusable && matches(*entry, spec, leaves);
  });
  if (found == entries_.end()) return nullptr;
  std::rotate(entries_.begin(), found, found + 1);
  const Entry& entry = *entries_[0];
  if (VisibleLevels::innermost && !(entry.frozen.empty() && entry.borrowed.empty())) return nullptr;
  if (std::ranges::any_of(entry.frozen, is_abandoned))
    fail_in<TransformError>(
        toolchain_->name,
        "a tensor that the function captured has changed since it was traced, but the compiled "
        "code holds the old value. Make the function again or, unless a sparse pattern depends on "
        "it, pass the tensor as an argument.");
  return entries_[0];
}

StagedFunction::EntryPtr StagedFunction::trace(const FlatTree& arguments, FlatBody body,
                                               Tensors& captures) const {
  const auto entry = std::make_shared<Entry>();
  const bool is_dynamic = toolchain_->is_dynamic || std::ranges::any_of(types_of(arguments.leaves),
                                                                        [](const TensorType& type) {
                                                                          return is_symbolic(type);
                                                                        });
  const BorrowWatch borrows;
  CaptureWatch watch;
  TracedFunction traced;
  {
    TraceLevel level;
    ++trace_count_;
    traced = trace_function(toolchain_->name, level, arguments, is_dynamic, body);
  }
  captures = std::move(traced.closure.captures);
  const char* obstacle = borrows.has_seen_one()
                             ? "it calls borrow. Borrow outside it, and capture or pass the tensor."
                         : cargo_in(arguments.spec) >= Cargo::incomparable
                             ? "an argument cannot be compared. Make it a tree that lists every "
                               "field in LAMINA_PYTREE, and give what a Static holds an ==."
                             : nullptr;
  // A symbolic size in an argument is no mistake, but it too means nothing to a later call.
  if (obstacle && cargo_in(arguments.spec) != Cargo::symbolic &&
      ++single_use_count_ == suspicious_miss_count)
    warn(toolchain_->name, "a function is traced at every call, because ", obstacle);
  const bool holds_again = !obstacle && std::ranges::none_of(captures, wrapper_of);
  *entry = {arguments.spec, traced.output, detects_anomalies(),
            traced.random,  nullptr,       holds_again ? captures : Tensors(),
            watch.finish(), holds_again};
  insert(entry, std::move(traced.closure.program), arguments);
  return entry;
}

void StagedFunction::insert(const std::shared_ptr<Entry>& entry, Program program,
                            const FlatTree& arguments) const {
  const BriefLock guard(entries_lock_);
  const auto same = std::ranges::find_if(
      entries_, [&](const EntryPtr& old) { return same_program(old->call->program(), program); });
  entry->call = same != entries_.end()
                    ? (*same)->call
                    : std::make_shared<CompiledCall>(shared(std::move(program)), toolchain_);
  const auto replaced = std::erase_if(entries_, [&](const EntryPtr& old) {
    return old->is_reusable == entry->is_reusable &&
           matches(*old, arguments.spec, arguments.leaves);
  });
  if (replaced == 0 && ++miss_count_ == suspicious_miss_count)
    warn(toolchain_->name, "a function has been traced for ", miss_count_,
         " signatures. This time ", what_changed(*entries_[0], arguments));
  entries_.insert(entries_.begin(), entry);
  if (entries_.size() > most_cached_programs) entries_.pop_back();
}

StagedFunction::Prepared StagedFunction::prepare(const TreeSpec& spec, Leaves leaves,
                                                 FlatBody body) const {
  for (std::size_t i = 0; i < leaves.size(); ++i)
    if (!leaves[i].defined()) throw_undefined_leaf(toolchain_->name, describe_argument(spec, i));
  Prepared prepared{find(spec, leaves), {leaves.begin(), leaves.end()}};
  Tensors captures, random_state;
  if (!prepared.entry) {
    const std::lock_guard guard(tracing_lock_);
    prepared.entry = find(spec, leaves);
    if (!prepared.entry) prepared.entry = trace({copied(leaves), spec}, body, captures);
  }
  const Entry& entry = *prepared.entry;
  entry.random.supply(random_state);
  for (const Leaves more :
       {Leaves(random_state), Leaves(entry.is_reusable ? entry.borrowed : captures)})
    prepared.operands.append(more.begin(), more.end());
  return prepared;
}

FlatTree call_staged(const StagedFunction& function, const FlatTree& arguments, FlatBody body) {
  const auto [entry, operands] = function.prepare(arguments.spec, arguments.leaves, body);
  return {call(entry->call, copied(operands)), entry->output};
}

}  // namespace lamina::detail
