#include "plan/tasks/fusion.h"

#include <algorithm>

#include "operations/indexing.h"
#include "plan/axes/edges.h"
#include "plan/tasks/nests.h"
#include "plan/tasks/uses.h"
#include "programs/extraction.h"

namespace lamina::detail::compiler {
namespace {

class Fuser {
 public:
  Fuser(Fusion& fusion, Goal goal)
      : fusion_(fusion),
        tiling_(fusion.tiling),
        stages_(tiling_.stages),
        program_(tiling_.program),
        goal_(goal),
        most_fused_(goal == Goal::gpu ? costs.most_fused_on_gpu : costs.most_fused),
        end_(static_cast<Time>(program_.instructions().size())),
        values_(program_.value_count()) {}

  void run() {
    fusion_.is_row_major.resize(program_.value_count());
    for (const Instruction& call : program_.instructions()) {
      const Role role = role_of(tiling_, call, goal_);
      fusion_.roles.push_back(
          role == Role::inlined && tiling_.in_registers(call.first_result) ? Role::scalars : role);
      calls_before_.push_back(calls_before_.back() + (role >= Role::library ? 1 : 0));
    }
    calls_before_.push_back(calls_before_.back());
    price_elements();
    place_outputs();
    for (Time position = end_; position-- > 0;) place(program_.instructions()[position]);
    list_tasks();
  }

 private:
  static constexpr std::uint32_t too_costly_to_repeat = UINT32_MAX / 256;

  struct Value {
    Uses uses;
    std::uint32_t cost = 0;    // of computing an element from what is stored anyway
    Time overwritten = never;  // by the next write to a few of its elements
    bool is_reread = false;    // an inner loop reads it again for each step of an outer one
    bool needs_memory = false, needs_order = false;  // for the library, and for a reshaping
  };
  struct OpenNest {
    Time time;
    Role role;
    const Instruction* call;
    Nest nest;
    Families families = {};
    std::uint32_t cost = 0;
  };

  Role& role_of_call(const Instruction& call) { return fusion_.roles[stages_.position_of(call)]; }

  // A costly value that is read on both sides of a library call will be in memory.
  void price_elements() {
    std::vector<std::uint32_t> calls_at_first_read(values_.size(), never);
    Flags is_kept(values_.size());
    for (const Instruction& call : program_.instructions()) {
      const std::uint32_t calls = calls_before_[stages_.position_of(call)];
      for (const ValueId id : program_.operands(call)) {
        if (is_constant(id)) continue;
        calls_at_first_read[id] = std::min(calls_at_first_read[id], calls);
        is_kept[id] = calls_at_first_read[id] < calls;
      }
    }
    for (const Instruction& call : program_.instructions()) {
      if (role_of_call(call) != Role::inlined) continue;
      std::uint32_t cost = cost_of(call);
      for (const ValueId id : program_.operands(call))
        if (!is_constant(id) && (!is_kept[id] || values_[id].cost != too_costly_to_repeat))
          cost = std::min(cost + values_[id].cost, too_costly_to_repeat);
      const bool copies =
          call.primitive == Primitive::concatenate || call.primitive == Primitive::update_slice;
      values_[call.first_result].cost = cost > costs.most_repeated || main_piece(tiling_, call)
                                            ? too_costly_to_repeat
                                            : cost + (copies ? 1 : 0);
    }
  }

  // ---- Nests

  static std::vector<std::int64_t> key_of(const Space& space) {
    std::vector<std::int64_t> key;
    for (const int axis : space.loops) key.push_back(SizeAccess::bits(space.extents[axis]));
    std::ranges::sort(key);
    return key;
  }

  NestId open_nest(Time time, Role role, const Instruction* call, const Space& space) {
    OpenNest& made = nests_.emplace_back(OpenNest{time, role, call, nest_over(space)});
    for (const int axis : space.loops) made.families.push_back(space.families[axis]);
    return static_cast<NestId>(nests_.size() - 1);
  }

