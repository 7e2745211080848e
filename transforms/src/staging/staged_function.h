// The user's function, traced and compiled: what jit, aot_function and the sparse derivatives
// share.
#pragma once

#include <chrono>

#include "staging/compiled_call.h"
#include "staging/parameters.h"
#include "tracing/capture_watch.h"
#include "tracing/user_function.h"

namespace lamina::detail {

struct StagingRules {
  // Each call traces it again. Otherwise one trace serves a signature, if it can.
  bool is_checked;
  // Whether an integer that changes may become a run-time value.
  bool takes_integers = true;
};

// Many threads may use one at once.
class StagedFunction {
 public:
  using Clock = std::chrono::steady_clock;

  // One compilation, and the traces that it serves.
  struct Compilation {
    ProgramPtr trace;  // the first of them, which may be an outline
    Parameters parameters;
    CompiledCallPtr call;
  };
  struct Entry {
    TreeSpec arguments, output;
    bool detects_anomalies;
    RandomUse random;
    std::shared_ptr<const Compilation> compilation;
    CompiledCallPtr
        call;  // the compilation's, or one with this trace's copies of the user's functions
    // Otherwise it holds for one call, and is kept only in case the next trace comes out alike.
    bool is_reusable;
    Tensors operands = {};  // borrowed memory and parameters, which follow the arguments
    std::vector<Watcher> frozen = {};
  };
  struct Prepared {
    std::shared_ptr<const Entry> entry;
    SmallVector<Tensor, 8> operands;
    Clock::time_point check_start = {}, check_end = {};  // if it was timed
  };

  StagedFunction(ToolchainPtr toolchain, StagingRules rules)
      : toolchain_(std::move(toolchain)), rules_(rules) {}

  // The arguments are a std::tuple. It takes the generator's ticks.
  Prepared prepare(const TreeSpec& spec, Leaves leaves, FlatBody body) const;
  // Call it when the prepared call has run. It warns if checks keep costing more than runs.
  void weigh_check(const Prepared& prepared) const {
    if (prepared.check_end != Clock::time_point()) weigh_timed_check(prepared);
  }
  // An ordinary trace, which no cache sees.
  TracedFunction trace_afresh(const FlatTree& arguments, FlatBody body) const;

  const Toolchain& toolchain() const { return *toolchain_; }
  bool is_checked() const { return rules_.is_checked; }
  std::int64_t trace_count() const { return trace_count_; }

 private:
  using EntryPtr = std::shared_ptr<const Entry>;
  struct Attempt;

  EntryPtr find(const TreeSpec& spec, Leaves leaves) const;
  EntryPtr trace(const FlatTree& arguments, FlatBody body, Tensors& operands) const;
  EntryPtr trace(Attempt& attempt, const FlatTree& arguments, FlatBody body,
                 Tensors& operands) const;
  EntryPtr choose_form(Entry& entry, const ProgramPtr& trace, bool is_outline, Leaves leaves,
                       Tensors& operands) const;
  void insert(const EntryPtr& entry, const EntryPtr& replaced, const FlatTree& arguments) const;
  void weigh_timed_check(const Prepared& prepared) const;

  ToolchainPtr toolchain_;
  StagingRules rules_;
  mutable std::mutex entries_lock_;
  mutable std::vector<EntryPtr> entries_;  // the latest used first
  mutable std::atomic<std::int64_t> trace_count_ = 0, wasteful_checks_ = 0;
  mutable std::atomic<bool> has_warned_of_checks_ = false;

  mutable SlowMutex tracing_lock_;  // for all that follows
  mutable int miss_count_ = 0;
  mutable std::int64_t single_use_count_ = 0;
  mutable bool can_be_outlined_ = true;
};

}  // namespace lamina::detail
