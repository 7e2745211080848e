// What a symbolic Dim stands for: a polynomial with integer coefficients, in one canonical form.
// Each distinct one is stored once and for ever, so a Dim stays a plain number that compares by
// bits.
#pragma once

#include <lamina/detail/function_ref.h>
#include <lamina/shape.h>

#include <map>

namespace lamina::detail {

// A symbol, or else a quotient that is rounded down.
struct Atom {
  int symbol = -1;
  Dim numerator = 0, denominator = 1;
};

// A product of atoms, greatest first.
using Monomial = std::vector<Atom>;
// By degree first, as long division needs.
struct MonomialOrder {
  bool operator()(const Monomial& a, const Monomial& b) const;
};
// The coefficients, none of them zero.
using Polynomial = std::map<Monomial, std::int64_t, MonomialOrder>;

struct SizeAccess {
  static std::int64_t bits(Dim extent) { return extent.bits_; }
  static Dim difference(SizeCondition condition) { return condition.difference_; }
  static Relation relation(SizeCondition condition) { return condition.relation_; }
  static SizeCondition condition(Dim difference, Relation relation);
  static Dim naming(const Polynomial* stored);
  // The extent must be symbolic.
  static const Polynomial& polynomial(Dim extent);
};

// Whether they are the same number or the same expression.
inline bool identical(Dim a, Dim b) { return SizeAccess::bits(a) == SizeAccess::bits(b); }

Dim symbol_named(int symbol);
// The symbol, if the extent is one alone; or else -1.
int lone_symbol(Dim extent);
void for_each_symbol(Dim extent, FunctionRef<void(int symbol)> visit);

// The extent with each symbol replaced.
Dim substituted(Dim extent, FunctionRef<Dim(int symbol)> value_of);
SizeCondition substituted(SizeCondition condition, FunctionRef<Dim(int symbol)> value_of);
SizeCondition negated(SizeCondition condition);

}  // namespace lamina::detail
