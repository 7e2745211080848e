// The declarations that generated C starts with. It includes no header, which would take longer to
// compile than most programs do.
#pragma once

#include <set>

#include "codegen/target.h"
#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// "f64", or for a vector "vf64". A vector of booleans has 64 bits in each lane, all set for true.
std::string c_type(DType dtype, bool is_vector = false);

// Collects the helper functions that the code names.
class Prelude {
 public:
  explicit Prelude(const Target& target);

  // The name of the helper for a function, an integer division or a remainder.
  std::string helper_for(const Statement& statement, bool is_vector);
  // The product as an expression that is never fused. See Note [ties].
  std::string rounded(const std::string& product);
  // `pattern` for each lane, with its number in place of '#', joined by `separator`.
  std::string for_lanes(const std::string& pattern, const char* separator = ", ") const;
  const std::string& text() const { return text_; }

 private:
  std::string scalar_helper(const Statement& statement);
  std::string vector_body(const Statement& statement, const std::string& scalar);

  const Target& target_;
  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace lamina::detail::codegen
