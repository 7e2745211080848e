#include "staging/staged_function.h"

#include <lamina/detail/staging.h>

#include <algorithm>

#include "checks/anomaly.h"
#include "programs/signature.h"
#include "staging/outline.h"
#include "support/messages.h"
#include "tensor/borrowing.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

// So many signatures of one function are more likely a mistake than a plan.
constexpr int suspicious_miss_count = 16;
// A program that makes fewer checks than this has little to gain.
constexpr int suspicious_check_count = 100;

// While a function is traced for a second time, those inside it get no outline. Otherwise a mistake
// in nested functions would double the work at each depth.
struct Retry {
  Retry() { ++depth; }
  ~Retry() { --depth; }
  static inline constinit thread_local int depth = 0;
};

bool matches(const StagedFunction::Entry& entry, const TreeSpec& spec, Leaves leaves) {
  return entry.detects_anomalies == detects_anomalies() && entry.arguments == spec &&
         accepts(entry.call->program(), leaves);
}

std::string what_changed(const StagedFunction::Entry& last, const FlatTree& arguments) {
  if (const auto difference = structure_difference(arguments.spec, last.arguments))
    return concat("the arguments differ", *difference, " Pass what changes as a Tensor.");
  if (matches(last, arguments.spec, arguments.leaves))
    return "something that it captures changes its operators, a size or an index. Make that a "
           "Tensor.";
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

bool is_checked(const StagedFunction& function) { return function.is_checked(); }

// Under a level, a captured variable may now hold one of its tensors, which only a trace can tell.
StagedFunction::EntryPtr StagedFunction::find(const TreeSpec& spec, Leaves leaves) const {
  if (rules_.is_checked) return nullptr;
  const BriefLock guard(entries_lock_);
  const auto found = std::ranges::find_if(entries_, [&](const EntryPtr& entry) {
    return entry->is_reusable && matches(*entry, spec, leaves);
  });
  if (found == entries_.end()) return nullptr;
  std::rotate(entries_.begin(), found, found + 1);
  const Entry& entry = *entries_[0];
  if (VisibleLevels::innermost && !(entry.frozen.empty() && entry.operands.empty())) return nullptr;
  return std::ranges::any_of(entry.frozen, is_abandoned) ? nullptr : entries_[0];
}

TracedFunction StagedFunction::trace_afresh(const FlatTree& arguments, FlatBody body) const {
  const std::lock_guard guard(tracing_lock_);
  TraceLevel level;
  return trace_function(toolchain_->name, level, arguments,
                        toolchain_->is_dynamic || has_symbols(arguments.leaves), body);
}

struct StagedFunction::Attempt {
  bool outlines;
  bool has_deferred = false;
};

// See Note [outlines].
StagedFunction::EntryPtr StagedFunction::trace(const FlatTree& arguments, FlatBody body,
                                               Tensors& operands) const {
  Attempt attempt{can_be_outlined_ && Retry::depth == 0 && !has_symbols(arguments.leaves) &&
                  (rules_.is_checked || cargo_in(arguments.spec) == Cargo::incomparable)};
  try {
    return trace(attempt, arguments, body, operands);
  } catch (const Error&) {
    if (!attempt.has_deferred) throw;
  }
  const Retry retry;
  attempt = {false};
  EntryPtr entry = trace(attempt, arguments, body, operands);
  can_be_outlined_ = false;
  return entry;
}

StagedFunction::EntryPtr StagedFunction::trace(Attempt& attempt, const FlatTree& arguments,
                                               FlatBody body, Tensors& operands) const {
  const BorrowWatch borrows;
  std::optional<CaptureWatch> watch;
  if (!rules_.is_checked) watch.emplace();
  TracedFunction traced = attempt.outlines
                              ? outline_function(toolchain_->name, arguments,
                                                 toolchain_->is_dynamic, body, attempt.has_deferred)
                              : trace_afresh(arguments, body);
  // Only a real derivative shows what the user's rules capture.
  if (attempt.has_deferred && holds_users_code(traced.closure.program))
    fail_in<TransformError>(toolchain_->name, "an outline cannot hold a custom function.");
  operands = std::move(traced.closure.captures);

  const auto entry = std::make_shared<Entry>(
      Entry{arguments.spec, traced.output, detects_anomalies(), traced.random, {}, {}, false});
  if (watch) {
    const Cargo cargo = cargo_in(arguments.spec);
    const char* obstacle =
        borrows.has_seen_one()
            ? "it calls borrow. Borrow outside it, and capture or pass the tensor."
        : cargo >= Cargo::incomparable
            ? "an argument cannot be compared. Make it a tree that lists every field in "
              "LAMINA_PYTREE, and give what a Static holds an ==."
            : nullptr;
    // A symbolic size in an argument is no mistake, but it too means nothing to a later call.
    if (obstacle && cargo != Cargo::symbolic && ++single_use_count_ == suspicious_miss_count)
      warn(toolchain_->name, "a function is traced at every call, because ", obstacle);
    entry->is_reusable = !obstacle && std::ranges::none_of(operands, wrapper_of);
    if (entry->is_reusable) entry->frozen = watch->finish();
  }
  const EntryPtr replaced = choose_form(*entry, shared(std::move(traced.closure.program)),
                                        attempt.has_deferred, arguments.leaves, operands);
  if (entry->is_reusable) entry->operands = operands;
  insert(entry, replaced, arguments);
  return entry;
}

// Sets the entry's compilation and call, and adds the parameters' values to the operands. It
// returns the entry whose place this one takes, if any.
StagedFunction::EntryPtr StagedFunction::choose_form(Entry& entry, const ProgramPtr& trace,
                                                     bool is_outline, Leaves leaves,
                                                     Tensors& operands) const {
  SmallVector<EntryPtr, 8> known;
  {
    const BriefLock guard(entries_lock_);
    known.append(entries_.begin(), entries_.end());
  }
  const auto is_rival = [&](const EntryPtr& old) {
    return old->detects_anomalies == entry.detects_anomalies && old->arguments == entry.arguments;
  };
  const auto compiled = [&](const Parameters& parameters) {
    ProgramPtr program = parameters.applied_to(trace);
    if (is_outline) program = shared(filled_in(*program, leaves));
    return std::make_shared<const CompiledCall>(std::move(program), toolchain_);
  };
  EntryPtr replaced;
  Parameters parameters;
  Tensors values;
  for (const EntryPtr& old : known) {
    const Compilation& compilation = *old->compilation;
    const std::optional<Likeness> likeness = likeness_of(*compilation.trace, *trace);
    // An outline lacks the guards of its transforms' rules.
    if (!likeness || (is_outline && !accepts(compilation.call->program(), leaves))) continue;
    if (const std::optional<Tensors> fitting = compilation.parameters.values_in(*likeness)) {
      entry.compilation = old->compilation;
      entry.call = likeness->has_new_code ? compiled(compilation.parameters) : compilation.call;
      operands.insert(operands.end(), fitting->begin(), fitting->end());
      if (is_rival(old)) return old;
      // Another signature shares the compilation, and this one may have an entry further on.
      const auto* own = std::ranges::find_if(known, [&](const EntryPtr& each) {
        return each->compilation == old->compilation && is_rival(each);
      });
      return own != known.end() ? *own : nullptr;
    }
    if (replaced || !is_rival(old)) continue;
    if (std::optional<Parameters> wider =
            compilation.parameters.widened(*likeness, rules_.takes_integers)) {
      replaced = old;
      parameters = std::move(*wider);
      values = parameters.values_in(*likeness).value_or(Tensors());
    }
  }
  entry.call = compiled(parameters);
  entry.compilation =
      std::make_shared<const Compilation>(Compilation{trace, std::move(parameters), entry.call});
  operands.insert(operands.end(), values.begin(), values.end());
  ++trace_count_;
  return replaced;
}

void StagedFunction::insert(const EntryPtr& entry, const EntryPtr& replaced,
                            const FlatTree& arguments) const {
  const BriefLock guard(entries_lock_);
  if (!replaced && ++miss_count_ == suspicious_miss_count)
    warn(toolchain_->name, "a function has been traced for ", miss_count_,
         " signatures. This time ", what_changed(*entries_[0], arguments));
  entries_.insert(entries_.begin(), entry);
  std::erase(entries_, replaced);
  if (entries_.size() > most_cached_programs) entries_.pop_back();
}

StagedFunction::Prepared StagedFunction::prepare(const TreeSpec& spec, Leaves leaves,
                                                 FlatBody body) const {
  for (std::size_t i = 0; i < leaves.size(); ++i)
    if (!leaves[i].defined()) throw_undefined_leaf(toolchain_->name, describe_argument(spec, i));
  Prepared prepared{find(spec, leaves), {leaves.begin(), leaves.end()}};
  Tensors traced_operands, random_state;
  if (!prepared.entry) {
    // Inside a trace nothing runs, and a GPU runs after the call has returned.
    const bool is_timed = rules_.is_checked && !has_warned_of_checks_ && !is_tracing() &&
                          std::ranges::all_of(leaves, &Device::is_cpu, &Tensor::device);
    if (is_timed) prepared.check_start = Clock::now();
    const std::lock_guard guard(tracing_lock_);
    prepared.entry = find(spec, leaves);
    if (!prepared.entry) prepared.entry = trace({copied(leaves), spec}, body, traced_operands);
    if (is_timed) prepared.check_end = Clock::now();
  }
  const Entry& entry = *prepared.entry;
  entry.random.supply(random_state);
  for (const Leaves more :
       {Leaves(random_state), Leaves(entry.is_reusable ? entry.operands : traced_operands)})
    prepared.operands.append(more.begin(), more.end());
  return prepared;
}

// It counts calls and not seconds, so that one interruption means nothing. A long check counts as a
// few.
void StagedFunction::weigh_timed_check(const Prepared& prepared) const {
  const Clock::duration check = prepared.check_end - prepared.check_start;
  if (check <= Clock::now() - prepared.check_end) {
    if (wasteful_checks_ > 0) --wasteful_checks_;
    return;
  }
  wasteful_checks_ += std::clamp<std::int64_t>(check / std::chrono::milliseconds(1), 1, 8);
  if (wasteful_checks_ >= suspicious_check_count && !has_warned_of_checks_.exchange(true))
    warn(toolchain_->name,
         "a function has captures, so each call traces it again to see if they have changed, and "
         "that takes longer than running it. Pass what changes as an argument, and give it "
         "{.frozen = true}.");
}

FlatTree call_staged(const StagedFunction& function, const FlatTree& arguments, FlatBody body) {
  const StagedFunction::Prepared prepared =
      function.prepare(arguments.spec, arguments.leaves, body);
  FlatTree result{call(prepared.entry->call, copied(prepared.operands)), prepared.entry->output};
  function.weigh_check(prepared);
  return result;
}

}  // namespace lamina::detail
