// The live symbols, what the guards say of them, and what follows from that.
#include "sizes/symbols.h"

#include <algorithm>
#include <cmath>

#include "support/messages.h"

namespace lamina {
namespace detail {
namespace {

// What a run-time size is taken to be when costs are compared.
constexpr std::int64_t usual_run_time_size = 1000;

struct Interval {
  long double low, high;
};
constexpr long double endless = HUGE_VALL;

Interval operator*(Interval a, Interval b) {
  const auto times = [](long double x, long double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] = std::ranges::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

class Knowledge {
 public:
  struct Symbol {
    bool is_live = false;
    std::optional<Dim> example = {};
    std::optional<Dim> replacement = {};  // from an equation, in symbols that have none
    std::uint64_t scope = 0;
  };

  Dim simplified(Dim extent) const {
    if (!has_replacements_) return extent;
    return substituted(extent, [&](int name) { return replaced(name); });
  }
  SizeCondition simplified(SizeCondition condition) const {
    if (!has_replacements_) return condition;
    return substituted(condition, [&](int name) { return replaced(name); });
  }

  // The condition must be simplified.
  bool proves(SizeCondition condition) const {
    const Relation relation = SizeAccess::relation(condition);
    if (relation <= Relation::holds) return relation == Relation::holds;
    const Dim difference = SizeAccess::difference(condition);
    const Interval range = range_of(difference);
    if (relation == Relation::nonnegative) return range.low >= 0;
    if (relation == Relation::zero) return range.low == 0 && range.high == 0;
    return range.low > 0 || range.high < 0 || excludes(difference, 0);
  }

  void learn(SizeCondition guard) {
    guards.push_back(guard);
    absorb(guard);
  }

  void reconsider() noexcept {
    facts_.clear();
    has_replacements_ = false;
    for (Symbol& symbol : symbols) symbol.replacement.reset();
    try {
      for (const SizeCondition guard : guards) absorb(guard);
    } catch (const std::exception&) {
      return;  // a destructor calls this, and a fact that is missing only costs another guard
    }
  }

  const Symbol* find(int name) const {
    const auto index = static_cast<std::size_t>(name);
    return index < symbols.size() && symbols[index].is_live ? &symbols[index] : nullptr;
  }

  std::vector<Symbol> symbols;
  std::vector<SizeCondition> guards;

 private:
  Dim replaced(int name) const {
    const Symbol* symbol = find(name);
    return symbol && symbol->replacement ? *symbol->replacement : symbol_named(name);
  }

  void absorb(SizeCondition guard) {
    facts_.push_back(simplified(guard));
    if (SizeAccess::relation(facts_.back()) == Relation::zero)
      solve(SizeAccess::difference(facts_.back()));
    std::erase_if(facts_,
                  [](SizeCondition fact) { return SizeAccess::relation(fact) <= Relation::holds; });
  }

  // Replaces the latest symbol for which `zero == 0` can be solved.
  void solve(Dim zero) {
    int chosen = -1;
    Dim value;
    for (const auto& [factors, coefficient] : SizeAccess::polynomial(zero)) {
      if (factors.size() != 1 || factors[0].symbol < 0 || std::abs(coefficient) != 1) continue;
      const int name = factors[0].symbol;
      const Dim rest = symbol_named(name) - zero * coefficient;
      bool is_circular = false;
      for_each_symbol(rest, [&](int other) { is_circular = is_circular || other == name; });
      if (!is_circular) std::tie(chosen, value) = std::pair{name, rest};
    }
    if (chosen < 0) return;
    symbols[chosen].replacement = value;
    has_replacements_ = true;
    facts_.push_back(value >= 0);
    for (Symbol& symbol : symbols)
      if (symbol.replacement) symbol.replacement = simplified(*symbol.replacement);
    for (SizeCondition& fact : facts_) fact = simplified(fact);
  }

  bool excludes(Dim extent, long double number) const {
    if (std::abs(number) > 0x1p60L) return false;
    const Dim gap = SizeAccess::difference(extent != static_cast<std::int64_t>(number));
    return std::ranges::any_of(facts_, [&](SizeCondition fact) {
      return SizeAccess::relation(fact) == Relation::nonzero &&
             identical(SizeAccess::difference(fact), gap);
    });
  }

  // Narrows the range by the facts that differ from the extent by a number.
  Interval narrowed(Dim extent, Interval range) const {
    for (const SizeCondition fact : facts_) {
      const Relation relation = SizeAccess::relation(fact);
      if (relation == Relation::nonzero) continue;
      const Dim above = extent - SizeAccess::difference(fact),
                below = extent + SizeAccess::difference(fact);
      if (!above.is_symbolic()) range.low = std::max<long double>(range.low, above.value());
      if (!below.is_symbolic()) range.high = std::min<long double>(range.high, below.value());
      if (relation == Relation::zero && !above.is_symbolic()) range.high = range.low;
      if (relation == Relation::zero && !below.is_symbolic()) range.low = range.high;
    }
    while (excludes(extent, range.low)) ++range.low;
    return range;
  }

  Interval range_of(const Atom& atom) const {
    if (atom.symbol >= 0) return narrowed(symbol_named(atom.symbol), {0, endless});
    const Interval divisor = range_of(atom.denominator);
    if (divisor.low < 1) return {-endless, endless};
    const Interval top = range_of(atom.numerator);
    const auto over = [](long double a, long double b) { return std::floor(a / b); };
    return {top.low < 0 ? over(top.low, divisor.low) : over(top.low, divisor.high),
            top.high < 0 ? -1 : over(top.high, divisor.low)};
  }

  Interval range_of(Dim extent) const {
    const auto exactly = [](std::int64_t number) {
      return Interval{static_cast<long double>(number), static_cast<long double>(number)};
    };
    if (!extent.is_symbolic()) return exactly(extent.value());
    Interval sum{0, 0};
    for (const auto& [factors, coefficient] : SizeAccess::polynomial(extent)) {
      Interval term = exactly(coefficient);
      for (const Atom& atom : factors) term = term * range_of(atom);
      sum = {sum.low + term.low, sum.high + term.high};
    }
    return narrowed(extent, sum);
  }

  std::vector<SizeCondition> facts_;  // the guards, simplified
  bool has_replacements_ = false;
};

// Never destroyed, since static destructors run after a thread's own. The last scope empties it.
union LastingKnowledge {
  constexpr LastingKnowledge() : value() {}
  ~LastingKnowledge() {}  // NOLINT(modernize-use-equals-default): that would delete it
  Knowledge value;
};
constinit thread_local LastingKnowledge lasting;
thread_local Knowledge& knowledge = lasting.value;
constinit thread_local std::uint64_t scopes_opened = 0;

Dim example_of(int name) {
  const Knowledge::Symbol* symbol = knowledge.find(name);
  if (!symbol)
    fail<TransformError>("the size s", name,
                         " is a symbol, which has a value only inside its trace, on that thread. "
                         "Take the size from a tensor that you have here.");
  if (!symbol->example)
    fail<TransformError>("the size s", name,
                         " is a loop's trip count, which is known only when the graph runs.");
  return *symbol->example;
}

// The condition for the examples. An example that is in an outer trace's symbols must meet those
// symbols, not their examples, so the innermost scope that has one goes alone.
SizeCondition for_examples(SizeCondition condition) {
  std::uint64_t scope = 0;
  for_each_symbol(SizeAccess::difference(condition), [&](int name) {
    if (example_of(name).is_symbolic()) scope = std::max(scope, knowledge.symbols[name].scope);
  });
  return substituted(condition, [&](int name) {
    const bool waits = scope != 0 && knowledge.symbols[name].scope != scope;
    return waits ? symbol_named(name) : example_of(name);
  });
}

Dim likely_symbol(int name) {
  const Knowledge::Symbol* symbol = knowledge.find(name);
  return symbol && symbol->example ? likely_value(*symbol->example) : usual_run_time_size;
}

}  // namespace

bool is_proven(SizeCondition symbolic) { return knowledge.proves(knowledge.simplified(symbolic)); }

bool holds_for_examples(SizeCondition symbolic) {
  return static_cast<bool>(substituted(symbolic, [](int name) { return likely_symbol(name); }));
}

std::int64_t likely_value(Dim extent) {
  return substituted(extent, [](int name) { return likely_symbol(name); }).value();
}

// What has been broadcast must look like 1 even where the guards are gone, as in the compiler. A
// guard such as `s0 / 2 == 1` replaces no symbol.
Dim simplified(Dim extent) {
  if (!extent.is_symbolic()) return extent;
  if (known(extent == 1)) return 1;
  // An input's extent that has become 1 no longer gives its symbol a value.
  return substituted(knowledge.simplified(extent), [](int name) {
    return known(symbol_named(name) == 1) ? Dim(1) : symbol_named(name);
  });
}

SymbolScope::SymbolScope() : number_(++scopes_opened) {}

SymbolScope::~SymbolScope() {
  const std::size_t dropped =
      symbols_.empty()
          ? 0
          : std::erase_if(knowledge.guards, [&](SizeCondition guard) { return constrains(guard); });
  for (const int name : symbols_) knowledge.symbols[name] = {};
  if (std::ranges::none_of(knowledge.symbols, &Knowledge::Symbol::is_live)) knowledge = {};
  else if (dropped > 0) knowledge.reconsider();
}

Dim SymbolScope::add(std::optional<Dim> example) {
  auto& all = knowledge.symbols;
  const auto name =
      static_cast<int>(std::ranges::find(all, false, &Knowledge::Symbol::is_live) - all.begin());
  if (name == std::ssize(all)) all.emplace_back();
  symbols_.push_back(name);
  all[name] = {.is_live = true, .example = example, .scope = number_};
  return symbol_named(name);
}

bool SymbolScope::owns(int symbol) const { return std::ranges::count(symbols_, symbol) > 0; }

bool SymbolScope::constrains(SizeCondition guard) const {
  bool found = false;
  for_each_symbol(SizeAccess::difference(guard), [&](int name) { found = found || owns(name); });
  return found;
}

std::vector<SizeCondition> SymbolScope::guards() const {
  std::vector<SizeCondition> own;
  if (!symbols_.empty())
    std::ranges::copy_if(knowledge.guards, std::back_inserter(own),
                         [&](SizeCondition guard) { return constrains(guard); });
  return own;
}

void SizeBindings::match(const Shape& pattern, const Shape& actual) {
  for (int axis = 0; axis < static_cast<int>(pattern.size()); ++axis) {
    const int name = lone_symbol(pattern[axis]);
    if (name < 0 || binds(name)) continue;
    while (std::ssize(values_) <= name) values_.emplace_back();
    values_[name] = actual[axis];
  }
}

bool SizeBindings::binds(int symbol) const {
  return symbol < std::ssize(values_) && values_[symbol];
}

Dim SizeBindings::value_of(int symbol) const {
  const std::optional<Dim> value = symbol < std::ssize(values_) ? values_[symbol] : std::nullopt;
  return value ? *value : symbol_named(symbol);
}

Dim SizeBindings::operator()(Dim extent) const {
  return substituted(extent, [&](int name) { return value_of(name); });
}

Shape SizeBindings::operator()(const Shape& shape) const {
  Shape bound;
  for (const Dim extent : shape) bound.push_back((*this)(extent));
  return bound;
}

SizeCondition SizeBindings::operator()(SizeCondition condition) const {
  return substituted(condition, [&](int name) { return value_of(name); });
}

}  // namespace detail

using namespace detail;

// An example may itself be a symbol of an outer trace, which then gets the guard too.
bool SizeCondition::guarded_answer(SizeCondition condition) {
  const SizeCondition asked = knowledge.simplified(condition), opposite = negated(asked);
  if (knowledge.proves(asked)) return true;
  if (knowledge.proves(opposite)) return false;
  const bool holds(for_examples(asked));
  knowledge.learn(holds ? asked : opposite);
  return holds;
}

std::int64_t Dim::guarded_value() const {
  const Dim extent = simplified(*this);
  const std::int64_t number =
      substituted(extent, [](int name) { return example_of(name); }).value();
  std::ignore = static_cast<bool>(extent == number);
  return number;
}

}  // namespace lamina
