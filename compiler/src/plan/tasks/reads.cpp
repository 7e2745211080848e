// What the tasks read, through the values that they inline.
#include <algorithm>
#include <unordered_set>

#include "plan/tasks/fusion.h"

namespace lamina::detail::compiler {

bool Fusion::is_added_to(const Instruction& old, const Instruction& write) const {
  if (write.operation || write.primitive != Primitive::update_slice ||
      old.primitive != Primitive::slice)
    return false;
  const Instruction* sum = inlined_maker(tiling.program.operands(write)[1]);
  return sum && sum->primitive == Primitive::add &&
         std::ranges::count(tiling.program.operands(*sum), old.first_result) == 1 &&
         tiling.program.operands(old)[0] == tiling.program.operands(write)[0] &&
         std::ranges::equal(tiling.program.attributes(old), tiling.program.attributes(write),
                            [](Dim a, Dim b) { return identical(a, b); });
}

void Fusion::make_addition(Job& write) const {
  const Instruction* sum = inlined_maker(write.value);
  for (std::size_t i = 0; sum && sum->operand_count == 2 && i < 2; ++i) {
    const Instruction* old = inlined_maker(tiling.program.operands(*sum)[i]);
    const ValueId term = tiling.program.operands(*sum)[1 - i];
    if (old && is_added_to(*old, *write.call) &&
        identical(tiling.program.type(term), tiling.program.type(write.value))) {
      write.kind = Job::Kind::add;
      write.value = term;
      return;
    }
  }
}

void Fusion::find_reads(Task& task) const {
  std::vector<ValueId> wanted;
  const auto want_operands = [&](const Instruction& call) {
    const ValueIds operands = tiling.program.operands(call);
    wanted.insert(wanted.end(), operands.begin(), operands.end());
  };
  if (task.role != Role::concatenation)
    for (const Instruction* call : task.calls) want_operands(*call);
  for (const Job& job : task.nest.jobs)
    if (job.slot) wanted.push_back(job.value);
    else if (job.defines) want_operands(*tiling.stages.maker(job.value));
  task.reads = sources_of(std::move(wanted));
  std::vector<ValueId> own = task.results();
  std::ranges::sort(own);
  std::erase_if(task.reads, [&](ValueId id) { return std::ranges::binary_search(own, id); });
}

const Instruction* Fusion::inlined_maker(ValueId id) const {
  const Instruction* maker = tiling.stages.maker(id);
  return maker && role(*maker) == Role::inlined ? maker : nullptr;
}

ValueId Fusion::viewed_value(ValueId id) const {
  for (const Instruction* view;
       (view = inlined_maker(id)) && is_strided_view(tiling.program, *view);)
    id = tiling.program.operands(*view)[0];
  return id;
}

std::vector<ValueId> Fusion::sources_of(std::vector<ValueId> ids) const {
  std::unordered_set<ValueId> seen;
  std::vector<ValueId> sources;
  while (!ids.empty()) {
    const ValueId id = ids.back();
    ids.pop_back();
    const Instruction* call = inlined_maker(id);
    if (!call) {
      sources.push_back(id);
    } else if (seen.insert(id).second) {
      const ValueIds operands = tiling.program.operands(*call);
      ids.insert(ids.end(), operands.begin(), operands.end());
    }
  }
  std::ranges::sort(sources);
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  return sources;
}

std::vector<ValueId> Task::results() const {
  std::vector<ValueId> made;
  for (const Instruction* call : calls)
    for (std::uint32_t i = 0; i < call->result_count; ++i) made.push_back(call->first_result + i);
  for (const Job& job : nest.jobs)
    if (job.defines) made.push_back(job.value);
  return made;
}

}  // namespace lamina::detail::compiler
