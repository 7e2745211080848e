#include "plan/steps/lanes.h"

#include <algorithm>
#include <cmath>

namespace lamina::detail::compiler {
namespace {

// The cost of one order, in operations for each step of all the loops.
class OrderCost {
 public:
  OrderCost(const Nest& nest, const Traffic& traffic, LoopOrder order)
      : nest_(nest), traffic_(traffic), order_(std::move(order)), lanes_(order_.on_lanes()) {
    for (const std::int64_t count : traffic.counts)
      counts_.push_back(std::max(static_cast<double>(count), 1.0));
    for (std::size_t i = order_.vector_loop;
         i > 0 && traffic.can_merge(nest, order_.loops[i - 1], order_.loops[i]); --i)
      counts_[lanes_] *= std::exchange(counts_[order_.loops[i - 1]], 1);
    const double count = counts_[lanes_], narrow = static_cast<double>(costs.lanes);
    const double width =
        !traffic.footprint.has_long_numbers && count >= 2 * narrow ? 2 * narrow : narrow;
    vectors_ = count < narrow ? 1 : std::ceil(count / width) / count;
  }

  double total() const {
    double cost =
        (traffic_.footprint.work + 1) * vectors_ + costs.loop_start / counts_[order_.loops.back()];
    for (const Stream& stream : traffic_.streams) cost += stream.copies * cost_of_stream(stream);
    for (const Job& job : nest_.jobs) cost = std::max(cost, wait_for_totals(job));
    return cost;
  }

 private:
  // A total must wait for its last step: in a register inside the lanes, or in memory outside them.
  double wait_for_totals(const Job& job) const {
    const int innermost = order_.loops.back();
    if (innermost != lanes_ && job.reduces(innermost))
      return vectors_ * (combine_of(job.call->primitive) == codegen::Combine::sum
                             ? costs.sum_latency
                             : costs.extreme_latency);
    if (job.reduces(innermost) || order_.loops.size() < 2 ||
        !job.reduces(order_.loops[order_.loops.size() - 2]))
      return 0;
    return (traffic_.counts[innermost] % costs.lanes == 0 ? costs.row_latency
                                                          : costs.ragged_row_latency) /
           counts_[innermost];
  }

  // It is touched outside the inner loops that it does not follow.
  double cost_of_stream(const Stream& stream) const {
    std::size_t depth = order_.loops.size();
    double rate = 1;
    for (; depth > 0 && !stream.follows(order_.loops[depth - 1]); --depth)
      rate /= counts_[order_.loops[depth - 1]];
    const auto outer = std::span(order_.loops.begin(), depth);
    const bool adds = stream.writer && std::ranges::any_of(outer, [&](int each) {
                        return stream.writer->reduces(each);
                      });
    if (adds) rate *= 2;
    if (depth <= order_.vector_loop)
      return rate * (!stream.writer || !stream.writer->reduces(lanes_) ? 1
                     : stream.writer->is_search()                      ? costs.search_of_lanes
                                                                       : costs.total_of_lanes);
    if (!stream.follows(lanes_)) return rate * vectors_;

    const bool is_adjacent = is_one(stream.strides[lanes_].value_or(0));
    // Whoever reads a result that is laid out anew may have to stride through it.
    if (stream.is_free && !is_adjacent && stream.strides[lanes_])
      return rate * (vectors_ +
                     (stream.writer && follows_an_inner_axis(stream) ? costs.new_layout_cost : 0));
    const std::optional<Dim>& step = stream.strides[order_.loops[depth - 1]];
    const bool leaps = !stream.is_cached && step && std::abs(likely_value(*step)) > 2 * costs.lanes;
    return rate * (is_adjacent ? vectors_ : 1) * (leaps ? costs.uncached_weight : 1);
  }

  bool follows_an_inner_axis(const Stream& stream) const {
    return std::ranges::any_of(stream.strides,
                               [](const auto& step) { return step && is_one(*step); });
  }

