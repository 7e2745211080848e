// The differential tester: draws programs, compares ways of running them, and prints each
// disagreement as a small C++ program.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <iostream>
#include <set>

#include "fuzz/comparisons.h"
#include "fuzz/drawing.h"
#include "fuzz/shrinking.h"

namespace lamina::test::fuzz {
namespace {

constexpr const char* usage =
    "usage: lamina-fuzz [--first SEED] [--programs COUNT] [--seconds LIMIT] [--failures LIMIT]\n"
    "                   [--compile-every COUNT]\n"
    "It stops at the first limit that it reaches. --compile-every 0 compiles nothing.\n";

// A batch shares the cost of starting the compiler. One large program would cost more than all.
constexpr std::size_t batch_size = 8, largest_source = 50'000;

using Options = std::map<std::string, std::uint64_t>;

std::array<char, 80> last_words;

void on_crash(int signal) {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, last_words.data(), std::char_traits<char>::length(last_words.data()));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class Hunt {
 public:
  explicit Hunt(Options options) : options_(std::move(options)) {}

  bool finds_nothing() {
    const auto start = std::chrono::steady_clock::now();
    const auto has_time = [&] {
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      return spent.count() < static_cast<double>(options_["--seconds"]);
    };
    std::uint64_t count = 0;
    for (; count < options_["--programs"] && failures_ < options_["--failures"] && has_time();
         ++count)
      try_seed(options_["--first"] + count);
    for (const bool is_dynamic : {false, true}) compile_batch(is_dynamic);

    std::cout << count << " programs from seed " << options_["--first"] << ", " << too_large_
              << " too large to compile\n";
    for (const auto& [name, tally] : tallies_)
      std::cout << "  " << name << ": " << tally[Finding::agrees] << " agree, "
                << tally[Finding::undecided] << " undecided, " << tally[Finding::disagrees]
                << " disagree\n";
    report_operators_left_out();
    return failures_ == 0;
  }

 private:
  // An operator that throws whatever it is given would otherwise go unnoticed.
  void report_operators_left_out() const {
    std::vector families = {&control_family(), &transform_family()};
    for (const Family& family : leaf_families()) families.push_back(&family);
    std::vector<std::string_view> left_out;
    for (const Family* family : families)
      for (const Operator& op : family->operators)
        if (!drawn_.contains(&op)) left_out.push_back(op.text);
    std::cout << "  operators: " << drawn_.size() << " drawn, " << left_out.size() << " not\n";
    if (left_out.size() <= 10)
      for (const std::string_view text : left_out) std::cout << "    " << text << "\n";
  }

  void try_seed(std::uint64_t seed) {
    std::snprintf(last_words.data(), last_words.size(), "lamina-fuzz: crashed at seed %s\n",
                  std::to_string(seed).c_str());
    const std::uint64_t every = options_["--compile-every"];
    const bool for_compiler = every > 0 && seed % every == 0;
    Program program = draw_program(seed, for_compiler);
    for (const Step* step : all_steps(program.steps)) drawn_.insert(step->op);
    const auto passes = [&](const char* name, const Comparison& compare) {
      return record(name, seed, program, compare(program), compare, 3000);
    };
    if (!passes("plain C++", against_plain) || !passes("both modes", forward_against_reverse) ||
        !passes("finite differences", against_differences) || !for_compiler)
      return;
    const bool is_dynamic = seed / every % 4 == 3;
    if (is_too_large(program, is_dynamic)) {
      ++too_large_;
      return;
    }
    Batch& batch = batches_[is_dynamic];
    batch.seeds.push_back(seed);
    batch.programs.push_back(program);
    if (batch.seeds.size() == batch_size) compile_batch(is_dynamic);
  }

  static bool is_too_large(const Program& program, bool is_dynamic) {
    try {
      return source_size(program, is_dynamic) > largest_source;
    } catch (const std::exception&) {
      return false;  // The comparison will report it.
    }
  }

  void compile_batch(bool is_dynamic) {
    const Batch batch = std::exchange(batches_[is_dynamic], {});
    if (batch.seeds.empty()) return;
    const std::vector<Finding> findings = compiled_against_eager(batch.programs, is_dynamic);
    const Comparison alone = [&](const Program& program) {
      return compiled_against_eager({program}, is_dynamic)[0];
    };
    for (std::size_t i = 0; i < findings.size(); ++i)
      record("compiled", batch.seeds[i], batch.programs[i], findings[i], alone, 60);
  }

  bool record(const char* name, std::uint64_t seed, const Program& program, Finding finding,
              const Comparison& compare, int tries) {
    ++tallies_[name][finding.outcome];
    if (finding.outcome != Finding::disagrees) return true;
    ++failures_;
    const auto still_fails = [&](const Program& candidate) {
      const Finding found = compare(candidate);
      if (found.kind != finding.kind) return false;
      finding = found;
      return true;
    };
    const Program small = shrunk(program, still_fails, tries);
    std::cout << "// Seed " << seed << ": " << finding.kind << "\n"
              << as_cpp(small) << "/*\n"
              << finding.details << "*/\n"
              << std::endl;
    return false;
  }

  struct Batch {
    std::vector<std::uint64_t> seeds;
    std::vector<Program> programs;
  };

  Options options_;
  std::array<Batch, 2> batches_;  // of fixed and of dynamic shapes
  std::map<std::string, std::array<std::uint64_t, 3>> tallies_;
  std::set<const Operator*> drawn_;
  std::uint64_t failures_ = 0, too_large_ = 0;
};

}  // namespace
}  // namespace lamina::test::fuzz

int main(int count, char** arguments) try {
  using namespace lamina::test::fuzz;
  Options options = {{"--first", 0},
                     {"--programs", UINT64_MAX},
                     {"--seconds", UINT64_MAX},
                     {"--failures", 5},
                     {"--compile-every", 40}};
  for (int i = 1; i < count; i += 2) {
    const std::string value = i + 1 < count ? arguments[i + 1] : "";
    if (!options.contains(arguments[i]) || value.empty() ||
        value.find_first_not_of("0123456789") != std::string::npos) {
      std::cerr << usage;
      return 2;
    }
    options[arguments[i]] = std::stoull(value);
  }
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS}) std::signal(signal, on_crash);
  return Hunt(options).finds_nothing() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "lamina-fuzz: " << error.what() << "\n";
  return 2;
}
