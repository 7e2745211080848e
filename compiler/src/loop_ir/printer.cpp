#include "loop_ir/printer.h"

#include <stdexcept>

#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

constexpr const char* op_names[] = {"constant",
                                    "pointer",
                                    "size",
                                    "address",
                                    "buffer",
                                    "add",
                                    "sub",
                                    "mul",
                                    "neg",
                                    "div",
                                    "mod",
                                    "bits_and",
                                    "bits_xor",
                                    "shift_right",
                                    "mul_words",
                                    "eq",
                                    "ne",
                                    "lt",
                                    "le",
                                    "both",
                                    "either",
                                    "invert",
                                    "select",
                                    "convert",
                                    "function",
                                    "shift_left",
                                    "reinterpret",
                                    "scale",
                                    "exponent",
                                    "mantissa",
                                    "look_up",
                                    "call",
                                    "argument",
                                    "splat",
                                    "ramp",
                                    "lane",
                                    "with_first_lane",
                                    "shuffle",
                                    "widen",
                                    "narrow",
                                    "any",
                                    "run_begin",
                                    "run_end",
                                    "load",
                                    "variable",
                                    "read",
                                    "total",
                                    "assign",
                                    "store",
                                    "store_add",
                                    "prefetch",
                                    "check_index",
                                    "resize",
                                    "library",
                                    "result",
                                    "loop",
                                    "vector_loop",
                                    "repeat",
                                    "leave_unless",
                                    "branch",
                                    "kernel"};
static_assert(std::size(op_names) == static_cast<std::size_t>(Op::kernel) + 1);
constexpr const char* lanes_names[] = {"", ", a share in each lane", ", one in each lane"};
constexpr const char* combine_names[] = {"sum", "product", "maximum", "minimum"};

// The verifier prints what it refuses, so no number here is trusted.
template <class Table>
const auto* entry_of(const Table& table, std::int64_t number) {
  return number >= 0 && number < std::ssize(table) ? &table[number] : nullptr;
}

template <class Table>
std::string name_in(const Table& names, std::int64_t number) {
  return entry_of(names, number) ? names[number] : "?";
}

std::string operand_text(const Module& module, Reg reg) {
  const Statement* s = entry_of(module.statements, reg);
  if (reg == 0 || !s || s->op != Op::constant) return concat("%", reg);
  if (s->dtype == boolean) return s->number != 0 ? "true" : "false";
  return is_floating(s->dtype) ? concat(s->real()) : concat(s->number);
}

std::string list_text(const Module& module, const std::vector<Reg>& regs) {
  std::string text;
  for (const Reg reg : regs)
    if (reg != 0) text += (text.empty() ? "" : ", ") + operand_text(module, reg);
  return text;
}

std::string picks_text(const Module& module, std::int64_t table) {
  if (!entry_of(module.tables, table)) return " ?";
  std::string text;
  for (const std::int64_t pick : module.tables[table]) text += concat(" ", pick);
  return text;
}

// What follows the statement's name.
std::string operands_text(const Module& module, const Statement& s) {
  const std::string a = operand_text(module, s.a), b = operand_text(module, s.b),
                    c = operand_text(module, s.c);
  std::string all = list_text(module, {s.a, s.b, s.c}), element = concat(a, "[", b, "]");
  switch (s.op) {
    case Op::pointer:
    case Op::size: return concat(s.number);
    case Op::buffer: return concat("of ", s.number, " bytes at ", a, " + ", b);
    case Op::function: {
      const Function* function = entry_of(functions(), s.number);
      return concat(function ? function->name : "?", "(", all, ")");
    }
    case Op::mul: return all + (s.number == 1 ? ", rounded" : "");
    case Op::call: {
      const Routine* routine = entry_of(module.routines, s.number);
      return concat(routine ? routine->name : "?", "(", all, ")");
    }
    case Op::look_up: return concat(a, " in table ", s.number);
    case Op::ramp: return concat("from ", a, " by ", s.number);
    case Op::shuffle: return concat(all, ", lanes", picks_text(module, s.number));
    case Op::widen: return concat("half ", s.number, " of ", a);
    case Op::load:
    case Op::prefetch: return element;
    case Op::variable: return a + name_in(lanes_names, s.number);
    case Op::total: return concat(name_in(combine_names, s.number), " of ", a);
    case Op::store:
    case Op::store_add: return concat(element, ", ", c, s.number == 1 ? ", once" : "");
    case Op::check_index: return concat(b, " <= ", a, " < ", c);
    case Op::library: {
      const std::vector<Reg>* words = entry_of(module.lists, s.number);
      return concat(s.number, "(", words ? list_text(module, *words) : "?", ")");
    }
    case Op::branch: return a + (s.b != 0 ? ", seldom" : "");
    case Op::loop:
      return concat(s.b != 0 ? concat("from ", b, " to ") : "", a, s.c != 0 ? " by " + c : "");
    case Op::vector_loop:
      return has_edges(s) ? concat(a, ", but for the first ", b, " and last ", c) : a;
    case Op::kernel:
      return s.a == 0 ? "" : concat("on threads, in runs of ", a, s.b == 0 ? " or more" : "");
    default: return all;
  }
}

void print_block(const Module& module, std::int64_t block, const std::string& indent,
                 std::vector<bool>& is_printed, std::string& text) {
  if (!entry_of(module.blocks, block) || is_printed[block]) return;
  is_printed[block] = true;
  for (const Reg reg : module.blocks[block]) {
    text += concat(indent, to_string(module, reg), "\n");
    const Statement* s = entry_of(module.statements, reg);
    for (int i = 0; s && i < block_count(*s); ++i) {
      if (i == 1 && entry_of(module.blocks, s->number + 1) && module.blocks[s->number + 1].empty())
        break;
      if (i == 1) text += indent + (s->op == Op::branch ? "else:\n" : "edges:\n");
      print_block(module, s->number + i, indent + "  ", is_printed, text);
    }
  }
}

}  // namespace

std::string to_string(const Module& module, Reg reg) {
  if (!entry_of(module.statements, reg)) return concat("%", reg, " = ?");
  const Statement& s = module[reg];
  std::string text;
  if (s.is_pointer) text = concat("%", reg, ": pointer = ");
  else if (s.op <= Op::total)
    text = concat("%", reg, ": ", s.dtype, s.lanes > 1 ? concat(" x ", int{s.lanes}) : "", " = ");
  else if (s.op == Op::loop || s.op == Op::vector_loop || (s.op == Op::kernel && s.b != 0))
    text = concat("%", reg, " = ");
  const std::string operands = operands_text(module, s);
  return concat(text, op_names[static_cast<int>(s.op)], operands.empty() ? "" : " ", operands,
                holds_block(s.op) ? ":" : "");
}

std::string to_string(const Module& module) {
  std::string text;
  std::vector<bool> is_printed(module.blocks.size());
  for (const Routine& routine : module.routines) {
    text += concat("routine ", routine.name, ":\n");
    print_block(module, routine.block, "  ", is_printed, text);
  }
  print_block(module, 0, "", is_printed, text);
  return text;
}

void throw_compiler_fault(const Module& module, Reg reg, const std::string& problem) {
  throw std::logic_error(concat("lamina: a fault in jit's compiler: ",
                                reg != 0 ? concat("`", to_string(module, reg), "` ") : "", problem,
                                ", in\n", to_string(module)));
}

}  // namespace lamina::detail::codegen
