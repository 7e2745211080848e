#include "loop_ir/formulas.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <string_view>

#include "loop_ir/random_bits.h"

namespace lamina::detail::codegen {
namespace {

using Text = std::string_view;

// A name, a number, an operator or a call, with its operands.
struct Term {
  Text head;
  std::vector<Term> operands = {};
  std::int64_t function = -1;  // if the head names one of libm's
};

// C's grammar, as far as the table uses it. Anything else becomes a term with an empty head.
class Parser {
 public:
  explicit Parser(Text text) : rest_(text) {}

  Term formula() {
    Term term = conditional();
    return rest_.empty() ? term : Term();
  }

 private:
  Term conditional() {
    Term condition = binary(0);
    if (!takes("?")) return condition;
    Term chosen = conditional();
    takes(":");
    return {"?", {std::move(condition), std::move(chosen), conditional()}};
  }

  bool takes(Text token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (token.empty() || !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Term binary(std::size_t precedence) {
    static constexpr std::array<Text, 4> tokens[] = {
        {"|"}, {"&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/"}};
    if (precedence == std::size(tokens)) return unary();
    for (Term left = binary(precedence + 1);;) {
      const auto* token =
          std::ranges::find_if(tokens[precedence], [&](Text each) { return takes(each); });
      if (token == tokens[precedence].end()) return left;
      left = Term{*token, {std::move(left), binary(precedence + 1)}};
    }
  }

  Term unary() {
    if (takes("-")) return {"negate", {unary()}};
    if (takes("!")) return {"!", {unary()}};
    if (takes("(")) {
      Term inner = conditional();
      return takes(")") ? inner : Term();
    }
    Term term{rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_."))};
    rest_.remove_prefix(term.head.size());
    if (!takes("(")) return term;
    do term.operands.push_back(conditional());
    while (takes(","));
    if (!takes(")")) return {};
    const auto found = std::ranges::find(functions(), term.head,
                                         [](const Function& each) { return Text(each.name); });
    if (found != functions().end()) term.function = found - functions().begin();
    return term;
  }

  Text rest_;
};

// The functions of scalar_math.h that are not libm's, for integers and for floating-point numbers.
const Term* definition_of(Text name, DType dtype) {
  static const auto& definitions = *[] {
    const Text rounded_up = "(x != 0) & ((x < 0) != (y < 0))";
    const Text remainder = "was_rounded_up(fmod(x, y), y) ? fmod(x, y) + y : fmod(x, y)";
    const std::array<Text, 3> rows[] = {
        {"abs", "x < 0 ? -x : x", "fabs(x)"},
        {"is_infinite", "0", "fabs(x) == infinity"},
        {"bell", "", "x / ((1 + x) * (1 + x))"},
        {"trunc_divide", "x / y", "trunc(x / y)"},
        {"was_rounded_up", rounded_up, rounded_up},
        {"floor_remainder", remainder, remainder},
        {"floor_divide", "x / y - was_rounded_up(fmod(x, y), y)", ""}};
    auto* parsed = new std::map<std::pair<Text, bool>, Term>;
    for (const auto& row : rows)
      for (const bool is_real : {false, true})
        if (const Text text = row[is_real ? 2 : 1]; !text.empty())
          parsed->emplace(std::pair{row[0], is_real}, Parser(text).formula());
    return parsed;
  }();
  const auto found = definitions.find({name, is_floating(dtype)});
  return found == definitions.end() ? nullptr : &found->second;
}

const Term& formula_of(Primitive primitive) {
#define LAMINA_PARSE(name, arity, promotion, kinds, ...) Parser(#__VA_ARGS__).formula(),
  static const auto& formulas = *new std::vector<Term>{LAMINA_ELEMENTWISE_PRIMITIVES(LAMINA_PARSE)};
#undef LAMINA_PARSE
  return formulas[static_cast<std::size_t>(primitive)];
}

bool is_call(const Term& term) {
  return !term.operands.empty() && term.head[0] >= 'a' && term.head[0] <= 'z' &&
         term.head != "negate";
}

bool is_variable(Text name) { return name == "x" || name == "y" || name == "z"; }

// Only whole numbers, since C++ would compute a float and 0.5 in double.
std::optional<double> number_in(Text text) {
  if (text == "one" || text == "infinity") return text == "one" ? 1 : HUGE_VAL;
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool is_expressible(const Term& term, DType dtype) {
  if (term.operands.empty()) return is_variable(term.head) || number_in(term.head);
  if (term.head.empty()) return false;
  const bool is_known = !is_call(term) || term.function >= 0 || term.head == "fmod" ||
                        definition_of(term.head, dtype);
  return is_known && std::ranges::all_of(term.operands, [&](const Term& each) {
           return is_expressible(each, dtype);
         });
}

Reg emit_binary(Builder& builder, Text token, Reg a, Reg b) {
  if (token == "&" || token == "|")
    return builder.binary(token == "&" ? Op::both : Op::either, a, b);
  const DType dtype = std::max({builder.dtype(a), builder.dtype(b), int32});
  a = builder.convert(a, dtype);
  b = builder.convert(b, dtype);
  if (token[0] == '>') std::swap(a, b);
  switch (token[0]) {
    case '+': return builder.add(a, b);
    case '-': return builder.sub(a, b);
    case '*': return builder.mul(a, b);
    case '/': return builder.binary(Op::div, a, b);
    case '=': return builder.binary(Op::eq, a, b);
    case '!': return builder.binary(Op::ne, a, b);
    case 'f': return builder.binary(Op::mod, a, b);
    default: return builder.binary(token.size() == 1 ? Op::lt : Op::le, a, b);
  }
}

Reg emit(Builder& builder, const Term& term, std::span<const Reg> variables) {
  const DType dtype = builder.dtype(variables.back());
  const Text head = term.head;
  if (term.operands.empty()) {
    const std::optional<double> number = number_in(head);
    return number ? builder.number(*number, dtype) : variables[head[0] - 'x'];
  }
  std::array<Reg, 3> in{};
  for (std::size_t i = 0; i < term.operands.size(); ++i)
    in[i] = emit(builder, term.operands[i], variables);
  if (head == "?") return builder.select(in[0], in[1], in[2]);
  if (head == "!") return builder.invert(builder.convert(in[0], boolean));
  if (head == "negate") return builder.neg(in[0]);
  if (!is_call(term) || head == "fmod") return emit_binary(builder, head, in[0], in[1]);
  if (term.function >= 0)
    return is_floating(dtype) ? builder.function(term.function, in[0], in[1]) : in[0];
  return emit(builder, *definition_of(head, dtype), std::span(in).first(term.operands.size()));
}

}  // namespace

bool has_statements(std::string_view formula, DType dtype) {
  return is_expressible(Parser(formula).formula(), dtype);
}

bool has_statements(Primitive primitive, DType dtype) {
  if (works_on_bits(primitive)) return dtype == int64;
  return has_formula(primitive) && is_native(dtype) && is_expressible(formula_of(primitive), dtype);
}

Reg emit_formula(Builder& builder, Primitive primitive, std::span<const Reg> operands) {
  if (primitive == Primitive::structural) return builder.structural(operands[0]);
  if (works_on_bits(primitive)) return emit_on_bits(builder, primitive, operands);
  const DType dtype =
      formula_result_dtype(info_of(primitive).promotion, builder.dtype(operands.back()));
  return builder.convert(emit(builder, formula_of(primitive), operands), dtype);
}

Reg emit_combine(Builder& builder, Combine combine, Reg a, Reg b) {
  constexpr Primitive primitives[] = {Primitive::add, Primitive::mul, Primitive::maximum,
                                      Primitive::minimum};
  if (builder.dtype(a) == boolean)
    return builder.binary(
        combine == Combine::sum || combine == Combine::maximum ? Op::either : Op::both, a, b);
  return emit_formula(builder, primitives[static_cast<int>(combine)], std::array{a, b});
}

Reg identity_of(Builder& builder, Combine combine, DType dtype) {
  if (combine <= Combine::product) return builder.number(combine == Combine::sum ? 0 : 1, dtype);
  const bool is_least = combine == Combine::maximum;
  if (is_floating(dtype)) return builder.number(is_least ? -HUGE_VAL : HUGE_VAL, dtype);
  if (dtype == boolean) return builder.integer(is_least ? 0 : 1, dtype);
  const std::int64_t highest = dtype == int32 ? INT32_MAX : INT64_MAX;
  return builder.integer(is_least ? -highest - 1 : highest, dtype);
}

}  // namespace lamina::detail::codegen
