// Arithmetic on symbolic sizes.
#include "sizes/polynomial.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include "support/locks.h"
#include "support/messages.h"

namespace lamina {
namespace detail {
namespace {

std::strong_ordering order(Dim a, Dim b);

// Addresses would do, but this order prints the same in every run.
std::strong_ordering order(const Atom& a, const Atom& b) {
  if (a.symbol != b.symbol) return a.symbol <=> b.symbol;
  const auto numerators = order(a.numerator, b.numerator);
  return std::is_neq(numerators) ? numerators : order(a.denominator, b.denominator);
}

std::strong_ordering order(const Monomial& a, const Monomial& b) {
  if (a.size() != b.size()) return a.size() <=> b.size();
  return std::lexicographical_compare_three_way(
      a.begin(), a.end(), b.begin(), b.end(),
      [](const Atom& x, const Atom& y) { return order(x, y); });
}

std::strong_ordering order(const Polynomial& a, const Polynomial& b) {
  return std::lexicographical_compare_three_way(
      a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
        const auto factors = order(x.first, y.first);
        return std::is_neq(factors) ? factors : x.second <=> y.second;
      });
}

std::strong_ordering order(Dim a, Dim b) {
  if (a.is_symbolic() != b.is_symbolic()) return a.is_symbolic() <=> b.is_symbolic();
  if (!a.is_symbolic() || identical(a, b)) return SizeAccess::bits(a) <=> SizeAccess::bits(b);
  return order(SizeAccess::polynomial(a), SizeAccess::polynomial(b));
}

bool comes_first(const Atom& a, const Atom& b) { return std::is_gt(order(a, b)); }

// A Dim has room for an address without its last four bits.
struct alignas(16) Stored : Polynomial {
  friend bool operator<(const Stored& a, const Stored& b) { return std::is_lt(order(a, b)); }
};

Dim to_dim(Polynomial polynomial) {
  if (polynomial.empty()) return 0;
  if (const auto& [factors, number] = *polynomial.rbegin(); factors.empty()) {
    if (Dim(number).value() != number) throw_size_overflow();
    return number;
  }
  static constinit std::mutex lock;
  static auto& all = *new std::set<Stored>;  // static destructors may still hold a Dim
  const BriefLock guard(lock);
  return SizeAccess::naming(&*all.insert({std::move(polynomial)}).first);
}

void add_term(Polynomial& sum, const Monomial& factors, std::int64_t a, std::int64_t b = 1) {
  std::int64_t term = 0, &total = sum[factors];
  if (__builtin_mul_overflow(a, b, &term) || __builtin_add_overflow(total, term, &total))
    throw_size_overflow();
  if (total == 0) sum.erase(factors);
}

Polynomial to_polynomial(Dim extent) {
  if (extent.is_symbolic()) return SizeAccess::polynomial(extent);
  Polynomial constant;
  add_term(constant, {}, extent.value());
  return constant;
}

void add_multiple(Polynomial& sum, const Polynomial& terms, const Monomial& by,
                  std::int64_t scale) {
  for (const auto& [factors, coefficient] : terms) {
    Monomial product;
    std::ranges::merge(factors, by, std::back_inserter(product), comes_first);
    add_term(sum, product, coefficient, scale);
  }
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

// Long division, if it leaves nothing over.
std::optional<Polynomial> exact_quotient(Polynomial rest, const Polynomial& divisor) {
  const auto& [lead, lead_coefficient] = *divisor.rbegin();
  Polynomial quotient;
  while (!rest.empty()) {
    const auto& [factors, coefficient] = *rest.rbegin();
    if (coefficient % lead_coefficient != 0 || !std::ranges::includes(factors, lead, comes_first))
      return std::nullopt;
    Monomial others;
    std::ranges::set_difference(factors, lead, std::back_inserter(others), comes_first);
    const std::int64_t scale = coefficient / lead_coefficient;
    add_term(quotient, others, scale);
    add_multiple(rest, divisor, others, -scale);
  }
  return quotient;
}

Dim quotient_atom(Dim numerator, Dim denominator) {
  return to_dim({{{Atom{-1, numerator, denominator}}, 1}});
}

// Whole multiples come out, so that (2*s0 + 3) / 2 is s0 + 1.
Dim quotient_by_number(const Polynomial& dividend, std::int64_t divisor) {
  Polynomial whole, rest;
  for (const auto& [factors, coefficient] : dividend) {
    const bool splits = factors.empty() || coefficient % divisor == 0;
    const std::int64_t times = splits ? floor_quotient(coefficient, divisor) : 0;
    add_term(whole, factors, times);
    add_term(rest, factors, coefficient);
    add_term(rest, factors, times, -divisor);
  }
  const Dim left = to_dim(std::move(rest));
  return to_dim(std::move(whole)) + (left.is_symbolic() ? quotient_atom(left, divisor) : 0);
}

}  // namespace

bool MonomialOrder::operator()(const Monomial& a, const Monomial& b) const {
  return std::is_lt(order(a, b));
}

Dim SizeAccess::naming(const Polynomial* stored) {
  Dim extent;
  extent.bits_ =
      INT64_MIN + static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(stored) >> 4);
  return extent;
}

const Polynomial& SizeAccess::polynomial(Dim extent) {
  const auto address = static_cast<std::uintptr_t>(extent.bits_ - INT64_MIN) << 4;
  return *reinterpret_cast<const Polynomial*>(address);  // NOLINT(performance-no-int-to-ptr)
}

SizeCondition SizeAccess::condition(Dim difference, Relation relation) {
  if (!difference.is_symbolic()) {
    const std::int64_t number = difference.value();
    return SizeCondition(relation == Relation::nonnegative
                             ? number >= 0
                             : (number == 0) == (relation == Relation::zero));
  }
  // An equation has one spelling, whichever side its terms came from.
  const bool flips =
      relation != Relation::nonnegative && polynomial(difference).rbegin()->second < 0;
  SizeCondition condition(false);
  condition.difference_ = flips ? -difference : difference;
  condition.relation_ = relation;
  return condition;
}

Dim symbol_named(int symbol) { return to_dim({{{Atom{symbol}}, 1}}); }

int lone_symbol(Dim extent) {
  if (!extent.is_symbolic()) return -1;
  const Polynomial& terms = SizeAccess::polynomial(extent);
  const auto& [factors, coefficient] = *terms.begin();
  return terms.size() == 1 && factors.size() == 1 && coefficient == 1 ? factors[0].symbol : -1;
}

void for_each_symbol(Dim extent, FunctionRef<void(int)> visit) {
  if (!extent.is_symbolic()) return;
  for (const auto& term : SizeAccess::polynomial(extent)) {
    for (const Atom& atom : term.first) {
      if (atom.symbol >= 0) visit(atom.symbol);
      for_each_symbol(atom.numerator, visit);
      for_each_symbol(atom.denominator, visit);
    }
  }
}

Dim substituted(Dim extent, FunctionRef<Dim(int)> value_of) {
  if (!extent.is_symbolic()) return extent;
  Dim sum = 0;
  for (const auto& [factors, coefficient] : SizeAccess::polynomial(extent)) {
    Dim term = coefficient;
    for (const Atom& atom : factors)
      term = term * (atom.symbol >= 0 ? value_of(atom.symbol)
                                      : substituted(atom.numerator, value_of) /
                                            substituted(atom.denominator, value_of));
    sum = sum + term;
  }
  return sum;
}

SizeCondition substituted(SizeCondition condition, FunctionRef<Dim(int)> value_of) {
  const Relation relation = SizeAccess::relation(condition);
  if (relation <= Relation::holds) return condition;
  return SizeAccess::condition(substituted(SizeAccess::difference(condition), value_of), relation);
}

SizeCondition negated(SizeCondition condition) {
  const Dim difference = SizeAccess::difference(condition);
  switch (SizeAccess::relation(condition)) {
    case Relation::zero: return difference != 0;
    case Relation::nonzero: return difference == 0;
    case Relation::nonnegative: return difference < 0;
    default: return SizeCondition(!condition);
  }
}

}  // namespace detail

