#include "reroll/loops.h"

#include <algorithm>
#include <map>

#include "reroll/periods.h"
#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

// For each element of each step's column, the last step that reads it, or 0.
class LastReads {
 public:
  LastReads(const Schedule& schedule, std::span<const Step> steps, PlaceSpan results)
      : first_column_(steps[0].column) {
    for (const Step& step : steps) starts_.push_back(starts_.back() + step.width);
    readers_.resize(starts_.back());
    for (Index i = 0; i < steps.size(); ++i) note(schedule.inputs_of(steps[i]), i);
    note(results, steps.size());
  }

  std::span<const Index> of(Index step) const {
    return std::span(readers_).subspan(starts_[step], starts_[step + 1] - starts_[step]);
  }

 private:
  void note(PlaceSpan places, Index reader) {
    for (const auto [column, position] : places)
      if (const Index step = column - first_column_; step < starts_.size() - 1)
        readers_[starts_[step] + position] = reader;
  }

  Index first_column_;
  Indices starts_{0}, readers_;
};

class LoopFolder {
 public:
  LoopFolder(const Listing& listing, Schedule& schedule, std::span<const Step> steps,
             const PeriodFinder& finder, const Period& period)
      : listing_(listing), schedule_(schedule), steps_(steps), finder_(finder), period_(period) {
    loop_.count = period.count;
    for (Index slot = 0; slot < period.length; ++slot) {
      body_.push_back(step_at(0, slot));
      body_.back().column = schedule.new_column();
    }
    bundle_slots();
  }

  Repeat fold(const LastReads& reads) && {
    add_carries();
    for (Index slot = 0; slot < period_.length; ++slot) add_inputs(slot);
    fill_stacks();
    add_outputs(reads);
    Places results;
    for (const Repeat::Carry& carry : loop_.carries) append(results, carry.next);
    for (const Pack& output : loop_.outputs) append(results, output.places);
    loop_.body = with_loops(listing_, schedule_, body_, results);
    return std::move(loop_);
  }

 private:
  using Key = std::array<Index, 3>;
  struct Input {
    Index slot, index;
  };
  // A position in one of the loop's carries or outputs.
  struct Stretch {
    Index pack, first;
  };

  static void append(Places& places, PlaceSpan more) {
    places.insert(places.end(), more.begin(), more.end());
  }
  const Step& step_at(Index iteration, Index slot) const {
    return steps_[period_.first + iteration * period_.length + slot];
  }
  Place place_at(Index iteration, Input input) const {
    return schedule_.inputs_of(step_at(iteration, input.slot))[input.index];
  }
  template <class Item>
  Index number_in(std::map<Key, Index>& numbers, std::vector<Item>& items, const Key& key) {
    const auto [entry, is_new] = numbers.try_emplace(key, items.size());
    if (is_new) {
      if constexpr (std::same_as<Item, Pack>) items.push_back({schedule_.new_column(), {}});
      else items.push_back({schedule_.new_column(), schedule_.new_column(), {}, {}});
    }
    return entry->second;
  }

  // The many steps of an inner loop share their packs, which that loop can then read as stacks.
  void bundle_slots() {
    std::map<std::pair<Index, Index>, Indices> alike;
    for (Index slot = 0; slot < period_.length; ++slot)
      alike[{body_[slot].form, body_[slot].width}].push_back(slot);
    bundles_.resize(period_.length);
    for (const auto& [kind, slots] : alike)
      for (const Index slot : slots)
        bundles_[slot] = slots.size() > thresholds.most_separate_steps ? slots[0] : slot;
  }

  // The whole column of a slot, as it was `age` iterations ago.
  Place column_in_body(Index slot, Index age) const {
    if (age == 0) return {body_[slot].column, 0};
    const auto [carry, first] = carried_[slot][age - 1];
    return {loop_.carries[carry].inside, first};
  }

