// Finds the loops in a listing again. See Note [re-rolling].
#pragma once

#include <optional>

#include "reroll/steps.h"

namespace lamina::detail::scalars {

struct Rerolled {
  Schedule schedule;
  Block block;
};

// Empty if it has too little structure.
std::optional<Rerolled> rerolled(const Listing& listing, std::span<const Index> wanted);

}  // namespace lamina::detail::scalars
