// Note [records]. Under a trace, arithmetic on Reals calls no operator. It is appended to a record,
// which belongs to the innermost level. When a tensor is needed, the record is *settled*: all that
// the living Reals depend on becomes operators at that level, and each of them is told where its
// value lies. See Note [re-rolling].
#pragma once

#include <exception>
#include <unordered_map>

#include "branches/path_merger.h"
#include "emit/emit.h"
#include "record/deferred.h"

namespace lamina::detail::scalars {

class Exploration;

class Record final : public PathMerger {
 public:
  explicit Record(Level& level) : level_(level) {}

  // That of the innermost level. Null if operators must be called at once.
  static Record* current() { return VisibleLevels::trace_count > 0 ? find_or_open() : nullptr; }
  // The element that a deferred Real stands for. Its record is settled first.
  static const Element& element_of(const Deferred& node);

  // Each is empty or undefined if the operands have no place in a record, as a batch has not.
  std::optional<RealParts> append(const Function& function, std::span<const RealParts> operands);
  Tensor pack(std::span<const RealParts> reals);

  // That of the lifted function that is running, if any.
  Exploration* exploration() const { return exploration_; }

  void settle() override;
  bool merge(const LiftedCall& call) override;
  void note_read() override {}
  void note_close() noexcept override;

 private:
  friend class Exploration;

  // A Real that is 1 if the input takes a path that throws, and otherwise 0.
  struct Failure {
    Ref flag;
    std::exception_ptr error;
  };
  struct Contents {
    Listing listing;
    bool has_type = false;
    Index source_elements = 0;
    std::unordered_map<const TensorNode*, Index> source_numbers;
    Tensors source_keys;  // these keep those addresses from being reused
    // For each call and source, whether it is weak, and whether it varies from run to run.
    std::vector<std::uint8_t> call_traits, source_traits;
    // Of the calls that do not vary, among so many from the first.
    std::unordered_map<Index, Tensor> known_values;
    Index known_count = 0;
    std::vector<ScopeChange> scopes;
    std::vector<Failure> failures;
  };
  static constexpr std::uint8_t weak = 1, varying = 2;

  static Record* find_or_open();
  bool adopt_type(std::span<const RealParts> operands);
  Ref ref_of(RealParts operand);
  Ref constant(double value);
  Ref source(const Element& element);
  std::uint8_t traits_of(Ref operand) const;
  // The plain tensor for a result that does not vary.
  Tensor value_of(Ref value);
  Ref call(const Function& function, std::array<Ref, 3> operands);
  RealParts real_of(Ref value);
  void forget_dead_nodes(std::size_t first);
  void release_nodes() noexcept;
  static void raise_failures(std::span<const Element> flags, const std::vector<Failure>& failures);
  void require_room();

  Level& level_;
  const void* const thread_ = &VisibleLevels::innermost;
  bool has_closed_ = false;
  Contents contents_;
  std::vector<Deferred*> nodes_;        // it owns a count of each
  Exploration* exploration_ = nullptr;  // the innermost
};

}  // namespace lamina::detail::scalars
