// Note [vector loops]. A vector loop whose count is no multiple of the lanes moves its last vector
// back to end with it. That repeats some lanes, which is harmless but for accumulators and stores
// that add; those skip the lanes that are not `fresh`. So a loop's body is printed once, with no
// scalar tail.
#include "codegen/c_printer.h"

#include <algorithm>
#include <map>

#include "codegen/c_bundles.h"
#include "codegen/c_prelude.h"
#include "codegen/scalar_text.h"
#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

class Printer {
 public:
  Printer(const Module& module, const Target& target)
      : module_(module),
        target_(target),
        prelude_(target),
        steps_(module.statements.size()),
        is_moved_(module.statements.size()) {}

  std::string print(bool exports_entry) {
    print_block(0);
    return concat(prelude_.text(), kernels_, "\n", exports_entry ? "" : "static ", "int ",
                  entry_name, "(runtime *host, void *const *pointers, const i64 *sizes) {\n", text_,
                  "  return 0;\n}\n");
  }

 private:
  // A register in a vector loop is a vector, or a scalar to which each next lane adds its step.
  static constexpr std::int64_t irregular = INT64_MIN;

  bool is_vector(Reg reg) const { return steps_[reg] == irregular; }
  bool varies(Reg reg) const { return steps_[reg] != 0; }
  std::string type(Reg reg) const {
    return module_[reg].is_pointer ? "char *" : c_type(module_[reg].dtype, is_vector(reg));
  }
  std::string name(Reg reg) const { return name_of(module_, reg); }
  std::string vector(Reg reg) const {
    if (is_vector(reg)) return name(reg);
    if (varies(reg)) return concat("(", name(reg), " + lane_numbers * ", steps_[reg], "LL)");
    const DType dtype = module_[reg].dtype;
    return dtype == boolean ? concat("all_i64(-(i64)", name(reg), ")")
                            : concat("all_", c_type(dtype), "(", name(reg), ")");
  }
  // With '#' for the lane's number.
  std::string lane(Reg reg) const {
    if (is_vector(reg)) return concat(module_[reg].dtype == boolean ? "-" : "", name(reg), "[#]");
    return varies(reg) ? concat(name(reg), " + # * ", steps_[reg], "LL") : name(reg);
  }
  static std::string blended(DType dtype, const std::string& mask, const std::string& a,
                             const std::string& b) {
    return concat("blend(", c_type(dtype, true),
                  size_of(dtype) == 4 ? concat(", vi32, as(vi32, ", mask, "), ")
                                      : concat(", vi64, ", mask, ", "),
                  a, ", ", b, ")");
  }
  std::string element(const Statement& s, const std::string& offset) const {
    return concat("((", c_type(s.dtype), " *)", name(s.a), ")[", offset, "]");
  }
  std::string whole_vector(const Statement& s) const {
    return concat("*(v", c_type(s.dtype), " *)&", element(s, name(s.b)));
  }
  void line(const auto&... pieces) {
    text_ += std::string(2 * depth_, ' ') + concat(pieces..., "\n");
  }

