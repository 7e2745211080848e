// lamina-oracle: answers the operator oracle's cases, one line of JSON for each line read.
#include <iostream>
#include <map>

#include "oracle/protocol.h"
#include "support/device.h"

namespace oracle = lamina::test::oracle;

int main(int argc, char** argv) try {
  std::map<std::string_view, std::string_view> options{{"--mode", "eager"}, {"--device", "cpu"}};
  for (int i = 1; i + 1 < argc; i += 2) options[argv[i]] = argv[i + 1];
  const oracle::Mode mode = oracle::mode_named(options["--mode"]);
  if (!mode || options.size() != 2 || argc % 2 == 0) {
    std::cerr
        << "usage: lamina-oracle [--mode eager|vmap] [--device cpu|cuda|emulated] < cases.jsonl\n";
    return 2;
  }
  if (!lamina::test::choose_device(options["--device"])) {
    std::cerr << "lamina-oracle: there is no " << options["--device"] << " device here\n";
    return 1;
  }
  // Each reply is flushed, so that a crash points at the first case without one.
  for (std::string line; std::getline(std::cin, line);)
    std::cout << oracle::reply_to(line, mode) << std::endl;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "lamina-oracle: " << error.what() << '\n';
  return 1;
}
