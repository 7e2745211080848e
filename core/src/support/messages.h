// Error messages. Each opens with the name of the operator that the user called.
#pragma once

#include <lamina/tensor.h>

#include <string>
#include <string_view>

#include "support/provenance.h"

namespace lamina::detail {

// One piece of a message. Formatting is out of line, so that a check costs its caller little code.
struct Text {
  Text(const char* words);
  Text(std::string_view words);
  Text(const std::string& words);
  Text(std::integral auto number) : Text(std::to_string(number)) {}
  Text(char letter);
  Text(double number);
  Text(Dim extent);
  Text(const Shape& shape);
  Text(DType dtype);
  Text(Device device);
  ~Text();

  std::string text;
};

std::string join(std::initializer_list<Text> pieces);
std::string with_caller(const char* caller, std::initializer_list<Text> pieces);

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  return join({Text(pieces)...});
}

// One line on the standard error stream.
void print_warning(const std::string& text);
template <class... Pieces>
void warn(const char* caller, const Pieces&... pieces) {
  print_warning(with_caller(caller, {Text(pieces)...}));
}

// Throws E on behalf of `caller`.
template <class E, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail_in(const char* caller, Pieces... pieces) {
  throw E(with_caller(caller, {Text(pieces)...}));
}

// Throws E on behalf of the current operator.
template <class E, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Pieces... pieces) {
  throw E(with_caller(here.operator_name, {Text(pieces)...}));
}

}  // namespace lamina::detail
