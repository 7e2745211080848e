// Loops.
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
    line("  const i64 repeated = next - ", name(reg), "; const ", vector_type(boolean),
         " unrepeated_lanes = ", lane_numbers(boolean), " >= (int)repeated;");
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
  if (has_edges(s) && lanes_ >= target_.lanes) print_with_edges(reg, s, begin, end);
  else if (s.op == Op::loop || lanes_ == 1) print_scalar_loop(reg, begin, end, general_body(s));
  else print_vector_loop(reg, s, begin, end);
}

}  // namespace lamina::detail::codegen
