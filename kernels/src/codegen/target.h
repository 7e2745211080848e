// The machine that generated C is for.
#pragma once

#include <string>
#include <vector>

namespace lamina::detail::codegen {

struct Target {
  int lanes = 1;  // how many doubles a vector register holds
  bool is_x86 = false;
  bool has_libmvec = false;
  std::vector<std::string> flags = {};
};

// This processor, or as much of it as LAMINA_ISA allows.
const Target& host_target();

}  // namespace lamina::detail::codegen
