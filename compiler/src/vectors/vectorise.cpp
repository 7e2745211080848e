// Statements.
#include "vectors/vectorise.h"

#include <algorithm>
#include <set>

#include "support/messages.h"
#include "vectors/inline_functions.h"
#include "vectors/vectoriser.h"

namespace lamina::detail::codegen {

Value Vectoriser::value(Reg reg) {
  if (reg != 0 && source_[reg].op == Op::constant && values_[reg].reg == 0)
    values_[reg] = {out_.emit(source_[reg])};
  return values_[reg];
}

Statement Vectoriser::with_scalars(Statement s) {
  for (Reg* operand : {&s.a, &s.b, &s.c}) *operand = scalar(*operand);
  return s;
}

std::optional<std::int64_t> Vectoriser::routine_for(const Statement& s) {
  const int lanes = out_.lanes_of(s.dtype);
  const std::string name = concat(functions()[s.number].name, "_", s.dtype, "x", lanes);
  const auto found = std::ranges::find(result_.routines, name, &Routine::name);
  if (found != result_.routines.end()) return found - result_.routines.begin();
  const std::optional<Module> body =
      inline_function(functions()[s.number].name, s.dtype, lanes, target_);
  if (!body) return std::nullopt;

  const auto block = static_cast<std::uint32_t>(result_.blocks.size());
  result_.blocks.emplace_back();
  result_.routines.push_back({name, block});
  Vectoriser routine(*body, target_, result_, block);
  routine.out_.set_lanes(lanes);
  routine.write_block(0);
  return std::ssize(result_.routines) - 1;
}

// Of a statement whose result is a vector.
Value Vectoriser::computed(const Statement& s) {
  const Value a = value(s.a), b = value(s.b), c = value(s.c);
  if (s.op == Op::load) return out_.load(s.dtype, a.reg, b);
  if (const auto routine = s.op == Op::function ? routine_for(s) : std::nullopt)
    return out_.lanewise({.op = Op::call, .number = *routine}, a);
  if (s.op != Op::look_up) return out_.lanewise(s, a, b, c);
  result_.tables.push_back(source_.tables[s.number]);
  return out_.lanewise({.op = s.op, .dtype = s.dtype, .number = std::ssize(result_.tables) - 1}, a);
}

Value Vectoriser::defined(const Statement& s) {
  const Value a = value(s.a);
  switch (s.op) {
    case Op::argument:
      return {out_.emit({.op = s.op, .dtype = s.dtype, .lanes = out_.lanes_of(s.dtype)}), 0,
              irregular};
    case Op::variable:
      if (s.number != static_cast<int>(Lanes::one) && out_.lanes() > 1 &&
          place_ != Place::first_lane)
        return out_.variable(a, s.dtype);
      return {out_.emit({.op = s.op, .dtype = s.dtype, .is_pointer = s.is_pointer, .a = a.reg})};
    case Op::read:
    case Op::total:
      if (!a.is_vector())
        return {
            out_.emit({.op = Op::read, .dtype = s.dtype, .is_pointer = s.is_pointer, .a = a.reg})};
      if (s.op == Op::total)
        return {out_.total(out_.read(a), static_cast<Combine>(s.number), s.dtype)};
      return place_ == Place::first_lane ? Value{out_.lane(out_.read(a), 0, s.dtype)}
                                         : out_.read(a);
    default: break;
  }
  const std::int64_t step = step_of(source_, s, a.step, value(s.b).step, value(s.c).step);
  return step == irregular ? computed(s) : Value{out_.emit(with_scalars(s)), 0, step};
}

void Vectoriser::write_assignment(const Statement& s) {
  const Value variable = value(s.a), given = value(s.b);
  if (!variable.is_vector()) out_.emit(with_scalars(s));
  else if (place_ == Place::first_lane) out_.assign_first_lane(variable, given.reg);
  else if (repeats_.count == 0 || source_[s.a].number != static_cast<int>(Lanes::shares))
    out_.assign(variable, given);
  else
    out_.assign(variable,
                out_.select(repeats_.unrepeated(out_.dtype(variable)), given, out_.read(variable)));
}

// In the lanes' order, since they may share an element.
void Vectoriser::write_lane_stores(const Statement& s, bool skips_repeats) {
  const Value positions = out_.vector(value(s.b), int64),
              elements = out_.vector(value(s.c), s.dtype == boolean ? out_.mask_dtype() : s.dtype);
  for (int lane = 0; lane < out_.lanes(); ++lane) {
    const auto store = [&] {
      out_.emit({.op = s.op,
                 .dtype = s.dtype,
                 .a = scalar(s.a),
                 .b = out_.lane(positions, lane, int64),
                 .c = out_.lane(elements, lane, s.dtype)});
    };
    if (!skips_repeats || lane + 1 == out_.lanes()) store();
    else out_.when(repeats_.is_unrepeated[lane], store);
  }
}

void Vectoriser::write_store(const Statement& s) {
  if (place_ != Place::vectors) return void(out_.emit(with_scalars(s)));
  const bool skips_repeats = repeats_.count != 0 && (s.op == Op::store_add || s.number == 1);
  const Value position = value(s.b);
  if (position.step != 1) return write_lane_stores(s, skips_repeats);
  // Along a row, no two lanes share an element.
  Value stored = value(s.c);
  if (s.op == Op::store_add || skips_repeats) {
    const Value old = out_.load(s.dtype, scalar(s.a), position);
    if (s.op == Op::store_add)
      stored = out_.lanewise({.op = s.dtype == boolean ? Op::either : Op::add}, old, stored);
    if (skips_repeats) stored = out_.select(repeats_.unrepeated(out_.dtype(old)), stored, old);
  }
  out_.store(s.dtype, scalar(s.a), position.reg, stored);
}

// Only if some lane fails are they checked one by one, to find the first.
void Vectoriser::write_check(const Statement& s) {
  Statement check = with_scalars(s);
  if (!value(s.a).varies()) return void(out_.emit(check));
  const Value indices = out_.vector(value(s.a), int64),
              is_low = out_.lanewise({.op = Op::lt}, indices, value(s.b)),
              is_high = out_.lanewise({.op = Op::le}, value(s.c), indices);
  const auto check_each_lane = [&] {
    for (const Reg half : {indices.reg, indices.upper}) {
      if (half == 0) continue;
      out_.nest({.op = Op::loop, .a = out_.integer(out_.lanes_of(int64))}, [&](Reg lane, bool) {
        check.a = out_.emit({.op = Op::lane, .a = half, .b = lane});
        out_.emit(check);
      });
    }
  };
  out_.when(out_.any(out_.lanewise({.op = Op::either}, is_low, is_high)), check_each_lane, true);
}

void Vectoriser::write_statement(Reg reg) {
  const Statement& s = source_[reg];
  switch (s.op) {
    case Op::assign: return write_assignment(s);
    case Op::store:
    case Op::store_add: return write_store(s);
    case Op::check_index: return write_check(s);
    case Op::prefetch:
      if (target_.lanes > 1 && !value(s.b).is_vector()) out_.emit(with_scalars(s));
      return;
    case Op::library:
      for (const Reg word : source_.lists[s.number])
        result_.lists[s.number].push_back(scalar(word));
      [[fallthrough]];
    case Op::result:
    case Op::leave_unless: return void(out_.emit(with_scalars(s)));
    case Op::loop:
    case Op::vector_loop: return write_loop(reg);
    case Op::kernel: return write_kernel(reg);
    case Op::branch:
    case Op::repeat:
      return out_.nest(with_scalars(s),
                       [&](Reg, bool is_first) { write_block(s.number + (is_first ? 0 : 1)); });
    default: values_[reg] = defined(s);
  }
}

// See Note [bundles].
void Vectoriser::write_bundle(const Bundle& bundle) {
  const Statement& model = source_[bundle.accesses[0]];
  const Rows rows{model.dtype, scalar(model.a), value(bundle.base), bundle.first};
  const int width = static_cast<int>(bundle.accesses.size());
  if (model.op == Op::load) {
    std::vector<Value> columns = load_columns(out_, rows, width);
    columns.resize(width);  // the rest are loaded where they stand
    for (int i = 0; i < width; ++i) values_[bundle.accesses[i]] = columns[i];
    return;
  }
  std::vector<Value> columns(width);
  for (int i = 0; i < width; ++i) columns[i] = value(source_[bundle.accesses[i]].c);
  for (int i = store_columns(out_, rows, columns); i < width; ++i)
    write_statement(bundle.accesses[i]);
}

// See Note [rare sides].
void Vectoriser::write_rare_side(Reg select, const Block& side) {
  const Statement& s = source_[select];
  const auto write_side = [&] {
    for (const Reg reg : side) write_statement(reg);
    write_statement(select);
  };
  if (!value(s.a).varies()) return write_side();
  const Value chosen = out_.variable(value(s.b), s.dtype);
  out_.when(out_.any(out_.lanewise({.op = Op::invert}, value(s.a))), [&] {
    write_side();
    out_.assign(chosen, value(select));
  });
  values_[select] = out_.read(chosen);
}

// A bundle of loads is made at the first of them, and one of stores at the last.
void Vectoriser::write_vector_body(const Block& block) {
  std::map<Reg, Bundle> bundles;
  std::set<Reg> waiting;
  for (Bundle& bundle : find_bundles(source_, block)) {
    const bool loads = source_[bundle.accesses[0]].op == Op::load;
    if (!loads) waiting.insert(bundle.accesses.begin(), bundle.accesses.end());
    const Reg place = loads ? std::ranges::min(bundle.accesses) : std::ranges::max(bundle.accesses);
    bundles.emplace(place, std::move(bundle));
  }
  const std::map<Reg, Block> rare_sides = find_rare_sides(source_, block, readers_);
  for (const auto& [select, side] : rare_sides) waiting.insert(side.begin(), side.end());
  for (const Reg reg : block) values_[reg] = {};  // another version of the kernel has set them
  for (const Reg reg : block) {
    if (bundles.contains(reg)) write_bundle(bundles.at(reg));
    if (rare_sides.contains(reg)) write_rare_side(reg, rare_sides.at(reg));
    else if (values_[reg].reg == 0 && !waiting.contains(reg)) write_statement(reg);
  }
}

void Vectoriser::write_block(std::int64_t block) {
  if (place_ == Place::vectors) return write_vector_body(source_.blocks[block]);
  for (const Reg reg : source_.blocks[block]) write_statement(reg);
}

Module vectorise(const Module& module, const Target& target) {
  Module result;
  result.is_vector_form = true;
  result.lists.resize(module.lists.size());
  Vectoriser(module, target, result, 0).write_block(0);
  remove_dead_code(result);
  return result;
}

}  // namespace lamina::detail::codegen
