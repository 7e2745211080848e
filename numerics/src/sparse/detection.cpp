#include "sparse/detection.h"

#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include <algorithm>
#include <bit>

#include "operations/cond.h"
#include "operations/loop.h"
#include "simplify/simplify.h"
#include "sparse/flow.h"

namespace lamina::detail::sparse {
namespace {

FactList follow(IndexSets& store, const Program& program, FactList inputs);

bool is_empty(const Facts& facts) { return !facts.value.defined() && !facts.sets.defined(); }

bool are_equal(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  return is_same_node(a, b) || equal(a, b);
}

FactList follow_cond(IndexSets& store, const Cond& cond, FactList operands) {
  const Tensor predicate = operands[0].value;
  operands.erase(operands.begin());
  if (predicate.defined())
    return follow(store, *cond.bodies()[predicate ? 0 : 1], std::move(operands));
  FactList either = follow(store, *cond.bodies()[0], operands);
  const FactList other = follow(store, *cond.bodies()[1], std::move(operands));
  for (std::size_t i = 0; i < either.size(); ++i)
    either[i] = {are_equal(either[i].value, other[i].value) ? other[i].value : Tensor(),
                 united(store, either[i].sets, other[i].sets)};
  return either;
}

// Follows each step while it is known that the step runs, and all later ones at once.
class LoopFlow {
 public:
  LoopFlow(IndexSets& store, const Loop& loop, FactList operands)
      : store_(store),
        loop_(loop),
        body_(loop.body()),
        operands_(std::move(operands)),
        made_(body_.outputs.size() - loop.carry_count()) {}

  // `length` is symbolic if only the run can tell.
  FactList counted(Dim length) {
    if (length.is_symbolic()) {
      take_any_steps();
      return with_summaries();
    }
    const std::int64_t count = length.value();
    for (std::int64_t done = 0; done < count; ++done) {
      const bool may_settle =
          std::has_single_bit(static_cast<std::uint64_t>(done)) && steps_are_alike();
      const FactList before = may_settle ? loop_.carries(operands_) : FactList();
      take_step(loop_.plan().reverse ? count - 1 - done : done);
      if (may_settle && has_carries(before)) break;
    }
    FactList results = loop_.carries(operands_);
    for (std::size_t i = 0; i < made_.size(); ++i) results.push_back(stacked(i, count));
    return results;
  }

  FactList conditional() {
    const Tensor& goes_on = operands_[1].value;
    for (std::int64_t done = 0; goes_on.defined() && goes_on.item<bool>(); ++done) take_step(done);
    if (!goes_on.defined()) take_any_steps();
    return with_summaries();
  }

 private:
  Shape output_shape(std::size_t i) const {
    return summary_shape(body_.type(body_.outputs[i]).shape);
  }

  bool steps_are_alike() const {
    return !body_.is_read(body_.inputs[0]) &&
           std::ranges::all_of(loop_.stacks(operands_), is_empty) &&
           std::ranges::none_of(loop_.carries(operands_), &Tensor::defined, &Facts::value);
  }
  bool has_carries(const FactList& carries) const {
    return std::ranges::equal(carries, loop_.carries(operands_),
                              [](const Facts& a, const Facts& b) {
                                return are_equal(a.value, b.value) && are_equal(a.sets, b.sets);
                              });
  }

  void keep_slices(FactList& results) {
    for (std::size_t i = 0; i < made_.size(); ++i)
      made_[i].push_back(std::move(results[loop_.carry_count() + i]));
  }

  void take_step(std::int64_t index) {
    FactList given{{prim::strong(index), {}}};
    for (std::size_t i = 1; i < operands_.size(); ++i) {
      Facts& own =
          given.emplace_back(i < loop_.first_stack() ? std::move(operands_[i]) : operands_[i]);
      if (i < loop_.first_stack() || i >= loop_.first_shared()) continue;
      for (Tensor* part : {&own.value, &own.sets})
        if (part->defined()) *part = prim::slice_along(*part, 0, Range::at(index));
    }
    FactList results = follow(store_, body_, std::move(given));
    std::move(results.begin(), results.begin() + loop_.carry_count(), operands_.begin() + 1);
    keep_slices(results);
  }

  // Each element of a carry is a set that joins its first value and what a step makes of it. The
  // cycles in those definitions stand for any number of steps.
  void take_any_steps() {
    FactList given = operands_;
    given[0] = {};
    for (std::size_t i = loop_.first_stack(); i < loop_.first_shared(); ++i) {
      const Tensor any = united_along(store_, given[i].sets, {0});
      given[i] = {{}, any.defined() ? prim::slice_along(any, 0, Range::at(0)) : any};
    }
    Flags is_declared(loop_.carry_count());
    const auto declare = [&](std::size_t i) {
      is_declared[i] = true;
      given[1 + i].sets =
          tabulated(output_shape(i), [&](std::int64_t) { return store_.declare(); });
    };
    for (std::size_t i = 0; i < is_declared.size(); ++i) {
      if (body_.outputs[i] == body_.inputs[1 + i]) continue;
      given[1 + i].value = Tensor();
      if (given[1 + i].sets.defined()) declare(i);
    }
    FactList results;
    for (bool grew = true; std::exchange(grew, false);) {
      results = follow(store_, body_, given);
      for (std::size_t i = 0; i < is_declared.size(); ++i) {
        if (given[1 + i].sets.defined() || !results[i].sets.defined()) continue;
        declare(i);
        grew = true;
      }
    }
    for (std::size_t i = 0; i < is_declared.size(); ++i) {
      if (is_declared[i]) define(given[1 + i].sets, operands_[1 + i].sets, results[i].sets);
      operands_[1 + i] = given[1 + i];
    }
    keep_slices(results);
  }

