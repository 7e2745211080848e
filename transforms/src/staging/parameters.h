// The constants of a trace that have been seen to change, and so are inputs of its compiled
// program.
#pragma once

#include "staging/likeness.h"

namespace lamina::detail {

// It goes by the uses of constants, as a Likeness lists them, since a trace gives one constant to
// all the numbers that happen to be equal.
class Parameters {
 public:
  // Their values in the new program. Empty if another constant has changed, or if two uses of one
  // parameter now differ.
  std::optional<Tensors> values_in(const Likeness& likeness) const;
  // With as many more as it takes for `values_in` to succeed. Empty if it would take an integer or
  // a boolean one, and those must stay constants.
  std::optional<Parameters> widened(const Likeness& likeness, bool takes_integers) const;
  // The program with them as its last inputs.
  ProgramPtr applied_to(ProgramPtr program) const;

 private:
  std::uint32_t number_at(std::size_t use) const { return numbers_.empty() ? 0 : numbers_[use]; }

  std::vector<std::uint32_t> numbers_;  // for each use, counting from 1; 0 stays a constant
  Types types_;
};

}  // namespace lamina::detail
