// lamina-oracle: answers the operator oracle's cases, one line of JSON for each line read.
#include <iostream>

#include "oracle/protocol.h"

namespace oracle = lamina::test::oracle;

int main(int argc, char** argv) try {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  oracle::Mode mode = oracle::mode_named("eager");
  for (std::size_t i = 0; mode && i < words.size(); i += 2)
    mode =
        words[i] == "--mode" && i + 1 < words.size() ? oracle::mode_named(words[i + 1]) : nullptr;
  if (!mode) {
    std::cerr << "usage: lamina-oracle [--mode eager|vmap] < cases.jsonl\n";
    return 2;
  }
  // Each reply is flushed, so that a crash points at the first case without one.
  for (std::string line; std::getline(std::cin, line);)
    std::cout << oracle::reply_to(line, mode) << std::endl;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "lamina-oracle: " << error.what() << '\n';
  return 1;
}
