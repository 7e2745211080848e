#include "loop_ir/vector_types.h"

#include <algorithm>

namespace lamina::detail::codegen {

bool involves_vectors(const Module& module, const Statement& s) {
  return is_of_vector_form(s.op) || s.lanes > 1 || module[s.a].lanes > 1 || module[s.b].lanes > 1 ||
         module[s.c].lanes > 1;
}

bool has_right_vector_operands(const Module& module, const Statement& s) {
  const auto is = [&](Reg reg, DType dtype, int lanes) {
    const Statement& operand = module[reg];
    return reg != 0 && operand.op != Op::variable && !operand.is_pointer &&
           operand.dtype == dtype && operand.lanes == lanes;
  };
  const auto is_own = [&](Reg reg) { return s.lanes > 1 && is(reg, s.dtype, s.lanes); };
  const auto names = [&](const auto& list) { return s.number >= 0 && s.number < std::ssize(list); };
  const Statement& a = module[s.a];
  const bool is_a_vector = a.lanes > 1 && is(s.a, a.dtype, a.lanes),
             is_as_wide = is_a_vector && a.lanes == s.lanes && size_of(a.dtype) == size_of(s.dtype),
             is_own_variable = a.op == Op::variable && a.dtype == s.dtype && a.lanes == s.lanes;
  switch (s.op) {
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div:
    case Op::mod: return s.dtype != boolean && is_own(s.a) && is_own(s.b);
    case Op::bits_and:
    case Op::bits_xor:
    case Op::shift_right:
    case Op::shift_left:
    case Op::both:
    case Op::either: return is_integer(s.dtype) && is_own(s.a) && is_own(s.b);
    case Op::mul_words: return s.dtype == int64 && is_own(s.a) && is_own(s.b);
    case Op::scale: return is_floating(s.dtype) && is_own(s.a) && is_own(s.b);
    case Op::exponent:
    case Op::mantissa: return is_floating(s.dtype) && is_own(s.a);
    case Op::invert: return is_integer(s.dtype) && is_own(s.a);
    case Op::neg:
    case Op::variable: return is_own(s.a);
    case Op::eq:
    case Op::ne:
    case Op::lt:
    case Op::le: return is_integer(s.dtype) && is_as_wide && is(s.b, a.dtype, a.lanes);
    case Op::select:
      return (is(s.a, boolean, 1) || (is_as_wide && is_integer(a.dtype))) && is_own(s.b) &&
             is_own(s.c);
    case Op::convert: return is_a_vector && a.lanes == s.lanes;
    case Op::reinterpret: return is_as_wide;
    case Op::function:
      return is_floating(s.dtype) && names(functions()) && is_own(s.a) &&
             (functions()[s.number].arity == 2 ? is_own(s.b) : s.b == 0);
    case Op::call: return names(module.routines) && is_own(s.a);
    case Op::argument: return s.lanes > 1;
    case Op::result: return is_a_vector;
    case Op::look_up:
      return is_as_wide && names(module.tables) && module.tables[s.number].size() == 16;
    case Op::splat: return s.lanes > 1 && is(s.a, s.dtype, 1);
    case Op::ramp: return s.lanes > 1 && is_integer(s.dtype) && is(s.a, s.dtype, 1);
    case Op::lane:
      return s.lanes == 1 && is_a_vector && a.dtype == s.dtype && is(s.b, int64, 1) &&
             (module[s.b].op != Op::constant || module[s.b].number < a.lanes);
    case Op::with_first_lane: return is_own(s.a) && is(s.b, s.dtype, 1);
    case Op::shuffle:
      return is_own(s.a) && (s.b == 0 || is_own(s.b)) && names(module.tables) &&
             module.tables[s.number].size() == s.lanes &&
             std::ranges::all_of(module.tables[s.number], [&](std::int64_t pick) {
               return pick >= 0 && pick < (s.b == 0 ? 1 : 2) * s.lanes;
             });
    case Op::widen:
      return is_a_vector && a.lanes == 2 * s.lanes && (s.number == 0 || s.number == 1);
    case Op::narrow: return is_a_vector && 2 * a.lanes == s.lanes && is(s.b, a.dtype, a.lanes);
    case Op::any: return s.dtype == boolean && s.lanes == 1 && is_a_vector && is_integer(a.dtype);
    case Op::run_begin:
    case Op::run_end: return s.dtype == int64 && s.lanes == 1;
    case Op::load: return a.is_pointer && (is(s.b, int64, 1) || is(s.b, int64, s.lanes));
    case Op::store: return a.is_pointer && is(s.b, int64, 1) && is_own(s.c);
    case Op::read: return is_own_variable;
    case Op::assign: return is_own_variable && is_own(s.b);
    default: return false;
  }
}

}  // namespace lamina::detail::codegen
