#include "pipeline.h"

#include <algorithm>

#include "simplify/complex_parts.h"
#include "simplify/simplify.h"
#include "support/messages.h"

namespace lamina::detail::compiler {

Program prepared(const Program& traced, Goal goal, bool is_strict) {
  if (is_strict || !has_complex_values(traced)) return simplify(traced, goal);
  return simplify(with_complex_split(simplify(traced, goal, Checkpoints::kept), goal), goal);
}

Lowered lower_traced(const Program& traced, Goal goal, bool is_strict, bool checks) {
  const Plan plan(prepared(traced, goal, is_strict), goal);
  if (checks) verify(plan);
  return lower(plan, is_strict);
}

std::string plan_text(const Program& traced, bool is_strict) {
  using codegen::Op, codegen::Statement;
  const Plan plan(prepared(traced, Goal::cpu, is_strict), Goal::cpu);
  const Lowered code = lower(plan, is_strict);
  const std::vector<Statement>& statements = code.module.statements;
  const bool allocates = std::ranges::any_of(statements, [&](const Statement& s) {
    return s.op == Op::resize && code.module[s.b].op != Op::constant;
  });
  return concat("kernels: ", std::ranges::count(statements, Op::vector_loop, &Statement::op),
                ", library calls: ", code.calls.size(),
                ", stored bytes: ", code.arena_bytes + code.scratch_bytes,
                allocates ? " and more, by the sizes" : "", "\n", to_string(plan));
}

}  // namespace lamina::detail::compiler
