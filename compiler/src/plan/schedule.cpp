#include "plan/schedule.h"

#include <algorithm>
#include <map>
#include <set>

#include "loop_ir/formulas.h"
#include "loop_ir/special_functions.h"
#include "operations/indexing.h"
#include "plan/stencils.h"
#include "programs/extraction.h"

namespace lamina::detail::compiler {
namespace {

bool is_full(const Range& range, Dim extent) {
  return identical(range.start, 0) && identical(range.count, extent) && is_one(range.step);
}

// Whether the ranges cut only short axes, at known places.
bool cuts_short_axes(const Tiling& tiling, const Shape& shape, DimSpan ranges) {
  const Axes loops = tiling.long_axes(shape);
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const Range range = range_at(ranges, axis);
    if (!is_full(range, shape[axis]) && (contains(loops, axis) || range.start.is_symbolic() ||
                                         range.count.is_symbolic() || range.step.is_symbolic()))
      return false;
  }
  return true;
}

}  // namespace

Role role_of(const Tiling& tiling, const Program& program, const Instruction& call) {
  if (call.operation)
    return as_graph_operation(program.operation(call)) ? Role::control : Role::library;
  const ValueIds operands = program.operands(call);
  const DimSpan attributes = program.attributes(call);
  const TensorType& type = program.type(call.first_result);
  // A complex tensor lies in memory, as pairs of reals.
  if (takes_a_part(call)) return Role::inlined;
  if (call.primitive == Primitive::complex && codegen::is_native(program.type(operands[0]).dtype) &&
      std::ranges::all_of(operands, [&](ValueId id) {
        return std::ranges::equal(program.type(id).shape, type.shape,
                                  [](Dim a, Dim b) { return identical(a, b); });
      }))
    return Role::concatenation;
  if (!codegen::is_native(type.dtype) || !std::ranges::all_of(operands, [&](ValueId id) {
        return codegen::is_native(program.type(id).dtype);
      }))
    return Role::library;
  if (has_formula(call.primitive))
    return codegen::has_statements(call.primitive, program.type(operands.back()).dtype)
               ? Role::inlined
               : Role::library;
  if (is_special(call.primitive))
    return attributes[0] <= codegen::highest_emitted_order ? Role::inlined : Role::library;
  const Family family = info_of(call.primitive).family;
  if (family == Family::source || family == Family::elementwise) return Role::inlined;

  const Shape& source = program.type(operands[0]).shape;
  const auto is_short = [&](const Shape& shape, Dim axis) {
    return !contains(tiling.long_axes(shape), static_cast<int>(axis.value()));
  };
  const auto inlined_if = [](bool can, Role otherwise) { return can ? Role::inlined : otherwise; };
  switch (call.primitive) {
    case Primitive::permute:
    case Primitive::expand:
    case Primitive::slice:
    case Primitive::unfold:
    case Primitive::gather: return Role::inlined;
    case Primitive::reshape:
      return inlined_if(std::ranges::all_of(groups_of(source, type.shape),
                                            [&](const AxisGroup& group) {
                                              return group.from.size() == 1 ||
                                                     std::ranges::all_of(group.to, [&](int axis) {
                                                       return is_short(type.shape, axis);
                                                     });
                                            }),
                        Role::reshaping);
    case Primitive::concatenate:
      return inlined_if(is_short(type.shape, attributes[0]) || main_piece(tiling, program, call),
                        Role::concatenation);
    case Primitive::update_slice:
      return inlined_if(
          cuts_short_axes(tiling, type.shape, attributes) || main_piece(tiling, program, call),
          Role::write);
    case Primitive::scatter:
    case Primitive::scatter_add:
      return inlined_if(
          is_short(type.shape, attributes[0]) &&
              is_at_most(program.type(operands[1]).shape[static_cast<int>(attributes[0].value())],
                         Costs::longest_unrolled_axis),
          Role::write);
    case Primitive::sum:
    case Primitive::prod:
    case Primitive::max:
    case Primitive::min:
      return inlined_if(
          std::ranges::all_of(attributes, [&](Dim axis) { return is_short(source, axis); }),
          Role::reduced);
    case Primitive::argmax:
    case Primitive::argmin:
      if (is_short(source, attributes[0])) return Role::inlined;
      return tiling.long_axes(source).back() == attributes[0].value() ? Role::reduced
                                                                      : Role::library;
    case Primitive::cumsum:
    case Primitive::cumprod:
    case Primitive::recur: return inlined_if(is_short(source, attributes[0]), Role::library);
    default: return Role::library;
  }
}

