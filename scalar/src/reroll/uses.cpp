#include "reroll/uses.h"

#include "reroll/poll.h"

namespace lamina::detail::scalars {
namespace {

// Byte k is a hash of the calls up to k steps back, so shifting the operands' forgets the oldest.
void sign(const Listing& listing, Uses& uses) {
  const Index near = thresholds.telling_distance;
  for (Index i = 0; i < uses.size(); ++i) {
    if (uses[i].count == 0) continue;
    const ScalarCall& call = listing.calls[i];
    std::array<std::uint32_t, 3> before{};
    for (int k = 0; k < 3; ++k)
      if (const Ref operand = call.operands[k]; operand.is_result() && i - operand.index() <= near)
        before[k] = uses[operand.index()].signature;
    uses[i].signature = call.function + 1;
    for (int shift = 0; shift < 24; shift += 8) {
      const auto byte = [&](int k) { return (before[k] >> shift & 0xFF) << 8 * (k + 1); };
      uses[i].signature |=
          mixed(call.function + 1, byte(0) | byte(1) | byte(2)) >> 56 << (shift + 8);
    }
  }
}

// The uses by what is wanted, and by the calls for which `stays` holds.
template <class Stays>
Uses counted(const Listing& listing, std::span<const Index> wanted, const Stays& stays) {
  const Thresholds limits = thresholds;
  Uses uses(listing.calls.size());
  for (const Index call : wanted) uses[call] = {.last = no_index, .count = 2, .matters = true};
  for (Index i = uses.size(); i-- > 0;) {
    Use& own = uses[i];
    if (own.count == 0 && !stays(i)) continue;
    if (own.count == 0) own = {.last = no_index, .count = 2};
    for (const Ref operand : listing.calls[i].operands) {
      if (!operand.is_result()) continue;
      Use& use = uses[operand.index()];
      if (use.count == 0) use.last = i;
      use.count += use.count < 2 ? 1 : 0;
      use.matters |= own.matters;
      const Index distance = i - operand.index();
      use.first_distance = distance <= limits.telling_distance ? distance : 0;
    }
  }
  return uses;
}

Uses with_unused(const Listing& listing, std::span<const Index> wanted) {
  Uses all = counted(listing, wanted, [](Index) { return true; });
  sign(listing, all);
  const Poll matters(listing, all, [&](Index call) { return all[call].matters; });
  return counted(listing, wanted, [&](Index call) { return matters.holds_ever(call); });
}

}  // namespace

Uses uses_in(const Listing& listing, std::span<const Index> wanted) {
  return counted(listing, wanted, [](Index) { return false; });
}

Uses signed_uses_in(const Listing& listing, std::span<const Index> wanted, Approach approach) {
  Uses uses = approach.keeps_unused ? with_unused(listing, wanted) : uses_in(listing, wanted);
  sign(listing, uses);
  return uses;
}

}  // namespace lamina::detail::scalars
