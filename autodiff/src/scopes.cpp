// Tape and DualLevel.
#include <lamina/scopes.h>

#include <algorithm>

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
        leaf.defined() ? level.position_of(level.without_derivative_mark(level.admit(leaf, caller)))
                       : not_recorded;
    if (position == not_recorded)
      fail_in<TransformError>(caller, describe_leaf("the input", watched.spec, positions.size()),
                              " is not watched by this tape. Compute with what watch() returns, "
                              "and ask for the gradient in that.");
    positions.push_back(position);
  }
  return positions;
}

Position earliest(Positions positions) {
  return positions.empty() ? not_recorded : std::ranges::min(positions);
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
  for (Tensor& leaf : leaves) {
    leaf = level_->without_derivative_mark(leaf);
    if (!level_->own_wrapper(leaf)) leaf = level_->watch(std::move(leaf));
  }
  return leaves;
}

Tensors Tape::gradient_leaves(const Tensor& scalar, const FlatTree& watched) {
  const char* caller = "Tape::gradient";
  const std::vector<Position> wanted = watched_positions(caller, *level_, watched);
  const Tensor output =
      admitted_output(caller, *level_, {{scalar}, {}}, earliest(wanted)).leaves[0];
  return level_->gradients({{level_->position_of(output), {unit_cotangent(caller, output)}}},
                           wanted);
}

Tensors Tape::vjp_leaves(const FlatTree& output, const FlatTree& watched,
                         const FlatTree& cotangent) {
  const char* caller = "Tape::vjp";
  const std::vector<Position> wanted = watched_positions(caller, *level_, watched);
  const FlatTree admitted = admitted_output(caller, *level_, output, earliest(wanted));
  const Tensors cotangents =
      matched(caller, "cotangent", cotangent, admitted, names_in("the output", output));
  return level_->gradients(
      level_->recording().seeds(level_->positions_of(admitted.leaves), cotangents), wanted);
}

DualLevel::DualLevel() : level_(std::make_unique<ForwardLevel>()) {}
DualLevel::~DualLevel() { Level::end_scope(level_); }

Tensors DualLevel::dual_leaves(const FlatTree& primal, const FlatTree& tangent) {
  return level_->make_duals("DualLevel::make_dual", primal, tangent,
                            names_in("the primal", primal));
}

Tensors DualLevel::strip_tangents(FlatTree& dual) {
  dual = admitted_output("DualLevel::unpack_dual", *level_, std::move(dual));
  return level_->marked(level_->strip_tangents(dual.leaves));
}

}  // namespace lamina
