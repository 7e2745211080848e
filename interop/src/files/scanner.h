// The tokens of a file's header, which is JSON or a Python dict. Both nest only to a fixed depth.
#pragma once

#include <lamina/detail/function_ref.h>

#include "files/disk.h"

namespace lamina::detail {

inline constexpr std::size_t most_stored_dimensions = 64;  // as in NumPy

class Scanner {
 public:
  enum class Syntax : std::uint8_t { json, python };

  Scanner(const InputFile& file, std::string text, Syntax syntax);

  // Moves past the token, if it comes next.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void expect_end();

  std::string string();
  // A list or a tuple of integers that are not negative.
  Shape integers();
  // Calls `read_value` after each key. A key that comes twice is refused.
  void entries(FunctionRef<void(const std::string& key)> read_value);
  // Moves past any JSON value.
  void skip_value(int depth = 0);

  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    file_.refuse("has a malformed header: ", pieces..., '.');
  }

 private:
  [[noreturn]] void expected(std::string_view what) const;
  void skip_spaces();
  void items(std::string_view open, std::string_view close, FunctionRef<void()> read_item);
  std::int64_t integer();
  char32_t code_unit();
  void unescape(std::string& text);

  const InputFile& file_;
  std::string text_;
  std::size_t next_ = 0;
  bool is_python_;
};

bool is_utf8(std::string_view text);
// The text as a JSON string.
std::string json_string(std::string_view text);

}  // namespace lamina::detail