  // Returns how the job uses its space.
  Uses join(NestId id, Job job, const Space& space, const Axes& axis_of_loop) {
    IndexMap at(space.extents.size());
    for (int loop = 0; loop < std::ssize(axis_of_loop); ++loop)
      at[axis_of_loop[loop]] = Position::along(loop);
    add_job(nests_[id].nest, std::move(job), space, axis_of_loop);
    const Time time = nests_[id].time;
    return {time, time, space.loops.empty() ? time : never, 0, id, {std::move(at)}};
  }

  // A job that copies a value: in one of the nests from `first` on, or else in a new one.
  void add_copy(Job job, Time time, Role role, NestId first) {
    const ValueId value = job.value;
    const Space space = tiling_.space_of(value);
    for (NestId id = first;; ++id) {
      if (id == nests_.size()) open_nest(time, role, job.call, space);
      const std::optional<Axes> axes = matched_axes(nests_[id].nest, space, nests_[id].families);
      if (axes) return use(value, join(id, std::move(job), space, *axes));
    }
  }

  // Totals and scalars are written last, so that their reductions can share the others' nests.
  void place_outputs() {
    for (const Time time : {end_ + 1, end_}) {
      const auto first = static_cast<NestId>(nests_.size());
      for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
        const ValueId id = program_.outputs[i];
        const Instruction* maker = stages_.maker(fusion_.viewed_value(id));
        const bool is_last =
            tiling_.in_registers(id) || (maker && role_of_call(*maker) == Role::reduced);
        if (is_last == (time > end_))
          add_copy({.kind = Job::Kind::store, .value = id, .slot = i}, time, Role::stored, first);
      }
      for (NestId id = first; time == end_ && id < nests_.size(); ++id)
        shared_[key_of(tiling_.space_of(nests_[id].nest.jobs[0].value))].push_back(id);
    }
  }

  // Its first reader's nest, if that needs just the element that its loops are at.
  std::optional<Axes> axes_in_reader(const Space& space, const Uses& uses) const {
    if (uses.whole <= uses.first || uses.elements.size() != 1 ||
        uses.depth >= costs.most_fused_depth)
      return std::nullopt;
    const OpenNest& reader = nests_[uses.nest];
    if (reader.role != Role::stored || reader.cost >= most_fused_ ||
        reader.nest.extents.size() != space.loops.size())
      return std::nullopt;
    Axes axes(space.loops.size(), -1);
    for (const int axis : space.loops)
      if (const std::optional<int> loop = uses.elements[0][axis].lone_axis();
          loop && identical(reader.nest.extents[*loop], space.extents[axis]))
        axes[*loop] = axis;
    return contains(axes, -1) ? std::nullopt : std::optional(axes);
  }

  // The library call whose large result serves only this reduction. Reducing it at once frees it,
  // and finds it in the cache.
  Time sole_source_of(const Instruction& reduction) {
    ValueId id = program_.operands(reduction)[0];
    if (reduction.operand_count > 1 || bytes_of(program_.type(id)) <= costs.cached_bytes)
      return never;
    for (std::uint32_t reads = 1;;) {
      const Instruction* call = stages_.maker(id);
      if (!call || reads_[id] != reads) break;
      if (role_of_call(*call) == Role::library) return stages_.position_of(*call);
      const ValueIds operands = program_.operands(*call);
      if (role_of_call(*call) != Role::inlined || operands.empty() ||
          !reads_in_step(*call, 0, loops_when_inlined(*call)))
        break;
      id = operands[0];
      reads = std::ranges::count(operands, id);
      if (reads + std::ranges::count_if(operands, is_constant) != std::ssize(operands)) break;
    }
    return never;
  }

