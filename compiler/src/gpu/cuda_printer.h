// The loop IR as CUDA C++ that includes no header. Nothing in it comes from the user but numbers.
//
// It takes scalar statements and perfect loop nests whose iterations are independent. Each nest is
// a kernel, which first computes again the scalars that it needs; so no memory may be written
// twice.
#pragma once

#include <optional>
#include <string>

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// One of the 8-byte words that are each kernel's argument.
struct CudaWord {
  enum class Kind : std::uint8_t {
    fault,    // always the first: where to report a bad index
    pointer,  // argument `number`, or its one element if it is passed by value
    size,     // argument `number`
    scratch,  // the memory that the `resize` in register `number` asks for
    caller    // the name to report for check `number`
  };
  Kind kind;
  std::int64_t number = 0;
};

struct CudaProgram {
  std::string source;
  std::vector<CudaWord> words;
  // For each kernel, the registers whose product is its number of items.
  std::vector<std::vector<Reg>> counts;
};

// `by_value` has a flag for each of the first pointer arguments. Empty if the module has another
// form, or needs too many words.
std::optional<CudaProgram> print_cuda(const Module& module, const std::vector<bool>& by_value);

// The value of a register that depends on sizes alone.
std::int64_t size_value(const Module& module, Reg reg, const std::int64_t* sizes);

}  // namespace lamina::detail::codegen
