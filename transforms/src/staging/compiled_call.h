// A call of a compiled program. Its rules are compiled calls too, which it keeps for the next time.
#pragma once

#include "control/packing.h"
#include "operations/graph_operation.h"
#include "staging/toolchain.h"
#include "support/locks.h"

namespace lamina::detail {

class CompiledCall;
using CompiledCallPtr = std::shared_ptr<const CompiledCall>;

// Compiled forms of one function of items, for the layouts and types that it has met.
template <class Item>
class CompiledRule {
 public:
  using Function = FunctionRef<std::vector<Item>(const std::vector<Item>&)>;

  // The function must capture no tensor.
  std::vector<Item> operator()(const CompiledCall& owner, Pass pass,
                               const std::vector<Item>& inputs, Function function) const;

 private:
  struct Entry {
    Packings<Item> inputs;
    bool detects_anomalies, is_transposing;
    Packings<Item> outputs;
    CompiledCallPtr call;
  };
  mutable SlowMutex lock_;
  mutable std::vector<Entry> entries_;
};

class CompiledCall final : public GraphOperation {
 public:
  CompiledCall(ProgramPtr program, ToolchainPtr toolchain, Pass pass = Pass::forward)
      : GraphOperation({std::move(program)}), toolchain_(std::move(toolchain)), pass_(pass) {}

  const Program& program() const { return *bodies()[0]; }
  const ToolchainPtr& toolchain() const { return toolchain_; }
  // It compiles at the first use.
  const Executable& executable() const;
  // What the executable must run with, once there is one.
  std::span<const Replacement> replacements() const { return built_.replacements; }

  Traits traits() const override {
    return {.name = toolchain_->name, .runs_users_code = true, .effects = effects()};
  }
  OperationPtr with_bodies(std::vector<ProgramPtr> bodies) const override;
  bool is_plain_call() const override { return true; }

  Tensors evaluate(Tensors inputs) const override;
  DualValues jvp(const DualValues& inputs) const override;
  Recorded vjp(const WatchedValues& inputs) const override;
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override;

 private:
  struct Adjoint;

  Tensors run_with_guards(Tensors inputs) const;
  std::shared_ptr<const Adjoint> adjoint_for(const WatchedValues& inputs) const;
  Cotangents pull(const Adjoint& adjoint, Leaves saved, const Cotangents& of_outputs) const;

  ToolchainPtr toolchain_;
  Pass pass_;
  mutable SlowMutex lock_;
  mutable Toolchain::Built built_;
  mutable std::atomic<bool> is_compiled_ = false;
  CompiledRule<DualValue> pushed_;
  CompiledRule<BatchedValue> batched_[2];  // for each LanesOf
  mutable std::vector<std::shared_ptr<const Adjoint>> adjoints_;
};

}  // namespace lamina::detail
