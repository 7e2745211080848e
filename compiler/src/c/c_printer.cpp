// Statements and expressions.
#include "c/c_printer.h"

#include <algorithm>

#include "c/c_writer.h"

namespace lamina::detail::codegen {
namespace {

constexpr const char* unoptimised = R"(#ifdef __clang__
__attribute__((optnone))
#elif defined(__GNUC__)
__attribute__((optimize("O0")))
#endif
)";

// Whether the entry does little but make many long calls, as a network's does. Optimising it would
// take half of the compiler's time, and gain nothing.
bool is_list_of_calls(const Module& module) {
  constexpr std::size_t fewest_library_calls = 24, most_for_each_call = 32, longest_loop = 8;
  const Block& entry = module.blocks[0];
  const auto is_brief = [&](Reg reg) {
    const Statement& s = module[reg];
    if (!holds_block(s.op) || s.op == Op::kernel) return true;
    const Block& body = module.blocks[s.number];
    return s.op == Op::loop && module[s.a].op == Op::constant && module[s.a].number <= 1024 &&
           body.size() <= longest_loop &&
           std::ranges::none_of(body, [&](Reg each) { return holds_block(module[each].op); });
  };
  return module.lists.size() >= fewest_library_calls &&
         entry.size() <= most_for_each_call * module.lists.size() &&
         std::ranges::all_of(entry, is_brief);
}

}  // namespace

std::string CWriter::print(bool exports_entry) {
  print_block(0);
  return concat(prelude_.text(), kernels_, "\n",
                !exports_entry              ? "static "
                : is_list_of_calls(module_) ? unoptimised
                                            : "",
                "int ", entry_name, "(runtime *host, void *const *pointers, const i64 *sizes) {\n",
                text_, "  return 0;\n}\n");
}

std::int64_t CWriter::step_of(const Statement& s) const {
  if (s.op == Op::variable) return s.number != 0 && lanes_ > 1 && !in_edges_ ? irregular : 0;
  if (s.op == Op::total || in_edges_ || (!varies(s.a) && !varies(s.b) && !varies(s.c))) return 0;
  if (s.dtype != int64 || is_vector(s.a) || is_vector(s.b)) return irregular;
  switch (s.op) {
    case Op::add: return steps_[s.a] + steps_[s.b];
    case Op::sub: return steps_[s.a] - steps_[s.b];
    case Op::neg: return -steps_[s.a];
    case Op::mul:
      return module_[s.b].op == Op::constant ? steps_[s.a] * module_[s.b].number : irregular;
    default: return irregular;
  }
}

std::string CWriter::loaded_vector(const Statement& s) const {
  if (steps_[s.b] == 1)
    return s.dtype == boolean ? "-" + as(boolean, whole_vector(s)) : whole_vector(s);
  return concat(s.dtype == boolean ? "-(" : "(", vector_type(s.dtype), "){",
                prelude_.for_lanes(element(s, lane(s.b))), "}");
}

// Where masks have lanes of 64 bits, comparing again is much quicker than widening a 32-bit
// comparison and narrowing it back.
std::string CWriter::narrow_mask(Reg condition, int depth) const {
  const Statement& s = module_[condition];
  if (is_vector(condition) && depth > 0) {
    if (s.op == Op::invert) return "~" + narrow_mask(s.a, depth - 1);
    if (s.op == Op::both || s.op == Op::either)
      return concat("(", narrow_mask(s.a, depth - 1), token_of(s.op), narrow_mask(s.b, depth - 1),
                    ")");
    if (s.op >= Op::eq && s.op <= Op::le && size_of(module_[s.a].dtype) == 4)
      return concat("(", vector(s.a), token_of(s.op), vector(s.b), ")");
  }
  return as(int32, vector(condition));
}

std::string CWriter::expression(const Statement& s, bool wide) {
  const auto in = [&](Reg reg) { return wide ? vector(reg) : name(reg); };
  const DType operands = module_[s.a].dtype;
  if (calls_helper(s))
    return concat(prelude_.helper_for(s, wide), "(", in(s.a), s.b != 0 ? ", " + in(s.b) : "", ")");
  if (!wide && s.op >= Op::address && s.op < Op::load) return scalar_expression(module_, s);
  switch (s.op) {
    case Op::pointer: return concat("(char *)pointers[", s.number, "]");
    case Op::size: return concat("sizes[", s.number, "]");
    case Op::neg: return "-" + in(s.a);
    case Op::invert: return "~" + in(s.a);
    case Op::select:
      if (!varies(s.a)) return concat(name(s.a), " ? ", in(s.b), " : ", in(s.c));
      return blended(s.dtype, size_of(s.dtype) == 4 ? narrow_mask(s.a) : in(s.a), in(s.b), in(s.c));
    case Op::convert: return as(s.dtype, in(s.a));
    case Op::load: return wide ? loaded_vector(s) : element(s, name(s.b));
    case Op::variable: return wide && prelude_.is_doubled() && s.dtype == float64 ? "{0}" : in(s.a);
    // The edges use an accumulator's first lane.
    case Op::read:
      if (wide && is_paired_sum(s.a)) return "all_wf64(-0.0)";  // the assignment adds to it
      return wide || !is_vector(s.a) ? in(s.a)
                                     : concat(s.dtype == boolean ? "-" : "", name(s.a), "[0]");
    case Op::resize:
      return concat("(char *)host->resize(host, ", s.a != 0 ? name(s.a) : "0", ", ", name(s.b),
                    ")");
    default: break;
  }
  std::string plain = concat(in(s.a), token_of(s.op), in(s.b));
  return s.dtype == boolean && operands != boolean ? as(boolean, plain) : plain;
}