namespace {

class Scheduler {
 public:
  Scheduler(const Tiling& tiling, const Program& program, Schedule& schedule, bool has_library)
      : tiling_(tiling),
        program_(program),
        plan_(schedule),
        has_library_(has_library),
        end_(static_cast<Step>(program.instructions().size())),
        uses_(program.value_count()),
        is_reread_(program.value_count()),
        is_kept_(program.value_count()),
        overwrites_(program.value_count(), Schedule::none) {}

  void run() {
    plan_.makers.assign(program_.value_count(), Schedule::none);
    plan_.is_row_major.resize(program_.value_count());
    plan_.steps.resize(end_);
    for (const Instruction& call : program_.instructions())
      plan_.roles.push_back(role_of(tiling_, program_, call));
    find_kept_values();
    for (Step position = 0; position < end_; ++position) classify(position);
    for (const ValueId id : program_.outputs)
      use(id, {end_,
               end_,
               is_constant(id) || tiling_.is_scalars(program_.type(id)) ? end_ : Schedule::none,
               0,
               {0}});
    for (Step position = end_; position-- > 0;) place(position);
    for (const Uses& uses : uses_) plan_.last_uses.push_back(uses.last);
    for (Step position = 0; position < end_; ++position)
      if (plan_.roles[position] != Role::inlined) plan_.order.push_back(position);
    std::ranges::stable_sort(plan_.order, {}, [&](Step position) {
      return std::pair{plan_.steps[position], plan_.roles[position] != Role::scalars};
    });
  }

 private:
  struct Uses {
    Step first = Schedule::none, last = 0;
    // The first that needs all of the value, not the one element that its own loops are at.
    Step whole = Schedule::none;
    std::uint32_t depth = 0;
    // The elements that its loops need, as distances from the one that they are at. See shift_of.
    SmallVector<std::int64_t, 1> shifts = {};
  };
  static constexpr std::uint32_t too_costly_to_repeat = UINT32_MAX / 256;

  // Those that are read on both sides of a library call, and so will be in memory if they are
  // costly.
  void find_kept_values() {
    std::vector<Step> first_stage(program_.value_count(), Schedule::none);
    Step stage = 0;
    for (Step position = 0; position < end_; ++position) {
      for (const ValueId id : program_.operands(program_.instructions()[position])) {
        if (is_constant(id)) continue;
        first_stage[id] = std::min(first_stage[id], stage);
        is_kept_[id] = first_stage[id] < stage;
      }
      if (plan_.roles[position] == Role::library) ++stage;
    }
  }

  void classify(Step position) {
    const Instruction& call = program_.instructions()[position];
    Role& role = plan_.roles[position];
    // See Note [order of a product]. Exported code has no vectors, and so multiplies in turn.
    if (role == Role::reduced && call.primitive == Primitive::prod && has_library_ &&
        is_floating(program_.type(call.first_result).dtype))
      role = Role::library;
    // So many draws in a row would be slower to compile, and to run, than one call.
    if (role == Role::inlined && is_draw(call) && has_library_ &&
        unrolled_cost(call, role) > costs.most_unrolled_statements)
      role = Role::library;
    if (role == Role::inlined && tiling_.is_scalars(program_.type(call.first_result)))
      role = Role::scalars;
    std::uint32_t cost = role == Role::inlined ? cost_of(call) : 0;
    if (role == Role::inlined) {
      for (const ValueId id : program_.operands(call))
        if (!is_constant(id) && plan_.makers[id] != Schedule::none &&
            (!is_kept_[id] || costs_[plan_.makers[id]] != too_costly_to_repeat))
          cost = std::min(cost + costs_[plan_.makers[id]], too_costly_to_repeat);
      const bool copies =
          call.primitive == Primitive::concatenate || call.primitive == Primitive::update_slice;
      cost = cost > costs.most_repeated || main_piece(tiling_, program_, call)
                 ? too_costly_to_repeat
                 : cost + (copies ? 1 : 0);
    }
    std::fill_n(plan_.makers.begin() + call.first_result, call.result_count, position);
    costs_.push_back(cost);
  }

  void use(ValueId id, const Uses& more) {
    if (is_constant(id)) return;
    Uses& uses = uses_[id];
    uses = {std::min(uses.first, more.first), std::max(uses.last, more.last),
            std::min(uses.whole, more.whole), std::max(uses.depth, more.depth),
            std::move(uses.shifts)};
    for (const std::int64_t shift : more.shifts)
      if (uses.shifts.size() <= costs.most_shifts && std::ranges::count(uses.shifts, shift) == 0)
        uses.shifts.push_back(shift);
  }

