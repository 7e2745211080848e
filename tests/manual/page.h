// A page of the manual, as extract.py writes it. This includes next to nothing, so that it cannot
// supply a header that the page forgot.
#pragma once

#include <initializer_list>

namespace lamina::test {

// A line of output that the page shows, and where it does.
struct Shown {
  int line;
  const char* text;
};

struct Page {
  // Adds the page to those that the program runs.
  Page(const char* name, void (*run)(), std::initializer_list<Shown> output);
};

}  // namespace lamina::test
