// What libFuzzer needs to know of each parser that reads users' input.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamina::test {

struct Parser {
  std::string_view name;
  std::vector<std::string> (*seeds)();
  // It may refuse the input with the errors that it documents. Any other exception is a failure.
  void (*read)(std::string_view input);
};

extern const Parser npy_parser, safetensors_parser, einsum_parser;

// Ends the process if what was read breaks a promise.
void expect(bool holds, const char* promise);

}  // namespace lamina::test
