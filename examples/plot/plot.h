// The examples' pictures, as small SVG files. This is no part of Lamina, and does not use it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace plot {

using Values = std::vector<double>;

// A long series is thinned evenly. What is not finite is left out, and breaks a line.
struct Series {
  std::string name;
  Values x, y;
  bool as_points = false;
};

struct Chart {
  std::string title, x_label, y_label;
  std::vector<Series> series;
  bool equal_scales = false;  // a unit is as long on both axes, so shapes are true
};

// A field on the unit square. A large one is sampled.
struct HeatMap {
  std::string title, x_label, y_label;
  Values cells;  // row by row, from y = 0 up
  int columns;
};

std::string to_svg(const Chart& chart);
std::string to_svg(const HeatMap& map);

// Writes the file into the examples' build folder and prints its path. Throws if it cannot.
void save(const std::filesystem::path& name, const std::string& svg);

}  // namespace plot