  const Nest& nest_;
  const Traffic& traffic_;
  LoopOrder order_;
  int lanes_;
  std::vector<double> counts_;
  double vectors_;  // for each element
};

// With the lanes on that loop, and inside it the loops that `is_inner` picks.
LoopOrder order_with_lanes(const Nest& nest, int lanes, FunctionRef<bool(int)> is_inner) {
  Axes outer, inner;
  for (const int loop : other_axes({lanes}, rank_of(nest.extents)))
    (is_inner(loop) ? inner : outer).push_back(loop);
  const std::size_t position = outer.size();
  outer.push_back(lanes);
  return {joined(std::move(outer), inner), position};
}

bool is_legal(const Nest& nest, const Traffic& traffic, const LoopOrder& order) {
  const auto inner = std::span(order.loops).subspan(order.vector_loop + 1);
  if (!inner.empty() && !traffic.footprint.padded.empty()) return false;
  return std::ranges::all_of(nest.jobs, [&](const Job& job) {
    if (job.is_search() && !job.reduces(order.loops.back())) return false;
    // The lanes may share a total, but not an element of the target.
    return !job.reduces(order.on_lanes()) ||
           std::ranges::all_of(inner, [&](int loop) { return job.reduces(loop); });
  });
}

}  // namespace

Stream stream_of(const Place& place, const IndexMap& at, const Nest& nest) {
  Stream stream{decltype(Stream::strides)(nest.extents.size(), Dim(0)), 1, true};
  for (int axis = 0; axis < rank_of(place.shape); ++axis) {
    for (const Term& term : at[axis].terms) {
      std::optional<Dim>& stride = stream.strides[term.axis];
      if (stride && term.is_affine()) stride = *stride + term.step * place.strides[axis];
      else stride.reset();
    }
  }
  return stream;
}

double Traffic::work() const {
  double all = footprint.work;
  for (const Stream& stream : streams) all += 2 * stream.copies;
  return all;
}

bool Traffic::can_merge(const Nest& nest, int outer, int inner) const {
  for (const int loop : {outer, inner})
    if (contains(footprint.counted, loop) || contains(footprint.padded, loop)) return false;
  if (cut_along(nest.cuts, inner)) return false;
  const auto treats_alike = [&](const Job& job) {
    return job.kind != Job::Kind::scatter && job.reduces(outer) == job.reduces(inner);
  };
  return std::ranges::all_of(nest.jobs, treats_alike) &&
         std::ranges::all_of(streams, [&](const Stream& stream) {
           const std::optional<Dim> far = stream.strides[outer], near = stream.strides[inner];
           return far && near && identical(*far, *near * nest.extents[inner]);
         });
}

LoopOrder plain_order(const Nest& nest) {
  return {axis_range(0, rank_of(nest.extents)), nest.extents.size() - 1};
}

// The lanes may take any loop. Reduced loops may go inside it, so that each lane has a row's total.
LoopOrder choose_order(const Nest& nest, const Traffic& traffic) {
  LoopOrder best = plain_order(nest);
  if (nest.extents.size() == 1) return best;
  double least = costs.reordering_gain * OrderCost(nest, traffic, best).total();
  const auto is_reduced = [&](int loop) {
    return std::ranges::any_of(nest.jobs, [&](const Job& job) { return job.reduces(loop); });
  };
  for (int lanes = rank_of(nest.extents); lanes-- > 0;) {
    for (const bool has_inner_loops : {false, true}) {
      const LoopOrder order = order_with_lanes(
          nest, lanes, [&](int loop) { return has_inner_loops && is_reduced(loop); });
      if (!is_legal(nest, traffic, order)) continue;
      if (const double cost = OrderCost(nest, traffic, order).total(); cost < least)
        std::tie(best, least) = std::pair{order, cost};
    }
  }
  return best;
}

void arrange_loops(Nest& nest, const LoopOrder& order, const Traffic& traffic) {
  Axes kept;  // of the loops that are merged, the innermost
  Shape extents;
  Cuts cuts;
  for (std::size_t i = 0; i < order.loops.size(); ++i) {
    const int loop = order.loops[i];
    const Dim extent = nest.extents[loop];
    if (i > 0 && i != order.vector_loop + 1 && traffic.can_merge(nest, order.loops[i - 1], loop)) {
      kept.back() = loop;
      extents[-1] = extents[-1] * extent;
      if (!cuts.empty() && cuts.back().axis == rank_of(extents) - 1) {
        cuts.back().length *= extent.value();
        cuts.back().last_length *= extent.value();
      }
    } else {
      kept.push_back(loop);
      extents.push_back(extent);
    }
    if (const Cut* cut = cut_along(nest.cuts, loop))
      cuts.emplace_back(*cut).axis = rank_of(extents) - 1;
    if (i == order.vector_loop) nest.vector_loop = kept.size() - 1;
  }
  for (Job& job : nest.jobs) {
    Axes axes;
    for (const int loop : kept) axes.push_back(job.axis_of_loop[loop]);
    job.axis_of_loop = std::move(axes);
  }
  nest.extents = std::move(extents);
  nest.cuts = std::move(cuts);
}

}  // namespace lamina::detail::compiler
