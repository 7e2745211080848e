// What print_c knows as it writes. Four files share it.
#pragma once

#include <map>
#include <set>

#include "c/c_bundles.h"
#include "c/c_prelude.h"
#include "c/rare_sides.h"
#include "c/scalar_text.h"
#include "c/ties.h"
#include "support/messages.h"

namespace lamina::detail::codegen {

class CWriter {
 public:
  CWriter(const Module& module, const Target& target)
      : module_(module),
        target_(target),
        prelude_(target),
        steps_(module.statements.size()),
        is_moved_(module.statements.size()),
        is_tied_(tied_products(module)) {}

  std::string print(bool exports_entry);

 private:
  // A register in a vector loop is a vector, or a scalar to which each next lane adds its step.
  static constexpr std::int64_t irregular = INT64_MIN;

  bool is_vector(Reg reg) const { return steps_[reg] == irregular; }
  bool varies(Reg reg) const { return steps_[reg] != 0; }
  // In a doubled kernel, a float64 sum takes two lanes' terms into each of its own. A vector that
  // is wider than a register would be kept in memory.
  bool is_paired_sum(Reg reg) const {
    return prelude_.is_doubled() && is_vector(reg) && module_[reg].op == Op::variable &&
           module_[reg].dtype == float64;
  }
  std::string type(Reg reg) const {
    if (is_paired_sum(reg)) return "vf64";
    const DType dtype = module_[reg].dtype;
    return module_[reg].is_pointer ? "char *" : is_vector(reg) ? vector_type(dtype) : c_type(dtype);
  }
  std::string vector_type(DType dtype) const { return prelude_.vector_type(dtype); }
  std::string as(DType dtype, const std::string& vector) const {
    return concat("as(", vector_type(dtype), ", ", vector, ")");
  }
  std::string lane_numbers(DType dtype) const {
    return concat(prelude_.spelled("$lanes("), vector_type(dtype), ")");
  }
  std::string any_lane(const std::string& mask) const {
    return concat(prelude_.spelled("any_$lane("), mask, ")");
  }
  std::string name(Reg reg) const { return name_of(module_, reg); }
  std::string vector(Reg reg) const {
    if (is_vector(reg)) return name(reg);
    if (varies(reg))
      return concat("(", name(reg), " + ", lane_numbers(int64), " * ", steps_[reg], "LL)");
    const DType dtype = module_[reg].dtype;
    return concat("all_", vector_type(dtype), dtype == boolean ? "(-(int)" : "(", name(reg), ")");
  }
  // With '#' for the lane's number.
  std::string lane(Reg reg) const {
    if (is_vector(reg)) return concat(module_[reg].dtype == boolean ? "-" : "", name(reg), "[#]");
    return varies(reg) ? concat(name(reg), " + # * ", steps_[reg], "LL") : name(reg);
  }
  std::string narrow_mask(Reg condition, int depth = 3) const;
  std::string blended(DType dtype, const std::string& mask, const std::string& a,
                      const std::string& b) const {
    const DType bits = dtype == boolean      ? prelude_.mask_dtype()
                       : size_of(dtype) == 4 ? int32
                                             : int64;
    return concat("blend(", vector_type(dtype), ", ", vector_type(bits), ", ", as(bits, mask), ", ",
                  a, ", ", b, ")");
  }
  std::string element(const Statement& s, const std::string& offset) const {
    return concat("((", c_type(s.dtype), " *)", name(s.a), ")[", offset, "]");
  }
  std::string whole_vector(const Statement& s) const {
    return concat(prelude_.spelled("*($"), c_type(s.dtype), " *)&", element(s, name(s.b)));
  }
  void line(const auto&... pieces) {
    text_ += std::string(2 * depth_, ' ') + concat(pieces..., "\n");
  }

  struct Survey {
    std::set<Reg> known;
    std::vector<Reg> used = {};  // from outside, in the order of their first use
    Reg outer_count = 0, vector_loop = 0;
  };

  // c_printer.cpp
  std::int64_t step_of(const Statement& s) const;
  std::string loaded_vector(const Statement& s) const;
  std::string expression(const Statement& s, bool wide);
  void print_total(Reg reg, const Statement& s);
  void print_assignment(const Statement& s);
  void print_store(const Statement& s);
  void print_check(const Statement& s);
  void print_library(const Statement& s);
  void print_statement(Reg reg, const Statement& s);
  void print_block(std::int64_t block);

  // c_loops.cpp
  void print_nested(std::int64_t block);
  void print_scalar_loop(Reg reg, const std::string& begin, const std::string& end,
                         std::int64_t body);
  void print_vector_loop(Reg reg, const Statement& s, const std::string& begin,
                         const std::string& end);
  void print_with_edges(Reg reg, const Statement& s, const std::string& begin,
                        const std::string& end);
  void print_loop(Reg reg, const Statement& s);

  // c_kernels.cpp
  void survey(std::int64_t block, Survey& found) const;
  bool has_only_short_numbers(std::int64_t block);
  int lanes_for(const Statement& kernel, const Statement& loop);
  std::string kernel_body(const Statement& kernel, const Survey& found);
  void print_kernel(Reg reg, const Statement& s);

  // c_bundles.cpp
  void print_shuffled(const Bundle& bundle, int start, int count);
  void print_bundle(const Bundle& bundle);
  void print_rare_side(Reg select, const Block& side);
  void print_vector_body(const Block& block);

  const Module& module_;
  const Target& target_;
  const std::vector<std::uint32_t> readers_ = count_readers(module_);
  Prelude prelude_;
  std::vector<std::int64_t> steps_;
  std::vector<bool> is_moved_;  // by a bundle
  std::vector<bool> is_tied_;
  std::string kernels_, text_;
  std::map<std::string, std::size_t> kernel_numbers_;  // by their text
  int depth_ = 1, lanes_ = 1;
  bool in_vector_loop_ = false, in_edges_ = false, repeats_lanes_ = false,
       next_loop_is_shared_ = false;
};

}  // namespace lamina::detail::codegen
