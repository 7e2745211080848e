#include "fuzz/real_loops/kernels.h"

#include "fuzz/real_loops/formulas.h"

namespace lamina::test::fuzz::real_loops {
namespace {

// A time loop rotates some of the arrays from `first_state`, which is the newest.
constexpr int most_rotated = 6, first_work = first_state + most_rotated, outputs = array_count - 1;

Command assignment(Formula target, Formula value) {
  return {.formulas = {std::move(target), std::move(value)}};
}

Command loop_of(int count, Commands body) {
  return {.kind = Command::loop, .count = count, .body = std::move(body)};
}

void append(Commands& commands, const Commands& more) {
  commands.insert(commands.end(), more.begin(), more.end());
}

class KernelDrawer {
 public:
  KernelDrawer(bool is_large, Dice& dice) : dice_(dice), is_large_(is_large) {
    const int rank = dice.one_of({1, 1, 1, 2, 2, 3});
    const int least = is_large ? std::array{150, 12, 5}[rank - 1] : rank == 1 ? 4 : 2;
    for (int axis = 0; axis < rank; ++axis) {
      grid_.push_back(least + dice.below(std::array{30, 6, 3}[rank - 1]));
      cells_ *= grid_.back();
    }
  }

  Code code() {
    Code code{Shape(grid_), numbers(cells_), numbers(3), {}, {}, !dice_.one_in(3)};
    Surroundings around;
    const int times = dice_.one_of({0, 0, 1, 1, 1, 1, 2});
    if (times == 0 || dice_.one_in(3)) append(code.commands, kernels(around));
    if (times > 0) append(code.commands, time_loop(times, around));
    if (dice_.one_in(3)) append(code.commands, kernels(around));
    add_results(code, around);
    return code;
  }

 private:
  std::vector<double> numbers(int count) {
    static const std::vector<double> special = {0, 0, -0.0, NAN, NAN, HUGE_VAL, -HUGE_VAL};
    const bool has_ties = dice_.one_in(3);
    std::vector<double> values(count);
    for (double& each : values)
      each = has_ties ? (dice_.below(7) - 2) / 2.0 : (dice_.below(3 << 20) - (1 << 20)) * 0x1p-20;
    for (int left = dice_.one_in(count > 3 ? 3 : 12) ? 1 + dice_.below(3) : 0; left > 0; --left) {
      const int at = dice_.one_in(4) ? 0 : dice_.below(count);
      values[at] = dice_.pick(special);
    }
    return values;
  }

  Formula formula(const Surroundings& around) {
    return draw_formula(dice_.one_of({0, 1, 1, 2, 2, 3, 4, 6, 9}), around, dice_);
  }
  // Most of what is fed back is bounded, so that it does not overflow.
  Formula damped(Formula value) {
    if (dice_.one_in(3)) return value;
    return call_of(dice_.one_in(2) ? "tanh(X)" : "sin(X)", {std::move(value)});
  }
  static Command accumulation(const Formula& total, const Formula& term, std::string_view function,
                              bool is_swapped = false) {
    return assignment(
        total, is_swapped ? call_of(function, {term, total}) : call_of(function, {total, term}));
  }

