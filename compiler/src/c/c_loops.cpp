// Loops, and the functions that hold them.
//
// Note [vector loops]. A vector loop whose count is no multiple of the lanes moves its last vector
// back to end with it. That repeats some lanes, which is harmless but for accumulators and stores
// that add; those touch only the `unrepeated_lanes`. So a loop's body is printed once, with no
// scalar tail.
#include "c/c_writer.h"

namespace lamina::detail::codegen {

void CWriter::print_nested(std::int64_t block) {
  ++depth_;
  if (in_vector_loop_) print_vector_body(module_.blocks[block]);
  else print_block(block);
  --depth_;
  line("}");
}

void CWriter::print_scalar_loop(Reg reg, const std::string& begin, const std::string& end,
                                std::int64_t body) {
  steps_[reg] = 0;
  line("for (i64 ", name(reg), " = ", begin, "; ", name(reg), " < ", end, "; ++", name(reg), ") {");
  print_nested(body);
}

void CWriter::print_vector_loop(Reg reg, const Statement& s, const std::string& begin,
                                const std::string& end) {
  steps_[reg] = 1;
  in_vector_loop_ = true;
  repeats_lanes_ =
      has_edges(s) || module_[s.a].op != Op::constant || module_[s.a].number % lanes_ != 0;
  line("for (i64 next = ", begin, "; next < ", end, "; next += ", lanes_, ") {");
  line(
      "  const i64 ", name(reg), " = ",
      repeats_lanes_ ? concat("next + ", lanes_, " > ", end, " ? ", end, " - ", lanes_, " : ") : "",
      "next;");
  if (repeats_lanes_)
    line("  const i64 repeated = next - ", name(reg),
         "; const vi64 unrepeated_lanes = lane_numbers >= repeated;");
  print_nested(s.number);
  in_vector_loop_ = repeats_lanes_ = false;
}

// The iterations keep their order: the first edge, the interior, and the last edge.
void CWriter::print_with_edges(Reg reg, const Statement& s, const std::string& begin,
                               const std::string& end) {
  // In a long loop, a few more scalar iterations keep the vectors aligned.
  std::int64_t head = module_[s.b].number;
  if (module_[s.a].op == Op::constant && module_[s.a].number >= 128 * lanes_)
    head = (head + lanes_ - 1) / lanes_ * lanes_;
  const std::string limit = concat(name(s.a), " - ", name(s.c));
  line("for (int is_first = 1; is_first >= 0; --is_first) {");
  ++depth_;
  line("i64 low = ", begin, " > ", head, " ? ", begin, " : ", head, ", high = ", end, " < ", limit,
       " ? ", end, " : ", limit, ";");
  line("if (high - low < ", lanes_, ") low = high = ", end, ";");
  in_edges_ = true;
  print_scalar_loop(reg, concat("is_first ? ", begin, " : high"),
                    concat("(is_first ? low : ", end, ")"), general_body(s));
  in_edges_ = false;
  line("if (!is_first) break;");
  if (lanes_ == 1) print_scalar_loop(reg, "low", "high", s.number);
  else print_vector_loop(reg, s, "low", "high");
  --depth_;
  line("}");
}

void CWriter::print_loop(Reg reg, const Statement& s) {
  const bool is_shared = std::exchange(next_loop_is_shared_, false);
  const std::string begin = is_shared ? "begin" : "0", end = is_shared ? "end" : name(s.a);
  if (has_edges(s) && lanes_ == target_.lanes) print_with_edges(reg, s, begin, end);
  else if (s.op == Op::loop || lanes_ == 1) print_scalar_loop(reg, begin, end, general_body(s));
  else print_vector_loop(reg, s, begin, end);
}

void CWriter::survey(std::int64_t block, Survey& found) const {
  for (const Reg reg : module_.blocks[block]) {
    const Statement& s = module_[reg];
    found.defined.insert(reg);
    for (const Reg operand : {s.a, s.b, s.c})
      if (module_[operand].op != Op::constant && !found.defined.contains(operand))
        found.used.insert(operand);
    if (!holds_block(s.op)) continue;
    if (found.outer_count == 0) found.outer_count = s.a;
    if (s.op == Op::vector_loop) found.vector_count = s.a;
    survey(s.number, found);
    if (has_edges(s)) survey(general_body(s), found);
  }
}

// Each kernel is a function, so that threads can call it and the compiler's time stays linear.
void CWriter::print_kernel(Reg reg, const Statement& s) {
  Survey found{.defined = {reg}};
  if (module_[s.b].op != Op::constant) found.used.insert(s.b);
  survey(s.number, found);
  std::string fields, values, copies;
  for (const Reg each : found.used) {
    fields += concat(type(each), " ", name(each), "; ");
    values += name(each) + ", ";
    copies += concat("  ", type(each), " const ", name(each), " = in->", name(each), ";\n");
  }
  if (s.b != 0) copies += concat("  const i64 ", name(reg), " = begin / ", name(s.b), ";\n");
  std::string outer = std::exchange(text_, "");
  const std::string id = concat("kernel", reg);
  const int outer_depth = std::exchange(depth_, 1);
  const auto print_version = [&](int lanes, const std::string& opening) {
    lanes_ = lanes;
    next_loop_is_shared_ = s.a != 0;
    line(opening);
    print_nested(s.number);
  };
  const Statement& count = module_[found.vector_count];
  if (count.op == Op::constant || target_.lanes == 1) {
    print_version(count.number >= target_.lanes ? target_.lanes : 1, "{");
  } else {
    print_version(target_.lanes,
                  concat("if (", name(found.vector_count), " >= ", target_.lanes, ") {"));
    print_version(1, "else {");
  }
  kernels_ +=
      concat("\nstruct ", id, " { ", fields, "char end; };\n",
             target_.lanes > 1 ? "__attribute__((noinline)) " : "", "static int ", id,
             "(runtime *host, void *arguments, i64 begin, i64 end) {\n  const struct ", id,
             " *in = (const struct ", id, " *)arguments;\n", copies, text_, "  return 0;\n}\n");
  text_ = std::move(outer);
  depth_ = outer_depth;
  lanes_ = 1;
  line("{ struct ", id, " in = {", values, "0}; if (",
       s.a != 0 ? concat("host->share(host, ", id, ", &in, ", name(found.outer_count),
                         s.b != 0 ? ", -" : ", ", name(s.a), ")")
                : concat(id, "(host, &in, 0, 0)"),
       ") return 1; }");
}

}  // namespace lamina::detail::codegen
