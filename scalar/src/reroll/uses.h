// How each result of a listing is used, and what the code around it looks like.
#pragma once

#include "reroll/approach.h"
#include "reroll/listing.h"

namespace lamina::detail::scalars {

struct Use {
  Index last = 0;  // the last call that reads it, or no_index if it lasts to the end
  // A hash of the call and of the near ones that it reads. Each pass of a loop gives a statement
  // the same one.
  std::uint32_t signature = 0;
  std::uint8_t count = 0;           // 0 if it is dropped; 2 stands for more, and for one that lasts
  std::uint8_t first_distance = 0;  // to the first call that reads it, or 0 if that is far
  bool matters = false;             // something wanted depends on it
};
using Uses = std::vector<Use>;

// Without signatures. A call that does not matter is dropped.
Uses uses_in(const Listing& listing, std::span<const Index> wanted);

// With them.
Uses signed_uses_in(const Listing& listing, std::span<const Index> wanted, Approach approach);

}  // namespace lamina::detail::scalars
