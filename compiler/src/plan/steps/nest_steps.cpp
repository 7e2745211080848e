#include <algorithm>
#include <cmath>

#include "codegen/entry_point.h"
#include "plan/steps/lanes.h"
#include "plan/steps/steps.h"

namespace lamina::detail::compiler {
namespace {

class NestPlanner {
 public:
  NestPlanner(Storage& storage, Nest nest)
      : storage_(storage), tiling_(storage.tiling), nest_(std::move(nest)) {}

  void run() {
    if (!nest_.extents.empty()) choose_loops();
    else choose_targets(std::nullopt);
    storage_.add({std::move(nest_)});
    for (auto& [id, held] : definitions_) storage_.define(id, std::move(held));
  }

 private:
  void choose_loops() {
    traffic_.footprint = footprint_of(tiling_, nest_, [&](ValueId id) {
      return storage_.holder_of(id) || tiling_.in_registers(id);
    });
    for (const Dim extent : nest_.extents) traffic_.counts.push_back(likely_value(extent));
    for (const Cut& cut : nest_.cuts) traffic_.counts[cut.axis] = cut.length;
    for (Job& job : nest_.jobs)
      if (job.defines) job.target = likely_target(job);
    find_streams();
    order_ = storage_.plan.goal == Goal::cpu ? choose_order(nest_, traffic_) : plain_order(nest_);
    copy_strided_operands();
    choose_targets(order_.on_lanes());
    find_streams();
    arrange_loops(nest_, order_, traffic_);
    if (storage_.plan.goal == Goal::cpu && nest_.cuts.empty()) share_among_threads();
  }

  // ---- Streams

  bool is_scratch(ValueId id) const {
    return storage_.group() && storage_.group()->scratch.contains(id);
  }
  bool is_in_blocks(ValueId id) const {
    return storage_.group() && storage_.group()->cuts.contains(id);
  }

  Place likely_target(const Job& job) const {
    if (const Place* place = storage_.destination_of(job.value)) return *place;
    return dense_place(0, tiling_.program.type(job.value), storage_.order_for(job.value),
                       storage_.room_for(job.value, is_scratch(job.value)));
  }

  // Whether each of its elements is read so often that a copy would cost little.
  bool is_worth_copying(ValueId id, const Stream& stream) const {
    const TensorType& type = tiling_.program.type(id);
    return storage_.plan.goal == Goal::cpu && codegen::is_native(type.dtype) && !is_in_blocks(id) &&
           stream.is_cached &&
           !std::ranges::all_of(axis_range(0, rank_of(nest_.extents)),
                                [&](int loop) { return stream.follows(loop); }) &&
           costs.rereads_for_a_copy * likely_count(type.shape) <=
               likely_count(nest_.extents) * stream.copies;
  }

  // One for each reading, and then one for each job.
  void find_streams() {
    traffic_.streams.clear();
    const auto add = [&](ValueId id, const Place& place, const IndexMap& at) -> Stream& {
      Stream& stream = traffic_.streams.emplace_back(stream_of(place, at, nest_));
      stream.copies = static_cast<double>(tiling_.space_of(id).copies());
      stream.is_cached =
          is_in_blocks(id) || bytes_of(tiling_.program.type(id)) <= costs.cached_bytes;
      return stream;
    };
    for (const auto& [id, at] : traffic_.footprint.readings) {
      // Registers are put in memory if a loop indexes them.
      const Held* held = storage_.holder_of(id);
      Stream& stream =
          add(id, held ? held->place : row_major_place(0, tiling_.program.type(id)), at);
      stream.is_free = held && is_worth_copying(id, stream);
    }
    for (const Job& job : nest_.jobs) {
      Stream& stream = add(job.value, job.target, target_positions_of(tiling_, job));
      stream.writer = &job;
      stream.is_free = job.defines && !storage_.destination_of(job.value) &&
                       !storage_.fusion.is_row_major[job.value];
    }
  }

