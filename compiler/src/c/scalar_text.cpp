#include "c/scalar_text.h"

#include <charconv>
#include <cmath>

#include "c/c_prelude.h"
#include "support/messages.h"

namespace lamina::detail::codegen {

// Exact, and to_chars ignores the locale.
std::string c_literal(DType dtype, std::int64_t bits) {
  if (!is_floating(dtype)) {
    const char* suffix = dtype == int64 ? "LL" : "";
    return bits < 0 ? concat("(", bits + 1, suffix, " - 1)") : concat(bits, suffix);
  }
  const auto value = std::bit_cast<double>(bits);
  if (!std::isfinite(value))
    return concat("(", c_type(dtype), ")with_bits(", static_cast<std::uint64_t>(bits), "ULL)");
  char digits[32];
  const std::string hex(
      digits, std::to_chars(digits, std::end(digits), std::abs(value), std::chars_format::hex).ptr);
  const std::string magnitude = concat("0x", hex, dtype == float32 ? "f" : "");
  return std::signbit(value) ? concat("(-", magnitude, ")") : magnitude;
}

std::string name_of(const Module& module, Reg reg) {
  const Statement& s = module[reg];
  return s.op == Op::constant ? c_literal(s.dtype, s.number) : concat("r", reg);
}

const char* token_of(Op op) {
  constexpr const char* tokens[] = {" + ", " - ", " * ",  "-",    " / ", "",     " & ", " ^ ",
                                    "",    "",    " == ", " != ", " < ", " <= ", " & ", " | "};
  return tokens[static_cast<int>(op) - static_cast<int>(Op::add)];
}

bool calls_helper(const Statement& s) {
  return s.op == Op::function || s.op == Op::mod || s.op == Op::shift_right ||
         s.op == Op::mul_words || (s.op == Op::div && is_integer(s.dtype));
}

std::string helper_name(const Statement& s) {
  if (s.op == Op::shift_right) return "shifted_right";
  if (s.op == Op::mul_words) return "product_of_words";
  if (is_integer(s.dtype))
    return concat(s.op == Op::div ? "quotient_" : "remainder_", c_type(s.dtype));
  return concat(s.op == Op::mod ? "fmod" : functions()[s.number].name,
                s.dtype == float32 ? "f" : "");
}

std::string integer_helper_body(const Statement& s) {
  if (s.op == Op::shift_right) return " { return (i64)((unsigned long long)x >> y); }\n";
  if (s.op == Op::mul_words)
    return " { return (i64)((x & 0xffffffffULL) * (y & 0xffffffffULL)); }\n";
  return s.op == Op::div ? concat(" { return y == 0 ? 0 : y == -1 ? (", c_type(s.dtype),
                                  ")(0ULL - x) : x / y; }\n")
                         : " { return y == 0 || y == -1 ? 0 : x % y; }\n";
}

std::string scalar_expression(const Module& module, const Statement& s) {
  return scalar_expression(s, [&](Reg reg) { return name_of(module, reg); });
}

std::string scalar_expression(const Statement& s, FunctionRef<std::string(Reg)> name) {
  const std::string a = name(s.a), b = name(s.b);
  if (calls_helper(s)) return concat(helper_name(s), "(", a, s.b != 0 ? ", " + b : "", ")");
  switch (s.op) {
    case Op::address:
    case Op::buffer: return concat(a, " + ", b);
    case Op::neg: return "-" + a;
    case Op::invert: return "!" + a;
    case Op::select: return concat(a, " ? ", b, " : ", name(s.c));
    case Op::convert: return concat("(", c_type(s.dtype), ")", a);
    default: return concat(a, token_of(s.op), b);
  }
}

}  // namespace lamina::detail::codegen
