#include "reroll/periods.h"

#include <algorithm>

#include "reroll/estimate.h"
#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

bool are_alike(const Step& a, const Step& b) {
  return a.form == b.form && a.width == b.width && a.input_count == b.input_count;
}

std::uint64_t kind_of(const Step& step) {
  return mixed(std::uint64_t{step.form} << 32 | step.width, step.input_count);
}

// For each step, the next with the same key.
template <class Key>
Indices successors(std::span<const Step> steps, const Key& key_of) {
  Indices next(steps.size(), no_index);
  std::unordered_map<std::uint64_t, Index> latest;
  for (Index i = 0; i < steps.size(); ++i)
    if (const auto [entry, is_new] = latest.try_emplace(key_of(steps[i]), i); !is_new)
      next[std::exchange(entry->second, i)] = i;
  return next;
}

}  // namespace

PeriodFinder::PeriodFinder(const Listing& listing, const Schedule& schedule,
                           std::span<const Step> steps)
    : listing_(listing), schedule_(schedule), steps_(steps) {
  next_alike_ = successors(steps, kind_of);
  next_twin_ = successors(steps, [&](const Step& step) {
    std::uint64_t hash = kind_of(step);
    for (Index i = 0; i < step.input_count; i += step.width) {
      const Index column = schedule.inputs_of(step)[i].column;
      hash =
          mixed(hash, column >= steps[0].column && column < step.column ? step.column - column : 0);
    }
    return hash;
  });
}

std::optional<Earlier> PeriodFinder::read_by(const Period& period, Index slot, Index input) const {
  const Index model = period.first + period.model * period.length;
  const Step& step = steps_[model + slot];
  const Place now = schedule_.inputs_of(step)[input],
              next = schedule_.inputs_of(steps_[model + slot + period.length])[input];
  if (now.column < steps_[0].column || now.column >= step.column ||
      next != Place{now.column + period.length, now.position})
    return std::nullopt;
  // A step before the model must be like those that follow.
  Index maker = now.column - steps_[0].column, age = 0;
  for (; maker < model; ++age, maker += period.length)
    if (age == thresholds.oldest_carry || !are_alike(steps_[maker], steps_[maker + period.length]))
      return std::nullopt;
  return Earlier{maker - model, age, now.position};
}

std::optional<std::map<Earlier, Place>> PeriodFinder::starting_values(const Period& period) const {
  std::map<Earlier, Place> values;
  const Index first_column = steps_[period.first].column;
  for (Index slot = 0; slot < period.length; ++slot)
    for (Index i = 0; i < steps_[period.first + slot].input_count; ++i) {
      const std::optional<Earlier> read = read_by(period, slot, i);
      for (Index iteration = 0;
           read && iteration < std::min(period.count, std::max(period.model, read->age));
           ++iteration) {
        const Place place =
            schedule_.inputs_of(steps_[period.first + iteration * period.length + slot])[i];
        if (iteration >= read->age) {
          const Index maker = (iteration - read->age) * period.length + read->slot;
          if (place != Place{first_column + maker, read->lane}) return std::nullopt;
        } else {
          const Earlier start{read->slot, read->age - iteration, read->lane};
          if (place.column - first_column < period.count * period.length ||
              !are_same(listing_, values.try_emplace(start, place).first->second, place))
            return std::nullopt;
        }
      }
    }
  return values;
}

// Whether the period, which has just been given one more iteration at its start, holds.
bool PeriodFinder::can_start_earlier(const Period& period) const {
  const Index first_column = steps_[period.first].column;
  for (Index slot = 0; slot < period.length; ++slot) {
    const Step &step = steps_[period.first + slot],
               &next = steps_[period.first + slot + period.length];
    if (!are_alike(step, next) ||
        !std::ranges::equal(schedule_.targets_of(step), schedule_.targets_of(next)))
      return false;
  }
  for (Index slot = 0; slot < period.length; ++slot) {
    Indices outside;
    for (Index i = 0; i < steps_[period.first + slot].input_count; ++i)
      if (!read_by(period, slot, i)) outside.push_back(i);
    for (Index step = period.first + slot; step < period.end(); step += period.length)
      for (const Index i : outside)
        if (schedule_.inputs_of(steps_[step])[i].column - first_column < period.length)
          return false;
  }
  return starting_values(period).has_value();
}