  // The shape whose elements the instruction's loops go over.
  const Shape& iterated_shape(const Instruction& call, Role role) const {
    const ValueIds operands = program_.operands(call);
    return program_
        .type(role == Role::reduced ? operands[0]
              : role == Role::write ? operands.back()
                                    : call.first_result)
        .shape;
  }

  bool is_in_step(const Instruction& call, Role role, std::size_t operand) const {
    const Shape& shape = program_.type(program_.operands(call)[operand]).shape;
    if (role == Role::concatenation) return true;
    if (role == Role::scalars || role > Role::concatenation ||
        (role == Role::write && operand == 0))
      return false;
    if (call.primitive == Primitive::gather && operand == 0) return false;
    if (call.primitive == Primitive::slice) return false;
    return tiling_.domain_of(shape) == tiling_.domain_of(iterated_shape(call, role));
  }

  bool rereads(const Instruction& call, ValueId operand) const {
    if (call.primitive == Primitive::reshape)
      return is_reread_[call.first_result] &&
             plan_.roles[plan_.makers[call.first_result]] == Role::inlined;
    const Shape &own = program_.type(operand).shape,
                &whole = program_.type(call.first_result).shape;
    const Axes loops = tiling_.long_axes(own);
    return (has_formula(call.primitive) || is_special(call.primitive)) && !loops.empty() &&
           loops.back() == rank_of(own) - 1 && tiling_.long_axes(whole).size() > loops.size();
  }

  // The latest loop nest over that domain that comes before the uses, or else a new one.
  Step nest_for(Step position, const Shape& shape, const Uses& uses) {
    std::set<Step>& nests = nests_[tiling_.domain_of(shape)];
    for (auto later = nests.upper_bound(std::min(uses.first, uses.whole - 1));
         later != nests.begin();)
      if (fused_costs_[*--later] < costs.most_fused &&
          (*later != uses.first || uses.depth < costs.most_fused_depth))
        return *later;
    nests.insert(position);
    return position;
  }

  // The library call whose large result serves only this reduction. Reducing it at once frees it,
  // and finds it in the cache. The calls between them are sure to be inlined.
  std::optional<Step> sole_source_of(const Instruction& reduction) const {
    ValueId id = program_.operands(reduction)[0];
    if (bytes_of(program_.type(id)) <= costs.cached_bytes) return std::nullopt;
    for (std::uint32_t reads = 1, depth = 0; depth + 2 < costs.most_fused_depth; ++depth) {
      if (is_constant(id) || plan_.makers[id] == Schedule::none || reads_[id] != reads) break;
      const Step position = plan_.makers[id];
      if (plan_.roles[position] == Role::library) return position;
      const Instruction& call = program_.instructions()[position];
      const ValueIds operands = program_.operands(call);
      if (plan_.roles[position] != Role::inlined || operands.empty() ||
          is_special(call.primitive) || !is_in_step(call, Role::inlined, 0))
        break;
      id = operands[0];
      reads = std::ranges::count(operands, id);
      if (reads + std::ranges::count_if(operands, is_constant) != std::ssize(operands)) break;
    }
    return std::nullopt;
  }

  std::uint32_t unrolled_cost(const Instruction& call, Role role) const {
    const Shape& shape = iterated_shape(call, role);
    if (cost_of(call) == 0) return 0;
    return (is_special(call.primitive) ? codegen::usual_special_statements
            : is_draw(call)            ? costs.draw
                                       : 1) *
           extents_at(shape, other_axes(tiling_.long_axes(shape), rank_of(shape))).numel().value();
  }

  // Notes the operands that the instruction could write a few elements of in place.
  void note_indexed(const Instruction& call, Step position) {
    const ValueIds operands = program_.operands(call);
    const Role role = plan_.roles[position];
    if (operands.empty()) return;
    if (role == Role::control) {
      const std::vector<Access> accesses =
          indexing_of(*as_graph_operation(program_.operation(call)), program_.types(operands))
              .inputs;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        if (accesses[i].is_whole || is_constant(operands[i])) continue;
        if (accesses[i].is_flattened) plan_.is_row_major[operands[i]] = true;
        if (accesses[i].is_written) overwrites_[operands[i]] = position;
      }
    } else if (role == Role::write && !is_constant(operands[0]) &&
               is_narrow(program_.type(operands.back()), program_.type(operands[0]))) {
      overwrites_[operands[0]] = position;
    }
  }

