// What the programs that time jit of scalar code share: choosing rows, running each by itself,
// clocks, and checking answers.
#pragma once
#include <lamina/lamina.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>

namespace driver {

namespace lm = lamina;
using Work = std::function<void()>;

// The CPU time of this process, and of the compilers that it starts.
inline double seconds_for(const Work& work) {
  const auto now = [] {
    rusage children{};
    getrusage(RUSAGE_CHILDREN, &children);
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC + children.ru_utime.tv_sec +
           children.ru_stime.tv_sec +
           1e-6 * (children.ru_utime.tv_usec + children.ru_stime.tv_usec);
  };
  const double start = now();
  work();
  return now() - start;
}

// The best time of each. They take turns, of a few runs so that each finds its data in the cache.
inline std::pair<double, double> best_seconds(const Work& first, const Work& second) {
  std::pair<double, double> best{INFINITY, INFINITY};
  for (int round = 0; round < 2; ++round) {
    for (int run = 0; run < 3; ++run) best.first = std::min(best.first, seconds_for(first));
    for (int run = 0; run < 3; ++run) best.second = std::min(best.second, seconds_for(second));
  }
  return best;
}

// To within a small part of the largest entry, as in the reference folder's race.
inline bool agree(const lm::Tensor& got, const lm::Tensor& right) {
  const double scale = amax(abs(right)).item();
  return scale > 0 && got.shape() == right.shape() &&
         all(abs(got - right) <= 1e-9 * scale).item<bool>();
}

inline void check(const lm::Tensor& got, const lm::Tensor& right, const std::string& whose) {
  if (!agree(got, right)) throw std::runtime_error("the answer differs from that of " + whose);
}

// The code as a function of a tensor. It must outlive the result.
template <class Code>
auto on_reals(const Code& code) {
  return [&code](const lm::Tensor& x) { return code(lm::to_reals(x)).tensor(); };
}

// Runs it in a child, on one thread and with no compiled code at hand, so that a first call and
// its peak memory owe nothing to an earlier row.
template <class Figures>
  requires std::is_trivially_copyable_v<Figures>
Figures in_fresh_process(const std::function<Figures()>& measure) {
  std::string cache = std::filesystem::temp_directory_path() / "lamina-bench-XXXXXX";
  void* shared =
      mmap(nullptr, sizeof(Figures), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED || !mkdtemp(cache.data()))
    throw std::runtime_error("cannot prepare its process");
  const pid_t child = fork();
  if (child == 0) try {
      setenv("LAMINA_CACHE_DIR", cache.c_str(), 1);
      lm::set_num_threads(1);
      new (shared) Figures(measure());
      _exit(0);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(1);
    }
  int status = 0;
  const bool succeeded = child > 0 && waitpid(child, &status, 0) == child && status == 0;
  const Figures figures = *static_cast<Figures*>(shared);
  munmap(shared, sizeof(Figures));
  std::filesystem::remove_all(cache);
  if (!succeeded) throw std::runtime_error("its process failed");
  return figures;
}

struct Row {
  std::string name;
  Work print_figures;
};

// The body of main. Prints the rows that the arguments name, or all if there are none. A row that
// fails does not stop the others, but a summary without it would mislead, so there is none.
inline int print_table(std::span<char*> words, const char* heading, const std::vector<Row>& rows,
                       const Work& print_summary) {
  std::vector<Row> chosen;
  for (const std::string name : words.subspan(1)) {
    const auto found = std::ranges::find(rows, name, &Row::name);
    if (found == rows.end()) {
      std::fprintf(stderr, "usage: %s [NAME...]\nThe names are:", words[0]);
      for (const Row& row : rows) std::fprintf(stderr, " %s", row.name.c_str());
      std::fputs("\n", stderr);
      return 2;
    }
    chosen.push_back(*found);
  }
  std::printf("%-14s%s\n", "", heading);
  bool failed = false;
  for (const Row& row : chosen.empty() ? rows : chosen) {
    std::printf("%-14s", row.name.c_str());
    std::fflush(stdout);
    try {
      row.print_figures();
    } catch (const std::exception& error) {
      std::printf(" %s", error.what());
      failed = true;
    }
    std::puts("");
  }
  if (!failed) print_summary();
  return failed ? 1 : 0;
}

}  // namespace driver
