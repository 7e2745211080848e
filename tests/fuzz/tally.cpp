#include "fuzz/tally.h"

#include <ostream>

#include "fuzz/comparisons.h"
#include "fuzz/compiling.h"
#include "fuzz/real_loops/trials.h"

namespace lamina::test::fuzz {
namespace {

// Finite differences decide nothing at a kink, and inputs with ties are there to meet kinks. Long
// loops magnify rounding. The slack is for short runs, in which one result is a large share.
std::uint64_t most_undecided(const std::string& comparison, std::uint64_t total) {
  constexpr std::uint64_t slack = 3;
  const bool is_of_loops = comparison == real_loops::traced_loops_comparison ||
                           comparison == real_loops::compiled_loops_comparison;
  return slack + total * (comparison == differences_comparison ? 10 : is_of_loops ? 6 : 2) / 100;
}

bool reads_huge_tensor(const Program& program) {
  for (const Step& step : program.steps)
    if (program.examples[step.operands[0]].elements >= huge_size) return true;
  return false;
}

}  // namespace

void Tally::count(const std::string& comparison, Program program, Finding::Outcome outcome) {
  count(comparison, outcome);
  if (comparison != plain_comparison || outcome != Finding::agrees) return;
  huge_ += reads_huge_tensor(program);
  convolving_ += has_trait(program.steps, convolves);
  on_reals_ += has_trait(program.steps, uses_reals);
  for (const Step* step : all_steps(program.steps)) checked_.insert(step->op);
}

std::uint64_t Tally::agreements(const std::string& comparison) const {
  const auto found = outcomes_.find(comparison);
  return found == outcomes_.end() ? 0 : found->second[Finding::agrees];
}

std::vector<std::pair<std::string, std::uint64_t>> Tally::kinds() const {
  return {{"float32 gradients", agreements(float32_comparison)},
          {"tensors of 10^5 elements", huge_},
          {"convolutions", convolving_},
          {"Real", on_reals_},
          {"loops over Reals", agreements(real_loops::traced_loops_comparison)},
          {"default jit", agreements(comparison_name({}))}};
}

void Tally::print(std::ostream& out, const Families& leaves) const {
  for (const auto& [name, counts] : outcomes_)
    out << "  " << name << ": " << counts[Finding::agrees] << " agree, "
        << counts[Finding::undecided] << " undecided, " << counts[Finding::disagrees]
        << " disagree\n";
  for (const auto& [kind, count] : kinds())
    out << "  programs with " << kind << ": " << count << "\n";
  std::vector<const Operator*> left_out = all_operators(leaves);
  const std::size_t total = left_out.size();
  std::erase_if(left_out, [&](const Operator* op) { return checked_.contains(op); });
  out << "  operators: " << total - left_out.size() << " checked, " << left_out.size() << " not\n";
  if (left_out.size() <= 10)
    for (const Operator* op : left_out) out << "    " << op->text << "\n";
}

std::vector<std::string> Tally::too_undecided() const {
  std::vector<std::string> found;
  for (const auto& [name, counts] : outcomes_) {
    const std::uint64_t undecided = counts[Finding::undecided],
                        total = undecided + counts[Finding::agrees] + counts[Finding::disagrees];
    if (undecided > most_undecided(name, total))
      found.push_back("too many results are undecided for " + name + ": " +
                      std::to_string(undecided) + " of " + std::to_string(total));
  }
  return found;
}

std::vector<std::string> Tally::missing_kinds() const {
  std::vector<std::string> found;
  for (const auto& [kind, count] : kinds())
    if (count == 0) found.push_back("no program with " + kind + " was checked");
  return found;
}

}  // namespace lamina::test::fuzz
