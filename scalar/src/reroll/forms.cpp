#include "reroll/forms.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

// Each variant becomes a form. But where loops meet, a few regions have other neighbours than the
// rest of their statement. Such *strays* take the variant whose turn it was, and leave no gap.
class VariantSplitter {
 public:
  VariantSplitter(Regions& regions, std::span<const Setting> settings)
      : regions_(regions), settings_(settings) {}

  void split() && {
    std::vector<Indices> members(regions_.forms.size());
    for (Index region = 0; region < regions_.count(); ++region)
      members[regions_.form_of[region]].push_back(region);
    for (Index form = 0; form < members.size(); ++form)
      if (regions_.forms[form].kind == Form::Kind::formula) split(form, members[form]);
  }

 private:
  struct Variant {
    Index count = 0;
    Index follower = 0, lead = 0;  // the one that mostly comes next, by a running majority
    Index form = no_index;
  };

  void split(Index form, Indices& members) {
    Indices labels = labelled(members);
    if (variants_.size() == 1) return;
    // Strays at the very start are found backwards.
    for (int direction = 0; direction < 2; ++direction) {
      find_followers(labels);
      for (Index i = 1; i < labels.size(); ++i) {
        const Indices expected = strays_at(labels, i);
        if (!expected.empty() && are_of_one_loop(form, members, i, expected.size()))
          std::ranges::copy(expected, labels.begin() + i);
      }
      std::ranges::reverse(labels);
      std::ranges::reverse(members);
    }
    variants_[labels[0]].form = form;
    for (Index i = 0; i < members.size(); ++i) {
      Index& own = variants_[labels[i]].form;
      if (own == no_index) {
        own = regions_.forms.size();
        regions_.forms.push_back(Form(regions_.forms[form]));
      }
      regions_.form_of[members[i]] = own;
    }
  }

  Indices labelled(const Indices& members) {
    std::unordered_map<std::uint32_t, Index> numbers;
    Indices labels;
    labels.reserve(members.size());
    for (const Index region : members)
      labels.push_back(
          numbers.try_emplace(settings_[region].variant, numbers.size()).first->second);
    variants_.assign(numbers.size(), {});
    for (const Index label : labels) ++variants_[label].count;
    return labels;
  }

  void find_followers(const Indices& labels) {
    for (Variant& each : variants_) each.lead = 0;
    for (Index i = 1; i < labels.size(); ++i) {
      Variant& before = variants_[labels[i - 1]];
      if (before.lead == 0) before.follower = labels[i];
      before.lead += before.follower == labels[i] ? 1 : -1;
    }
  }

  // Whether `count` members from the first keep the pace of those before, or lie amid the others.
  bool are_of_one_loop(Index form, const Indices& members, Index first, Index count) const {
    if (regions_.forms[form].calls.size() >= limits_.telling_calls) return true;
    const auto gap_before = [&](Index i) {
      return std::abs(std::int64_t{settings_[members[i]].last_call} -
                      settings_[members[i - 1]].last_call);
    };
    constexpr Index most_components = 4;
    for (Index back = 1; back < first && back <= most_components; ++back)
      if (gap_before(first - back) == gap_before(first)) return true;
    return first + count < members.size() &&
           std::max(gap_before(first), gap_before(first + count)) <= limits_.telling_distance;
  }

  // What was expected in place of the strays that start there, if any do.
  Indices strays_at(const Indices& labels, Index first) const {
    Indices expected;
    Index turn = labels[first - 1];
    for (Index i = first; i < labels.size(); ++i) {
      turn = variants_[turn].follower;
      if (variants_[turn].count / limits_.stray_odds < variants_[labels[i]].count) break;
      if (expected.size() == limits_.most_strays) return {};
      expected.push_back(turn);
    }
    return expected;
  }

  const Thresholds limits_ = thresholds;
  Regions& regions_;
  std::span<const Setting> settings_;
  std::vector<Variant> variants_;  // of one form
};

// For each input of each formula, the first that is the same in all of its regions.
std::vector<Indices> equal_inputs(const Regions& regions) {
  std::vector<Indices> firsts(regions.forms.size());
  for (Index region = 0; region < regions.count(); ++region) {
    const Index form = regions.form_of[region];
    if (regions.forms[form].kind != Form::Kind::formula) continue;
    const std::span<const Ref> inputs = regions.inputs_of(region);
    Indices& own = firsts[form];
    own.resize(inputs.size());
    for (Index i = inputs.size(); i-- > 0;) {
      Index first = own[i];
      while (first < i && (inputs[first] != inputs[i] || own[first] != own[i])) ++first;
      own[i] = first;
    }
  }
  return firsts;
}

// Inputs that are only sometimes equal, as at a mirrored boundary, stay apart.
void merge_inputs(Regions& regions) {
  const std::vector<Indices> firsts = equal_inputs(regions);
  Regions settled;
  settled.inputs.reserve(regions.inputs.size());
  for (Index region = 0; region < regions.count(); ++region) {
    const Index form = regions.form_of[region], start = regions.first_input[region];
    for (Index i = 0; i < regions.inputs_of(region).size(); ++i)
      if (firsts[form].empty() || firsts[form][i] == i)
        settled.add_input(regions.inputs[start + i], regions.is_negated[start + i]);
    settled.first_input.push_back(settled.inputs.size());
  }
  regions.first_input = std::move(settled.first_input);
  regions.inputs = std::move(settled.inputs);
  regions.is_negated = std::move(settled.is_negated);

  for (Index number = 0; number < firsts.size(); ++number) {
    if (firsts[number].empty()) continue;
    Form& form = regions.forms[number];
    Indices holes;
    form.input_count = 0;
    for (const Index first : firsts[number])
      holes.push_back(first == holes.size() ? form.input_count++ : holes[first]);
    for (ScalarCall& call : form.calls)
      for (Ref& operand : call.operands)
        if (operand.kind() == Ref::Kind::source) operand = {operand.kind(), holes[operand.index()]};
  }
}

// Sums share a form if their terms do, so that each batch of terms goes to one batch of sums.
void split_sums(Regions& regions) {
  const auto is_sum = [&](Index form) { return regions.forms[form].kind == Form::Kind::sum; };
  Indices leader(regions.forms.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](Index form) {
    while (leader[form] != form) form = leader[form] = leader[leader[form]];
    return form;
  };
  std::vector<std::pair<Index, Index>> sums;  // each with the form of one of its terms, or its own
  for (Index region = 0; region < regions.count(); ++region) {
    Index own = regions.form_of[region];
    if (!is_sum(own)) continue;
    for (const Ref term : regions.inputs_of(region)) {
      if (!term.is_result() || is_sum(regions.form_of[term.index()])) continue;
      const Index form = regions.form_of[term.index()];
      if (is_sum(own)) own = form;
      leader[leader_of(form)] = leader_of(own);
    }
    sums.emplace_back(region, own);
  }
  Indices form_for(leader.size(), no_index);
  for (const auto& [region, term] : sums) {
    Index& form = form_for[leader_of(term)];
    if (form == no_index) {
      form = regions.forms.size();
      regions.forms.push_back({Form::Kind::sum});
    }
    regions.form_of[region] = form;
  }
}

}  // namespace

void refine_forms(Regions& regions, std::span<const Setting> settings) {
  VariantSplitter(regions, settings).split();
  merge_inputs(regions);
  split_sums(regions);
}

}  // namespace lamina::detail::scalars
