// Most functions make one tensor, at their end, which takes a forward sweep for each block of
// directions. One that makes many would sweep the same entries each time, so from the second on the
// tangents are kept. If they are too many to keep, a few terms are quicker to find backward.
#include "tape/directions.h"

#include <lamina/factories.h>

#include "primitives/calls.h"
#include "support/traps.h"
#include "tape/sweep.h"

namespace lamina::detail {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;

}  // namespace

void Directions::write(std::vector<Term> terms, const LaneRows& made) {
  const WithoutTraps quiet;
  const bool has_few_terms = made.length <= most_lanes && made.count > most_lanes;
  if (whole_sweeps_ > 0) {
    kept_.prepare(terms);
    // So many backward sweeps cost a few forward ones. Any more would make the time quadratic.
    const bool may_pull = has_few_terms && whole_sweeps_ < 4 * made.count;
    if (!may_pull || kept_.spare_bytes(made.count) <= most_kept_bytes)
      return kept_.write(inputs_, terms, made);
  }
  ++whole_sweeps_;
  const Stretch stretch = stretch_to(std::move(terms));
  if (has_few_terms) write_by_pulling(stretch, made);
  else write_by_pushing(stretch, made);
}

Stretch Directions::stretch_to(std::vector<Term> terms) const {
  std::vector<Slot> sources;
  for (const InputTangents& each : inputs_)
    for (Slot i = 0; i < each.mask.size(1); ++i) sources.push_back(each.first + i);
  return {tape_, 1, std::move(terms), std::move(sources)};
}

void Directions::write_by_pushing(const Stretch& stretch, const LaneRows& made) const {
  const auto side_by_side = [&](Tensor InputTangents::*part) {
    Tensors parts;
    for (const InputTangents& each : inputs_) parts.push_back(each.*part);
    return bind(Primitive::contiguous, {prim::concatenate(parts, 1)});
  };
  const Tensor tangents = side_by_side(&InputTangents::tangents),
               mask = side_by_side(&InputTangents::mask);
  push_rows(stretch, rows_of(tangents, mask), made);
}

void Directions::write_by_pulling(const Stretch& stretch, const LaneRows& made) const {
  const std::int64_t count = std::ssize(stretch.terms);
  const Tensor units = bind(Primitive::contiguous, {eye(count, boolean)}),
               seeds = prim::convert(units, float64);
  const Shape shape{count, std::ssize(stretch.sources)};
  const Tensor partials = allocate({shape, float64, Device::cpu()}),
               reached = allocate({shape, boolean, Device::cpu()});
  pull_rows(stretch, rows_of(seeds, units), rows_of(partials, reached));
  for (std::size_t term = 0; term < made.length; ++term) {
    const LaneRows slopes = rows_of(partials, reached).from(term);
    std::vector<Cell<most_lanes>> totals(lane_blocks(made.count));
    std::size_t source = 0;
    for (const InputTangents& each : inputs_) {
      const LaneRows given = rows_of(each.tangents, each.mask);
      for (std::size_t column = 0; column < given.length; ++column, ++source)
        for (std::size_t block = 0; slopes.mask[source] && block < totals.size(); ++block)
          add_to(totals[block], slopes.values[source],
                 Cell<most_lanes>(given.from(block * most_lanes), column));
    }
    for (std::size_t block = 0; block < totals.size(); ++block)
      totals[block].write(1, made.from(block * most_lanes), term);
  }
}

}  // namespace lamina::detail
