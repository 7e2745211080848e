// The user's function, traced and compiled once for each signature: what jit and aot_function
// share.
#pragma once

#include "random/generator.h"
#include "staging/compiled_call.h"
#include "tracing/capture_watch.h"

namespace lamina::detail {

// Many threads may use one at once.
class StagedFunction {
 public:
  struct Entry {
    TreeSpec arguments, output;
    bool detects_anomalies;
    RandomUse random;
    CompiledCallPtr call;
    Tensors borrowed;  // captured memory, which is read at each call
    std::vector<Watcher> frozen;
    // Otherwise it holds for one call, and is kept only in case the next trace comes out the same.
    bool is_reusable;
  };
  struct Prepared {
    std::shared_ptr<const Entry> entry;
    SmallVector<Tensor, 8> operands;
  };

  explicit StagedFunction(ToolchainPtr toolchain) : toolchain_(std::move(toolchain)) {}

  // The arguments are a std::tuple. It takes the generator's ticks.
  Prepared prepare(const TreeSpec& spec, Leaves leaves, FlatBody body) const;
  const Toolchain& toolchain() const { return *toolchain_; }
  std::int64_t trace_count() const { return trace_count_; }

 private:
  using EntryPtr = std::shared_ptr<const Entry>;

  EntryPtr find(const TreeSpec& spec, Leaves leaves) const;
  EntryPtr trace(const FlatTree& arguments, FlatBody body, Tensors& captures) const;
  void insert(const std::shared_ptr<Entry>& entry, Program program,
              const FlatTree& arguments) const;

  ToolchainPtr toolchain_;
  mutable std::mutex entries_lock_;
  mutable std::vector<EntryPtr> entries_;  // the latest used first
  mutable SlowMutex tracing_lock_;
  mutable std::atomic<std::int64_t> trace_count_ = 0;
  mutable int miss_count_ = 0;
  mutable std::int64_t single_use_count_ = 0;
};

}  // namespace lamina::detail
