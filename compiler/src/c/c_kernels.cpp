// Each kernel is a function, so that threads can call it and the compiler's time stays linear.
// Kernels that differ only in the registers that they are given, as a network's layers do, are one
// function.
#include <algorithm>

#include "c/c_writer.h"

namespace lamina::detail::codegen {
namespace {

// With the registers numbered in the order in which they appear.
std::string renumbered(const std::string& text) {
  std::map<std::string_view, std::size_t> numbers;
  std::string result;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    const bool may_be_name =
        text[at] == 'r' && (at == 0 || text[at - 1] < 'a' || text[at - 1] > 'z');
    if (may_be_name) end = text.find_first_not_of("0123456789", end);
    if (end == at + 1) result += text[at];
    else
      result += concat(
          "r", numbers.try_emplace(std::string_view(text).substr(at, end - at), numbers.size())
                   .first->second);
  }
  return result;
}

}  // namespace

void CWriter::survey(std::int64_t block, Survey& found) const {
  for (const Reg reg : module_.blocks[block]) {
    const Statement& s = module_[reg];
    found.known.insert(reg);
    for (const Reg operand : {s.a, s.b, s.c})
      if (module_[operand].op != Op::constant && found.known.insert(operand).second)
        found.used.push_back(operand);
    if (!holds_block(s.op)) continue;
    if (found.outer_count == 0) found.outer_count = s.a;
    if (s.op == Op::vector_loop) found.vector_loop = reg;
    survey(s.number, found);
    if (has_edges(s)) survey(general_body(s), found);
  }
}

// Whether its vectors are whole rows of 32-bit numbers. It may add float32 up in float64, which a
// compiler does well enough on pairs of registers.
bool CWriter::has_only_short_numbers(std::int64_t block) {
  const auto is_long = [&](Reg reg) { return varies(reg) && size_of(module_[reg].dtype) == 8; };
  return std::ranges::all_of(module_.blocks[block], [&](Reg reg) {
    const Statement& s = module_[reg];
    if (holds_block(s.op)) {
      steps_[reg] = s.op == Op::vector_loop ? 1 : 0;
      return has_only_short_numbers(s.number);
    }
    if (s.op == Op::load || s.op == Op::store || s.op == Op::store_add) {
      if (varies(s.b) && steps_[s.b] != 1) return false;
      if (s.op != Op::load) return s.dtype != int64;
    }
    if (s.op > Op::total) return s.op != Op::check_index || !varies(s.a);
    steps_[reg] = step_of(s);
    if (!is_vector(reg) || (!is_long(reg) && !is_long(s.a))) return true;
    const bool adds = s.op == Op::add || s.op == Op::load || s.op == Op::read ||
                      (s.op == Op::variable && s.number == static_cast<int>(Lanes::shares) &&
                       module_[s.a].real() == 0);
    return s.op == Op::convert ? is_floating(s.dtype) && is_floating(module_[s.a].dtype)
                               : adds && s.dtype == float64;
  });
}

// See Note [lanes]. A count that is not known is tested when the kernel runs.
int CWriter::lanes_for(const Statement& kernel, const Statement& loop) {
  const std::int64_t count =
      module_[loop.a].op == Op::constant ? module_[loop.a].number : INT64_MAX;
  const int doubled = 2 * target_.lanes;
  if (target_.lanes == 1 || count < target_.lanes) return 1;
  // What a stencil's edges leave must fill a vector too.
  if (count < doubled + (has_edges(loop) ? module_[loop.b].number + module_[loop.c].number : 0))
    return target_.lanes;
  const Block& body = module_.blocks[loop.number];
  lanes_ = doubled;
  const bool has_short_numbers =
      std::ranges::any_of(body, [&](Reg reg) { return size_of(module_[reg].dtype) == 4; });
  return has_short_numbers && has_only_short_numbers(kernel.number) ? doubled : target_.lanes;
}

std::string CWriter::kernel_body(const Statement& kernel, const Survey& found) {
  std::string outer = std::exchange(text_, "");
  const int outer_depth = std::exchange(depth_, 1);
  const auto print_version = [&](int lanes, const std::string& opening) {
    lanes_ = lanes;
    prelude_.set_doubled(lanes > target_.lanes);
    next_loop_is_shared_ = kernel.a != 0;
    line(opening);
    print_nested(kernel.number);
  };
  const Statement& loop = module_[found.vector_loop];
  const int lanes = lanes_for(kernel, loop);
  if (module_[loop.a].op == Op::constant || lanes == 1) {
    print_version(lanes, "{");
  } else {
    print_version(lanes, concat("if (", name(loop.a), " >= ", lanes, ") {"));
    print_version(1, "else {");
  }
  prelude_.set_doubled(false);
  depth_ = outer_depth;
  lanes_ = 1;
  return std::exchange(text_, std::move(outer));
}

void CWriter::print_kernel(Reg reg, const Statement& s) {
  Survey found{.known = {reg, s.b}};
  if (module_[s.b].op != Op::constant) found.used.push_back(s.b);
  survey(s.number, found);
  std::string fields, values, copies;
  for (const Reg each : found.used) {
    fields += concat(type(each), " ", name(each), "; ");
    values += name(each) + ", ";
    copies += concat("  ", type(each), " const ", name(each), " = in->", name(each), ";\n");
  }
  if (s.b != 0) copies += concat("  const i64 ", name(reg), " = begin / ", name(s.b), ";\n");
  // '@' stands for its name.
  const auto [entry, is_new] = kernel_numbers_.try_emplace(
      renumbered(concat("\nstruct @ { ", fields, "char end; };\n",
                        target_.lanes > 1 ? "__attribute__((noinline)) " : "",
                        "static int @(runtime *host, void *arguments, i64 begin, i64 end) {\n"
                        "  const struct @ *in = (const struct @ *)arguments;\n",
                        copies, kernel_body(s, found), "  return 0;\n}\n")),
      kernel_numbers_.size());
  const std::string id = concat("kernel", entry->second);
  if (is_new)
    for (const char each : entry->first) kernels_ += each == '@' ? id : std::string(1, each);
  line("{ struct ", id, " in = {", values, "0}; if (",
       s.a != 0 ? concat("host->share(host, ", id, ", &in, ", name(found.outer_count),
                         s.b != 0 ? ", -" : ", ", name(s.a), ")")
                : concat(id, "(host, &in, 0, 0)"),
       ") return 1; }");
}

}  // namespace lamina::detail::codegen