  // A lane that nothing reads takes any value. If it can, that is one that completes a slice.
  Places first_values(const std::map<Earlier, Place>& starts, Index slot, Index age) const {
    const Index width = body_[slot].width;
    const auto first = starts.lower_bound({slot, age, 0}),
               end = starts.lower_bound({slot, age + 1, 0});
    const Place any = first->second;
    const Index maker = any.column - steps_[0].column;
    const bool is_whole = maker < steps_.size() && steps_[maker].width == width;
    Places places;
    for (Index lane = 0; lane < width; ++lane)
      places.push_back({any.column, is_whole ? lane : any.position});
    for (auto each = first; each != end; ++each) places[each->first.lane] = each->second;
    return places;
  }

  void add_carries() {
    Indices ages(period_.length);
    for (Index slot = 0; slot < period_.length; ++slot)
      for (Index i = 0; i < body_[slot].input_count; ++i)
        if (const std::optional<Earlier> read = finder_.read_by(period_, slot, i))
          ages[read->slot] = std::max(ages[read->slot], read->age);
    const std::map<Earlier, Place> starts = *finder_.starting_values(period_);
    std::map<Key, Index> numbers;
    carried_.resize(period_.length);
    for (Index slot = 0; slot < period_.length; ++slot)
      for (Index age = 1; age <= ages[slot]; ++age) {
        const Index number = number_in(numbers, loop_.carries, {bundles_[slot], age});
        Repeat::Carry& carry = loop_.carries[number];
        carried_[slot].push_back({number, static_cast<Index>(carry.first.size())});
        const Place newer = column_in_body(slot, age - 1);
        append(carry.first, first_values(starts, slot, age));
        for (Index lane = 0; lane < body_[slot].width; ++lane)
          carry.next.push_back({newer.column, newer.position + lane});
      }
  }

  void add_inputs(Index slot) {
    Step& step = body_[slot];
    Places inputs(step.input_count);
    const bool is_formula = schedule_.forms[step.form].kind == Form::Kind::formula;
    const Index length = is_formula ? step.width : step.input_count;
    for (Index hole = 0; hole * length < step.input_count; ++hole) {
      std::array<Indices, 2> outside;  // variables, and constants
      for (Index i = hole * length; i < (hole + 1) * length; ++i) {
        inputs[i] = place_at(0, {slot, i});
        if (const std::optional<Earlier> read = finder_.read_by(period_, slot, i)) {
          const Place first = column_in_body(read->slot, read->age);
          inputs[i] = {first.column, first.position + read->lane};
        } else {
          outside[inputs[i].is_constant() ? 1 : 0].push_back(i);
        }
      }
      for (const Index kind : {0, 1})
        if (!outside[kind].empty())
          bring_in(slot, outside[kind], {bundles_[slot], hole, kind}, inputs);
    }
    step.first_input = schedule_.inputs.size();
    append(schedule_.inputs, inputs);
  }

  // Gives places in the body to inputs that were made before the loop.
  void bring_in(Index slot, const Indices& outside, const Key& key, Places& inputs) {
    const auto always = [&](const auto& expected) {
      for (Index iteration = 0; iteration < period_.count; ++iteration)
        for (const Index i : outside)
          if (!are_same(listing_, place_at(iteration, {slot, i}), expected(iteration, i)))
            return false;
      return true;
    };
    const bool is_invariant = always([&](Index, Index i) { return place_at(0, {slot, i}); });
    if (is_invariant && inputs[outside[0]].is_constant()) return;
    const bool is_uniform = always([&](Index iteration, Index) {
      return place_at(iteration, {slot, outside[0]});
    });

    Place place{};
    for (const Index i : outside) {
      if (!is_uniform || i == outside[0])
        place = is_invariant ? shared_place(key, inputs[i]) : stacked_place(key, {slot, i});
      inputs[i] = place;
    }
  }

  Place shared_place(const Key& key, Place outside) {
    Pack& pack = loop_.shared[number_in(shared_numbers_, loop_.shared, key)];
    pack.places.push_back(outside);
    return {pack.column, static_cast<Index>(pack.places.size() - 1)};
  }

  Place stacked_place(const Key& key, Input input) {
    const Index number = number_in(stack_numbers_, loop_.stacks, key);
    stacked_.resize(loop_.stacks.size());
    stacked_[number].push_back(input);
    return {loop_.stacks[number].column, static_cast<Index>(stacked_[number].size() - 1)};
  }

