// lamina-oracle: answers the operator oracle's cases, one line of JSON for each line read.
#include <cstdlib>
#include <iostream>
#include <map>

#include "oracle/protocol.h"
#include "support/device.h"

namespace oracle = lamina::test::oracle;

int main(int argc, char** argv) try {
  std::map<std::string_view, std::string_view> options{
      {"--mode", "eager"}, {"--device", "cpu"}, {"--every", "1"}};
  for (int i = 1; i + 1 < argc; i += 2) options[argv[i]] = argv[i + 1];
  const oracle::Mode mode = oracle::mode_named(options["--mode"]);
  const int every = std::atoi(options["--every"].data());
  if (!mode || every < 1 || options.size() != 3 || argc % 2 == 0) {
    std::cerr
        << "usage: lamina-oracle [--mode eager|vmap|jit|jit-vmap] [--device cpu|cuda|emulated] "
           "[--every N] < cases.jsonl\n"
           "With --every, one case in N runs in that mode, and the others eagerly.\n";
    return 2;
  }
  if (!lamina::test::choose_device(options["--device"])) {
    std::cerr << "lamina-oracle: there is no " << options["--device"] << " device here\n";
    return 1;
  }
  // Each reply is flushed, so that a crash points at the first case without one.
  int count = 0;
  for (std::string line; std::getline(std::cin, line); ++count)
    std::cout << oracle::reply_to(line, count % every == 0 ? mode : oracle::mode_named("eager"))
              << std::endl;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "lamina-oracle: " << error.what() << '\n';
  return 1;
}
