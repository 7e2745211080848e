// Sizes and conditions as text.

#include "sizes/polynomial.h"
#include "support/backwards.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

std::string as_operand(Dim extent) {
  const bool is_simple = !extent.is_symbolic() || lone_symbol(extent) >= 0;
  return is_simple ? to_string(extent) : concat("(", extent, ")");
}

std::string term_text(const Monomial& factors, std::int64_t magnitude, bool stands_alone) {
  std::string text = magnitude != 1 || factors.empty() ? std::to_string(magnitude) : "";
  const bool is_bare = stands_alone && text.empty() && factors.size() == 1;
  for (const Atom& atom : backwards(factors)) {
    if (!text.empty()) text += "*";
    text += atom.symbol >= 0 ? concat("s", atom.symbol)
                             : concat(is_bare ? "" : "(", as_operand(atom.numerator), "/",
                                      as_operand(atom.denominator), is_bare ? "" : ")");
  }
  return text;
}

// The magnitudes of the terms that have that sign.
std::string side(const Polynomial& terms, int sign, const char* separator) {
  std::string text;
  for (const auto& [factors, coefficient] : backwards(terms))
    if ((coefficient > 0) == (sign > 0))
      text += (text.empty() ? "" : separator) +
              term_text(factors, coefficient * sign, terms.size() == 1 && sign > 0);
  return text;
}

}  // namespace

std::string to_string(Dim extent) {
  if (!extent.is_symbolic()) return std::to_string(extent.value());
  const Polynomial& terms = SizeAccess::polynomial(extent);
  const std::string added = side(terms, 1, " + "), taken = side(terms, -1, " - ");
  return taken.empty() ? added : concat(added, added.empty() ? "-" : " - ", taken);
}

std::string to_string(SizeCondition condition) {
  const Relation relation = SizeAccess::relation(condition);
  if (relation <= Relation::holds) return condition ? "true" : "false";
  const Polynomial& terms = SizeAccess::polynomial(SizeAccess::difference(condition));
  const auto total = [&](int sign) {
    const std::string text = side(terms, sign, " + ");
    return text.empty() ? "0" : text;
  };
  if (relation != Relation::nonnegative)
    return concat(total(1), relation == Relation::zero ? " == " : " != ", total(-1));
  return terms.rbegin()->second > 0 ? concat(total(1), " >= ", total(-1))
                                    : concat(total(-1), " <= ", total(1));
}

}  // namespace lamina
