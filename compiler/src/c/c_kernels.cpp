// Each kernel is a function, so that threads can call it and the compiler's time stays linear.
// Kernels that differ only in the registers that they are given, as a network's layers do, are one
// function. So are many that differ only in their sizes, as those of a loop over a triangle do.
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

// The registers that the block reads from outside it, in the order of their first use.
void CWriter::find_captures(std::int64_t block, std::set<Reg>& known,
                            std::vector<Reg>& captures) const {
  const auto read = [&](Reg operand) {
    if (module_[operand].op != Op::constant && known.insert(operand).second)
      captures.push_back(operand);
  };
  for (const Reg reg : module_.blocks[block]) {
    const Statement& s = module_[reg];
    known.insert(reg);
    for (const Reg operand : {s.a, s.b, s.c}) read(operand);
    if (s.op == Op::library)
      for (const Reg word : module_.lists[s.number]) read(word);
    for (int i = 0; i < block_count(s); ++i) find_captures(s.number + i, known, captures);
  }
}

void CWriter::print_kernel(Reg reg, const Statement& s) {
  std::set<Reg> known{reg, s.b};
  std::vector<Reg> captures;
  if (module_[s.b].op != Op::constant) captures.push_back(s.b);
  find_captures(s.number, known, captures);
  std::string fields, values, copies;
  for (const Reg each : captures) {
    fields += concat(type(module_[each]), " ", name(each), "; ");
    values += name(each) + ", ";
    copies +=
        concat("  ", type(module_[each]), " const ", name(each), " = in->", name(each), ";\n");
  }
  if (s.b != 0) copies += concat("  const i64 ", name(reg), " = begin / ", name(s.b), ";\n");
  const std::size_t calls_before = std::exchange(kernel_calls_, 0);
  const std::string body = body_of(s.number);  // which defines the kernels that it holds
  const bool holds_kernels = std::exchange(kernel_calls_, calls_before + 1) > 0;
  // '@' stands for its name.
  const auto text_with = [&](const std::string& statements) {
    return renumbered(concat("\nstruct @ { ", fields, "char end; };\n",
                             holds_kernels ? attribute_for(s.number) : "",
                             target_.lanes > 1 ? "__attribute__((noinline)) " : "",
                             "static int @(runtime *host, void *arguments, i64 begin, i64 end) {\n"
                             "  const struct @ *in = (const struct @ *)arguments;\n",
                             copies, statements, "  return 0;\n}\n"));
  };
  const Generalised general = families_.generalised(body, renumbered(body));
  for (std::size_t i = 0; i < general.values.size(); ++i) {
    fields += concat("i64 n", i, "; ");
    values += general.values[i] + ", ";
    copies += concat("  const i64 n", i, " = in->n", i, ";\n");
  }
  const auto [entry, is_new] =
      kernel_numbers_.try_emplace(text_with(general.text), kernel_numbers_.size());
  const std::string id = concat("kernel", entry->second);
  if (is_new)
    for (const char each : entry->first) kernels_ += each == '@' ? id : std::string(1, each);
  line("{ struct ", id, " in = {", values, "0}; if (",
       s.a != 0 ? concat("host->share(host, ", id, ", &in, ", name(s.c), s.b != 0 ? ", -" : ", ",
                         name(s.a), ")")
                : concat(id, "(host, &in, 0, 0)"),
       ") return 1; }");
}

}  // namespace lamina::detail::codegen