  // Else the latest nest before its uses whose loops fit, or a new one. Large work does not wait
  // for one beyond a library call, since its operands would leave the cache and stay alive.
  Uses place_in_nest(const Instruction& call, const Space& space, const Uses& uses) {
    const bool reduces = role_of_call(call) == Role::reduced;
    const Job job{.kind = reduces ? Job::Kind::reduce : Job::Kind::store,
                  .value = call.first_result,
                  .call = reduces ? &call : nullptr,
                  .reduced = reduces ? stages_.of(call).reduced : Axes(),
                  .defines = true};
    if (const auto axes = reduces ? std::nullopt : axes_in_reader(space, uses)) {
      Uses joined = join(uses.nest, job, space, *axes);
      joined.depth = uses.depth;
      return joined;
    }
    const Time position = stages_.position_of(call), limit = std::min(uses.first, uses.whole);
    if (const Time early = std::min(limit, reduces ? sole_source_of(call) : never);
        early < position)
      return join(open_nest(early, Role::stored, nullptr, space), job, space, space.loops);

    const bool is_large = bytes_of({space.extents, program_.type(job.value).dtype, Device::cpu()}) >
                          costs.cached_bytes;
    std::vector<NestId>& alike = shared_[key_of(space)];  // latest first
    const auto is_too_late = [&](NestId id) {
      return nests_[id].time >= limit ||
             (is_large && calls_before_[nests_[id].time] != calls_before_[position]);
    };
    for (auto id = std::ranges::partition_point(alike, is_too_late); id != alike.end(); ++id) {
      const std::optional<Axes> axes = matched_axes(nests_[*id].nest, space, nests_[*id].families);
      if (axes && nests_[*id].cost < most_fused_ &&
          (!job.is_search() || axes->back() == job.reduced[0]))
        return join(*id, job, space, *axes);
    }
    alike.push_back(open_nest(position, Role::stored, nullptr, space));
    return join(alike.back(), job, space, space.loops);
  }

  // ---- Uses

  void use(ValueId id, Uses more) {
    if (!is_constant(id)) values_[id].uses.add(std::move(more));
  }

  Axes loops_when_inlined(const Instruction& call) const {
    Axes loops = tiling_.loops_of(call.first_result);
    for (int& axis : loops) axis = stages_.of(call).axis_for(axis);
    return loops;
  }

  bool reads_in_step(const Instruction& call, std::size_t operand, const Axes& loops) const {
    const bool repeats = call.primitive == Primitive::unfold ||
                         (call.primitive == Primitive::gather && operand == 0);
    return !repeats && walks_in_step(stages_.of(call).reads[operand], loops,
                                     tiling_.loops_of(program_.operands(call)[operand]));
  }

  // `uses` has the positions of the reader's axes.
  void use_in_step(ValueId id, const IndexMap& read, Uses uses) {
    const Axes unrolled = tiling_.space_of(id).unrolled();
    for (IndexMap& at : uses.elements) {
      at = composed(read, at);
      for (const int axis : unrolled) at[axis] = {};
    }
    use(id, std::move(uses));
  }

  bool rereads(const Instruction& call, std::size_t operand, const Axes& loops) {
    if (call.primitive == Primitive::reshape)
      return values_[call.first_result].is_reread && role_of_call(call) == Role::inlined;
    const IndexMap& read = stages_.of(call).reads[operand];
    const auto follows = [&](int axis) {
      return std::ranges::any_of(read, [&](const Position& each) { return each.term_of(axis); });
    };
    return (info_of(call.primitive).family == Family::elementwise ||
            call.primitive == Primitive::matmul) &&
           !loops.empty() && follows(loops.back()) && !std::ranges::all_of(loops, follows);
  }

  void use_operands(const Instruction& call, const Axes& loops, const Uses& uses) {
    const ValueIds operands = program_.operands(call);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (is_constant(operands[i])) continue;
      if (reads_in_step(call, i, loops)) use_in_step(operands[i], stages_.of(call).reads[i], uses);
      else use(operands[i], uses.of_whole());
      if (rereads(call, i, loops)) values_[operands[i]].is_reread = true;
    }
  }

  // ---- Calls

