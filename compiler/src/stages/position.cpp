#include "stages/position.h"

#include <algorithm>

#include "primitives/primitive.h"

namespace lamina::detail::compiler {
namespace {

void add_term(Position& position, Term term) {
  Term* const same = std::ranges::find(position.terms, term.axis, &Term::axis);
  if (same == position.terms.end()) position.terms.push_back(term);
  else same->step = same->is_affine() && term.is_affine() ? same->step + term.step : 0;
}

void add_multiple(Position& sum, const Position& position, Dim step) {
  sum.start = sum.start + step * position.start;
  for (const Term& term : position.terms) add_term(sum, {term.axis, step * term.step});
  sum.is_partial = sum.is_partial || position.is_partial;
  if (identical(position.spread, 0)) return;
  const Dim reach = step * position.spread;
  if (known(step >= 0)) {
    sum.spread = sum.spread + reach;
  } else {
    sum.start = sum.start + reach;
    sum.spread = sum.spread - reach;
  }
}

}  // namespace

Position Position::anywhere(Dim extent, const Axes& follows) {
  Position position{.spread = identical(extent, 0) ? 0 : extent - 1};
  for (const int axis : follows) position.terms.push_back({axis, 0});
  return position;
}

std::optional<int> Position::lone_axis() const {
  return terms.size() == 1 && is_one(terms[0].step) && identical(start, 0) && identical(spread, 0)
             ? std::optional(terms[0].axis)
             : std::nullopt;
}

const Term* Position::term_of(int axis) const {
  const Term* const found = std::ranges::find(terms, axis, &Term::axis);
  return found != terms.end() ? found : nullptr;
}

IndexMap composed(const IndexMap& read, const IndexMap& at) {
  IndexMap result;
  result.reserve(read.size());
  for (const Position& own : read) {
    Position& sum = result.emplace_back(Position{own.start, {}, own.spread, own.is_partial});
    for (const Term& term : own.terms) add_multiple(sum, at[term.axis], term.step);
  }
  return result;
}

IndexMap broadcast_map(const Shape& operand, int rank) {
  IndexMap map(operand.size());
  for (int axis = 0; axis < rank_of(operand); ++axis)
    if (!is_one(operand[axis])) map[axis] = Position::along(axis + rank - rank_of(operand));
  return map;
}

IndexMap sliced_read(DimSpan ranges) {
  IndexMap read;
  int next = 0;
  for (std::size_t axis = 0; axis < ranges.size() / 3; ++axis) {
    const Range range = range_at(ranges, axis);
    read.push_back({range.start});
    if (range.drops_axis()) continue;
    if (!is_at_most(range.count, 1)) read.back().terms.push_back({next, range.step});
    ++next;
  }
  return read;
}

bool meet(const IndexMap& a, const IndexMap& b) {
  return std::ranges::equal(a, b, [](const Position& x, const Position& y) {
    return identical(x.start, y.start) &&
           std::ranges::equal(x.terms, y.terms, [](const Term& s, const Term& t) {
             return s.axis == t.axis && identical(s.step, t.step);
           });
  });
}

std::vector<AxisGroup> groups_of(const Shape& from, const Shape& to) {
  struct Side {
    const Shape& shape;
    int next = 0;
    Dim count = 1;
    double size = 1;

    bool has_more() {
      while (next < rank_of(shape) && is_one(shape[next])) ++next;
      return next < rank_of(shape);
    }
    void take(Axes& axes) {
      count = count * shape[next];
      size *= rough_size(shape[next]);
      axes.push_back(next++);
    }
  } source{from}, target{to};
  std::vector<AxisGroup> groups;
  for (bool is_closed = true; source.has_more() || target.has_more();) {
    if (is_closed) groups.emplace_back();
    if (source.has_more() && (!target.has_more() || source.size <= target.size))
      source.take(groups.back().from);
    else target.take(groups.back().to);
    is_closed = identical(source.count, target.count) && !identical(source.count, 0);
    if (!is_closed) continue;
    source.count = target.count = 1;
    source.size = target.size = 1;
  }
  return groups;
}

}  // namespace lamina::detail::compiler
