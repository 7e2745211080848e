// The loop of the special functions.
#include "cpu/loops/install.h"
#include "math/special/functions.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

void special_loop(Primitive primitive, int order, double* result, const double* x,
                  std::int64_t count) {
  constexpr int lanes = lanes_of<double>;
  const SpecialFormula<Doubles> formula = special_formula<Doubles>(primitive);
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(result + i, formula(load(x + i), order));
  if (i == count) return;
  const Doubles last = formula(load_padded(x + i, count - i), order);
  for (int lane = 0; lane < lanes; ++lane)
    if (i + lane < count) result[i + lane] = last[lane];
}

}  // namespace

void install_special(LoopTable& table) { table[float64].special = special_loop; }

}  // namespace lamina::detail::cpu::LAMINA_SET
