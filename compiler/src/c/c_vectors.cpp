// Expressions on vectors.
#include "c/c_writer.h"

namespace lamina::detail::codegen {

std::string CWriter::lane_of(Reg vector, const std::string& lane) {
  const Statement& s = module_[vector];
  if (s.op == Op::splat) return name(s.a);
  if (s.op == Op::ramp) return concat("(", name(s.a), " + ", lane, " * ", s.number, "LL)");
  return concat(name(vector), "[", lane, "]");
}

std::string CWriter::selection(const Statement& s) {
  const Statement& condition = module_[s.a];
  const std::string first = name(s.b), second = name(s.c);
  if (condition.lanes == 1) return concat(name(s.a), " ? ", first, " : ", second);
  if (condition.op == Op::lt && is_floating(s.dtype) && prelude_.has_avx_form(s)) {
    const std::pair compared{name(condition.a), name(condition.b)};
    if (compared == std::pair{first, second} || compared == std::pair{second, first})
      return concat(prelude_.instruction(compared.first == first ? "vmin" : "vmax", s), "(", first,
                    ", ", second, ")");
  }
  return concat("blend(", type(s), ", ", type(condition), ", ", name(s.a), ", ", first, ", ",
                second, ")");
}

std::string CWriter::shuffled(const Statement& s) {
  const std::vector<std::int64_t>& picks = module_.tables[s.number];
  if (s.b == 0)
    return concat("(", type(s), "){",
                  joined(s.lanes, [&](int i) { return lane_of(s.a, concat(picks[i])); }), "}");
  return concat(prelude_.shuffle_for(s), "(", name(s.a), ", ", name(s.b), ", ",
                joined(s.lanes, [&](int i) { return concat(picks[i]); }), ")");
}

std::string CWriter::table_half(const Statement& s, int half) {
  const auto entry = [&](int i) {
    return c_literal(s.dtype, module_.tables[s.number][half * s.lanes + i]);
  };
  return concat("(", type(s), "){", joined(s.lanes, entry), "}");
}

std::string CWriter::vector_expression(const Statement& s) {
  const Statement& operand = module_[s.a];
  if (s.op == Op::lane) {
    if (module_[s.b].op == Op::constant) return lane_of(s.a, concat(module_[s.b].number));
    // The copy alone then has to be in memory.
    return concat("({ const ", type(operand), " all = ", name(s.a), "; all[", name(s.b), "]; })");
  }
  const std::string own = type(s), a = name(s.a), b = name(s.b);
  switch (s.op) {
    case Op::splat: return concat("all_", own, "(", a, ")");
    case Op::ramp: return concat("(", a, " + lanes_", own, " * ", s.number, ")");
    case Op::invert: return "~" + a;
    case Op::select: return selection(s);
    case Op::shuffle: return shuffled(s);
    case Op::convert:
      if (s.dtype == boolean) return concat(prelude_.bytes_of_mask(operand), "(", a, ")");
      if (operand.dtype == boolean) return concat(prelude_.mask_of_bytes(s), "(", a, ")");
      return concat("as(", own, ", ", a, ")");
    case Op::reinterpret: return concat("(", own, ")", a);
    case Op::widen:
      return concat("widened(", own, ", ", prelude_.type(s.dtype, operand.lanes), ", ", a, ", ",
                    s.number, ")");
    case Op::narrow:
      return concat("narrowed(", own, ", ", prelude_.type(operand.dtype, s.lanes), ", ", a, ", ", b,
                    ")");
    case Op::with_first_lane:
      return concat("({ ", own, " all = ", a, "; all[0] = ", b, "; all; })");
    case Op::shift_left:
    case Op::shift_right:
      return concat("(", own, ")((u", own, ")", a, s.op == Op::shift_left ? " << (u" : " >> (u",
                    own, ")", b, ")");
    case Op::scale: return concat(prelude_.instruction("vscalef", s), "(", a, ", ", b, ")");
    case Op::exponent: return concat(prelude_.instruction("vgetexp", s), "(", a, ")");
    case Op::mantissa: return concat(prelude_.instruction("vgetmant", s, "$15, "), "(", a, ")");
    case Op::look_up:
      return concat(prelude_.look_up_for(s), "((", own, ")", a, ", ", table_half(s, 0), ", ",
                    table_half(s, 1), ")");
    case Op::call: return concat(module_.routines[s.number].name, "(", a, ")");
    case Op::any: return concat(prelude_.any_for(operand), "(", a, ")");
    case Op::load:
      return concat("(", own, "){",
                    joined(s.lanes, [&](int i) { return element(s, lane_of(s.b, concat(i))); }),
                    "}");
    default: break;
  }
  if (calls_helper(s)) return concat(prelude_.helper_for(s), "(", a, s.b != 0 ? ", " + b : "", ")");
  if (s.op == Op::neg) return "-" + a;
  const std::string plain = concat(a, token_of(s.op), b);
  return compares(s.op) ? concat("(", own, ")(", plain, ")") : plain;
}

}  // namespace lamina::detail::codegen
