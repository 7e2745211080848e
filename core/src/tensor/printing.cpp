// Prints tensors as NumPy's str() does.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

constexpr std::int64_t most_shown = 1000;  // beyond this, only the edges of each axis
constexpr std::int64_t edge = 3;
constexpr std::size_t line_width = 75;
constexpr int most_decimals = 8;

using Words = std::vector<std::string>;

void align_right(Words& words) {
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

// A finite number, cut at its point and at its exponent.
struct Digits {
  std::string whole, fraction, exponent;
};

// The fewest digits that identify the value in its dtype, but no more than `limit` after the point.
Digits digits_of(double value, DType dtype, std::chars_format format, int limit) {
  char buffer[400];
  const auto split = [&](const char* end) {
    const std::string text(static_cast<const char*>(buffer), end);
    const std::size_t e = std::min(text.find('e'), text.size()),
                      point = std::min(text.find('.'), e);
    Digits digits{text.substr(0, point), point < e ? text.substr(point + 1, e - point - 1) : "",
                  text.substr(e)};
    digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
    return digits;
  };
  if (dtype == float64) {
    Digits shortest = split(std::to_chars(buffer, std::end(buffer), value, format).ptr);
    if (std::ssize(shortest.fraction) <= limit) return shortest;
  }
  for (int decimals = dtype == float64 ? limit : 0;; ++decimals) {
    const char* end = std::to_chars(buffer, std::end(buffer), value, format, decimals).ptr;
    double read_back = 0;
    std::from_chars(buffer, end, read_back);
    if (decimals == limit || prim::convert(read_back, dtype).item() == value) return split(end);
  }
}

std::string non_finite_word(double value) {
  if (std::isnan(value)) return "nan";
  return value < 0 ? "-inf" : "inf";
}

// A 0-d tensor prints as Python prints a float.
std::string lone_number(double value, DType dtype) {
  if (!std::isfinite(value)) return non_finite_word(value);
  const bool scientific = value != 0 && (std::abs(value) >= 1e16 || std::abs(value) < 1e-4);
  const Digits digits = digits_of(
      value, dtype, scientific ? std::chars_format::scientific : std::chars_format::fixed, 24);
  if (digits.fraction.empty()) return digits.whole + (scientific ? digits.exponent : ".0");
  return digits.whole + "." + digits.fraction + digits.exponent;
}

// The numbers in one format, with their points in line.
Words float_words(const std::vector<double>& values, DType dtype, bool imaginary = false) {
  double largest = 0, smallest = HUGE_VAL;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    largest = std::max(largest, std::abs(value));
    smallest = std::min(smallest, std::abs(value));
  }
  const bool scientific = largest >= 1e8 || smallest < 1e-4 || largest / smallest > 1000;
  std::vector<Digits> numbers;
  std::size_t decimals = 0, exponent_width = 0;
  for (const double value : values) {
    numbers.push_back(std::isfinite(value) ? digits_of(value, dtype,
                                                       scientific ? std::chars_format::scientific
                                                                  : std::chars_format::fixed,
                                                       most_decimals)
                                           : Digits());
    decimals = std::max(decimals, numbers.back().fraction.size());
    exponent_width = std::max(exponent_width, numbers.back().exponent.size());
  }
  Words words;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Digits& number = numbers[i];
    number.fraction.resize(decimals, scientific ? '0' : ' ');
    if (!number.exponent.empty())
      number.exponent.insert(2, exponent_width - number.exponent.size(), '0');
    std::string word = std::isfinite(values[i])
                           ? number.whole + "." + number.fraction + number.exponent
                           : non_finite_word(values[i]);
    if (imaginary) {
      if (word[0] != '-') word.insert(0, 1, '+');
      word.insert(word.find_last_not_of(' ') + 1, 1, 'j');
    }
    words.push_back(std::move(word));
  }
  align_right(words);
  return words;
}

Words complex_words(const Tensor& tensor) {
  const DType dtype = real_dtype(tensor.dtype());
  const auto reals = bind(Primitive::real, {tensor}).to_vector(),
             imags = bind(Primitive::imag, {tensor}).to_vector();
  if (tensor.dim() == 0) {
    const auto brief = [&](double value) {
      const std::string word = lone_number(value, dtype);
      return word.ends_with(".0") ? word.substr(0, word.size() - 2) : word;
    };
    const std::string imaginary = brief(imags[0]);
    if (reals[0] == 0 && !std::signbit(reals[0])) return {imaginary + "j"};
    return {concat("(", brief(reals[0]), imaginary[0] == '-' ? "" : "+", imaginary, "j)")};
  }
  Words words = float_words(reals, dtype);
  const Words imaginary = float_words(imags, dtype, true);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] += imaginary[i];
  return words;
}

Words words_of(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (is_complex(dtype)) return complex_words(tensor);
  if (is_floating(dtype))
    return tensor.dim() == 0 ? Words{lone_number(tensor.item(), dtype)}
                             : float_words(tensor.to_vector(), dtype);
  const char* yes = tensor.dim() == 0 ? "True" : " True";
  Words words;
  for (const std::int64_t value : tensor.to_vector<std::int64_t>())
    words.push_back(dtype != boolean ? std::to_string(value) : (value != 0 ? yes : "False"));
  align_right(words);
  return words;
}

class Printer {
 public:
  explicit Printer(Tensor tensor) {
    const bool summarise = tensor.numel() > most_shown;
    for (int axis = 0; axis < tensor.dim(); ++axis) {
      const std::int64_t extent = tensor.size(axis);
      cut_.push_back(summarise && extent > 2 * edge);
      if (!cut_.back()) continue;
      const Tensor ends[] = {prim::slice_along(tensor, axis, {0, edge}),
                             prim::slice_along(tensor, axis, {extent - edge, edge})};
      tensor = prim::concatenate(ends, axis);
    }
    extents_ = extents_of(tensor.shape());
    words_ = words_of(tensor);
  }

  std::string print(std::size_t axis = 0) {
    if (axis == extents_.size()) return words_[next_++];
    const std::size_t inner_axes = extents_.size() - axis - 1;
    const std::string indent(axis + 1, ' ');
    std::string text = "[";
    std::size_t column = axis + 1;
    const auto add = [&](const std::string& item) {
      if (text.size() > 1) {
        const bool fits =
            inner_axes == 0 && column + 1 + item.size() + extents_.size() <= line_width;
        if (!fits) text.erase(text.find_last_not_of(' ') + 1);
        text += fits ? " " : std::string(std::max<std::size_t>(inner_axes, 1), '\n') + indent;
        column = fits ? column + 1 : indent.size();
      }
      text += item;
      column += item.size();
    };
    for (std::int64_t i = 0; i < extents_[axis]; ++i) {
      if (cut_[axis] && i == edge) add("...");
      add(print(axis + 1));
    }
    return text + "]";
  }

 private:
  Integers extents_;
  std::vector<bool> cut_;
  Words words_;
  std::size_t next_ = 0;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "undefined";
  const Tensor& values = innermost_value(tensor);
  if (!values.defined()) return concat("traced ", tensor.dtype(), tensor.shape());
  const VisibleLevels untraced(nullptr);
  const std::string text = values.numel() == 0 ? "[]" : Printer(values).print();
  return values.dim() == tensor.dim() ? text : "vmap lanes:\n" + text;
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace lamina
