#include "fuzz/real_loops/formulas.h"

namespace lamina::test::fuzz::real_loops {
namespace {

Formula draw_leaf(const Surroundings& around, Dice& dice) {
  if (around.set_locals > 0 && dice.one_in(2)) return local(dice.below(around.set_locals));
  if (dice.one_in(5)) return draw_constant(around, dice);
  if (dice.one_in(8))
    return cell_of(parameters, dice.one_in(3) ? draw_subscript(around, dice)
                                              : Subscript{.offset = dice.below(3)});
  const int array = dice.pick(around.arrays);
  return cell_of(array, draw_subscript(around, dice));
}

Formula draw_call(bool is_test, int calls, const Surroundings& around, Dice& dice) {
  std::vector<const RealFunction*> urn;
  for (const RealFunction& each : real_functions())
    if ((each.kind == RealFunction::test) == is_test) urn.insert(urn.end(), each.weight, &each);
  Formula formula{.kind = Formula::call, .function = dice.pick(urn)};
  --calls;
  for (int left = formula.function->arity(); left > 0; --left) {
    const int share = left == 1 ? calls : dice.below(calls + 1);
    formula.operands.push_back(draw_formula(share, around, dice));
    calls -= share;
  }
  return formula;
}

}  // namespace

Formula cell_of(int array, Subscript at) {
  return {.kind = Formula::cell, .array = array, .at = std::move(at)};
}

Formula local(int number) { return cell_of(locals, {.offset = number}); }

Formula call_of(std::string_view text, std::vector<Formula> operands) {
  return {.kind = Formula::call, .function = &real_function(text), .operands = std::move(operands)};
}

Subscript own_cell(const Surroundings& around) {
  Subscript at;
  for (const int extent : around.extents) {
    for (Subscript::Term& term : at.terms) term.stride *= extent;
    at.terms.push_back({around.times + static_cast<int>(at.terms.size())});
  }
  return at;
}

Subscript draw_table(const Surroundings& around, Dice& dice) {
  Subscript at = own_cell(around);
  if (around.times > 0 && dice.one_in(6)) at.terms.push_back({around.times - 1, 1000});
  at.kind = Subscript::table;
  at.offset = 10'000 * dice.below(4);
  return at;
}

Subscript draw_subscript(const Surroundings& around, Dice& dice) {
  Subscript at = own_cell(around);
  if (at.terms.empty() || dice.one_in(20)) {  // one cell for all, which may move with time
    at = {.offset = dice.below(20)};
    if (around.times > 0 && dice.one_in(2)) at.terms.push_back({dice.below(around.times)});
    return at;
  }
  const int axis = dice.below(std::ssize(at.terms));
  Subscript::Term& term = at.terms[axis];
  switch (dice.below(16)) {
    case 0: term.period = around.extents[axis]; [[fallthrough]];
    case 1:
    case 2: term.shift = dice.one_of({-2, -1, -1, 1, 1, 2}); break;
    case 3:  // a diagonal neighbour
      for (Subscript::Term& each : at.terms) each.shift = dice.below(3) - 1;
      at.kind = dice.one_in(2) ? Subscript::clamped : Subscript::wrapped;
      break;
    case 4:  // reversed
      term.shift = 1 - around.extents[axis];
      term.stride *= -1;
      break;
    case 5:
      term.stride *= dice.one_of({2, 2, 3, -2});
      at.offset = dice.below(3);
      break;
    case 6: term.period = 2 + dice.below(3); break;
    case 7: at.terms = {{term.counter, dice.one_in(2) ? 1 : term.stride}}; break;  // broadcast
    case 8: std::swap(term.counter, at.terms[0].counter); break;                   // transposed
    case 9: return draw_table(around, dice);
    case 10:
      if (around.times > 0 && dice.one_in(3)) at.terms.push_back({dice.below(around.times)});
      break;
    default: break;
  }
  return at;
}

Formula draw_constant(const Surroundings& around, Dice& dice) {
  static const std::vector<double> usual = {0, 1, -1, 2, 0.5, 0.5, 0.25, -0.75, 0.1, 0.3, -0.7},
                                   rare = {HUGE_VAL, -HUGE_VAL, NAN, -0.0};
  Formula formula{.number = dice.pick(dice.one_in(100) ? rare : usual)};
  if (dice.one_in(3)) formula.at = draw_subscript(around, dice);
  return formula;
}

Formula draw_formula(int calls, const Surroundings& around, Dice& dice) {
  return calls == 0 ? draw_leaf(around, dice) : draw_call(false, calls, around, dice);
}

Formula draw_test(const Surroundings& around, Dice& dice) {
  return draw_call(true, dice.one_of({1, 1, 2, 3}), around, dice);
}

}  // namespace lamina::test::fuzz::real_loops
