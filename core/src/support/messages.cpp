#include "support/messages.h"

#include <lamina/tree.h>

#include <charconv>
#include <cstdio>

namespace lamina::detail {

// to_chars ignores the locale.
std::string shortest_text(double value) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value).ptr};
}

Text::Text(const char* words) : text(words) {}
Text::Text(std::string_view words) : text(words) {}
Text::Text(const std::string& words) : text(words) {}  // NOLINT(modernize-pass-by-value)
Text::Text(char letter) : text(1, letter) {}
Text::Text(double number) : text(shortest_text(number)) {}
Text::Text(Dim extent) : text(to_string(extent)) {}
Text::Text(const Shape& shape) : text(to_string(shape)) {}
Text::Text(DType dtype) : text(to_string(dtype)) {}
Text::Text(Device device) : text(to_string(device)) {}
Text::~Text() = default;

std::string join(std::initializer_list<Text> pieces) {
  std::string whole;
  for (const Text& piece : pieces) whole += piece.text;
  return whole;
}

std::string with_caller(const char* caller, std::initializer_list<Text> pieces) {
  const std::string scope = here.scope ? join({" (in ", **here.scope, ")"}) : "";
  return join({caller ? caller : "lamina", ": ", join(pieces), scope});
}

void print_warning(const std::string& text) {
  std::fprintf(stderr, "lamina warning: %s\n", text.c_str());
}

void throw_undefined() {
  fail<ValueError>(
      "a tensor is undefined: it was default-constructed or moved from. Assign it a value first.");
}

void throw_integer_too_large() {
  fail<ValueError>("an integer does not fit the type that it must become.");
}

void throw_size_overflow() { fail<ShapeError>("a size is too large to represent."); }

void throw_dimension_out_of_range(std::int64_t dim, std::size_t rank) {
  fail<IndexError>("dimension ", dim, " is out of range for ", rank, " dimensions.");
}

}  // namespace lamina::detail
