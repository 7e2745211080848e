// Most functions make one tensor, at their end, which takes a forward sweep for each block of
// directions. One that makes many would sweep the same entries each time, so from the second on the
// tangents are kept. If they are too many to keep, a few terms are quicker to find backward.
#include "tape/directions.h"

#include <lamina/factories.h>

#include "primitives/calls.h"
#include "support/traps.h"
#include "tape/push.h"
#include "tape/sweep.h"

namespace lamina::detail {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;

}  // namespace

void Directions::add_inputs(Slot first, Tensor tangents, Tensor mask) {
  inputs_.push_back({first, std::move(tangents), std::move(mask)});
}

void Directions::write(std::vector<Term> terms, const LaneRows& made) {
  const WithoutTraps quiet;
  const bool is_one_block = made.count <= most_lanes;
  if (std::exchange(has_written_, true) &&
      (is_one_block || tape_.end_leases() * made.count * sizeof(double) <= most_kept_bytes))
    return write_from_kept(terms, made);
  kept_.clear();
  kept_end_ = 1;
  const Stretch stretch = stretch_to(std::move(terms));
  if (!is_one_block && made.length <= most_lanes) write_by_pulling(stretch, made);
  else write_by_pushing(stretch, made);
}

Stretch Directions::stretch_to(std::vector<Term> terms) const {
  std::vector<Slot> sources;
  for (const Inputs& each : inputs_)
    for (Slot i = 0; i < each.mask.size(1); ++i) sources.push_back(each.first + i);
  return {tape_, 1, std::move(terms), std::move(sources)};
}

void Directions::write_by_pushing(const Stretch& stretch, const LaneRows& made) const {
  const auto side_by_side = [&](Tensor Inputs::*part) {
    Tensors parts;
    for (const Inputs& each : inputs_) parts.push_back(each.*part);
    return bind(Primitive::contiguous, {prim::concatenate(parts, 1)});
  };
  const Tensor tangents = side_by_side(&Inputs::tangents), mask = side_by_side(&Inputs::mask);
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
    for (const Inputs& each : inputs_) {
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

void Directions::write_from_kept(const std::vector<Term>& terms, const LaneRows& made) {
  const Slot end = tape_.end_leases();
  // If memory runs out half way, the next call starts again.
  const Slot first = std::exchange(kept_end_, 1);
  if (first == 1) kept_.clear();
  kept_.resize(lane_blocks(made.count));
  if (first < end) {
    const std::vector<ScalarTape::Chunk> chunks = tape_.chunks(first, end);
    const std::span added(std::ranges::lower_bound(inputs_, first, {}, &Inputs::first),
                          inputs_.end());
    for_each_block(made.count, end - first, [&](std::size_t row) {
      Cells<most_lanes>& cells = kept_[row / most_lanes];
      cells.make_room(end);
      for (const Inputs& each : added) {
        const LaneRows given = rows_of(each.tangents, each.mask).from(row);
        for (std::size_t i = 0; i < given.length; ++i) cells[each.first + i] = {given, i};
      }
      for_each_page_up(first, end, [&](Slot low, Slot high) {
        push_page(entry_in(chunks, first, low), low, high, cells, std::identity());
      });
    });
  }
  kept_end_ = end;
  for (std::size_t row = 0; row < made.count; row += most_lanes)
    for (std::size_t i = 0; i < terms.size(); ++i)
      kept_[row / most_lanes].get(terms[i].slot).write(terms[i].weight, made.from(row), i);
}

}  // namespace lamina::detail
