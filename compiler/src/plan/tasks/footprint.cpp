#include "plan/tasks/footprint.h"

#include <algorithm>
#include <unordered_map>

namespace lamina::detail::compiler {
namespace {

void add_loops_of(const Position& position, Axes& loops) {
  for (const Term& term : position.terms)
    if (!contains(loops, term.axis)) loops.push_back(term.axis);
}

class FootprintFinder {
 public:
  FootprintFinder(const Tiling& tiling, FunctionRef<bool(ValueId)> is_at_hand)
      : tiling_(tiling), is_at_hand_(is_at_hand) {}

  void add(const Job& job) {
    const IndexMap at = positions_of(job);
    if (job.kind == Job::Kind::reduce) return add_stage(*job.call, at);
    add_value(job.value, at);
    if (job.kind != Job::Kind::scatter) return;
    const ValueId table = tiling_.program.operands(*job.call)[1];
    add_value(table,
              composed(broadcast_map(tiling_.program.type(table).shape, rank_of(job.extents)), at));
  }

  Footprint found;

 private:
  void add_stage(const Instruction& call, const IndexMap& at) {
    const ValueIds operands = tiling_.program.operands(call);
    found.work += operations_in(call) * static_cast<double>(tiling_.space_of(call).copies());
    const Family family = info_of(call.primitive).family;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const bool is_number = call.primitive == Primitive::iota ||
                             (family == Family::indexed && call.primitive != Primitive::gather) ||
                             (call.primitive == Primitive::update_slice &&
                              range_at(tiling_.program.attributes(call), axis).drops_axis());
      if (is_number) add_loops_of(at[axis], found.counted);
    }
    for (std::size_t i = 0; i < operands.size(); ++i)
      add_value(operands[i], composed(tiling_.stages.of(call).reads[i], at));
  }

  void add_value(ValueId id, IndexMap at) {
    const Space space = tiling_.space_of(id);
    for (const Position& position : at) {
      if (position.is_partial) add_loops_of(position, found.padded);
      if (std::ranges::any_of(position.terms, [](const Term& term) { return !term.is_affine(); }))
        add_loops_of(position, found.counted);
    }
    for (const int axis : space.unrolled())
      if (at[axis].terms.empty()) at[axis] = Position::anywhere(space.extents[axis]);
    std::vector<IndexMap>& earlier = seen_[id];
    const auto is_same = [&](const IndexMap& old) {
      return meet(old, at) && std::ranges::equal(old, at, [](const auto& a, const auto& b) {
               return identical(a.spread, b.spread) && a.is_partial == b.is_partial;
             });
    };
    if (std::ranges::any_of(earlier, is_same)) return;
    earlier.push_back(at);
    const bool varies =
        std::ranges::any_of(at, [](const auto& each) { return !each.terms.empty(); });
    found.has_long_numbers |= varies && size_of(tiling_.program.type(id).dtype) >= 8;
    if (is_at_hand_(id)) return found.readings.push_back({id, std::move(at)});
    const Instruction& call = *tiling_.stages.maker(id);
    add_stage(call, tiling_.stages.of(call).positions_for(std::move(at)));
  }

  const Tiling& tiling_;
  FunctionRef<bool(ValueId)> is_at_hand_;
  std::unordered_map<ValueId, std::vector<IndexMap>> seen_;
};

}  // namespace

IndexMap positions_of(const Job& job) {
  IndexMap at(job.extents.size());
  for (const int axis : job.unrolled) at[axis] = Position::anywhere(job.extents[axis]);
  for (int loop = 0; loop < std::ssize(job.axis_of_loop); ++loop)
    at[job.axis_of_loop[loop]] = Position::along(loop);
  return at;
}

IndexMap target_positions_of(const Tiling& tiling, const Job& job) {
  IndexMap at = positions_of(job);
  if (job.kind == Job::Kind::scatter) {
    const int axis = static_cast<int>(tiling.program.attributes(*job.call)[0].value());
    for (Term& term : at[axis].terms) term.step = 0;
  }
  for (const int axis : job.reduced) at[axis] = {};
  if (job.kind == Job::Kind::reduce && job.call->primitive == Primitive::matmul)
    at.erase(at.begin() + job.reduced[0]);
  return at;
}

Footprint footprint_of(const Tiling& tiling, const Nest& nest,
                       FunctionRef<bool(ValueId)> is_at_hand) {
  FootprintFinder finder(tiling, is_at_hand);
  for (const Job& job : nest.jobs) finder.add(job);
  return std::move(finder.found);
}

}  // namespace lamina::detail::compiler