  void fill_stacks() {
    for (std::size_t stack = 0; stack < stacked_.size(); ++stack)
      for (Index iteration = 0; iteration < period_.count; ++iteration)
        for (const Input input : stacked_[stack])
          loop_.stacks[stack].places.push_back(place_at(iteration, input));
  }

  // The lanes of a slot that are read after the loop, from an iteration that no carry then holds.
  Indices lanes_to_stack(Index slot, const LastReads& reads) const {
    std::vector<bool> is_read(body_[slot].width);
    for (Index iteration = 0; iteration + carried_[slot].size() < period_.count; ++iteration) {
      const auto readers = reads.of(period_.first + iteration * period_.length + slot);
      for (Index lane = 0; lane < readers.size(); ++lane)
        if (readers[lane] >= period_.end()) is_read[lane] = true;
    }
    const bool takes_all = 2 * std::size_t(std::ranges::count(is_read, true)) > is_read.size();
    Indices lanes;
    for (Index lane = 0; lane < is_read.size(); ++lane)
      if (takes_all || is_read[lane]) lanes.push_back(lane);
    return lanes;
  }

  void add_outputs(const LastReads& reads) {
    std::map<Key, Index> numbers;
    std::vector<std::tuple<Index, Stretch, Index>> stacked;  // slots, with their kept positions
    for (Index slot = 0; slot < period_.length; ++slot) {
      for (Index age = 1; age <= std::min<Index>(carried_[slot].size(), period_.count); ++age) {
        const auto [carry, first] = carried_[slot][age - 1];
        schedule_.moves[step_at(period_.count - age, slot).column] = {
            {loop_.carries[carry].after, first}};
      }
      Indices lanes = lanes_to_stack(slot, reads);
      if (lanes.empty()) continue;
      const Index number = number_in(numbers, loop_.outputs, {bundles_[slot]});
      Places& places = loop_.outputs[number].places;
      const bool is_whole = lanes.size() == body_[slot].width;
      stacked.emplace_back(slot, Stretch{number, static_cast<Index>(places.size())},
                           is_whole ? no_index : schedule_.kept_positions.size());
      for (const Index lane : lanes) places.push_back({body_[slot].column, lane});
      if (!is_whole) schedule_.kept_positions.push_back(std::move(lanes));
    }
    for (const auto& [slot, stretch, kept] : stacked) {
      const Pack& pack = loop_.outputs[stretch.pack];
      // A whole stack serves the last iterations too, so that what reads them all takes one slice.
      const std::size_t left_to_carries = kept == no_index ? 0 : carried_[slot].size();
      for (Index iteration = 0; iteration + left_to_carries < period_.count; ++iteration)
        schedule_.moves[step_at(iteration, slot).column] = {
            {pack.column, static_cast<Index>(iteration * pack.places.size() + stretch.first)},
            kept};
    }
  }

  const Listing& listing_;
  Schedule& schedule_;
  std::span<const Step> steps_;
  const PeriodFinder& finder_;
  const Period period_;

  Repeat loop_;
  std::vector<Step> body_;
  Indices bundles_;                            // for each slot, the first that shares its packs
  std::vector<std::vector<Stretch>> carried_;  // for each slot and age
  std::map<Key, Index> shared_numbers_, stack_numbers_;
  std::vector<std::vector<Input>> stacked_;  // what an iteration takes from each stack
};

}  // namespace

Block with_loops(const Listing& listing, Schedule& schedule, std::span<const Step> steps,
                 PlaceSpan results) {
  PeriodFinder finder(listing, schedule, steps);
  const LastReads reads(schedule, steps, results);
  Block block;
  Index next = 0;
  for (const Period& period : finder.periods()) {
    block.insert(block.end(), &steps[next], &steps[period.first]);
    block.emplace_back(LoopFolder(listing, schedule, steps, finder, period).fold(reads));
    next = period.end();
  }
  block.insert(block.end(), steps.begin() + next, steps.end());
  return block;
}

}  // namespace lamina::detail::scalars