  // A small operand that the lanes would stride through again and again is first laid along them.
  void copy_strided_operands() {
    const int lanes = order_.on_lanes();
    const auto inner = std::span(order_.loops).subspan(order_.vector_loop + 1);
    std::set<ValueId> copied;
    for (std::size_t i = 0; i < traffic_.footprint.readings.size(); ++i) {
      const Reading& reading = traffic_.footprint.readings[i];
      const Stream& stream = traffic_.streams[i];
      const std::optional<Dim> stride = stream.strides[lanes];
      const auto along = std::ranges::find_if(reading.at, [&](const Position& position) {
        return position.term_of(lanes) && is_one(position.term_of(lanes)->step);
      });
      const bool is_hoisted = !inner.empty() && std::ranges::none_of(inner, [&](int loop) {
        return stream.follows(loop);
      });
      if (!stream.is_free || !stride || is_one(*stride) || !stream.follows(lanes) || is_hoisted ||
          along == reading.at.end() || !copied.insert(reading.value).second)
        continue;
      const TensorType& type = tiling_.program.type(reading.value);
      const Axes last{static_cast<int>(along - reading.at.begin())};
      const auto [copy, is_new] = storage_.turned_copies.try_emplace({reading.value, last[0]});
      Held& turned = copy->second;
      if (is_new) {
        turned = storage_.allocate(type, joined(other_axes(last, rank_of(type.shape)), last));
        storage_.before_blocks([&] { plan_copies(storage_, {{reading.value, turned.place}}); });
      }
      definitions_.emplace_back(reading.value, *storage_.holder_of(reading.value));
      storage_.define(reading.value, turned);
    }
  }

  // ---- Targets

  void choose_totals(Job& job) const {
    std::size_t outer = order_.loops.size();
    while (outer > 0 && job.reduces(order_.loops[outer - 1])) --outer;
    if (std::ranges::any_of(std::span(order_.loops).first(outer),
                            [&](int loop) { return job.reduces(loop); }))
      job.totals = Job::Totals::in_target;
    if (job.crosses(nest_.cuts)) job.totals = Job::Totals::in_blocks;
    Dim terms = extents_at(job.extents, job.reduced).numel();
    // Each lane adds only its share.
    if (storage_.plan.goal == Goal::cpu && job.totals == Job::Totals::in_registers &&
        job.reduces(order_.on_lanes()) &&
        known(nest_.extents[order_.on_lanes()] >= 2 * costs.lanes))
      terms = terms / costs.lanes;
    const DType dtype = tiling_.program.type(tiling_.program.operands(*job.call)[0]).dtype;
    job.total_dtype = total_dtype(*job.call, dtype, terms);
  }

  void choose_targets(std::optional<int> lanes) {
    for (Job& job : nest_.jobs) {
      if (!job.defines) continue;
      std::optional<int> axis = lanes ? std::optional(job.axis_of_loop[*lanes]) : std::nullopt;
      DType dtype = tiling_.program.type(job.value).dtype;
      if (job.kind == Job::Kind::reduce && axis) {
        choose_totals(job);
        axis = tiling_.stages.of(*job.call).result_axis(*axis);
        if (job.totals != Job::Totals::in_registers) dtype = job.total_dtype;
      }
      const Axes order = storage_.order_for(job.value, axis);
      if (job.totals == Job::Totals::in_blocks) {
        job.target = storage_.total_for(job.value, order, dtype, combine_of(job.call->primitive));
      } else {
        definitions_.emplace_back(job.value, storage_.storage_for(job.value, order, dtype));
        job.target = definitions_.back().second.place;
      }
    }
  }

  // A reduction over all the loops has a total for each run. Any other must not cross the runs.
  void share_among_threads() {
    for (const Job& job : nest_.jobs) {
      if (job.kind == Job::Kind::scatter &&
          tiling_.program.attributes(*job.call)[0].value() == job.axis_of_loop[0])
        return;
      if (job.reduces(0) && (job.totals != Job::Totals::in_registers || job.is_search())) return;
    }
    const double work = std::max(traffic_.work() * likely_count(tail(nest_.extents, 1)), 1.0);
    const std::int64_t unit = nest_.vector_loop == 0 ? codegen::run_alignment : 1;
    const std::int64_t least =
        unit * static_cast<std::int64_t>(std::ceil(static_cast<double>(costs.least_thread_work) /
                                                   (work * static_cast<double>(unit))));
    if (!is_at_most(nest_.extents[0], 2 * least)) nest_.least_run = least;
  }

  Storage& storage_;
  const Tiling& tiling_;
  Nest nest_;
  Traffic traffic_;
  LoopOrder order_ = {};
  std::vector<std::pair<ValueId, Held>> definitions_;  // for after it
};

}  // namespace

void plan_nest(Storage& storage, Nest nest) {
  // Statements cannot hold 16-bit numbers, so the library copies those.
  std::erase_if(nest.jobs, [&](const Job& job) {
    if (!is_half(storage.program.type(job.value).dtype)) return false;
    storage.add(
        {LibraryCall{nullptr, {{put_in_memory(storage, job.value).place}}, {{job.target}}}});
    return true;
  });
  if (!nest.jobs.empty()) NestPlanner(storage, std::move(nest)).run();
}

}  // namespace lamina::detail::compiler
