// Tape and DualLevel.
#include <lamina/scopes.h>

#include "modes/forward_level.h"
#include "modes/reverse_level.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina {

using namespace detail;

namespace {

auto names_in(const char* whole, const FlatTree& tree) {
  return [whole, &tree](std::size_t leaf) { return describe_leaf(whole, tree.spec, leaf); };
}

// An unwatched tensor is refused: its gradient would be a silent zero.
std::vector<Position> watched_positions(const char* caller, const ReverseLevel& level,
                                        const FlatTree& watched) {
  require_listed_tensors(caller, watched.spec);
  std::vector<Position> positions;
  for (const Tensor& leaf : watched.leaves) {
    const Position position =
        leaf.defined() ? level.position_of(level.admit(leaf, caller)) : not_recorded;
    if (position == not_recorded)
      fail_in<TransformError>(caller, describe_leaf("the input", watched.spec, positions.size()),
                              " is not watched by this tape. Compute with what watch() returns, "
                              "and ask for the gradient in that.");
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

Tape::Tape() : level_(std::make_unique<ReverseLevel>()) {}

Tape::~Tape() {
  level_->finish();
  Level::end_scope(level_);
}

Tensors Tape::watch_leaves(const FlatTree& tree) {
  Tensors leaves =
      admitted_primals("Tape::watch", *level_, tree.leaves, names_in("the input", tree));
  for (Tensor& leaf : leaves)
    if (!level_->own_wrapper(leaf)) leaf = level_->watch(std::move(leaf));
  return leaves;
}

Tensors Tape::gradient_leaves(const Tensor& scalar, const FlatTree& watched) {
  const char* caller = "Tape::gradient";
  const Tensors output = admitted_output(caller, *level_, {{scalar}, {}}).leaves;
  const Tensor one[] = {unit_cotangent(caller, output[0])};
  return level_->gradients(seeds_at(level_->positions_of(output), one),
                           watched_positions(caller, *level_, watched));
}

Tensors Tape::vjp_leaves(const FlatTree& output, const FlatTree& watched,
                         const FlatTree& cotangent) {
  const char* caller = "Tape::vjp";
  const FlatTree admitted = admitted_output(caller, *level_, output);
  const Tensors cotangents =
      matched(caller, "cotangent", cotangent, admitted, names_in("the output", output));
  return level_->gradients(seeds_at(level_->positions_of(admitted.leaves), cotangents),
                           watched_positions(caller, *level_, watched));
}

DualLevel::DualLevel() : level_(std::make_unique<ForwardLevel>()) {}
DualLevel::~DualLevel() { Level::end_scope(level_); }

Tensors DualLevel::dual_leaves(const FlatTree& primal, const FlatTree& tangent) {
  return level_->make_duals("DualLevel::make_dual", primal, tangent,
                            names_in("the primal", primal));
}

Tensors DualLevel::strip_tangents(FlatTree& dual) {
  dual = admitted_output("DualLevel::unpack_dual", *level_, std::move(dual));
  return level_->strip_tangents(dual.leaves);
}

}  // namespace lamina
