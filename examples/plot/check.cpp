// The plots' own test, for what the examples do not meet when they go well.
#include <cmath>
#include <iostream>
#include <system_error>

#include "plot.h"

namespace {

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

std::string chart_of(const plot::Values& values) {
  return plot::to_svg(plot::Chart{"a < b", "x", "y", {{"values", values, values}}});
}

bool reports_a_failed_write() {
  try {
    plot::save("no such folder/picture.svg", "");
  } catch (const std::system_error& error) {
    return has(error.what(), "no such folder/picture.svg");
  }
  return false;
}

}  // namespace

int main() try {
  int failures = 0;
  const auto check = [&](bool holds, const char* claim) {
    if (!holds) std::cerr << "It is not so that " << claim << '\n';
    failures += !holds;
  };
  for (const plot::Values& values : {plot::Values{0}, {2, 2}, {NAN}, {1, INFINITY, 3}})
    for (const std::string& svg :
         {chart_of(values), plot::to_svg(plot::HeatMap{"", "", "", values, 1})})
      check(!has(svg, "nan") && !has(svg, "inf"), "every coordinate is finite");
  check(has(chart_of({}), "a &lt; b"), "text is escaped");
  const plot::Values million(1'000'000, 1);
  check(chart_of(million).size() < 100'000, "a long series is thinned");
  check(plot::to_svg(plot::HeatMap{"", "", "", million, 1000}).size() < 10'000,
        "a large field is sampled");
  check(reports_a_failed_write(), "a failed write is reported");
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
