// Runs the code of each page, and compares what it prints with what the page shows.
#include <lamina/random.h>

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "manual/page.h"

namespace lamina::test {
namespace {

struct Program {
  const char* name;
  void (*run)();
  std::vector<Shown> output;
};

std::vector<Program>& programs() {
  static std::vector<Program> all;
  return all;
}

std::string output_of(const Program& program) {
  const std::ostringstream printed;
  std::streambuf* const terminal = std::cout.rdbuf(printed.rdbuf());
  try {
    program.run();
  } catch (const std::exception& error) {
    std::cout << "\nuncaught exception: " << error.what() << '\n';
  }
  std::cout.rdbuf(terminal);
  return printed.str();
}

// Empty if the two have the same words. So a comment can show a matrix on one line.
std::string first_difference(const std::string& printed, const std::vector<Shown>& output) {
  std::istringstream got(printed);
  std::string word;
  for (const Shown& shown : output) {
    std::istringstream wanted(shown.text);
    for (std::string expected; wanted >> expected;)
      if (!(got >> word) || word != expected)
        return "line " + std::to_string(shown.line) + " shows \"" + shown.text + '"';
  }
  return got >> word ? "the page does not show the output from \"" + word + "\" on" : "";
}

}  // namespace

Page::Page(const char* name, void (*run)(), std::initializer_list<Shown> output) {
  programs().push_back({name, run, output});
}

}  // namespace lamina::test

int main() {
  using namespace lamina::test;
  const lamina::Tensor unseeded = lamina::rng_state();
  bool passed = !programs().empty();
  for (const Program& program : programs()) {
    lamina::set_rng_state(unseeded);  // as in a program of its own
    const std::string printed = output_of(program);
    const std::string difference = first_difference(printed, program.output);
    if (difference.empty()) std::cout << program.name << ": as shown\n";
    else std::cout << program.name << ": " << difference << ", but its code prints:\n" << printed;
    passed = passed && difference.empty();
  }
  return passed ? 0 : 1;
}
