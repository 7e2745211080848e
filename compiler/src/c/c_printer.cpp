// Statements.
#include "c/c_printer.h"

#include <algorithm>
#include <utility>

#include "c/c_writer.h"
#include "c/ties.h"
#include "loop_ir/verifier.h"
#include "plan/costs.h"
#include "vectors/vectorise.h"

namespace lamina::detail::codegen {
namespace {

// Those of a block that makes calls, with no loop but brief ones and those of more calls.
std::optional<std::size_t> statements_in_list(const Module& module, std::int64_t block) {
  std::size_t count = module.blocks[block].size();
  for (const Reg reg : module.blocks[block]) {
    const Statement& s = module[reg];
    if (!holds_block(s.op) || s.op == Op::kernel) continue;
    const bool is_over_blocks = module[s.a].op == Op::run_end;
    const bool is_brief = module[s.a].op == Op::constant && module[s.a].number <= 1024 &&
                          std::ranges::none_of(module.blocks[s.number], [&](Reg each) {
                            return module[each].op == Op::library;
                          });
    const std::optional<std::size_t> inner = s.op == Op::loop && (is_over_blocks || is_brief)
                                                 ? statements_in_list(module, s.number)
                                                 : std::nullopt;
    if (!inner || (is_brief && *inner > 2 * compiler::costs.most_statements_for_a_call))
      return std::nullopt;
    count += *inner;
  }
  return count;
}

// See Note [ties].
Module with_ties_marked(Module module) {
  const std::vector<bool> is_tied = tied_products(module);
  for (Reg reg = 0; reg < is_tied.size(); ++reg)
    if (is_tied[reg]) module.statements[reg].number = 1;
  return module;
}

}  // namespace

// A network's entry, or its loop over blocks, does little but make many long calls. Optimising it
// would take half of the compiler's time, and gain nothing.
const char* CWriter::attribute_for(std::int64_t block) const {
  const std::size_t kernels = std::ranges::count_if(
      module_.blocks[block], [&](Reg reg) { return module_[reg].op == Op::kernel; });
  const std::size_t calls =
      module_.lists.size() + (kernels >= compiler::costs.fewest_listed_kernels ? kernels : 0);
  const std::optional<std::size_t> count = calls >= compiler::costs.fewest_listed_calls
                                               ? statements_in_list(module_, block)
                                               : std::nullopt;
  if (target_.lanes == 1 || !count || *count > compiler::costs.most_statements_for_a_call * calls)
    return "";
  return R"(#ifdef __clang__
__attribute__((optnone))
#elif defined(__GNUC__)
__attribute__((optimize("O0")))
#endif
)";
}

std::string CWriter::expression(const Statement& s) {
  switch (s.op) {
    case Op::pointer: return concat("(char *)pointers[", s.number, "]");
    case Op::size: return concat("sizes[", s.number, "]");
    case Op::run_begin: return "begin";
    case Op::run_end: return "end";
    case Op::argument: return "x";
    case Op::variable:
    case Op::read: return name(s.a);
    case Op::load: return module_[s.b].lanes > 1 ? vector_expression(s) : accessed(s);
    case Op::resize:
      return concat("(char *)host->resize(host, ", s.a != 0 ? name(s.a) : "0", ", ", name(s.b),
                    ")");
    default: break;
  }
  if (s.lanes > 1 || s.op == Op::any) return vector_expression(s);
  if (calls_helper(s)) prelude_.helper_for(s);
  return scalar_expression(s, [&](Reg reg) { return name(reg); });
}

void CWriter::print_library(const Statement& s) {
  std::string words;
  for (const Reg word : module_.lists[s.number])
    words += concat(module_[word].is_pointer ? "(i64)" : "", name(word), ", ");
  line("{ const i64 words[] = {", words, "0}; if (host->library(host, ", s.number,
       ", words)) return 1; }");
}

void CWriter::print_statement(Reg reg, const Statement& s) {
  if (is_spelled_in_place(s.op)) return;
  switch (s.op) {
    case Op::assign: return line(name(s.a), " = ", name(s.b), ";");
    case Op::store: return line(accessed(s), " = ", name(s.c), ";");
    case Op::store_add:
      return line(accessed(s), s.dtype == boolean ? " |= " : " += ", name(s.c), ";");
    case Op::prefetch: return line("__builtin_prefetch(&", accessed(s), ");");
    case Op::check_index:
      return line("if (", name(s.a), " < ", name(s.b), " || ", name(s.a), " >= ", name(s.c),
                  ") return host->bad_index(host, ", s.number, ", ", name(s.a), ", ", name(s.c),
                  ");");
    case Op::library: return print_library(s);
    case Op::result: return line("return ", name(s.a), ";");
    case Op::loop:
      line("for (i64 ", name(reg), " = ", name(s.b), "; ", name(reg), " < ", name(s.a), "; ",
           name(reg), s.c != 0 ? " += " + name(s.c) : "++", ") {");
      return print_nested(s.number);
    case Op::repeat: line("for (;;) {"); return print_nested(s.number);
    case Op::leave_unless: return line("if (!", name(s.a), ") break;");
    case Op::branch:
      line("if (", s.b != 0 ? concat("__builtin_expect(", name(s.a), ", 0)") : name(s.a), ") {");
      print_nested(s.number);
      if (module_.blocks[s.number + 1].empty()) return;
      line("else {");
      return print_nested(s.number + 1);
    case Op::kernel: return print_kernel(reg, s);
    default: break;
  }
  const std::string value = expression(s);
  line(type(s), " ", name(reg), " = ",
       s.op == Op::mul && s.number == 1 ? prelude_.rounded(value) : value, ";");
  if (s.op == Op::resize) line("if (!", name(reg), " && ", name(s.b), " != 0) return 1;");
}

void CWriter::print_nested(std::int64_t block) {
  ++depth_;
  for (const Reg reg : module_.blocks[block]) print_statement(reg, module_[reg]);
  --depth_;
  line("}");
}

// Of a function of its own, without the braces.
std::string CWriter::body_of(std::int64_t block) {
  std::string outer = std::exchange(text_, "");
  const int outer_depth = std::exchange(depth_, 1);
  for (const Reg reg : module_.blocks[block]) print_statement(reg, module_[reg]);
  depth_ = outer_depth;
  return std::exchange(text_, std::move(outer));
}

std::string CWriter::routine_text(const Routine& routine) {
  const std::string vector = type(module_[module_.blocks[routine.block][0]]);
  return concat("\n", always_inline, vector, " ", routine.name, "(", vector, " x) {\n",
                body_of(routine.block), "}\n");
}

std::string CWriter::print(bool exports_entry) {
  std::string routines;
  for (const Routine& routine : module_.routines) routines += routine_text(routine);
  const std::string entry = body_of(0);
  return concat(prelude_.text(), routines, kernels_, "\n",
                exports_entry ? attribute_for(0) : "static ", "int ", entry_name,
                "(runtime *host, void *const *pointers, const i64 *sizes) {\n", entry,
                "  return 0;\n}\n");
}

std::string print_c(const Module& module, const Target& target, bool exports_entry) {
  const Module vectors = vectorise(with_ties_marked(module), target);
  verify(vectors);
  KernelFamilies families;
  const auto printed = [&] { return CWriter(vectors, target, families).print(exports_entry); };
  std::string text = printed();
  return families.finish_counting() ? printed() : std::move(text);
}

}  // namespace lamina::detail::codegen
