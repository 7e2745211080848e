// Lamina as a GradBench tool: reads messages on standard input and replies on standard output.
#include <exception>
#include <iostream>
#include <string_view>
#include <vector>

#include "gradbench/protocol.h"

int main(int argc, char** argv) {
  using Arguments = std::vector<std::string_view>;
  const Arguments arguments(argv + 1, argv + argc);
  if (!arguments.empty() && arguments != Arguments{"--mode", "eager"}) {
    std::cerr << "usage: lamina-gradbench [--mode eager]\n";
    return 2;
  }
  try {
    std::ios::sync_with_stdio(false);
    gradbench::serve(std::cin, std::cout);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "lamina-gradbench: " << error.what() << '\n';
    return 1;
  }
}