  void define(const Tensor& declared, const Tensor& first, const Tensor& next) {
    const Elements<SetId> names(declared), a(spread(first, shape_of(declared))),
        b(spread(next, shape_of(declared)));
    for (std::int64_t i = 0, count = declared.numel(); i < count; ++i)
      store_.define(names[i], a[i], b[i]);
  }

  // The last slice that was made also serves the steps that were skipped.
  Facts stacked(std::size_t which, std::int64_t count) const {
    const FactList& slices = made_[which];
    if (slices.empty()) return {};
    const Shape shape = output_shape(loop_.carry_count() + which);
    const auto whole = [&](const auto& part_of) {
      Tensors pieces;
      for (const Facts& slice : slices)
        pieces.push_back(prim::reshape(part_of(slice), joined({1}, shape)));
      pieces.back() = prim::expand(pieces.back(), joined({count + 1 - std::ssize(slices)}, shape));
      if (loop_.plan().reverse) std::ranges::reverse(pieces);
      return prim::concatenate(pieces, 0);
    };
    if (std::ranges::all_of(slices, &Tensor::defined, &Facts::value))
      return {whole([](const Facts& slice) { return slice.value; }), {}};
    if (std::ranges::none_of(slices, &Tensor::defined, &Facts::sets)) return {};
    return {{}, whole([&](const Facts& slice) { return spread(slice.sets, shape); })};
  }

  FactList with_summaries() const {
    FactList results = loop_.carries(operands_);
    for (std::size_t i = 0; i < made_.size(); ++i)
      results.push_back({{}, united_along(store_, stacked(i, std::ssize(made_[i])).sets, {0})});
    return results;
  }

  IndexSets& store_;
  const Loop& loop_;
  const Program& body_;
  FactList operands_;
  std::vector<FactList> made_;  // the slices of each stack, in the order of the steps
};

FactList follow_operation(IndexSets& store, const Program& program, const Instruction& call,
                          FactList operands) {
  const Operation* operation = program.operation(call).get();
  if (const auto* cond = dynamic_cast<const Cond*>(operation))
    return follow_cond(store, *cond, std::move(operands));
  if (const auto* loop = dynamic_cast<const Loop*>(operation)) {
    LoopFlow flow(store, *loop, std::move(operands));
    return loop->plan().is_conditional
               ? flow.conditional()
               : flow.counted(program.type(program.operands(call)[0]).shape[0]);
  }
  FactList results(call.result_count);
  const Tensor whole = results.empty() ? Tensor() : united_whole(store, operands);
  for (std::uint32_t i = 0; i < call.result_count && whole.defined(); ++i)
    if (const TensorType& type = program.type(call.first_result + i); is_inexact(type.dtype))
      results[i].sets = spread(whole, summary_shape(type.shape));
  return results;
}

FactList follow(IndexSets& store, const Program& program, FactList inputs) {
  FactList facts(program.value_count()), operands;
  for (std::size_t i = 0; i < inputs.size(); ++i) facts[program.inputs[i]] = std::move(inputs[i]);
  const auto facts_of = [&](ValueId id, AfterUse after_use) -> Facts {
    if (!is_constant(id)) return after_use == AfterUse::kept ? facts[id] : std::move(facts[id]);
    const Tensor& constant = program.constant(id);
    if (wrapper_of(constant) || node_of(constant).borrowed) return {};
    return {constant.to(Device::cpu()), {}};
  };
  std::vector<const TensorType*> types;
  for (const Instruction& call : program.instructions()) {
    operands.clear();
    types.clear();
    for (const ValueId id : program.operands(call)) {
      operands.push_back(facts_of(id, program.after_uses(call)[types.size()]));
      types.push_back(&program.type(id));
    }
    if (call.operation)
      std::ranges::move(follow_operation(store, program, call, std::exchange(operands, {})),
                        facts.begin() + call.first_result);
    else
      facts[call.first_result] = flow_through(
          store, {call.primitive, program.attributes(call), types, program.type(call.first_result)},
          operands);
  }
  FactList outputs;
  for (const ValueId id : program.outputs) outputs.push_back(facts_of(id, AfterUse::kept));
  return outputs;
}

}  // namespace

std::optional<Pattern> detect_pattern(const Program& derivative, std::size_t seed_count,
                                      std::int64_t most_entries) {
  // This leaves only conds, loops and opaque operations, and no symbols but loops' trip counts.
  const Program program = compiler::simplify(derivative, compiler::Goal::graph);
  FactList inputs(program.inputs.size());
  SetId last = 0;
  for (std::size_t i = inputs.size() - seed_count; i < inputs.size(); ++i)
    inputs[i].sets =
        tabulated(program.type(program.inputs[i]).shape, [&](std::int64_t) { return ++last; });

  IndexSets store(last);
  const FactList outputs = follow(store, program, std::move(inputs));
  std::vector<SetId> rows;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Elements<SetId> own(spread(outputs[i].sets, program.type(program.outputs[i]).shape));
    std::ranges::copy(own.all(), std::back_inserter(rows));
  }
  return std::move(store).as_rows(rows, most_entries);
}

}  // namespace lamina::detail::sparse