// The lanes are combined pairwise.
void CWriter::print_total(Reg reg, const Statement& s) {
  if (!is_vector(s.a)) return line(type(reg), " ", name(reg), " = ", name(s.a), ";");
  const auto combine = static_cast<Combine>(s.number);
  const std::string x = name(s.a), y = name(reg) + "s";
  if (s.dtype == boolean)
    return line("b8 ", name(reg), " = ",
                combine == Combine::sum || combine == Combine::maximum ? any_lane(x)
                                                                       : "!" + any_lane("~" + x),
                ";");
  line(type(s.a), " ", y, ";");
  const int lanes = is_paired_sum(s.a) ? lanes_ / 2 : lanes_;
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    std::string order;
    for (int i = 0; i < lanes; ++i) order += concat(i > 0 ? ", " : "", x, "[", i ^ distance, "]");
    line(y, " = (", type(s.a), "){", order, "};");
    if (combine <= Combine::product) line(x, combine == Combine::sum ? " += " : " *= ", y, ";");
    else
      line(x, " = ",
           blended(s.dtype,
                   concat("(", x, combine == Combine::maximum ? " > " : " < ", y, ") | (", x,
                          " != ", x, ")"),
                   x, y),
           ";");
  }
  line(type(reg), " ", name(reg), " = ", x, "[0];");
}

void CWriter::print_assignment(const Statement& s) {
  const Statement& variable = module_[s.a];
  if (!is_vector(s.a)) return line(name(s.a), " = ", name(s.b), ";");
  if (in_edges_)
    return line(name(s.a), "[0] = ", variable.dtype == boolean ? "-(int)" : "", name(s.b), ";");
  std::string value = vector(s.b);
  if (repeats_lanes_ && variable.number == static_cast<int>(Lanes::shares))
    value = blended(variable.dtype, "unrepeated_lanes", value,
                    is_paired_sum(s.a) ? "(wf64){0}" : name(s.a));
  if (!is_paired_sum(s.a)) return line(name(s.a), " = ", value, ";");
  line("{ const union { wf64 whole; vf64 halves[2]; } terms = {", value, "}; ", name(s.a),
       " += terms.halves[0] + terms.halves[1]; }");
}

void CWriter::print_store(const Statement& s) {
  const char* sign = s.op == Op::store ? " = " : s.dtype == boolean ? " |= " : " += ";
  const bool skips = repeats_lanes_ && (s.op == Op::store_add || s.number == 1);
  if (!in_vector_loop_) return line(element(s, name(s.b)), sign, name(s.c), ";");
  if (steps_[s.b] != 1)
    return line(prelude_.for_lanes(
        concat(skips ? "if (# >= repeated) " : "", element(s, lane(s.b)), sign, lane(s.c), ";"),
        " "));
  // Along a row, no two lanes share an element.
  std::string value = vector(s.c);
  if (s.op == Op::store_add)
    value = concat("(", loaded_vector(s), s.dtype == boolean ? " | " : " + ", value, ")");
  if (skips) value = blended(s.dtype, "unrepeated_lanes", value, loaded_vector(s));
  line(whole_vector(s), " = ",
       s.dtype == boolean ? concat(prelude_.spelled("as($b8, -"), value, ")") : value, ";");
}

void CWriter::print_check(const Statement& s) {
  const auto checked = [&](const std::string& index) {
    return concat("if (", index, " < ", name(s.b), " || ", index, " >= ", name(s.c),
                  ") return host->bad_index(host, ", s.number, ", ", index, ", ", name(s.c), ");");
  };
  if (!varies(s.a)) return line(checked(name(s.a)));
  line("if (__builtin_expect(any_vlane((", vector(s.a), " < ", name(s.b), ") | (", vector(s.a),
       " >= ", name(s.c), ")), 0)) {");
  line("  const vi64 all = ", vector(s.a), ";");
  line("  for (int i = 0; i < ", lanes_, "; ++i) ", checked("all[i]"));
  line("}");
}

void CWriter::print_library(const Statement& s) {
  std::string words;
  for (const Reg word : module_.lists[s.number])
    words += concat(module_[word].is_pointer ? "(i64)" : "", name(word), ", ");
  line("{ const i64 words[] = {", words, "0}; if (host->library(host, ", s.number,
       ", words)) return 1; }");
}

void CWriter::print_statement(Reg reg, const Statement& s) {
  switch (s.op) {
    case Op::total: return print_total(reg, s);
    case Op::assign: return print_assignment(s);
    case Op::store:
    case Op::store_add: return print_store(s);
    case Op::prefetch:
      return target_.lanes > 1 ? line("__builtin_prefetch(&", element(s, name(s.b)), ");") : void();
    case Op::check_index: return print_check(s);
    case Op::library: return print_library(s);
    case Op::loop:
    case Op::vector_loop: return print_loop(reg, s);
    case Op::repeat: line("for (;;) {"); return print_nested(s.number);
    case Op::leave_unless: return line("if (!", name(s.a), ") break;");
    case Op::branch:
      line("if (", name(s.a), ") {");
      print_nested(s.number);
      line("else {");
      return print_nested(s.number + 1);
    case Op::kernel: return print_kernel(reg, s);
    default: break;
  }
  steps_[reg] = step_of(s);
  const std::string value = expression(s, is_vector(reg));
  line(type(reg), " ", name(reg), " = ", is_tied_[reg] ? prelude_.rounded(value) : value, ";");
  if (s.op == Op::resize) line("if (!", name(reg), " && ", name(s.b), " != 0) return 1;");
}

void CWriter::print_block(std::int64_t block) {
  for (const Reg reg : module_.blocks[block]) print_statement(reg, module_[reg]);
}

std::string print_c(const Module& module, const Target& target, bool exports_entry) {
  return CWriter(module, target).print(exports_entry);
}

}  // namespace lamina::detail::codegen
