// What `vectorise` knows as it works. Two files share it.
#pragma once

#include <optional>

#include "codegen/target.h"
#include "vectors/bundles.h"
#include "vectors/rare_sides.h"
#include "vectors/vector_builder.h"

namespace lamina::detail::codegen {

class Vectoriser {
 public:
  // It appends to that block of `result`.
  Vectoriser(const Module& source, const Target& target, Module& result, std::uint32_t block)
      : source_(source),
        target_(target),
        result_(result),
        out_(result, block, target.lanes),
        values_(source.statements.size()) {}

  void write_block(std::int64_t block);

 private:
  struct Range {
    Reg begin, end;
  };

  // Note [repeated lanes]. A vector loop whose count is no multiple of the lanes moves its last
  // vector back to end with it. That repeats some lanes, which is harmless but for accumulators and
  // stores that add; those skip them. So a loop's body is written once, with no scalar tail.
  struct Repeats {
    Reg count = 0;                          // 0 if the loop never repeats a lane
    Value short_mask = {}, long_mask = {};  // of the other lanes
    std::vector<Reg> is_unrepeated = {};    // the same as a scalar for each lane

    Value unrepeated(DType dtype) const { return size_of(dtype) == 4 ? short_mask : long_mask; }
  };

  // Where the statement that is being written stands.
  enum class Place : std::uint8_t {
    outside,  // of a vector loop
    vectors,
    first_lane  // in iterations that run one at a time, on the first lane of each accumulator
  };

  // vectorise.cpp
  Value value(Reg reg);
  Reg scalar(Reg reg) { return value(reg).reg; }
  Statement with_scalars(Statement s);
  std::optional<std::int64_t> routine_for(const Statement& s);
  Value computed(const Statement& s);
  Value defined(const Statement& s);
  void write_assignment(const Statement& s);
  void write_lane_stores(const Statement& s, bool skips_repeats);
  void write_store(const Statement& s);
  void write_check(const Statement& s);
  void write_statement(Reg reg);
  void write_bundle(const Bundle& bundle);
  void write_rare_side(Reg select, const Block& side);
  void write_vector_body(const Block& block);

  // vector_loops.cpp
  Repeats repeats_of(Reg count);
  void write_scalar_loop(Reg loop, Range range, std::int64_t body);
  void write_first_lane_loop(Reg loop, Range range);
  void write_vector_loop(Reg loop, Range range);
  void write_with_edges(Reg loop, Range range);
  void write_loop(Reg loop);
  void write_kernel(Reg kernel);

  const Module& source_;
  const Target& target_;
  Module& result_;
  VectorBuilder out_;
  const std::vector<std::uint32_t> readers_ = count_readers(source_);
  std::vector<Value> values_;  // by the source's registers
  Place place_ = Place::outside;
  Repeats repeats_;
  Reg shared_loop_ = 0;        // the outermost of a kernel that threads share
  bool fills_vector_ = false;  // whether the vector loop's count is known to
};

}  // namespace lamina::detail::codegen