  bool is_better_stored(const Instruction& call) {
    const Value& value = values_[call.first_result];
    const Uses& uses = value.uses;
    const bool is_view = is_strided_view(program_, call);
    const bool has_one_use = uses.first == uses.last && uses.whole == never &&
                             uses.elements.size() <= (cost_of(call) <= 1 ? costs.most_shifts : 1) &&
                             nests_[uses.nest].cost < most_fused_;
    const bool computes_or_transposes =
        info_of(call.primitive).family != Family::layout || call.primitive == Primitive::permute;
    const bool reorders = !keeps_order(program_, call) && call.primitive != Primitive::slice;
    return (!has_one_use && value.cost == too_costly_to_repeat && !is_view) ||
           (value.is_reread && computes_or_transposes && call.operand_count > 0) ||
           (value.needs_memory && !is_view) || (value.needs_order && reorders) ||
           uses.depth >= costs.most_fused_depth;
  }

  // What a view is wanted for, its operand is wanted for too.
  void pass_on_wishes(const Instruction& view) {
    const ValueId source = program_.operands(view)[0];
    if (is_constant(source)) return;
    if (fusion_.is_row_major[view.first_result]) fusion_.is_row_major[source] = true;
    if (role_of_call(view) != Role::inlined || view.primitive == Primitive::slice) return;
    values_[source].needs_memory |= values_[view.first_result].needs_memory;
    values_[source].needs_order |= values_[view.first_result].needs_order;
  }

  // A row is read before its source is written, since the write would otherwise have to copy.
  Time write_to_precede(const Instruction& call) const {
    if (call.primitive != Primitive::gather && call.primitive != Primitive::slice) return never;
    const ValueId source = fusion_.viewed_value(program_.operands(call)[0]);
    if (is_constant(source) || !is_narrow(program_.type(call.first_result), program_.type(source)))
      return never;
    const Time write = values_[source].overwritten;
    return write != never && fusion_.is_added_to(call, program_.instructions()[write]) ? never
                                                                                       : write;
  }

  void place_stage(const Instruction& call) {
    Role& role = role_of_call(call);
    Uses uses = std::move(values_[call.first_result].uses);
    if (const Time write = role == Role::reduced ? never : write_to_precede(call);
        write <= uses.last) {
      role = Role::stored;
      uses.whole = std::min(uses.whole, write);
    }
    const Stage& stage = stages_.of(call);
    const Space space =
        role == Role::reduced ? tiling_.space_of(call) : tiling_.space_of(call.first_result);
    if (role != Role::inlined) uses = place_in_nest(call, space, uses);
    if (role != Role::reduced)
      for (IndexMap& at : uses.elements) at = stage.positions_for(std::move(at));
    if (uses.nest != never)
      nests_[uses.nest].cost +=
          unrolled_cost(call, stage.kind == Stage::Kind::product ? tiling_.space_of(call) : space) *
          uses.elements.size();
    ++uses.depth;
    use_operands(call, role == Role::reduced ? space.loops : loops_when_inlined(call), uses);
  }

  // A read of memory stays in place, so that a later write can be in place too.
  void place_scalars(const Instruction& call) {
    const ValueIds operands = program_.operands(call);
    const Time time =
        std::ranges::all_of(operands, [&](ValueId id) { return tiling_.in_registers(id); })
            ? std::min(values_[call.first_result].uses.first, end_ + 1)
            : stages_.position_of(call);
    calls_.emplace_back(time, &call);
    for (const ValueId id : operands) use(id, Uses::at(time));
  }

  void place_write(const Instruction& call) {
    const ValueIds operands = program_.operands(call);
    const Time time = stages_.position_of(call);
    const bool scatters = call.primitive != Primitive::update_slice;
    const Space space = tiling_.space_of(operands.back());
    const Uses uses =
        join(open_nest(time, Role::write, &call, space),
             {scatters ? Job::Kind::scatter : Job::Kind::store, operands.back(), &call}, space,
             space.loops);
    use(operands.back(), uses);
    use(operands[0], Uses::at(time));
    if (scatters) {
      const IndexMap read = broadcast_map(program_.type(operands[1]).shape, rank_of(space.extents));
      if (walks_in_step(read, space.loops, tiling_.loops_of(operands[1])))
        use_in_step(operands[1], read, uses);
      else use(operands[1], Uses::at(time));
    }
    if (is_constant(operands[0])) return;
    if (fusion_.is_row_major[call.first_result]) fusion_.is_row_major[operands[0]] = true;
    if (is_narrow(program_.type(operands.back()), program_.type(operands[0])))
      values_[operands[0]].overwritten = time;
  }

