// The tangents of a scalar tape's slots in several directions, from those of its inputs.
#pragma once

#include "tape/kept_tangents.h"

namespace lamina::detail {

class Directions {
 public:
  explicit Directions(ScalarTape& tape) : tape_(tape) {}

  void add_inputs(InputTangents inputs) { inputs_.push_back(std::move(inputs)); }
  // The tangents of the terms, with a row for each direction.
  void write(std::vector<Term> terms, const LaneRows& made);

 private:
  Stretch stretch_to(std::vector<Term> terms) const;
  void write_by_pushing(const Stretch& stretch, const LaneRows& made) const;
  void write_by_pulling(const Stretch& stretch, const LaneRows& made) const;

  ScalarTape& tape_;
  std::vector<InputTangents> inputs_;
  KeptTangents kept_{tape_};
  std::size_t whole_sweeps_ = 0;
};

}  // namespace lamina::detail