  void place(Step position) {
    const Instruction& call = program_.instructions()[position];
    const ValueIds operands = program_.operands(call);
    Role& role = plan_.roles[position];
    Uses uses = call.result_count > 0 ? uses_[call.first_result] : Uses();
    Step step = position;
    note_indexed(call, position);
    // A row is read before its source is written, since the write would otherwise have to copy.
    if (role == Role::inlined && call.primitive == Primitive::gather && !is_constant(operands[0]) &&
        overwrites_[operands[0]] <= uses.last &&
        is_narrow(program_.type(call.first_result), program_.type(operands[0]))) {
      role = Role::stored;
      uses.whole = std::min(uses.whole, overwrites_[operands[0]]);
    }
    if (role == Role::scalars) {
      // A read of memory stays in place, so that a later write can be in place too.
      if (std::ranges::all_of(operands,
                              [&](ValueId id) { return tiling_.is_scalars(program_.type(id)); }))
        step = std::min(uses.first, end_);
    } else if (role == Role::inlined) {
      const bool has_one_use = uses.first == uses.last && uses.whole == Schedule::none &&
                               uses.shifts.size() <= (cost_of(call) <= 1 ? costs.most_shifts : 1) &&
                               fused_costs_[uses.first] < costs.most_fused;
      const bool is_repeated =
          costs_[position] != too_costly_to_repeat || is_strided_view(program_, call);
      const bool computes_or_transposes =
          info_of(call.primitive).family != Family::layout || call.primitive == Primitive::permute;
      if ((!has_one_use && !is_repeated) ||
          (is_reread_[call.first_result] && computes_or_transposes && !operands.empty()) ||
          uses.depth >= costs.most_fused_depth)
        role = Role::stored;
    }
    if (role == Role::reduced ||
        (role == Role::stored &&
         std::ranges::any_of(uses.shifts, [](auto shift) { return shift != 0; })))
      uses.whole = std::min(uses.whole, uses.first);
    if (const auto source = role == Role::reduced ? sole_source_of(call) : std::nullopt)
      step = *source;
    else if (role == Role::stored || role == Role::reduced)
      step = nest_for(position, iterated_shape(call, role), uses);
    if (role != Role::inlined)
      uses = {step, step, Schedule::none, step == uses.first ? uses.depth : 0, {0}};
    if (role >= Role::inlined && role <= Role::reduced)
      fused_costs_[uses.first] +=
          unrolled_cost(call, role) * std::max<std::size_t>(uses.shifts.size(), 1);
    plan_.steps[position] = step;
    ++uses.depth;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (is_constant(operands[i])) continue;
      Uses own = uses;
      const bool is_fused = role == Role::inlined || role == Role::stored;
      if (const auto shift = is_fused ? shift_of(tiling_, program_, call, i) : std::nullopt) {
        for (std::int64_t& each : own.shifts) each += *shift;
      } else if (role == Role::scalars || !is_in_step(call, role, i)) {
        own = {uses.first, uses.last, uses.first, role == Role::scalars ? 0 : uses.depth};
      }
      use(operands[i], own);
      if (role <= Role::stored && rereads(call, operands[i])) is_reread_[operands[i]] = true;
      if (role == Role::reshaping || role == Role::library ||
          (role != Role::control && plan_.is_row_major[call.first_result] && i == 0 &&
           (role == Role::write || is_strided_view(program_, call))))
        plan_.is_row_major[operands[i]] = true;
    }
  }

  const Tiling& tiling_;
  const Program& program_;
  Schedule& plan_;
  bool has_library_;
  Step end_;
  std::vector<Uses> uses_;
  Flags is_reread_;  // by value: an inner loop reads it again for each step of an outer one
  Flags is_kept_;
  const std::vector<std::uint32_t> reads_ = count_reads(program_);
  std::vector<Step> overwrites_;      // by value: the next write to a few of its elements
  std::vector<std::uint32_t> costs_;  // of computing an element from what is stored anyway
  std::map<Domain, std::set<Step>> nests_;
  std::map<Step, std::uint32_t> fused_costs_;
};

}  // namespace

Schedule::Schedule(const Tiling& tiling, const Program& program, bool has_library) {
  Scheduler(tiling, program, *this, has_library).run();
}

bool is_strided_view(const Program& program, const Instruction& call) {
  if (call.operation) return false;
  if (call.primitive != Primitive::reshape)
    return info_of(call.primitive).family == Family::layout &&
           call.primitive != Primitive::update_slice && call.primitive != Primitive::concatenate;
  return std::ranges::all_of(groups_of(program.type(program.operands(call)[0]).shape,
                                       program.type(call.first_result).shape),
                             [](const AxisGroup& group) { return group.from.size() == 1; });
}

}  // namespace lamina::detail::compiler
