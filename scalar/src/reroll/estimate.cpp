#include "reroll/estimate.h"

#include <unordered_set>

namespace lamina::detail::scalars {
namespace {

constexpr double work_per_operator = 5000, lone_call_work = 4, gather_work = 8, kernel_work = 50;
constexpr double gather_operators = 3, reduction_operators = 4, kernel_operators = 10;

// Slices have long runs of evenly spaced places.
bool looks_gathered(PlaceSpan places) {
  constexpr Index few_runs = 3, short_run = 4;
  Index runs = 0;
  for (Index i = 0; i < places.size(); ++runs) i += even_run(&places[i], 1, places.size() - i);
  return runs > few_runs && runs * short_run > places.size();
}

}  // namespace

double Estimate::total() const {
  return operators + kernel_operators * kernels + work / work_per_operator;
}

Estimate estimate_of(const Schedule& schedule, const Step& step) {
  const Form& form = schedule.forms[step.form];
  const PlaceSpan inputs = schedule.inputs_of(step);
  if (form.kind != Form::Kind::formula) {
    std::unordered_set<Index> columns;
    for (const Place term : inputs) columns.insert(schedule.resolved(term).column);
    return {reduction_operators + gather_operators * columns.size(), 1,
            kernel_work + lone_call_work * inputs.size()};
  }
  const double calls = form.calls.size();
  if (step.width == 1) return {calls, 0, lone_call_work * calls};
  Estimate sum{calls, 1, kernel_work + calls * step.width};
  for (Index hole = 0; hole < form.input_count; ++hole) {
    const bool is_gathered =
        looks_gathered(inputs.subspan(std::size_t{hole} * step.width, step.width));
    sum.operators += is_gathered ? gather_operators : 1;
    sum.work += is_gathered ? gather_work * step.width : 0;
  }
  return sum;
}

Estimate estimate_of(const Schedule& schedule, const Block& block) {
  Estimate sum;
  for (const auto& item : block) {
    const Repeat* loop = std::get_if<Repeat>(&item);
    const Estimate own =
        loop ? estimate_of(schedule, loop->body) : estimate_of(schedule, std::get<Step>(item));
    sum.operators += own.operators + (loop ? loop->shared.size() + loop->stacks.size() : 0);
    sum.kernels += own.kernels;
    sum.work += own.work * (loop ? loop->count : 1);
  }
  return sum;
}

}  // namespace lamina::detail::scalars
