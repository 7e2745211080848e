#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "canvas.h"

namespace plot {
namespace {

constexpr int most_cells = 128, shades = 41;  // an odd number, so that one of them is white

// From blue through white to red.
std::string shade_colour(int shade) {
  constexpr std::array<double, 3> blue = {25, 80, 160}, red = {180, 30, 35};
  const double signed_depth = 2.0 * shade / (shades - 1) - 1;
  std::string colour;
  for (const double full : signed_depth < 0 ? blue : red)
    colour += (colour.empty() ? "rgb(" : ",") +
              std::to_string(std::lround(std::lerp(255, full, std::abs(signed_depth))));
  return colour + ")";
}

// Each shade is one path, and each run of it along a row is one stroke.
void draw_cells(Canvas& canvas, const HeatMap& map, const Range& range, const Scale& x,
                const Scale& y) {
  const int all_rows = static_cast<int>(map.cells.size()) / map.columns;
  const int rows = std::min(all_rows, most_cells), columns = std::min(map.columns, most_cells);
  const Scale to_shade{range, 0, shades};
  const auto shade_at = [&](int row, int column) {
    const double value =
        map.cells[row * all_rows / rows * map.columns + column * map.columns / columns];
    return std::isfinite(value) ? std::min(static_cast<int>(to_shade(value)), shades - 1) : shades;
  };
  std::array<std::string, shades + 1> paths;  // the last is for what is not finite
  for (int row = 0; row < rows; ++row) {
    for (int column = 0, end = 0; column < columns; column = end) {
      const int shade = shade_at(row, column);
      while (end < columns && shade_at(row, end) == shade) ++end;
      paths[shade] += 'M' + std::to_string(column) + ' ' + std::to_string(row);
      paths[shade] += 'H' + std::to_string(end);
    }
  }
  canvas.add("<g shape-rendering='crispEdges' transform='translate(", x.first, ' ', y.first,
             ") scale(", std::to_string((x.last - x.first) / columns), ' ',
             std::to_string((y.last - y.first) / rows), ") translate(0 0.5)'>\n");
  for (int shade = 0; shade <= shades; ++shade)
    if (!paths[shade].empty())
      canvas.add("<path stroke='", shade < shades ? shade_colour(shade) : "black", "' d='",
                 paths[shade], "'/>\n");
  canvas.add("</g>\n");
}

void draw_key(Canvas& canvas, const Scale& scale, double left) {
  constexpr int width = 18;
  const double height = (scale.first - scale.last) / shades;
  for (int shade = 0; shade < shades; ++shade)
    canvas.add("<path d='M", left, ' ', scale.first - shade * height, 'h', width, 'V', scale.last,
               'H', left, "z' fill='", shade_colour(shade), "'/>\n");
  canvas.vertical_ticks(scale, left + width, 1);
}

}  // namespace

std::string to_svg(const HeatMap& map) {
  if (map.columns <= 0 || map.cells.empty() || map.cells.size() % map.columns != 0)
    throw std::invalid_argument("a heat map needs whole rows of cells");
  Range range;
  range.include(map.cells);
  range.include({-range.low, -range.high});  // zero is white
  range = range.padded(0);

  const Scale x{{0, 1}, 75, 475}, y{{0, 1}, 445, 45};
  Canvas canvas(600, 500, map.title);
  draw_cells(canvas, map, range, x, y);
  draw_key(canvas, {range, y.first, y.last}, x.last + 20);
  canvas.axes(x, y, map.x_label, map.y_label);
  return canvas.finish();
}

}  // namespace plot