// How many steps from the first are like those a period later, up to `most`.
Index PeriodFinder::alike_steps(Index first, Index length, Index most) const {
  Index i = first;
  while (i < first + most && are_alike(steps_[i], steps_[i + length])) ++i;
  return i - first;
}

bool PeriodFinder::repeats(const Period& period, Index iteration) const {
  const Index shift = iteration * period.length, first_column = steps_[period.first].column,
              last_column = steps_.back().column;
  for (Index slot = 0; slot < period.length; ++slot) {
    const Step &model = steps_[period.first + slot], &step = steps_[period.first + slot + shift];
    if (!are_alike(model, step) ||
        !std::ranges::equal(schedule_.targets_of(model), schedule_.targets_of(step)))
      return false;
    const PlaceSpan before = schedule_.inputs_of(model), now = schedule_.inputs_of(step);
    for (Index i = 0; i < now.size(); ++i)
      if (read_by(period, slot, i) ? now[i] != Place{before[i].column + shift, before[i].position}
                                   : now[i].column >= first_column && now[i].column <= last_column)
        return false;
  }
  return true;
}

// Empty unless it is worth a loop.
std::optional<Period> PeriodFinder::period_of(Index first, Index length) {
  const Index most = (steps_.size() - first) / length;
  const Index fewest = std::max<Index>(thresholds.fewest_repeats, 2);
  const auto tried = next_try_.find(length);
  if (most < fewest || (tried != next_try_.end() && first < tried->second)) return std::nullopt;
  if (const Index needed = (fewest - 1) * length, alike = alike_steps(first, length, needed);
      alike < needed) {
    if (alike > 0) next_try_[length] = first + alike;
    return std::nullopt;
  }

  Period period{first, length, 0};
  while (period.count < most && repeats(period, period.count)) ++period.count;
  if (period.count >= fewest) {
    double operators = 0;
    for (const Step& step : steps_.subspan(first, length))
      operators += estimate_of(schedule_, step).operators +
                   (step.width > 1 ? thresholds.kernel_operators : 0);
    if ((period.count - 1) * operators >= thresholds.fewest_saved_operators) return period;
  }
  next_try_[length] = first + length;
  return std::nullopt;
}

// The one that reaches furthest.
std::optional<Period> PeriodFinder::period_at(Index first) {
  std::optional<Period> best;
  for (const Indices* next : {&next_alike_, &next_twin_}) {
    Index other = (*next)[first];
    for (Index tries = 0; tries < thresholds.most_periods && other != no_index;
         other = (*next)[other]) {
      if (best && other < best->end()) continue;  // an outer loop would start again after it
      ++tries;
      const std::optional<Period> period = period_of(first, other - first);
      if (period && (!best || period->end() > best->end())) best = period;
    }
  }
  return best;
}

std::vector<Period> PeriodFinder::periods() {
  std::vector<Period> found;
  for (Index i = 0; i < steps_.size();) {
    std::optional<Period> period = period_at(i);
    i = period ? period->end() : i + 1;
    if (!period) continue;
    while (period->first >= period->length && period->model < thresholds.oldest_carry) {
      const Period longer{period->first - period->length, period->length, period->count + 1,
                          period->model + 1};
      // It takes in the inner loops of that iteration.
      const auto inner = std::ranges::upper_bound(found, longer.first, {}, &Period::end);
      if ((inner != found.end() && inner->first < longer.first) || !can_start_earlier(longer))
        break;
      found.erase(inner, found.end());
      period = longer;
    }
    found.push_back(*period);
  }
  return found;
}

}  // namespace lamina::detail::scalars