using namespace detail;

Dim Dim::add(Dim a, Dim b, std::int64_t sign) {
  if (identical(a, 0) && sign == 1) return b;
  Polynomial sum = to_polynomial(a);
  add_multiple(sum, to_polynomial(b), {}, sign);
  return to_dim(std::move(sum));
}

Dim Dim::multiply(Dim a, Dim b) {
  if (identical(a, 1)) return b;
  const Polynomial left = to_polynomial(a);
  Polynomial product;
  for (const auto& [factors, coefficient] : to_polynomial(b))
    add_multiple(product, left, factors, coefficient);
  return to_dim(std::move(product));
}

Dim Dim::floor_divide(Dim a, Dim b) {
  if (b.is_symbolic()) {
    std::optional<Polynomial> quotient = exact_quotient(to_polynomial(a), to_polynomial(b));
    return quotient ? to_dim(std::move(*quotient)) : quotient_atom(a, b);
  }
  if (b.bits_ == 0) fail<ValueError>("a size is divided by zero.");
  if (!a.is_symbolic()) return b.bits_ == -1 ? -a : floor_quotient(a.bits_, b.bits_);
  return b.bits_ < 0 ? -a / -b : quotient_by_number(to_polynomial(a), b.bits_);
}

// No extent comes near the limits, so a bound that does is kept from overflowing.
SizeCondition SizeCondition::compare(Dim a, Dim b, Relation relation) {
  constexpr std::int64_t far = std::int64_t{1} << 62;
  const auto near = [&](Dim x) {
    return x.is_symbolic() ? x : Dim(std::clamp(x.value(), -far, far));
  };
  return SizeAccess::condition(near(a) - near(b), relation);
}

SizeCondition SizeCondition::less(Dim a, Dim b) {
  return a.is_symbolic() ? compare(b, a + 1, Relation::nonnegative)
                         : compare(b - 1, a, Relation::nonnegative);
}

}  // namespace lamina
