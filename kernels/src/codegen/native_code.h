// From C to machine code, through the system's compiler and the disk cache.
#pragma once

#include <memory>
#include <string>

#include "codegen/entry_point.h"

namespace lamina::detail::codegen {

struct NativeCode {
  EntryPoint entry = nullptr;  // null if it could not be compiled, of which it warns once
  std::shared_ptr<void> library = {};
  bool ran_compiler = false;
};

// Strict code has no fused multiply-add.
NativeCode compile_c(const std::string& source, bool is_strict);

}  // namespace lamina::detail::codegen
