// Cuts a listing into regions, each of which makes one value that others use. Regions that do the
// same to different inputs have one form.
#pragma once

#include "reroll/accumulations.h"

namespace lamina::detail::scalars {

struct Form {
  enum class Kind : std::uint8_t {
    formula,  // of its inputs
    sum,      // of any number of them, each with its sign
    extreme   // of all of them, taken in turn
  };

  Kind kind = Kind::formula;
  // A formula's. Its sources are the inputs, and its last result is the region's value. An extreme
  // has the one call that it repeats.
  std::vector<ScalarCall> calls = {};
  Index input_count = 0;  // 0 for a sum
  // The operand of an extreme's call that is the accumulator.
  int side = 0;

  friend bool operator==(const Form&, const Form&) = default;
};

// They are numbered in the order of their last calls, so each reads only earlier ones.
struct Regions {
  Index count() const { return form_of.size(); }
  std::span<const Ref> inputs_of(Index region) const {
    return std::span(inputs).subspan(first_input[region],
                                     first_input[region + 1] - first_input[region]);
  }

  void add_input(Ref input, bool negates = false) {
    inputs.push_back(input);
    is_negated.push_back(negates);
  }

  std::vector<Form> forms;
  Indices form_of, first_input{0};
  std::vector<Ref> inputs;       // a result here is a region's
  std::vector<bool> is_negated;  // for each input
  Indices last_reader;           // a region, or no_index
  Indices wanted;                // the regions of the wanted calls
};

Regions regions_in(const Listing& listing, std::span<const Index> wanted, const Uses& uses,
                   const Links& links);

}  // namespace lamina::detail::scalars
