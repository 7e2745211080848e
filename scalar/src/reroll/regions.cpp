#include "reroll/regions.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "reroll/forms.h"
#include "reroll/poll.h"

namespace lamina::detail::scalars {
namespace {

class RegionCutter {
 public:
  RegionCutter(const Listing& listing, std::span<const Index> wanted, const Uses& uses,
               const Links& links)
      : listing_(listing), uses_(uses), links_(links) {
    assign_calls([](Index) { return false; });
    const Poll ends(listing, uses_, [&](Index call) { return endings_[call] != Ending::none; });
    // A chain that fills region after region is a loop's, and is better cut in each pass.
    const Poll goes_on(listing, uses_, [&](Index call) {
      return endings_[call] == Ending::for_room && is_full_[region_of_[call]];
    });
    assign_calls([&](Index call) { return ends.holds_often(call) || goes_on.holds_ever(call); });
    for (const Index call : wanted) regions_.wanted.push_back(region_of_[call]);
  }

  Regions cut() && {
    // Each region's calls in turn, in their recorded order.
    Indices ends(sizes_.size());
    std::exclusive_scan(sizes_.begin(), sizes_.end(), ends.begin(), Index{0});
    Indices calls(std::reduce(sizes_.begin(), sizes_.end()));
    for (Index i = 0; i < uses_.size(); ++i)
      if (uses_[i].count > 0) calls[ends[region_of_[i]]++] = i;

    std::vector<Setting> settings;
    settings.reserve(sizes_.size());
    for (Index region = 0; region < sizes_.size(); ++region) {
      const auto members = std::span(calls).subspan(ends[region] - sizes_[region], sizes_[region]);
      const Use& last = uses_[members.back()];
      variant_ = last.first_distance;
      if (links_[members.back()].exists) add_accumulation(members);
      else add_formula(members);
      regions_.first_input.push_back(regions_.inputs.size());
      regions_.last_reader.push_back(last.last == no_index ? no_index : region_of_[last.last]);
      settings.push_back({members.back(), static_cast<std::uint32_t>(mixed(variant_, 0) >> 32)});
    }
    refine_forms(regions_, settings);
    return std::move(regions_);
  }

 private:
  static constexpr Index shared = no_index - 1;
  // Why a call is the last of its region.
  enum class Ending : std::uint8_t { none, for_room, other };

  bool is_local(Index call) const {
    return uses_[call].last != no_index && uses_[call].last - call <= limits_.local_distance;
  }
  // A full region ends by what a call looks like, and not by its count alone. So the cuts in a long
  // chain soon fall at the same place in each pass of its loop.
  bool has_room(Index region, Index call) {
    if (sizes_[region] >=
        limits_.full_region + mixed(0, uses_[call].signature) % limits_.full_region)
      is_full_[region] = true;
    return !is_full_[region];
  }

  // Going backwards, a call joins the region that holds all its users, if they are near.
  template <class MustEnd>
  void assign_calls(const MustEnd& must_end) {
    endings_.assign(uses_.size(), Ending::none);
    sizes_.clear();
    is_full_.clear();
    region_of_.assign(uses_.size(), no_index);
    for (Index i = uses_.size(); i-- > 0;) {
      if (uses_[i].count == 0) continue;
      const Link link = links_[i];
      Index& own = region_of_[i];
      if (link.is_inner) own = region_of_[uses_[i].last];
      else if (link.exists || own == shared || !is_local(i) || must_end(i))
        endings_[i] = Ending::other;
      else if (!has_room(own, i)) endings_[i] = Ending::for_room;
      if (endings_[i] != Ending::none) {
        own = sizes_.size();
        sizes_.push_back(0);
        is_full_.push_back(false);
      }
      ++sizes_[own];
      for (const Ref operand : listing_.calls[i].operands) {
        if (!operand.is_result()) continue;
        Index& theirs = region_of_[operand.index()];
        theirs = link.exists || (theirs != no_index && theirs != own) ? shared : own;
      }
    }
    std::ranges::reverse(sizes_);
    std::reverse(is_full_.begin(), is_full_.end());
    for (Index& region : region_of_)
      if (region != no_index) region = sizes_.size() - 1 - region;
  }

  void add_input(Ref operand, bool is_negated = false) {
    regions_.add_input(
        operand.is_result() ? Ref(Ref::Kind::result, region_of_[operand.index()]) : operand,
        is_negated);
  }

  void add_formula(std::span<const Index> members) {
    draft_.calls.clear();
    draft_.input_count = 0;
    for (const Index member : members) {
      ScalarCall call = listing_.calls[member];
      for (Ref& operand : call.operands)
        if (operand != Ref()) operand = within(members, member, operand);
      draft_.calls.push_back(call);
    }
    regions_.form_of.push_back(number_of(draft_));
  }

  // The operand as its form names it. A constant is an input like any other, so a cell beside a
  // fixed boundary has the form of the rest.
  Ref within(std::span<const Index> members, Index reader, Ref operand) {
    if (operand.is_result() && region_of_[operand.index()] == region_of_[reader])
      return Ref(Ref::Kind::result,
                 std::ranges::lower_bound(members, operand.index()) - members.begin());
    add_input(operand);
    if (operand.is_result() && reader - operand.index() <= limits_.telling_distance)
      variant_ = mixed(mixed(variant_, draft_.input_count), reader - operand.index());
    return {Ref::Kind::source, draft_.input_count++};
  }

  void add_accumulation(std::span<const Index> members) {
    const auto role_of = [&](Index call) {
      return listing_.function_of(listing_.calls[call]).role;
    };
    add_input(listing_.calls[members[0]].operands[links_[members[0]].side]);
    for (const Index member : members)
      add_input(listing_.calls[member].operands[1 - links_[member].side],
                role_of(member) == Function::Role::subtract);
    const Index last = members.back();
    const bool is_sum =
        role_of(last) == Function::Role::add || role_of(last) == Function::Role::subtract;
    regions_.form_of.push_back(is_sum ? number_of({Form::Kind::sum})
                                      : number_of({Form::Kind::extreme,
                                                   {{listing_.calls[last].function, {}}},
                                                   static_cast<Index>(members.size() + 1),
                                                   links_[last].side}));
  }

  Index number_of(const Form& form) {
    std::uint64_t hash = form.input_count;
    for (const auto& [function, operands] : form.calls)
      hash = mixed(mixed(hash, std::uint64_t{function} << 32 | operands[0].bits()),
                   std::uint64_t{operands[1].bits()} << 32 | operands[2].bits());
    for (auto [entry, end] = numbers_.equal_range(hash); entry != end; ++entry)
      if (regions_.forms[entry->second] == form) return entry->second;
    regions_.forms.push_back(form);
    return numbers_.emplace(hash, regions_.forms.size() - 1)->second;
  }

  const Thresholds limits_ = thresholds;
  const Listing& listing_;
  const Uses& uses_;
  const Links& links_;
  Indices region_of_, sizes_;
  std::vector<Ending> endings_;
  std::vector<bool> is_full_;  // for each region
  Regions regions_;
  std::unordered_multimap<std::uint64_t, Index> numbers_;  // of the forms, by their hashes
  Form draft_;
  std::uint64_t variant_ = 0;  // of the latest region
};

}  // namespace

Regions regions_in(const Listing& listing, std::span<const Index> wanted, const Uses& uses,
                   const Links& links) {
  return RegionCutter(listing, wanted, uses, links).cut();
}

}  // namespace lamina::detail::scalars
