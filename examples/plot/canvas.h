// What charts and heat maps share: scales, axes and the SVG's text.
#pragma once

#include <sstream>

#include "plot.h"

namespace plot {

// The finite values seen so far.
struct Range {
  void include(const Values& values);
  // The same with a margin, as a share of its length, on each side. It is never empty.
  Range padded(double margin) const;
  double length() const { return high - low; }

  double low = 1, high = -1;
};

// Maps a range to pixels.
struct Scale {
  double operator()(double value) const {
    return first + (last - first) * (value - range.low) / range.length();
  }

  Range range;
  double first, last;
};

class Canvas {
 public:
  Canvas(int width, int height, const std::string& title);

  // For SVG as it is. Numbers get one decimal.
  template <class... Parts>
  void add(const Parts&... parts) {
    (svg_ << ... << parts);
  }
  void text(double x, double y, const std::string& words, const std::string& attributes = "");
  void axes(const Scale& x, const Scale& y, const std::string& x_label, const std::string& y_label);
  // Ticks from the pixel column `x`, to the right if `direction` is 1 and to the left if it is -1.
  void vertical_ticks(const Scale& y, double x, int direction);
  std::string finish() const { return svg_.str() + "</svg>\n"; }

 private:
  std::ostringstream svg_;
};

}  // namespace plot
