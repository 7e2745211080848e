// What print_c knows as it spells the vector form. Three files share it.
#pragma once

#include <map>
#include <set>

#include "c/c_prelude.h"
#include "c/kernel_families.h"
#include "c/scalar_text.h"
#include "support/messages.h"

namespace lamina::detail::codegen {

class CWriter {
 public:
  CWriter(const Module& module, const Target& target, KernelFamilies& families)
      : module_(module), target_(target), families_(families), prelude_(target) {}

  // `qualifiers` stand before the entry's definition.
  std::string print(bool exports_entry);

 private:
  // These are spelled where they are used, so that a gather by a ramp makes no vector of positions.
  static bool is_spelled_in_place(Op op) {
    return op == Op::splat || op == Op::ramp || op == Op::lane;
  }
  std::string name(Reg reg) {
    return is_spelled_in_place(module_[reg].op) ? vector_expression(module_[reg])
                                                : name_of(module_, reg);
  }
  std::string type(const Statement& s) {
    return s.is_pointer ? "char *" : prelude_.type(s.dtype, s.lanes);
  }
  std::string element(const Statement& s, const std::string& position) {
    return concat("((", c_type(s.dtype), " *)", name(s.a), ")[", position, "]");
  }
  // What a load or a store moves.
  std::string accessed(const Statement& s) {
    return (s.lanes > 1 ? concat("*(", type(s), " *)&") : "") + element(s, name(s.b));
  }
  void line(const auto&... pieces) {
    text_ += std::string(2 * depth_, ' ') + concat(pieces..., "\n");
  }

  // c_printer.cpp
  const char* attribute_for(std::int64_t block) const;
  std::string expression(const Statement& s);
  void print_library(const Statement& s);
  void print_statement(Reg reg, const Statement& s);
  void print_nested(std::int64_t block);
  std::string body_of(std::int64_t block);
  std::string routine_text(const Routine& routine);

  // c_vectors.cpp
  std::string lane_of(Reg vector, const std::string& lane);
  std::string selection(const Statement& s);
  std::string shuffled(const Statement& s);
  std::string table_half(const Statement& s, int half);
  std::string vector_expression(const Statement& s);

  // c_kernels.cpp
  void find_captures(std::int64_t block, std::set<Reg>& known, std::vector<Reg>& captures) const;
  void print_kernel(Reg reg, const Statement& s);

  const Module& module_;
  const Target& target_;
  KernelFamilies& families_;
  Prelude prelude_;
  std::string kernels_, text_;
  std::map<std::string, std::size_t> kernel_numbers_;  // by their text
  std::size_t kernel_calls_ = 0;                       // in the function that is being written
  int depth_ = 0;
};

}  // namespace lamina::detail::codegen
