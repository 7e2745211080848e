// Lamina as a GradBench tool: reads messages on standard input and replies on standard output.
#include <exception>
#include <iostream>
#include <string_view>
#include <vector>

#include "gradbench/protocol.h"

int main(int argc, char** argv) {
  using Arguments = std::vector<std::string_view>;
  const Arguments arguments(argv + 1, argv + argc);
  const bool jit = arguments == Arguments{"--mode", "jit"};
  if (!jit && !arguments.empty() && arguments != Arguments{"--mode", "eager"}) {
    std::cerr << "usage: lamina-gradbench [--mode eager|jit]\n";
    return 2;
  }
  try {
    std::ios::sync_with_stdio(false);
    gradbench::serve(std::cin, std::cout, jit ? gradbench::Mode::jit : gradbench::Mode::eager);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "lamina-gradbench: " << error.what() << '\n';
    return 1;
  }
}