  void place_concatenation(const Instruction& call) {
    const auto first = static_cast<NestId>(nests_.size());
    std::size_t slot = 0;
    for (const ValueId id : program_.operands(call))
      add_copy({.kind = Job::Kind::store, .value = id, .call = &call, .slot = slot++},
               stages_.position_of(call), Role::concatenation, first);
  }

  // It takes its operands whole.
  void place_call(const Instruction& call, Role role) {
    const ValueIds operands = program_.operands(call);
    const Time time = stages_.position_of(call);
    calls_.emplace_back(time, &call);
    std::vector<Access> accesses;
    if (role == Role::control)
      accesses =
          indexing_of(*as_graph_operation(program_.operation(call)), program_.types(operands))
              .inputs;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const ValueId id = operands[i];
      if (is_constant(id)) continue;
      use(id, Uses::at(time));
      if (role != Role::control) {
        fusion_.is_row_major[id] = true;
        (role == Role::library ? values_[id].needs_memory : values_[id].needs_order) = true;
      } else if (!accesses[i].is_whole) {
        if (accesses[i].is_flattened) fusion_.is_row_major[id] = true;
        if (accesses[i].is_written) values_[id].overwritten = time;
      }
    }
  }

  void place(const Instruction& call) {
    Role& role = role_of_call(call);
    if (role == Role::inlined && is_better_stored(call)) role = Role::stored;
    switch (role) {
      case Role::scalars: place_scalars(call); break;
      case Role::inlined:
      case Role::stored:
      case Role::reduced: place_stage(call); break;
      case Role::write: return place_write(call);
      case Role::concatenation: return place_concatenation(call);
      default: return place_call(call, role);
    }
    if (is_strided_view(program_, call)) pass_on_wishes(call);
  }

  // Within one time the scalars come first, and then a call, and then the nests.
  void list_tasks() {
    std::ranges::sort(calls_, {}, [&](const auto& each) {
      return std::tuple{each.first, role_of_call(*each.second) != Role::scalars, each.second};
    });
    std::ranges::reverse(nests_);
    std::ranges::stable_sort(nests_, {}, &OpenNest::time);
    std::vector<Task>& tasks = fusion_.tasks;
    auto nest = nests_.begin();
    const auto list_nests_before = [&](Time time) {
      for (; nest != nests_.end() && nest->time < time; ++nest) {
        Task& task = tasks.emplace_back(Task{nest->role, {}, std::move(nest->nest)});
        std::ranges::reverse(task.nest.jobs);
        if (nest->call) task.calls = {nest->call};
      }
    };
    Time last = never;
    for (const auto& [time, call] : calls_) {
      list_nests_before(time);
      const Role role = role_of_call(*call);
      if (std::exchange(last, time) != time || role != Role::scalars) tasks.push_back({role});
      tasks.back().calls.push_back(call);
    }
    list_nests_before(never);
  }

  Fusion& fusion_;
  const Tiling& tiling_;
  const Stages& stages_;
  const Program& program_;
  Goal goal_;
  std::uint32_t most_fused_;
  Time end_;
  const std::vector<std::uint32_t> reads_ = count_reads(program_);
  std::vector<std::uint32_t> calls_before_{0};  // by time: of the library, and of bodies
  std::vector<Value> values_;
  std::vector<OpenNest> nests_;
  std::map<std::vector<std::int64_t>, std::vector<NestId>> shared_;  // by their loops' extents
  std::vector<std::pair<Time, const Instruction*>> calls_;           // that are in no nest
};

}  // namespace

Fusion::Fusion(const Tiling& chosen, Goal goal) : tiling(chosen) {
  Fuser(*this, goal).run();
  for (Task& task : tasks) {
    if (task.role == Role::write) make_addition(task.nest.jobs[0]);
    find_reads(task);
  }
}

}  // namespace lamina::detail::compiler
