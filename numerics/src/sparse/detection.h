// Note [sparsity]. The pattern is read from the program of the derivative, not of the function: an
// entry exists where an element of the seed can reach an element of the result. So detach, steps
// and custom rules need no second description here. Values that follow from constants alone are
// computed, which makes fixed indices, masks and zero factors exact. Any other value could be
// anything: both sides of a choice count, and an index may point anywhere on its axis.
#pragma once

#include "programs/program.h"
#include "sparse/pattern.h"

namespace lamina::detail::sparse {

// The rows are the elements of the outputs, and the columns are those of the last `seed_count`
// inputs. Empty if it has more entries than that. The inputs' sizes must be numbers, and no level
// may be visible.
std::optional<Pattern> detect_pattern(const Program& derivative, std::size_t seed_count,
                                      std::int64_t most_entries);

}  // namespace lamina::detail::sparse
