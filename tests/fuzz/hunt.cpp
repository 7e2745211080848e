#include "fuzz/hunt.h"

#include <chrono>
#include <ostream>

#include "fuzz/comparisons.h"
#include "fuzz/compiling.h"
#include "fuzz/drawing.h"
#include "fuzz/plans.h"
#include "fuzz/real_loops/trials.h"
#include "fuzz/shrinking.h"
#include "fuzz/tally.h"

namespace lamina::test::fuzz {
namespace {

// A batch shares the cost of starting the compiler.
constexpr std::size_t batch_size = 8;
constexpr int cheap_shrinking_tries = 3000, costly_shrinking_tries = 100;

class Hunt {
 public:
  Hunt(const HuntOptions& options, const Families& leaves, std::ostream& out)
      : options_(options), leaves_(leaves), out_(out) {}

  bool passes() {
    const auto start = std::chrono::steady_clock::now();
    const auto has_time = [&] {
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      return spent.count() < static_cast<double>(options_.seconds);
    };
    const std::vector<std::string> throwers = what_always_throws(leaves_);
    std::uint64_t count = 0;
    for (; count < options_.programs && failures_ < options_.failures && has_time(); ++count)
      try_seed(options_.first + count);
    for (auto& [name, batch] : batches_) compile(batch);

    out_ << count << " programs from seed " << options_.first << ", " << too_large_
         << " too large to compile\n";
    tally_.print(out_, leaves_);
    complain(throwers);
    complain(tally_.too_undecided());
    if (options_.require_kinds) complain(tally_.missing_kinds());
    return failures_ == 0;
  }

 private:
  using Check = std::function<Finding(const Program&)>;

  void complain(const std::vector<std::string>& complaints) {
    for (const std::string& complaint : complaints) out_ << "FAILED: " << complaint << "\n";
    failures_ += complaints.size();
  }

  bool is_for_jit(std::uint64_t seed) const {
    const bool huge = theme_of(seed) == Theme::huge;
    const std::uint64_t every = huge ? options_.jit_huge_every : options_.jit_every;
    return every > 0 && (huge ? seed / seeds_per_huge_program : seed) % every == 0;
  }

  // It is the `number`th of its kind.
  void try_loops(std::uint64_t seed, std::uint64_t number) {
    using namespace real_loops;
    const bool compiles = options_.jit_every > 0 && number % options_.jit_every == 0;
    for (const Trial& trial : draw_trials(seed, compiles)) {
      if (options_.only_jit && !trial.jit) continue;
      if (trial.jit && options_.largest_source > 0 &&
          source_size(trial) > options_.largest_source) {
        ++too_large_;
        continue;
      }
      const Finding finding = finding_of(trial);
      tally_.count(trial.jit ? compiled_loops_comparison : traced_loops_comparison,
                   finding.outcome);
      if (finding.outcome != Finding::disagrees) continue;
      ++failures_;
      out_ << report_of(trial, finding) << std::endl;
      return;
    }
  }

  void try_seed(std::uint64_t seed) {
    options_.before_seed(seed);
    if (options_.only_loops) return try_loops(seed, seed);
    if (options_.loops_every > 0 && seed % options_.loops_every == 0)
      try_loops(seed, seed / options_.loops_every);
    const Program program = draw_program(seed, leaves_);
    for (const Comparison& comparison : eager_comparisons()) {
      if (options_.only_jit || !comparison.suits(program)) continue;
      const Check check = [&](const Program& given) {
        return guarded(given, comparison.name,
                       [&] { return comparison.compare(given, comparison.name); });
      };
      const int tries = is_huge(program) ? costly_shrinking_tries : cheap_shrinking_tries;
      if (!record(comparison.name, seed, program, check(program), check, tries)) return;
    }
    if (!is_for_jit(seed)) return;
    const Compilation compilation = draw_compilation(seed, program);
    if (options_.largest_source > 0 && source_size(compilation) > options_.largest_source) {
      ++too_large_;
      return;
    }
    std::vector<Compilation>& batch = batches_[comparison_name(compilation.options)];
    batch.push_back(compilation);
    if (batch.size() == batch_size) compile(batch);
  }

  void compile(std::vector<Compilation>& batch) {
    if (batch.empty()) return;
    const std::vector<Finding> findings = compiled_against_eager(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Check alone = [&](const Program& program) {
        Compilation changed = batch[i];
        changed.program = program;
        return compiled_against_eager(changed);
      };
      record(comparison_name(batch[i].options), batch[i].seed, batch[i].program, findings[i], alone,
             costly_shrinking_tries);
    }
    batch.clear();
  }

  bool record(const std::string& name, std::uint64_t seed, const Program& program, Finding finding,
              const Check& check, int tries) {
    tally_.count(name, program, finding.outcome);
    if (finding.outcome != Finding::disagrees) return true;
    ++failures_;
    const auto still_fails = [&](const Program& candidate) {
      const Finding found = check(candidate);
      if (found.kind != finding.kind) return false;
      finding = found;
      return true;
    };
    const Program small = shrunk(program, still_fails, tries);
    out_ << "// Seed " << seed << ": " << finding.kind << "\n"
         << as_cpp(small) << "/*\n"
         << finding.details << "*/\n"
         << std::endl;
    return false;
  }

  const HuntOptions& options_;
  const Families& leaves_;
  std::ostream& out_;
  std::map<std::string, std::vector<Compilation>> batches_;  // for each set of jit's options
  Tally tally_;
  std::uint64_t failures_ = 0, too_large_ = 0;
};

}  // namespace

bool hunt_passes(const HuntOptions& options, const Families& leaves, std::ostream& out) {
  return Hunt(options, leaves, out).passes();
}

}  // namespace lamina::test::fuzz