  std::int64_t step_of(const Statement& s) const {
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

  std::string loaded_vector(const Statement& s) const {
    if (steps_[s.b] == 1)
      return s.dtype == boolean ? concat("-as(vi64, ", whole_vector(s), ")") : whole_vector(s);
    return concat(s.dtype == boolean ? "-(" : "(", c_type(s.dtype, true), "){",
                  prelude_.for_lanes(element(s, lane(s.b))), "}");
  }

  std::string expression(const Statement& s, bool wide) {
    const auto in = [&](Reg reg) { return wide ? vector(reg) : name(reg); };
    const DType operands = module_[s.a].dtype;
    if (calls_helper(s))
      return concat(prelude_.helper_for(s, wide), "(", in(s.a), s.b != 0 ? ", " + in(s.b) : "",
                    ")");
    if (!wide && s.op >= Op::address && s.op < Op::load) return scalar_expression(module_, s);
    switch (s.op) {
      case Op::pointer: return concat("(char *)pointers[", s.number, "]");
      case Op::size: return concat("sizes[", s.number, "]");
      case Op::neg: return "-" + in(s.a);
      case Op::invert: return "~" + in(s.a);
      case Op::select:
        return varies(s.a) ? blended(s.dtype, in(s.a), in(s.b), in(s.c))
                           : concat(name(s.a), " ? ", in(s.b), " : ", in(s.c));
      case Op::convert: return concat("as(", c_type(s.dtype, true), ", ", in(s.a), ")");
      case Op::load: return wide ? loaded_vector(s) : element(s, name(s.b));
      case Op::variable: return in(s.a);
      // The edges use an accumulator's first lane.
      case Op::read:
        return wide || !is_vector(s.a) ? in(s.a)
                                       : concat(s.dtype == boolean ? "-" : "", name(s.a), "[0]");
      case Op::resize:
        return concat("(char *)host->resize(host, ", s.a != 0 ? name(s.a) : "0", ", ", name(s.b),
                      ")");
      default: break;
    }
    std::string plain = concat(in(s.a), token_of(s.op), in(s.b));
    return s.dtype == boolean && operands != boolean ? concat("as(vi64, ", plain, ")") : plain;
  }

  // The lanes are combined pairwise.
  void print_total(Reg reg, const Statement& s) {
    if (!is_vector(s.a)) return line(type(reg), " ", name(reg), " = ", name(s.a), ";");
    const auto combine = static_cast<Combine>(s.number);
    const std::string x = name(s.a), y = name(reg) + "s";
    if (s.dtype == boolean)
      return line("b8 ", name(reg),
                  combine == Combine::sum || combine == Combine::maximum ? " = any_lane("
                                                                         : " = !any_lane(~",
                  x, ");");
    line(type(s.a), " ", y, ";");
    for (int distance = lanes_ / 2; distance > 0; distance /= 2) {
      std::string order;
      for (int i = 0; i < lanes_; ++i)
        order += concat(i > 0 ? ", " : "", x, "[", i ^ distance, "]");
      line(y, " = (", type(s.a), "){", order, "};");
      if (combine <= Combine::product) line(x, combine == Combine::sum ? " += " : " *= ", y, ";");
      else
        line(x, " = ",
             blended(s.dtype,
                     concat("as(vi64, (", x, combine == Combine::maximum ? " > " : " < ", y,
                            ") | (", x, " != ", x, "))"),
                     x, y),
             ";");
    }
    line(type(reg), " ", name(reg), " = ", x, "[0];");
  }

  void print_store(const Statement& s) {
    const char* sign = s.op == Op::store ? " = " : s.dtype == boolean ? " |= " : " += ";
    const bool skips = repeats_lanes_ && (s.op == Op::store_add || s.number == 1);
    if (!in_vector_loop_) return line(element(s, name(s.b)), sign, name(s.c), ";");
    if (steps_[s.b] != 1 || s.op == Op::store_add)
      return line(prelude_.for_lanes(
          concat(skips ? "if (# >= repeated) " : "", element(s, lane(s.b)), sign, lane(s.c), ";"),
          " "));
    const std::string value =
        skips ? blended(s.dtype, "fresh", vector(s.c), loaded_vector(s)) : vector(s.c);
    line(whole_vector(s), " = ", s.dtype == boolean ? concat("as(vb8, -", value, ")") : value, ";");
  }

  void print_check(const Statement& s) {
    const auto checked = [&](const std::string& index) {
      return concat("if (", index, " < ", name(s.b), " || ", index, " >= ", name(s.c),
                    ") return host->bad_index(host, ", s.number, ", ", index, ", ", name(s.c),
                    ");");
    };
    if (!varies(s.a)) return line(checked(name(s.a)));
    line("if (__builtin_expect(any_lane((", vector(s.a), " < ", name(s.b), ") | (", vector(s.a),
         " >= ", name(s.c), ")), 0)) {");
    line("  const vi64 all = ", vector(s.a), ";");
    line("  for (int i = 0; i < ", lanes_, "; ++i) ", checked("all[i]"));
    line("}");
  }

  void print_nested(std::int64_t block) {
    ++depth_;
    if (in_vector_loop_) print_vector_body(module_.blocks[block]);
    else print_block(block);
    --depth_;
    line("}");
  }

  void print_scalar_loop(Reg reg, const std::string& begin, const std::string& end,
                         std::int64_t body) {
    steps_[reg] = 0;
    line("for (i64 ", name(reg), " = ", begin, "; ", name(reg), " < ", end, "; ++", name(reg),
         ") {");
    print_nested(body);
  }

  void print_vector_loop(Reg reg, const Statement& s, const std::string& begin,
                         const std::string& end) {
    steps_[reg] = 1;
    in_vector_loop_ = true;
    repeats_lanes_ =
        has_edges(s) || module_[s.a].op != Op::constant || module_[s.a].number % lanes_ != 0;
    line("for (i64 next = ", begin, "; next < ", end, "; next += ", lanes_, ") {");
    line("  const i64 ", name(reg), " = ",
         repeats_lanes_ ? concat("next + ", lanes_, " > ", end, " ? ", end, " - ", lanes_, " : ")
                        : "",
         "next;");
    if (repeats_lanes_)
      line("  const i64 repeated = next - ", name(reg),
           "; const vi64 fresh = lane_numbers >= repeated;");
    print_nested(s.number);
    in_vector_loop_ = repeats_lanes_ = false;
  }

  // The iterations keep their order: the first edge, the interior, and the last edge.
  void print_with_edges(Reg reg, const Statement& s, const std::string& begin,
                        const std::string& end) {
    // In a long loop, a few more scalar iterations keep the vectors aligned.
    std::int64_t head = module_[s.b].number;
    if (module_[s.a].op == Op::constant && module_[s.a].number >= 128 * lanes_)
      head = (head + lanes_ - 1) / lanes_ * lanes_;
    const std::string limit = concat(name(s.a), " - ", name(s.c));
    line("for (int is_first = 1; is_first >= 0; --is_first) {");
    ++depth_;
    line("i64 low = ", begin, " > ", head, " ? ", begin, " : ", head, ", high = ", end, " < ",
         limit, " ? ", end, " : ", limit, ";");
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

  void print_loop(Reg reg, const Statement& s) {
    const bool is_shared = std::exchange(next_loop_is_shared_, false);
    const std::string begin = is_shared ? "begin" : "0", end = is_shared ? "end" : name(s.a);
    if (has_edges(s) && lanes_ == target_.lanes) print_with_edges(reg, s, begin, end);
    else if (s.op == Op::loop || lanes_ == 1) print_scalar_loop(reg, begin, end, general_body(s));
    else print_vector_loop(reg, s, begin, end);
  }

  // Moves `count` of a bundle's elements from `start` on. The vectors in memory are each lane's
  // part of its row or, if there are fewer than lanes, all the rows end to end.
  void print_shuffled(const Bundle& bundle, int start, int count) {
    const Statement& s = module_[bundle.accesses[0]];
    const bool loads = s.op == Op::load;
    const std::string vector_type = c_type(s.dtype, true);
    const auto in_memory = [&](int i) {
      std::string row =
          count < lanes_ ? concat(name(bundle.base), " + ", i * lanes_) : lane(bundle.base);
      std::ranges::replace(row, '#', static_cast<char>('0' + i));
      return concat("*(", vector_type, " *)&",
                    element(s, concat(row, " + ", bundle.first + start, "LL")));
    };
    std::string before, after;
    for (int i = 0; i < count; ++i) {
      const Reg access = bundle.accesses[start + i];
      if (loads && !is_moved_[access]) line(vector_type, " ", name(access), ";");
      is_moved_[access] = true;
      before += concat("from[", i, "] = ", loads ? in_memory(i) : vector(module_[access].c), "; ");
      after += concat(loads ? name(access) : in_memory(i), " = to[", i, "]; ");
    }
    const Shuffles shuffles(s.dtype, lanes_);
    line(
        "{ ", vector_type, " from[", count, "], to[", count, "]; ", before,
        count < lanes_ ? shuffles.between_rows_and_columns(count, loads) : shuffles.transposition(),
        after, "}");
  }

  // See Note [bundles]. It leaves out what is as quick a lane at a time.
  void print_bundle(const Bundle& bundle) {
    const std::int64_t step = steps_[bundle.base];
    const int width = static_cast<int>(bundle.accesses.size());
    const bool has_own_rows =
        step >= width || (step == irregular && module_[bundle.accesses[0]].op == Op::load);
    if (!has_own_rows) return;
    if (width < lanes_) return step == width ? print_shuffled(bundle, 0, width) : void();
    for (int start = 0; start + lanes_ <= width; start += lanes_)
      print_shuffled(bundle, start, lanes_);
    if (width % lanes_ > 2) print_shuffled(bundle, width - lanes_, lanes_);
  }

  // A bundle of loads is made at the first of them, and one of stores at the last.
  void print_vector_body(const Block& block) {
    std::map<Reg, Bundle> bundles;
    std::map<Reg, bool> waits;
    for (Bundle& bundle : find_bundles(module_, block)) {
      const bool loads = module_[bundle.accesses[0]].op == Op::load;
      for (const Reg access : bundle.accesses) waits[access] = !loads;
      const Reg place =
          loads ? std::ranges::min(bundle.accesses) : std::ranges::max(bundle.accesses);
      bundles.emplace(place, std::move(bundle));
    }
    for (const Reg reg : block) is_moved_[reg] = false;
    for (const Reg reg : block) {
      if (const auto found = bundles.find(reg); found != bundles.end()) {
        print_bundle(found->second);
        for (const Reg access : found->second.accesses)
          if (waits[access] && !is_moved_[access]) print_statement(access, module_[access]);
      }
      if (is_moved_[reg]) steps_[reg] = irregular;
      else if (!waits[reg]) print_statement(reg, module_[reg]);
    }
  }

  struct Survey {
    std::set<Reg> defined, used = {};
    Reg outer_count = 0, vector_count = 0;
  };
  void survey(std::int64_t block, Survey& found) const {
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
  void print_kernel(Reg reg, const Statement& s) {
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

  void print_library(const Statement& s) {
    std::string words;
    for (const Reg word : module_.lists[s.number])
      words += concat(module_[word].is_pointer ? "(i64)" : "", name(word), ", ");
    line("{ const i64 words[] = {", words, "0}; if (host->library(host, ", s.number,
         ", words)) return 1; }");
  }

  void print_statement(Reg reg, const Statement& s) {
    switch (s.op) {
      case Op::total: return print_total(reg, s);
      case Op::assign:
        if (!is_vector(s.a)) return line(name(s.a), " = ", name(s.b), ";");
        if (in_edges_)
          return line(name(s.a), "[0] = ", module_[s.a].dtype == boolean ? "-(i64)" : "", name(s.b),
                      ";");
        return line(name(s.a), " = ",
                    repeats_lanes_ && module_[s.a].number == static_cast<int>(Lanes::shares)
                        ? blended(module_[s.a].dtype, "fresh", vector(s.b), name(s.a))
                        : vector(s.b),
                    ";");
      case Op::store:
      case Op::store_add: return print_store(s);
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
    line(type(reg), " ", name(reg), " = ", expression(s, is_vector(reg)), ";");
    if (s.op == Op::resize) line("if (!", name(reg), " && ", name(s.b), " != 0) return 1;");
  }

  void print_block(std::int64_t block) {
    for (const Reg reg : module_.blocks[block]) print_statement(reg, module_[reg]);
  }

  const Module& module_;
  const Target& target_;
  Prelude prelude_;
  std::vector<std::int64_t> steps_;
  std::vector<bool> is_moved_;  // by a bundle
  std::string kernels_, text_;
  int depth_ = 1, lanes_ = 1;
  bool in_vector_loop_ = false, in_edges_ = false, repeats_lanes_ = false,
       next_loop_is_shared_ = false;
};

}  // namespace

std::string print_c(const Module& module, const Target& target, bool exports_entry) {
  return Printer(module, target).print(exports_entry);
}

}  // namespace lamina::detail::codegen
