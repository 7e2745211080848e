#include "tracing/closure.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "operations/graph_operation.h"

namespace lamina::detail {

void add_size_carriers(Closure& closure) {
  Program& program = closure.program;
  if (!program.is_symbolic()) return;
  SizeBindings shown;
  std::set<int> missing;
  const auto require = [&](Dim extent) {
    for_each_symbol(extent, [&](int symbol) {
      if (!shown.binds(symbol)) missing.insert(symbol);
    });
  };
  for (const TensorType& type : program.types(program.inputs)) shown.match(type.shape, type.shape);
  for (const TensorType& type : program.types(program.inputs))
    std::ranges::for_each(type.shape, require);
  for (const SizeCondition guard : program.guards) require(SizeAccess::difference(guard));
  for (const Instruction& call : program.instructions()) {
    std::ranges::for_each(program.attributes(call), require);
    for (std::uint32_t i = 0; i < call.result_count; ++i) {
      const Shape& shape = program.type(call.first_result + i).shape;
      if (call.operation) shown.match(shape, shape);  // a run-time size
      std::ranges::for_each(shape, require);
    }
  }
  for (const int symbol : missing) {
    closure.captures.push_back(size_carrier(symbol_named(symbol)));
    program.add_input(type_of(closure.captures.back()));
  }
}

std::pair<std::vector<ProgramPtr>, Tensors> with_common_captures(std::vector<Closure> closures) {
  Tensors all;
  std::unordered_map<const TensorNode*, std::size_t> positions;
  for (const Closure& closure : closures)
    for (const Tensor& capture : closure.captures)
      if (positions.emplace(&node_of(capture), all.size()).second) all.push_back(capture);

  std::vector<ProgramPtr> programs;
  for (auto& [program, captures] : closures) {
    const std::size_t declared = program.inputs.size() - captures.size();
    std::vector<std::optional<ValueId>> own(all.size());
    for (std::size_t i = 0; i < captures.size(); ++i)
      own[positions[&node_of(captures[i])]] = program.inputs[declared + i];
    program.inputs.resize(declared);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (const std::optional<ValueId> id = own[i]) program.inputs.push_back(*id);
      else program.add_input(type_of(all[i]));
    }
    program.finish();
    programs.push_back(shared(std::move(program)));
  }
  return {std::move(programs), std::move(all)};
}

}  // namespace lamina::detail
