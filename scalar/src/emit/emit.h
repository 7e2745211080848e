// From a listing to tensor operators, which go through the visible levels like any others.
//
// Note [re-rolling]. Scalar code makes millions of calls, but from a few loops. A long listing is
// cut into regions, those of one form are batched, and batches that repeat become a scan. Only the
// function itself is treated so, above every level. Its derivatives are then those of tensor code,
// whereas a derivative's own scalar calls would have lost the shape of the loops.
#pragma once

#include <lamina/name_scope.h>

#include "reroll/listing.h"

namespace lamina::detail::scalars {

// The NameScope of the calls from this one on.
struct ScopeChange {
  Index call;
  ScopePath scope;
};

// Where the results of the wanted calls are. It takes one operator for each call.
std::vector<Element> replayed(const Listing& listing, std::span<const Index> wanted,
                              std::span<const ScopeChange> scopes);
// The same, but a long listing is re-rolled if it can be.
std::vector<Element> emitted(const Listing& listing, std::span<const Index> wanted,
                             std::span<const ScopeChange> scopes);

// The 1-d tensor of constants and elements of sources.
Tensor packed(const Listing& listing, std::span<const Ref> elements);

}  // namespace lamina::detail::scalars
