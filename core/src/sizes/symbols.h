// Note [symbolic sizes]. A symbol stands for any size from 0 up. Code that must know something
// about one reads a SizeCondition: the symbol's example gives the answer, and that becomes a guard.
// Code that only wants to save work asks `known`, which never guards. A run-time symbol, such as a
// while_loop's trip count, has no example, so only `known` can be asked of it.
#pragma once

#include <optional>

#include "sizes/polynomial.h"

namespace lamina::detail {

bool is_proven(SizeCondition symbolic);
bool holds_for_examples(SizeCondition symbolic);

// Whether it holds at every size that the guards so far allow.
inline bool known(SizeCondition condition) {
  const Relation relation = SizeAccess::relation(condition);
  return relation > Relation::holds ? is_proven(condition) : relation == Relation::holds;
}

// Whether it holds for the examples, for a choice that either way is right. It records no guard.
inline bool likely(SizeCondition condition) {
  const Relation relation = SizeAccess::relation(condition);
  return relation > Relation::holds ? holds_for_examples(condition) : relation == Relation::holds;
}
// The extent for the examples, with a guess for run-time symbols.
std::int64_t likely_value(Dim extent);

// The extent with as few symbols as the guards allow: after `s1 == s0`, s1 is s0.
Dim simplified(Dim extent);

// Owns symbols, and collects the guards on them, on its thread. Their names are then reused.
class SymbolScope {
 public:
  SymbolScope();
  SymbolScope(const SymbolScope&) = delete;
  SymbolScope& operator=(const SymbolScope&) = delete;
  ~SymbolScope();

  // With no example, it is a run-time symbol.
  Dim add(std::optional<Dim> example);
  bool owns(int symbol) const;
  // In the order that they were recorded. One may rely on those before it.
  std::vector<SizeCondition> guards() const;

 private:
  bool constrains(SizeCondition guard) const;

  std::uint64_t number_;  // an inner scope's is higher
  std::vector<int> symbols_;
};

// Values for symbols. A symbol that has none stands for itself.
class SizeBindings {
 public:
  // Gives a value to each symbol that is alone in an extent of `pattern`, and has none yet.
  void match(const Shape& pattern, const Shape& actual);
  bool binds(int symbol) const;
  Dim value_of(int symbol) const;

  Dim operator()(Dim extent) const;
  Shape operator()(const Shape& shape) const;
  SizeCondition operator()(SizeCondition condition) const;

 private:
  SmallVector<std::optional<Dim>, 4> values_;
};

}  // namespace lamina::detail
