#include "canvas.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace plot {
namespace {

// The multiples of 1, 2 or 5 times a power of ten that cut the range into at most 8 parts.
Values ticks(const Range& range) {
  const double least = range.length() / 8, power = std::pow(10, std::floor(std::log10(least)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1})
    if (factor * power >= least) step = factor * power;
  const double first = std::ceil(range.low / step);
  Values values;
  for (int i = 0; i <= 8 && (first + i) * step <= range.high + 1e-9 * step; ++i)
    values.push_back((first + i) * step);
  return values;
}

std::string number_text(double value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

}  // namespace

void Range::include(const Values& values) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    *this = low > high ? Range{value, value} : Range{std::min(low, value), std::max(high, value)};
  }
}

Range Range::padded(double margin) const {
  if (low > high) return {0, 1};
  const double room = low < high ? margin * length() : std::max(1.0, std::abs(low));
  return {low - room, high + room};
}

Canvas::Canvas(int width, int height, const std::string& title) {
  svg_ << std::fixed << std::setprecision(1);
  add("<svg xmlns='http://www.w3.org/2000/svg' width='", width, "' height='", height,
      "' viewBox='0 0 ", width, ' ', height, "' font-family='sans-serif' font-size='13'>\n",
      "<rect width='100%' height='100%' fill='white'/>\n");
  text(width / 2.0, 26, title, "text-anchor='middle' font-size='16'");
}

void Canvas::text(double x, double y, const std::string& words, const std::string& attributes) {
  add("<text x='", x, "' y='", y, "' ", attributes, '>');
  for (const char letter : words) {
    if (letter == '<') add("&lt;");
    else if (letter == '&') add("&amp;");
    else add(letter);
  }
  add("</text>\n");
}

void Canvas::axes(const Scale& x, const Scale& y, const std::string& x_label,
                  const std::string& y_label) {
  add("<path d='M", x.first, ' ', y.first, 'H', x.last, 'V', y.last, 'H', x.first,
      "z' fill='none' stroke='#444'/>\n");
  for (const double tick : ticks(x.range)) {
    add("<path d='M", x(tick), ' ', y.first, "v5' stroke='#444'/>");
    text(x(tick), y.first + 20, number_text(tick), "text-anchor='middle'");
  }
  vertical_ticks(y, x.first, -1);
  text((x.first + x.last) / 2, y.first + 42, x_label, "text-anchor='middle'");
  text(-(y.first + y.last) / 2, 22, y_label, "text-anchor='middle' transform='rotate(-90)'");
}

void Canvas::vertical_ticks(const Scale& y, double x, int direction) {
  for (const double tick : ticks(y.range)) {
    add("<path d='M", x, ' ', y(tick), 'h', 5 * direction, "' stroke='#444'/>");
    text(x + 8 * direction, y(tick) + 4, number_text(tick),
         direction < 0 ? "text-anchor='end'" : "");
  }
}

}  // namespace plot
