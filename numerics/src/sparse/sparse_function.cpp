// The user's function, traced as jit traces it, with a plan for each program that comes of that.
#include <lamina/factories.h>
#include <lamina/sparse.h>

#include <algorithm>

#include "executables/jit_executable.h"
#include "jacobian_checks.h"
#include "programs/signature.h"
#include "sparse/plan.h"
#include "staging/staged_function.h"
#include "support/messages.h"
#include "tensor/borrowing.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

class SparseToolchain final : public Toolchain {
 public:
  explicit SparseToolchain(const char* caller) : Toolchain(caller, Saving::heavy, false) {}

  std::unique_ptr<const Executable> compile(const ProgramPtr& program, Pass) const override {
    return compiler::compile(program, false).executable;
  }
};

// A pattern holds for one size, so an outer trace's symbols become guards.
void fix_sizes(std::span<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    if (!tensor.defined() || !is_symbolic(type_of(tensor))) continue;
    const Integers extents = extents_of(shape_of(tensor));
    tensor = bind(Primitive::reshape, {tensor}, Attributes(extents.begin(), extents.end()));
  }
}

// A node of its own, so that an outer jit does not take the end of the plan for a changed capture.
Tensor handed_out(const Tensor& indices) { return share(indices, view_of(indices)); }

}  // namespace

class SparseFunction {
 public:
  struct Planned {
    std::weak_ptr<const CompiledCall> traced;
    std::size_t first, count;
    sparse::Plan plan;
    CompiledCallPtr values;

    SparseMatrix with(Tensor entries) const {
      return {handed_out(plan.crow_indices), handed_out(plan.col_indices), std::move(entries),
              plan.shape};
    }
  };
  struct Prepared {
    std::shared_ptr<const Planned> planned;
    StagedFunction::Prepared staged;
  };

  // A pattern relies on the indices that the function captures, so they stay constants.
  SparseFunction(SparseKind kind, bool is_checked)
      : kind_(kind),
        toolchain_(std::make_shared<const SparseToolchain>(
            kind == SparseKind::jacobian ? "sparse_jacobian" : "sparse_hessian")),
        staged_(toolchain_, {.is_checked = is_checked, .takes_integers = false}) {}

  const StagedFunction& staged() const { return staged_; }

  Prepared prepare(const SparseCall& call) const {
    const TreeSpec& spec = call.arguments.spec;
    const std::vector<TreeSpec>& arguments = SpecNode::of(spec)->children;
    std::size_t first = 0;
    for (int i = 0; i < call.argnum; ++i) first += arguments[i].num_leaves();
    require_listed_tensors(toolchain_->name, arguments[call.argnum]);
    Tensors leaves = call.arguments.leaves;
    const std::span selected =
        std::span(leaves).subspan(first, arguments[call.argnum].num_leaves());
    require_real(toolchain_->name, selected,
                 [&](std::size_t leaf) { return describe_argument(spec, first + leaf); });
    for (Tensor& leaf : selected) leaf = prim::strong(leaf);
    fix_sizes(leaves);

    const auto body = [&](Leaves traced) { return checked(call.body(traced)); };
    StagedFunction::Prepared staged = staged_.prepare(spec, leaves, body);
    fix_sizes(staged.operands);
    auto planned = planned_for(staged.entry->call, staged.operands, first, selected.size());
    // Rules that cannot be compared are planned for again at each check.
    if (staged.check_end > staged.check_start) staged.check_end = StagedFunction::Clock::now();
    return {std::move(planned), std::move(staged)};
  }

 private:
  FlatTree checked(FlatTree output) const {
    const char* caller = toolchain_->name;
    require_real(caller, output.leaves,
                 [&](std::size_t leaf) { return describe_leaf("the output", output.spec, leaf); });
    require_listed_tensors(caller, output.spec);
    if (kind_ == SparseKind::jacobian) return output;
    if (output.leaves.size() != 1 || shape_of(output.leaves[0]).numel() != 1)
      fail_in<ShapeError>(caller, "the function must return one number, but it returns ",
                          output.leaves.size() == 1 ? concat("shape ", output.leaves[0].shape())
                                                    : to_string(output.spec),
                          ". Sum it, with weights if it is a Lagrangian.");
    return output;
  }

  std::shared_ptr<const Planned> planned_for(const CompiledCallPtr& traced, Leaves operands,
                                             std::size_t first, std::size_t count) const {
    const std::lock_guard guard(lock_);
    for (const auto& old : plans_)
      if (old->traced.lock() == traced && old->first == first && old->count == count &&
          accepts(*old->plan.values, operands))
        return old;
    const VisibleLevels hidden(nullptr);
    const OperatorScope scope(toolchain_->name);
    const BorrowWatch borrows;
    const sparse::Plan plan =
        sparse::make_plan({kind_, traced->program(), types_of(operands), first, count});
    borrows.require_none(toolchain_->name);
    const ForkDelay delay;
    std::erase_if(plans_, [](const auto& old) { return old->traced.expired(); });
    return plans_.emplace_back(std::make_shared<const Planned>(
        Planned{traced, first, count, plan,
                std::make_shared<const CompiledCall>(plan.values, toolchain_)}));
  }

  SparseKind kind_;
  ToolchainPtr toolchain_;
  StagedFunction staged_;
  mutable SlowMutex lock_;
  mutable std::vector<std::shared_ptr<const Planned>> plans_;  // each ends with its trace
};

std::shared_ptr<const SparseFunction> stage_sparse(SparseKind kind, bool is_checked) {
  return std::make_shared<const SparseFunction>(kind, is_checked);
}

SparseMatrix sparse_values(const SparseFunction& function, const SparseCall& given) {
  const auto [planned, staged] = function.prepare(given);
  SparseMatrix matrix = planned->with(call(planned->values, copied(staged.operands))[0]);
  function.staged().weigh_check(staged);
  return matrix;
}

SparseMatrix sparse_pattern(const SparseFunction& function, const SparseCall& given) {
  const RandomReplay replay;
  const auto planned = function.prepare(given).planned;
  replay.rewind();
  const Program& values = *planned->plan.values;
  const TensorType& type = values.type(values.outputs[0]);
  return planned->with(ones(type.shape, type.dtype, type.device));
}

}  // namespace lamina::detail
