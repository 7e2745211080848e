#include "lowering/lowering.h"

#include <set>

#include "lowering/body_writer.h"
#include "support/traps.h"

namespace lamina::detail::compiler {

Lowered lower(const Plan& plan, bool is_strict) {
  const WithoutTraps quiet;  // it folds constants
  Emitter out(plan, is_strict);
  std::set<int> symbols;
  for (const TensorType& type : plan.program.types(plan.program.inputs))
    for (const Dim extent : type.shape)
      for_each_symbol(extent, [&](int symbol) { symbols.insert(symbol); });
  std::int64_t argument = 0;
  for (const int symbol : symbols) out.define_symbol(symbol, out.size(argument++));
  BodyWriter(out, plan.body, nullptr).write();
  return out.finish({symbols.begin(), symbols.end()});
}

}  // namespace lamina::detail::compiler
