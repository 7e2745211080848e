// A re-rolled listing, as plain data. Each step computes a batch of regions of one form, and its
// values are a *column*, with a lane for each region.
#pragma once

#include <variant>

#include "reroll/regions.h"

namespace lamina::detail::scalars {

// Column 0 is the listing's constants, and its sources come next.
struct Place {
  Index column, position;

  bool is_constant() const { return column == 0; }
  friend auto operator<=>(Place, Place) = default;
};
using Places = std::vector<Place>;
using PlaceSpan = std::span<const Place>;

// For an operand that is not a result.
Place place_in(const Listing& listing, Ref operand);
// Equal constants are, wherever they lie.
bool are_same(const Listing& listing, Place a, Place b);

inline std::int64_t distance_between(Place a, Place b) {
  return std::int64_t{b.position} - a.position;
}
// How many of `count` places, which lie `step` apart from the first, are evenly spaced in one
// column.
Index even_run(const Place* first, std::int64_t step, Index count);

// Where a term of a sum goes.
struct Target {
  Index lane : 31;
  Index is_negated : 1;

  friend bool operator==(Target, Target) = default;
};

// A formula's inputs are each for all lanes in turn. Those of the others are lane by lane.
struct Step {
  Index form, width, column;
  Index first_input, input_count;
  Index first_target;  // a sum has one for each input
};

// A new column, made of the elements at these places.
struct Pack {
  Index column;
  Places places;
};

struct Repeat;
using Block = std::vector<std::variant<Step, Repeat>>;

// Steps that are done again and again, as a scan.
struct Repeat {
  struct Carry {
    Index inside, after;  // its columns in the body, and once the loop has ended
    Places first, next;
  };

  Index count;
  std::vector<Pack> shared;  // they are made before the loop
  std::vector<Pack> stacks;  // so are these, for each iteration in turn; the body sees its own part
  std::vector<Carry> carries;
  Block body;
  std::vector<Pack> outputs;  // of places in the body, for each iteration in turn
};

// Where the column of a step is, once that step has become part of a loop.
struct Move {
  Place first{no_index, 0};
  Index kept = no_index;  // a list of the only positions that were moved
};

struct Schedule {
  PlaceSpan inputs_of(const Step& step) const {
    return PlaceSpan(inputs).subspan(step.first_input, step.input_count);
  }
  std::span<const Target> targets_of(const Step& step) const {
    const bool is_sum = forms[step.form].kind == Form::Kind::sum;
    return std::span(targets).subspan(step.first_target, is_sum ? step.input_count : 0);
  }
  Index new_column() {
    moves.emplace_back();
    return moves.size() - 1;
  }
  // The place after any move.
  Place resolved(Place place) const;

  std::vector<Form> forms;
  Places inputs;
  std::vector<Target> targets;
  std::vector<Move> moves;  // for each column
  std::vector<Indices> kept_positions;
  Places wanted;
};

}  // namespace lamina::detail::scalars
