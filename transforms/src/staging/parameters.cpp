#include "staging/parameters.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "programs/comparison.h"

namespace lamina::detail {
namespace {

using Numbers = std::span<const std::uint32_t>;

// A large constant is compared once, however often it is used.
class ConstantComparer {
 public:
  bool operator()(const Tensor& a, const Tensor& b) {
    if (plain(a).is_inline() || plain(a).data == plain(b).data) return same_constant(a, b);
    const auto [entry, is_new] = answers_.try_emplace({&node_of(a), &node_of(b)});
    if (is_new) entry->second = same_constant(a, b);
    return entry->second;
  }

 private:
  std::map<std::pair<const TensorNode*, const TensorNode*>, bool> answers_;
};

std::size_t uses_within(const OperationPtr& operation) {
  const GraphOperation* holder = as_graph_operation(operation);
  if (!holder || !has_open_bodies(*holder)) return 0;
  std::size_t count = 0;
  for (const ProgramPtr& body : holder->bodies()) {
    for (const Instruction& call : body->instructions())
      count += std::ranges::count_if(body->operands(call), is_constant) +
               uses_within(body->operation(call));
    count += std::ranges::count_if(body->outputs, is_constant);
  }
  return count;
}

// Copies the source with the `given` parameters as its last inputs, and drops its uses from `uses`.
ProgramPtr with_parameters(const Program& source, Numbers given, const Types& types,
                           Numbers& uses) {
  Program target;
  std::vector<ValueId> values(source.value_count()), constants, inputs(types.size() + 1);
  for (const ValueId id : source.inputs) values[id] = target.add_input(source.type(id));
  for (const std::uint32_t number : given) inputs[number] = target.add_input(types[number - 1]);
  constants.resize(source.constants().size());
  const auto renamed = [&](ValueId id) {
    if (!is_constant(id)) return values[id];
    if (const std::uint32_t number = std::exchange(uses, uses.subspan(1))[0]) return inputs[number];
    ValueId& kept = constants[id - first_constant];
    if (kept == 0) kept = target.add_constant(source.constant(id));
    return kept;
  };
  for (const Instruction& call : source.instructions()) {
    std::vector<ValueId> operands;
    for (const ValueId id : source.operands(call)) operands.push_back(renamed(id));
    if (!call.operation) {
      values[call.first_result] =
          target.add_call(call.primitive, operands, source.attributes(call),
                          source.type(call.first_result), source.origin(call));
      continue;
    }
    OperationPtr operation = source.operation(call);
    const Numbers within = uses.first(uses_within(operation));
    std::set<std::uint32_t> needed(within.begin(), within.end());
    needed.erase(0);
    if (needed.empty()) {
      uses = uses.subspan(within.size());
    } else {
      const std::vector<std::uint32_t> passed(needed.begin(), needed.end());
      const GraphOperation& holder = *as_graph_operation(operation);
      std::vector<ProgramPtr> bodies;
      for (const ProgramPtr& body : holder.bodies())
        bodies.push_back(with_parameters(*body, passed, types, uses));
      operation = holder.with_bodies(std::move(bodies));
      for (const std::uint32_t number : passed) operands.push_back(inputs[number]);
    }
    std::vector<ValueId> results(call.result_count);
    std::iota(results.begin(), results.end(), call.first_result);
    ValueId next =
        target.add_operation(operation, operands, source.types(results), source.origin(call));
    for (const ValueId id : results) values[id] = next++;
  }
  for (const ValueId id : source.outputs) target.outputs.push_back(renamed(id));
  target.guards = source.guards;
  target.guarded_input_types = source.guarded_input_types;
  target.finish();
  return shared(std::move(target));
}

}  // namespace

std::optional<Tensors> Parameters::values_in(const Likeness& likeness) const {
  Tensors values(types_.size());
  ConstantComparer same;
  for (std::size_t use = 0; use < likeness.constants.size(); ++use) {
    const auto [old, now] = likeness.constants[use];
    const std::uint32_t number = number_at(use);
    if (number != 0 && !values[number - 1].defined()) values[number - 1] = *now;
    else if (!same(number != 0 ? values[number - 1] : *old, *now)) return std::nullopt;
  }
  return values;
}

std::optional<Parameters> Parameters::widened(const Likeness& likeness, bool takes_integers) const {
  Parameters wider;
  ConstantComparer same;
  // Uses that were apart stay apart, so the widening comes to an end.
  std::map<std::pair<std::uint32_t, const Tensor*>, std::uint32_t> numbers;
  for (const auto [old, now] : likeness.constants) {
    const std::uint32_t before = number_at(wider.numbers_.size());
    std::uint32_t& number = wider.numbers_.emplace_back(0);
    if (before == 0 && same(*old, *now)) continue;
    if (!takes_integers && !is_inexact(now->dtype())) return std::nullopt;
    const auto [entry, is_new] = numbers.try_emplace({before, now}, numbers.size() + 1);
    if (is_new) wider.types_.push_back(type_of(*now));
    number = entry->second;
  }
  return wider;
}

ProgramPtr Parameters::applied_to(ProgramPtr program) const {
  if (types_.empty()) return program;
  std::vector<std::uint32_t> all(types_.size());
  std::iota(all.begin(), all.end(), 1);
  Numbers uses = numbers_;
  return with_parameters(*program, all, types_, uses);
}

}  // namespace lamina::detail
