#include "reroll/steps.h"

#include <algorithm>
#include <bit>

namespace lamina::detail::scalars {

Place place_in(const Listing& listing, Ref operand) {
  if (operand.kind() == Ref::Kind::constant) return {0, operand.index()};
  const Index source = listing.source_at(operand.index());
  return {1 + source, operand.index() - listing.sources[source].first};
}

bool are_same(const Listing& listing, Place a, Place b) {
  const auto bits = [&](Place place) {
    return std::bit_cast<std::uint64_t>(listing.constants[place.position]);
  };
  return a == b || (a.is_constant() && b.is_constant() && bits(a) == bits(b));
}

Index even_run(const Place* first, std::int64_t step, Index count) {
  const auto at = [&](Index i) { return first[i * step]; };
  const auto is_even = [&](Index i) {
    return at(i).column == at(i - 1).column &&
           (i < 2 || at(i).is_constant() ||
            distance_between(at(i - 1), at(i)) == distance_between(at(i - 2), at(i - 1)));
  };
  Index run = 1;
  while (run < count && is_even(run)) ++run;
  // Any two are evenly spaced. The second may be the start of a real run, as in a periodic grid.
  const bool second_starts_run =
      run == 2 && count > 3 && at(2).column == at(1).column && is_even(3);
  return second_starts_run ? 1 : run;
}

Place Schedule::resolved(Place place) const {
  const auto [first, kept] = moves[place.column];
  if (first.column == no_index) return place;
  if (kept != no_index) {
    // A carry's idle lane may name a position that was not kept, and then any will do.
    const Indices& positions = kept_positions[kept];
    place.position = std::lower_bound(positions.begin(), positions.end() - 1, place.position) -
                     positions.begin();
  }
  return {first.column, first.position + place.position};
}

}  // namespace lamina::detail::scalars