  // Runs the body at a boundary, periodically, once or at random, and else the other.
  Command sometimes(const Surroundings& around, Commands body, Commands other = {}) {
    Command when{
        .kind = Command::when, .size = 10'000, .body = std::move(body), .other = std::move(other)};
    const int counter = dice_.below(around.depth());
    const int last = counter < around.times ? 3 : around.extents[counter - around.times] - 1;
    switch (dice_.below(5)) {
      case 0: when.at.terms = {{counter, 1, dice_.one_in(2) ? 0 : -last}}; break;
      case 1: when.at.terms = {{counter, 1, 0, std::max(last, 2)}}; break;
      case 2: when.at.terms = {{counter, 1, dice_.below(2), 2 + dice_.below(3)}}; break;
      case 3:
        when.at = own_cell(around);
        when.at.offset = -dice_.below(cells_);
        if (around.times > 0 && dice_.one_in(2))
          when.at.terms.push_back({0, 1000, -dice_.below(5)});
        break;
      default: when.at = draw_table(around, dice_); when.size = dice_.one_of({2, 3, 10});
    }
    if (dice_.one_in(4)) std::swap(when.body, when.other);
    return when;
  }

  // ---- Lifted functions

  // `forks` is how many more there may be, which keeps the paths below their limit.
  Commands paths(const Surroundings& around, int& forks) {
    Commands commands;
    for (int left = 1 + dice_.below(2); left > 0; --left) {
      const Formula target = local(dice_.below(2));
      if (forks == 0 || dice_.one_in(4)) {
        commands.push_back(assignment(target, formula(around)));
        continue;
      }
      commands.push_back(dice_.one_in(6) ? lifted(around, forks) : branch(around, target, --forks));
    }
    return commands;
  }

  Command branch(const Surroundings& around, const Formula& target, int& forks) {
    Command fork{.kind = Command::branch, .formulas = {draw_test(around, dice_)}};
    if (dice_.one_in(10)) {  // it reads an input, or it might throw while it is traced
      const Formula limit{.number = dice_.one_in(4) ? 1.75 : 2.5};
      fork.formulas = {call_of("X < Y", {limit, cell_of(field, draw_subscript(around, dice_))})};
      fork.body = {{.kind = Command::raise, .count = ++raise_count_}};
    } else if (dice_.one_in(3)) {  // the side that is singular is not taken
      const Formula x = draw_formula(dice_.below(2), around, dice_);
      fork.formulas = {call_of("X < Y", {{}, x})};
      fork.body = {assignment(target, call_of(dice_.one_in(2) ? "sqrt(X)" : "log(X)", {x}))};
    } else {
      fork.body = paths(around, forks);
      if (dice_.one_in(2)) fork.other = paths(around, forks);
    }
    if (dice_.one_in(3)) fork.body.push_back({.kind = Command::leave});
    return fork;
  }

  Command lifted(const Surroundings& around, int& forks) {
    return {.kind = Command::lift, .count = 1 + dice_.below(2), .body = paths(around, forks)};
  }

  // Sets locals, which the rest of the body may use many times, or never.
  Commands preamble(Surroundings& around) {
    Commands commands;
    const bool lifts = dice_.one_in(4);
    for (const int count = lifts ? 2 : dice_.one_of({0, 0, 1, 2}); around.set_locals < count;
         ++around.set_locals)
      commands.push_back(assignment(local(around.set_locals), formula(around)));
    if (int forks = 1 + dice_.below(4); lifts) commands.push_back(lifted(around, forks));
    return commands;
  }

  // ---- The bodies of loops over cells. Each writes that array.

  Commands cell_update(int array, const Surroundings& around) {
    const Formula target =
        cell_of(array, dice_.one_in(6) ? draw_subscript(around, dice_) : own_cell(around));
    Formula value = formula(around);
    if (around.set_locals > 0) value = call_of("(X + Y)", {value, local(0)});
    if (dice_.one_in(2))
      value = call_of("(X - Y)", {cell_of(around.arrays.back(), own_cell(around)), value});
    return {assignment(target, damped(value))};
  }

  // Each cell reads one that this sweep has written: Gauss-Seidel, or with a plain sum a prefix.
  Commands sweep(int array, const Surroundings& around) {
    Subscript own = own_cell(around), before = own;
    before.terms[dice_.below(std::ssize(own.terms))].shift = -dice_.one_of({1, 1, 1, 2});
    if (dice_.one_in(4))
      for (Subscript* each : {&own, &before})
        for (Subscript::Term& term : each->terms) term.stride *= -1;
    const Formula value = call_of(dice_.one_in(5) ? "max(X, Y)" : "(X + Y)",
                                  {cell_of(array, before), formula(around)});
    return {assignment(cell_of(array, own), dice_.one_in(2) ? value : damped(value))};
  }

  Commands exchange(int array, const Surroundings& around) {
    Commands commands{assignment(local(2), formula(around))};
    for (int end = 0, count = 1 + dice_.below(3); end < count; ++end) {
      const Subscript at =
          dice_.one_in(2) ? draw_table(around, dice_) : draw_subscript(around, dice_);
      const Formula term = dice_.one_in(4) ? formula(around) : local(2);
      const bool adds = dice_.one_in(4) == (end == 1);
      commands.push_back(
          accumulation(cell_of(array, at), term, adds ? "(X + Y)" : "(X - Y)", dice_.one_in(8)));
    }
    return commands;
  }

  // A total for the whole loop or for each row. Some are chains, and no reductions.
  Commands running_total(int array, const Surroundings& around) {
    static const std::vector<std::string_view> functions = {"(X + Y)",   "(X + Y)",   "(X - Y)",
                                                            "(X * Y)",   "max(X, Y)", "max(X, Y)",
                                                            "min(X, Y)", "min(X, Y)", "fmin(X, Y)"};
    Subscript at = own_cell(around);
    at.terms.erase(at.terms.begin() + dice_.below(std::ssize(at.terms)));
    if (dice_.one_in(3)) at.terms.clear();
    const Formula total = cell_of(array, at), term = formula(around);
    const std::string_view function = dice_.pick(functions);
    Commands commands{accumulation(total, term, function, dice_.one_in(3))};
    if (dice_.one_in(4)) commands[0].formulas[1] = damped(commands[0].formulas[1]);
    if (dice_.one_in(6)) commands.push_back(assignment(cell_of(outputs, own_cell(around)), total));
    return commands;
  }

  // ---- Loops

  Commands nest(const Surroundings& around, Commands body) {
    for (int axis = std::ssize(around.extents); axis-- > 0;) {
      Command loop = loop_of(around.extents[axis], std::move(body));
      if (axis > 0 && dice_.one_in(4)) {  // triangular, or of unequal lengths
        loop.size = loop.count + 1;
        loop.count = dice_.below(2);
        loop.at = {{{around.times + axis - 1}},
                   0,
                   dice_.one_in(2) ? Subscript::table : Subscript::clamped};
      } else if (loop.count > 3 && dice_.one_in(5)) {
        loop.count -= 1 + dice_.below(2);
      }
      body = {std::move(loop)};
    }
    return body;
  }

  // Appends the array to those that later kernels read.
  Commands kernel(int array, Surroundings& outer) {
    using Pattern = Commands (KernelDrawer::*)(int, const Surroundings&);
    static const std::vector<Pattern> patterns = {
        &KernelDrawer::cell_update,   &KernelDrawer::cell_update,  &KernelDrawer::cell_update,
        &KernelDrawer::sweep,         &KernelDrawer::exchange,     &KernelDrawer::exchange,
        &KernelDrawer::running_total, &KernelDrawer::running_total};
    const Pattern pattern = dice_.pick(patterns);
    Surroundings around = outer;
    around.extents = grid_;
    if (dice_.one_in(5)) around.extents = {cells_ + dice_.below(cells_)};
    else if (dice_.one_in(5))
      around.extents = {2 + dice_.below(6), 2 + dice_.below(is_large_ ? 40 : 10)};

    Commands commands;
    if (dice_.one_in(2)) commands = filling(array, outer);
    if (dice_.one_in(6)) around.arrays.push_back(array);
    Commands body = preamble(around);
    Commands work = (this->*pattern)(array, around);
    for (int kinds = dice_.one_of({0, 0, 0, 0, 1, 1, 2}); kinds > 0; --kinds) {
      const Commands rare = dice_.one_in(3) ? Commands() : (this->*pattern)(array, around);
      work = {sometimes(around, rare, work)};
    }
    append(body, work);
    if (dice_.one_in(40))
      body.push_back(sometimes(
          around, {{.kind = Command::to_tensor, .formulas = {cell_of(array, own_cell(around))}}}));
    append(commands, nest(around, body));
    if (dice_.one_in(15)) commands.push_back({.kind = Command::round_trip, .array = array});
    outer.arrays.insert(outer.arrays.end(), 2, array);
    return commands;
  }

  // With constants or with copies, which are no operations.
  Commands filling(int array, Surroundings around) {
    around.extents = {cells_};
    Formula value = dice_.one_in(2) ? Formula() : draw_constant(around, dice_);
    if (dice_.one_in(2)) value = cell_of(dice_.pick(around.arrays), own_cell(around));
    return {loop_of(cells_, {assignment(cell_of(array, own_cell(around)), value)})};
  }

  // The last writes the newest state.
  Commands kernels(Surroundings& around) {
    Commands commands;
    for (int left = dice_.one_of({1, 1, 2, 2, 3}); left > 0; --left)
      append(commands, kernel(left == 1 ? first_state : first_work + left % 2, around));
    return commands;
  }

  Commands time_loop(int times, Surroundings& around) {
    const int rotated = dice_.one_of({1, 2, 2, 2, 2, 3, 4, 5, most_rotated});
    Commands commands;
    for (int age = 0; age < rotated; ++age) append(commands, filling(first_state + age, around));
    around.times = times;
    around.arrays.insert(around.arrays.end(),
                         {first_state + rotated - 1, first_state + dice_.below(rotated),
                          first_state + std::min(rotated - 1, 1)});
    Commands body{{.kind = Command::rotate, .array = first_state, .count = rotated}};
    append(body, kernels(around));
    for (; around.times > 0; --around.times) {
      if (around.times < times && dice_.one_in(2)) append(body, kernel(first_state, around));
      if (dice_.one_in(8)) body.push_back(sometimes(around, kernel(first_state, around)));
      if (dice_.one_in(2)) body.push_back(observation(around));
      const int steps = times > 1 ? 3 + dice_.below(4) : 4 + rotated + dice_.below(8);
      body = {loop_of(steps, body)};
    }
    append(commands, body);
    return commands;
  }

  // Keeps a few values of each time step, or of some.
  Command observation(Surroundings around) {
    const Surroundings outer = around;
    const int count = dice_.one_of({1, 1, 2, 3, cells_});
    around.extents = {count};
    const Formula target = cell_of(outputs, {{{0, count}, {around.times}}});
    const Command loop = loop_of(
        count, {accumulation(target, draw_formula(dice_.below(2), around, dice_), "(X + Y)")});
    return dice_.one_in(2) ? loop : sometimes(outer, {loop});
  }

  void add_results(Code& code, Surroundings around) {
    around.extents = {cells_};
    const Formula state = cell_of(first_state, own_cell(around));
    if (dice_.one_in(3)) {  // constants, inputs and repeats
      const Formula target = cell_of(first_work, own_cell(around));
      const Command stray = assignment(target, draw_formula(0, around, dice_)),
                    usual = assignment(target, cell_of(first_state, draw_subscript(around, dice_)));
      code.commands.push_back(loop_of(cells_, {sometimes(around, {stray}, {usual})}));
      code.results.push_back({first_work, cells_});
    } else if (dice_.one_in(3)) {
      code.commands.push_back(assignment(local(0), {}));
      const Formula term = dice_.one_in(2) ? state : call_of("(X * Y)", {state, formula(around)});
      code.commands.push_back(loop_of(cells_, {accumulation(local(0), term, "(X + Y)")}));
      code.results.push_back({locals, 0});
    } else {
      code.results.push_back({first_state, dice_.one_of({0, 3, cells_, cells_, cells_, cells_})});
    }
    if (dice_.one_in(2)) code.results.push_back({outputs, cells_});
    if (dice_.one_in(6)) code.results.push_back({dice_.pick(around.arrays), cells_});
  }

  Dice& dice_;
  const bool is_large_;
  std::vector<int> grid_;
  int cells_ = 1, raise_count_ = 0;
};

}  // namespace

Code draw_code(bool is_large, Dice& dice) { return KernelDrawer(is_large, dice).code(); }

}  // namespace lamina::test::fuzz::real_loops
