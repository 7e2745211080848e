// Lamina as a GradBench tool: reads messages on standard input and replies on standard output.
#include <exception>
#include <iostream>
#include <map>
#include <string_view>
#include <vector>

#include "gradbench/protocol.h"

int main(int argc, char** argv) {
  using enum gradbench::Mode;
  const std::map<std::vector<std::string_view>, gradbench::Mode> modes = {
      {{}, eager},
      {{"--mode", "eager"}, eager},
      {{"--mode", "jit"}, jit},
      {{"--mode", "plain"}, plain}};
  const auto chosen = modes.find({argv + 1, argv + argc});
  if (chosen == modes.end()) {
    std::cerr << "usage: lamina-gradbench [--mode eager|jit|plain]\n";
    return 2;
  }
  try {
    std::ios::sync_with_stdio(false);
    gradbench::serve(std::cin, std::cout, chosen->second);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "lamina-gradbench: " << error.what() << '\n';
    return 1;
  }
}
