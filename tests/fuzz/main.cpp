// The fuzzer's command line.
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "fuzz/hunt.h"

namespace lamina::test::fuzz {
namespace {

constexpr const char* usage = R"(usage: lamina-fuzz [OPTION NUMBER]...
  --first SEED            the first seed (0)
  --programs COUNT        stop after this many programs
  --seconds LIMIT         stop after this time
  --failures LIMIT        stop after this many disagreements (5)
  --jit-every N           compile one in N of the programs that are not huge, or none for 0 (16)
  --jit-huge-every N      the same for those with tensors of 10^5 elements (4)
  --largest-source BYTES  compile no program with more C than this; 0 is no limit (100000)
  --loops-every N         draw loops over Reals too for one seed in N, or for none for 0 (16)
  --only-loops 1          draw loops over Reals for every seed, and nothing else
  --only-jit 1            compare compiled code with eager code, and nothing else
  --require-kinds 1       fail if the summary counts no program of some kind
)";

std::optional<HuntOptions> parsed(const std::vector<std::string>& words) {
  const std::map<std::string, std::uint64_t HuntOptions::*> fields = {
      {"--first", &HuntOptions::first},
      {"--programs", &HuntOptions::programs},
      {"--seconds", &HuntOptions::seconds},
      {"--failures", &HuntOptions::failures},
      {"--jit-every", &HuntOptions::jit_every},
      {"--jit-huge-every", &HuntOptions::jit_huge_every},
      {"--largest-source", &HuntOptions::largest_source},
      {"--loops-every", &HuntOptions::loops_every},
      {"--only-loops", &HuntOptions::only_loops},
      {"--only-jit", &HuntOptions::only_jit},
      {"--require-kinds", &HuntOptions::require_kinds}};
  HuntOptions options;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::string value = i + 1 < words.size() ? words[i + 1] : "";
    if (!fields.contains(words[i]) || value.empty() ||
        value.find_first_not_of("0123456789") != std::string::npos)
      return {};
    options.*fields.at(words[i]) = std::stoull(value);
  }
  return options;
}

std::array<char, 80> last_words;

void prepare_last_words(std::uint64_t seed) {
  std::snprintf(last_words.data(), last_words.size(), "lamina-fuzz: crashed at seed %s\n",
                std::to_string(seed).c_str());
}

void on_crash(int signal) {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, last_words.data(), std::char_traits<char>::length(last_words.data()));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace
}  // namespace lamina::test::fuzz

int main(int count, char** arguments) try {
  using namespace lamina::test::fuzz;
  std::optional<HuntOptions> options = parsed({arguments + 1, arguments + count});
  if (!options) {
    std::cerr << usage;
    return 2;
  }
  options->before_seed = prepare_last_words;
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS}) std::signal(signal, on_crash);
  return hunt_passes(*options, leaf_families(), std::cout) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "lamina-fuzz: " << error.what() << "\n";
  return 2;
}
