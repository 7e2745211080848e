// The declarations that generated C starts with. It includes no header, which would take longer to
// compile than most programs do.
#pragma once

#include <set>

#include "codegen/target.h"
#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Such as "f64".
std::string c_type(DType dtype);

// Collects the helper functions that the code names.
class Prelude {
 public:
  explicit Prelude(const Target& target);

  // Note [lanes]. A vector has as many lanes as a register has doubles. In a kernel that computes
  // on 32-bit numbers it has twice as many. What follows is for the kind that was last set.
  void set_doubled(bool is_doubled);
  bool is_doubled() const { return is_doubled_; }
  int lanes() const { return target_.lanes * (is_doubled_ ? 2 : 1); }
  // Booleans are held as these integers, with all bits set for true.
  DType mask_dtype() const { return is_doubled_ ? int32 : int64; }
  // The text with "v", or if doubled "w", for each '$'. So "$f32" is the type of a vector.
  std::string spelled(std::string text) const;
  std::string vector_type(DType dtype) const {
    return spelled("$" + c_type(dtype == boolean ? mask_dtype() : dtype));
  }

  // The name of the helper for a function, an integer division or a remainder.
  std::string helper_for(const Statement& statement, bool is_vector);
  // The product as an expression that is never fused. See Note [ties].
  std::string rounded(const std::string& product);
  // `pattern` for each lane, with its number in place of '#', joined by `separator`.
  std::string for_lanes(const std::string& pattern, const char* separator = ", ") const;
  const std::string& text() const { return text_; }

 private:
  void define_vectors();
  std::string any_lane_body() const;
  std::string exponential_body(DType dtype, bool is_tanh);
  std::string scalar_helper(const Statement& statement);
  std::string vector_body(const Statement& statement, const std::string& scalar);

  const Target& target_;
  std::set<std::string> defined_;
  std::string text_;
  bool is_doubled_ = false;
};

}  // namespace lamina::detail::codegen
