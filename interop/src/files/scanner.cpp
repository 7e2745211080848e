#include "files/scanner.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

namespace lamina::detail {
namespace {

constexpr bool is_surrogate(char32_t code) { return code >= 0xd800 && code <= 0xdfff; }

void append_utf8(std::string& text, char32_t code) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>((more > 0 ? 0xff80 >> more : 0) | code >> 6 * more);
  for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

}  // namespace

bool is_utf8(std::string_view text) {
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i]);
    const int ones = std::countl_one(lead), length = std::max(ones, 1);
    if (ones > 4) return false;
    const std::string_view given = text.substr(i, length);
    char32_t code = lead & 0x7f >> ones;
    for (const char byte : given.substr(1)) code = code << 6 | (byte & 0x3f);
    std::string shortest;
    append_utf8(shortest, code);
    if (shortest != given || is_surrogate(code) || code > 0x10ffff) return false;
    i += length;
  }
  return true;
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') json += {'\\', letter};
    else if (static_cast<unsigned char>(letter) >= ' ') json += letter;
    else json += concat("\\u00", letter / 16, "0123456789abcdef"[letter % 16]);
  }
  return json + '"';
}

Scanner::Scanner(const InputFile& file, std::string text, Syntax syntax)
    : file_(file), text_(std::move(text)), is_python_(syntax == Syntax::python) {
  if (!is_python_ && !is_utf8(text_)) refuse("it is not UTF-8");
}

void Scanner::expected(std::string_view what) const {
  refuse("expected ", what, " at its byte ", next_);
}

void Scanner::skip_spaces() {
  next_ = std::min(text_.find_first_not_of(" \t\r\n", next_), text_.size());
}

bool Scanner::accept(std::string_view token) {
  skip_spaces();
  if (text_.compare(next_, token.size(), token) != 0) return false;
  next_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) expected(concat('`', token, '`'));
}

void Scanner::expect_end() {
  skip_spaces();
  if (next_ < text_.size()) expected("its end");
}

char32_t Scanner::code_unit() {
  const std::string_view digits = std::string_view(text_).substr(next_, 4);
  std::uint32_t code = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr - digits.data() !=
      4)
    expected("four hexadecimal digits");
  next_ += 4;
  return code;
}

void Scanner::unescape(std::string& text) {
  constexpr std::string_view written = "\"\\/bfnrtu", meant = "\"\\/\b\f\n\r\t";
  const std::size_t which = written.find(text_[next_]);
  if (which == std::string_view::npos) expected("an escape sequence");
  ++next_;
  if (which < meant.size()) return text.push_back(meant[which]);
  char32_t code = code_unit();
  if (is_surrogate(code)) {
    if (code >= 0xdc00 || text_.compare(next_, 2, "\\u") != 0) expected("a surrogate pair");
    next_ += 2;
    const char32_t low = code_unit();
    if (low < 0xdc00 || low > 0xdfff) expected("a surrogate pair");
    code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
  }
  append_utf8(text, code);
}

std::string Scanner::string() {
  if (!accept("\"") && !(is_python_ && accept("'"))) expected("a string");
  const char quote = text_[next_ - 1];
  std::string text;
  // The text ends in a NUL, which stops this too.
  while (text_[next_] != quote) {
    if (static_cast<unsigned char>(text_[next_]) < ' ') expected("the end of a string");
    if (text_[next_++] == '\\') unescape(text);
    else text += text_[next_ - 1];
  }
  ++next_;
  return text;
}

std::int64_t Scanner::integer() {
  skip_spaces();
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(&text_[next_], &text_[text_.size()], value);
  if (error == std::errc::result_out_of_range)
    refuse("the number at its byte ", next_, " is too large");
  if (error != std::errc() || value < 0) expected("an integer that is not negative");
  next_ = end - text_.data();
  if (is_python_) accept("L");  // as Python 2 wrote them
  return value;
}

void Scanner::items(std::string_view open, std::string_view close, FunctionRef<void()> read_item) {
  expect(open);
  if (accept(close)) return;
  for (;;) {
    read_item();
    if (!accept(",")) return expect(close);
    if (is_python_ && accept(close)) return;
  }
}

Shape Scanner::integers() {
  Shape values;
  items(is_python_ ? "(" : "[", is_python_ ? ")" : "]", [&] {
    if (values.size() == most_stored_dimensions)
      file_.refuse("holds an array of more than ", most_stored_dimensions,
                   " dimensions, which is the limit.");
    values.push_back(integer());
  });
  return values;
}

void Scanner::entries(FunctionRef<void(const std::string&)> read_value) {
  std::set<std::string> seen;
  items("{", "}", [&] {
    const std::string key = string();
    if (!seen.insert(key).second) refuse("it has the key ", json_string(key), " twice");
    expect(":");
    read_value(key);
  });
}

void Scanner::skip_value(int depth) {
  if (depth == 32) refuse("it nests too deeply");
  skip_spaces();
  if (text_[next_] == '{') return entries([&](const std::string&) { skip_value(depth + 1); });
  if (text_[next_] == '[') return items("[", "]", [&] { skip_value(depth + 1); });
  if (text_[next_] == '"') return static_cast<void>(string());
  if (accept("true") || accept("false") || accept("null")) return;
  const std::size_t end = std::min(text_.find_first_not_of("+-.0123456789eE", next_), text_.size());
  if (end == next_) expected("a value");
  next_ = end;
}

}  // namespace lamina::detail
