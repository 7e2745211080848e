#include "loop_ir/ir.h"

#include <algorithm>

#include "math/scalar_math.h"

namespace lamina::detail::codegen {

const std::vector<Function>& functions() {
#define LAMINA_UNARY(name, is_exact)                                   \
  {#name, 1, is_exact, [](double x, double) { return math::name(x); }, \
   [](float x, float) { return math::name(x); }},
#define LAMINA_BINARY(name, is_exact)                                       \
  {#name, 2, is_exact, [](double x, double y) { return math::name(x, y); }, \
   [](float x, float y) { return math::name(x, y); }},
#define LAMINA_EXACT_UNARY(name) LAMINA_UNARY(name, true)
#define LAMINA_ROUNDED_UNARY(name) LAMINA_UNARY(name, false)
#define LAMINA_ROUNDED_BINARY(name) LAMINA_BINARY(name, false)
  // clang-format off
  static const auto& all = *new std::vector<Function>{
      LAMINA_UNARY_LIBM(LAMINA_ROUNDED_UNARY) LAMINA_BINARY_LIBM(LAMINA_ROUNDED_BINARY)
      LAMINA_EXACT_UNARY_LIBM(LAMINA_EXACT_UNARY) LAMINA_BINARY(copysign, true)};
  // clang-format on
#undef LAMINA_UNARY
#undef LAMINA_BINARY
  return all;
}

std::int64_t function_named(std::string_view name) {
  return std::ranges::find(functions(), name, &Function::name) - functions().begin();
}

// A variable's assignments count only once something reads it.
void remove_dead_code(Module& module, const std::vector<Reg>& kept) {
  std::vector<bool> is_live(module.statements.size());
  std::vector<Reg> pending, assignments;
  const auto need = [&](Reg reg) {
    if (is_live[reg]) return;
    is_live[reg] = true;
    pending.push_back(reg);
  };
  std::ranges::for_each(kept, need);
  for (Reg reg = 1; reg < is_live.size(); ++reg) {
    if (module[reg].op == Op::assign) assignments.push_back(reg);
    else if (module[reg].op > Op::assign) need(reg);
  }
  while (!pending.empty()) {
    while (!pending.empty()) {
      const Statement& statement = module[pending.back()];
      pending.pop_back();
      for (const Reg operand : {statement.a, statement.b, statement.c}) need(operand);
      if (statement.op == Op::library) std::ranges::for_each(module.lists[statement.number], need);
    }
    for (const Reg reg : assignments)
      if (is_live[module[reg].a]) need(reg);
  }
  for (Block& block : module.blocks) std::erase_if(block, [&](Reg reg) { return !is_live[reg]; });
}

}  // namespace lamina::detail::codegen
