#include <array>
#include <cmath>
#include <stdexcept>

#include "canvas.h"

namespace plot {
namespace {

constexpr std::size_t most_points = 4000;
constexpr std::array series_colours = {"#3a7dbd", "#d9531e", "#2e9468", "#8a5cb8", "#666666"};

// A point is a stroke of no length with round ends, which is the shortest way to write one.
void start_path(Canvas& canvas, const Series& series, const char* colour) {
  const bool is_crowd = series.x.size() > 1000;
  canvas.add("<path fill='none' stroke-linecap='round' stroke-linejoin='round' stroke='", colour,
             "' stroke-width='", series.as_points ? (is_crowd ? 2.0 : 7.0) : (is_crowd ? 0.7 : 2.0),
             "' d='");
}

void draw_series(Canvas& canvas, const Series& series, const Scale& x, const Scale& y) {
  bool continues = false;
  for (std::size_t i = 0; i < series.x.size(); i += (series.x.size() - 1) / most_points + 1) {
    const bool is_finite = std::isfinite(series.x[i]) && std::isfinite(series.y[i]);
    if (is_finite)
      canvas.add(continues ? 'L' : 'M', x(series.x[i]), ' ', y(series.y[i]),
                 series.as_points ? "h0" : "");
    continues = is_finite && !series.as_points;
  }
}

// Widens the range that has more pixels to a unit.
void equalise(Scale& x, Scale& y) {
  const double ratio =
      std::abs((x.last - x.first) / x.range.length() * y.range.length() / (y.last - y.first));
  if (ratio > 1) x.range = x.range.padded((ratio - 1) / 2);
  else y.range = y.range.padded((1 / ratio - 1) / 2);
}

}  // namespace

std::string to_svg(const Chart& chart) {
  Range across, up;
  for (const Series& series : chart.series) {
    if (series.x.size() != series.y.size())
      throw std::invalid_argument("the series '" + series.name + "' needs a y for each x");
    across.include(series.x);
    up.include(series.y);
  }
  Scale x{across.padded(0.03), 75, 695}, y{up.padded(0.05), 425, 65};
  if (chart.equal_scales) equalise(x, y);

  Canvas canvas(720, 480, chart.title);
  double legend = x.first;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    start_path(canvas, series, series_colours[i % series_colours.size()]);
    draw_series(canvas, series, x, y);
    // Its entry in the legend, a row above the frame.
    canvas.add('M', legend, series.as_points ? " 50h0m9 0h0m9 0h0" : " 50h18", "'/>\n");
    canvas.text(legend + 26, 54, series.name);
    legend += 50 + 7.0 * static_cast<double>(series.name.size());
  }
  canvas.axes(x, y, chart.x_label, chart.y_label);
  return canvas.finish();
}

}  // namespace plot
