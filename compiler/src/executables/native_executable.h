// A lowered program as machine code.
#pragma once

#include "codegen/native_code.h"
#include "executables/lowered_executable.h"

namespace lamina::detail::compiler {

class NativeExecutable final : public LoweredExecutable {
 public:
  NativeExecutable(ProgramPtr program, Lowered&& lowered, codegen::NativeCode code)
      : LoweredExecutable(std::move(program), std::move(lowered), 0), code_(std::move(code)) {
    lowered_.module = {};  // it may be larger than the code
  }

 private:
  int enter(codegen::Runtime& runtime, const Arguments& arguments) const override {
    return code_.entry(&runtime, arguments.pointers, arguments.sizes);
  }

  codegen::NativeCode code_;
};

}  // namespace lamina::detail::compiler
