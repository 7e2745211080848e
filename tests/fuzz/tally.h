// Counts what a run has checked, and says if that is too little to trust.
#pragma once

#include <set>

#include "fuzz/judging.h"

namespace lamina::test::fuzz {

class Tally {
 public:
  void count(const std::string& comparison, Program program, Finding::Outcome outcome);
  void count(const std::string& comparison, Finding::Outcome outcome) {
    ++outcomes_[comparison][outcome];
  }

  void print(std::ostream& out, const Families& leaves) const;
  // A sentence for each comparison with too many undecided results.
  std::vector<std::string> too_undecided() const;
  // A sentence for each kind of program of which none was checked.
  std::vector<std::string> missing_kinds() const;

 private:
  std::vector<std::pair<std::string, std::uint64_t>> kinds() const;
  std::uint64_t agreements(const std::string& comparison) const;

  std::map<std::string, std::array<std::uint64_t, 3>> outcomes_;  // of each comparison
  // These count only programs that agreed with plain C++.
  std::uint64_t huge_ = 0, convolving_ = 0, on_reals_ = 0;
  std::set<const Operator*> checked_;
};

}  // namespace lamina::test::fuzz
