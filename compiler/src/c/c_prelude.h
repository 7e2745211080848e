// The declarations that generated C starts with. It includes no header, which would take longer to
// compile than most programs do.
#pragma once

#include <lamina/detail/function_ref.h>

#include <set>

#include "codegen/target.h"
#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Such as "f64".
std::string c_type(DType dtype);

inline constexpr const char* always_inline = "static inline __attribute__((always_inline)) ";

// The texts for 0, 1, and so on.
std::string joined(int count, FunctionRef<std::string(int)> text, const char* separator = ", ");

// Collects the types and helper functions that the code names. Each call defines one, if it is new,
// and returns its name.
class Prelude {
 public:
  explicit Prelude(const Target& target);

  // Such as "f32x8". It comes with the macros `all_f32x8(x)` and `lanes_f32x8`, and for integers
  // with an unsigned type, as in "ui32x8".
  std::string type(DType dtype, int lanes);
  // See calls_helper.
  std::string helper_for(const Statement& s);
  // A macro of two vectors and the picks.
  std::string shuffle_for(const Statement& s);
  // A function of the positions and the table's halves.
  std::string look_up_for(const Statement& s);
  std::string mask_of_bytes(const Statement& mask);
  std::string bytes_of_mask(const Statement& mask);
  std::string any_for(const Statement& mask);

  bool has_avx_form(const Statement& s) const { return target_.lanes > 2 && fills_register(s); }
  // A function of as many vectors as `s` takes, for an instruction that ends in "ps" or "pd".
  std::string instruction(const char* stem, const Statement& s, const char* immediate = "");

  // The product as an expression that is never fused. See Note [ties].
  std::string rounded(const std::string& product);
  const std::string& text() const { return text_; }

 private:
  bool fills_register(const Statement& s) const {
    return target_.is_x86 && s.lanes * size_of(s.dtype) >= 16;
  }
  bool is_new(const std::string& name) { return defined_.insert(name).second; }
  std::string inline_helper(const std::string& result, const std::string& name,
                            const std::string& parameters, FunctionRef<std::string()> body);
  std::string vector_function(const std::string& stem, const Statement& s, int arity,
                              FunctionRef<std::string()> body);
  std::string scalar_helper(const Statement& s);
  std::string vector_body(const Statement& s);

  const Target& target_;
  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace lamina::detail::codegen
