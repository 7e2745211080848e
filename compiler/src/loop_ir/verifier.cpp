#include "loop_ir/verifier.h"

#include <algorithm>

#include "loop_ir/printer.h"
#include "loop_ir/vector_types.h"
#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

class Verifier {
 public:
  // The statements around a block, of those that limit what it may hold.
  struct Place {
    Reg parent = 0, kernel = 0, vector_loop = 0;
  };

  explicit Verifier(const Module& module)
      : module_(module),
        is_in_scope_(module.statements.size()),
        is_placed_(module.statements.size()),
        is_held_(module.blocks.size()),
        places_(module.statements.size()) {}

  void check_block(std::int64_t block, Place place) {
    current_ = place.parent;
    require(block >= 0 && block < std::ssize(module_.blocks) && !is_held_[block],
            "holds a block that is missing, or is held twice");
    is_held_[block] = true;
    for (const Reg reg : module_.blocks[block]) {
      current_ = reg;
      require(
          reg < module_.statements.size() && module_[reg].op != Op::constant && !is_placed_[reg],
          "is missing, is a constant, or stands in two places");
      const Statement& s = module_[reg];
      is_placed_[reg] = true;
      places_[reg] = place;
      for (const Reg operand : {s.a, s.b, s.c}) check_scope(operand);
      check_types(s);
      if (!module_.is_vector_form) check_place(s, place);
      is_in_scope_[reg] = s.op <= Op::total || s.op == Op::resize || s.op == Op::loop ||
                          s.op == Op::vector_loop || (s.op == Op::kernel && s.b != 0);
      if (!holds_block(s.op)) continue;
      for (int i = 0; i < block_count(s); ++i)
        check_block(s.number + i, {reg, s.op == Op::kernel ? reg : place.kernel,
                                   s.op == Op::vector_loop ? reg : place.vector_loop});
      is_in_scope_[reg] = false;
      if (s.op == Op::kernel && !module_.is_vector_form) check_nest(reg);
    }
    for (const Reg reg : module_.blocks[block]) is_in_scope_[reg] = false;
  }

 private:
  void require(bool holds, const char* problem) const {
    if (!holds) throw_compiler_fault(module_, current_, problem);
  }

  void check_scope(Reg reg) const {
    if (reg >= module_.statements.size() || (module_[reg].op != Op::constant && !is_in_scope_[reg]))
      throw_compiler_fault(module_, current_, concat("reads %", reg, ", which is not in scope"));
  }

  bool is_value(Reg reg) const { return reg != 0 && module_[reg].op != Op::variable; }
  bool is_pointer(Reg reg) const { return is_value(reg) && module_[reg].is_pointer; }
  bool is(DType dtype, Reg reg) const {
    const Statement& s = module_[reg];
    return is_value(reg) && !s.is_pointer && s.dtype == dtype && s.lanes == 1;
  }
  bool is_like(const Statement& s, Reg reg) const {
    return s.is_pointer ? is_pointer(reg) : is(s.dtype, reg);
  }
  bool is_fixed_count(Reg reg) const {
    return is(int64, reg) && module_[reg].op == Op::constant && module_[reg].number >= 0;
  }

  bool has_right_operands(const Statement& s) const {
    const DType own = s.dtype;
    const Statement& first = module_[s.a];
    switch (s.op) {
      case Op::constant:
      case Op::library:
      case Op::repeat: return true;
      case Op::pointer: return s.is_pointer && s.number >= 0;
      case Op::size: return own == int64 && s.number >= 0;
      case Op::address: return s.is_pointer && is_pointer(s.a) && is(int64, s.b);
      case Op::buffer:
        return s.is_pointer && is_pointer(s.a) && is_fixed_count(s.b) && s.number >= 0;
      case Op::add:
      case Op::sub:
      case Op::mul:
      case Op::div:
      case Op::mod: return own != boolean && is(own, s.a) && is(own, s.b);
      case Op::bits_and:
      case Op::bits_xor:
      case Op::shift_right:
      case Op::mul_words: return own == int64 && is(own, s.a) && is(own, s.b);
      case Op::neg: return own != boolean && is(own, s.a);
      case Op::eq:
      case Op::ne:
      case Op::lt:
      case Op::le: return own == boolean && is(first.dtype, s.a) && is(first.dtype, s.b);
      case Op::both:
      case Op::either: return own == boolean && is(own, s.a) && is(own, s.b);
      case Op::invert: return own == boolean && is(own, s.a);
      case Op::select: return is(boolean, s.a) && is(own, s.b) && is(own, s.c);
      case Op::convert: return own != boolean && first.dtype != boolean && is(first.dtype, s.a);
      case Op::function:
        return is_floating(own) && s.number >= 0 && s.number < std::ssize(functions()) &&
               is(own, s.a) && (functions()[s.number].arity == 2 ? is(own, s.b) : s.b == 0);
      case Op::load:
      case Op::prefetch: return is_pointer(s.a) && is(int64, s.b);
      case Op::variable:
        return is_like(s, s.a) && s.number >= 0 && s.number <= static_cast<int>(Lanes::own);
      case Op::read:
        return first.op == Op::variable && first.dtype == own && first.is_pointer == s.is_pointer;
      case Op::total:
        return first.op == Op::variable && first.dtype == own &&
               first.number == static_cast<int>(Lanes::shares) && s.number >= 0 &&
               s.number <= static_cast<int>(Combine::minimum);
      case Op::assign: return first.op == Op::variable && is_like(first, s.b);
      case Op::store:
      case Op::store_add: return is_pointer(s.a) && is(int64, s.b) && is(own, s.c);
      case Op::check_index: return is(int64, s.a) && is(int64, s.b) && is(int64, s.c);
      case Op::resize: return s.is_pointer && (s.a == 0 || is_pointer(s.a)) && is(int64, s.b);
      case Op::loop:
        return is(int64, s.a) && (s.b == 0 || is(int64, s.b)) && (s.c == 0 || is_fixed_count(s.c));
      case Op::vector_loop:
        return is(int64, s.a) && (s.b == 0 || (is_fixed_count(s.b) && is_fixed_count(s.c)));
      case Op::leave_unless:
      case Op::branch: return is(boolean, s.a);
      case Op::kernel: return (s.a == 0 || is(int64, s.a)) && (s.b == 0 || s.b == s.a);
      default: return false;
    }
  }

  void check_types(const Statement& s) const {
    require(is_native(s.dtype), "has a dtype that statements cannot compute in");
    require(module_.is_vector_form ? s.op != Op::vector_loop && s.op != Op::total : s.lanes == 1,
            "belongs to the other form");
    const bool is_on_vectors = module_.is_vector_form && involves_vectors(module_, s);
    require(is_on_vectors ? has_right_vector_operands(module_, s) : has_right_operands(s),
            "has operands of the wrong types");
    if (s.op != Op::library) return;
    require(s.number >= 0 && s.number < std::ssize(module_.lists), "has no list of words");
    for (const Reg word : module_.lists[s.number]) {
      check_scope(word);
      require(is_pointer(word) || is(int64, word),
              "has a word that is neither a pointer nor an int64");
    }
  }

  void check_nest(Reg kernel) {
    current_ = kernel;
    require(std::ranges::count_if(module_.blocks[module_[kernel].number],
                                  [&](Reg reg) { return holds_block(module_[reg].op); }) == 1,
            "does not have one outermost loop");
  }

  void check_place(const Statement& s, Place place) const {
    switch (s.op) {
      case Op::buffer:
      case Op::resize:
      case Op::library:
      case Op::kernel: return require(place.vector_loop == 0, "is inside a vector loop");
      case Op::repeat:
      case Op::branch: return require(place.kernel == 0, "is inside a kernel");
      case Op::vector_loop:
        return require(place.kernel != 0 && place.vector_loop == 0,
                       "is outside a kernel, or inside another vector loop");
      case Op::leave_unless:
        return require(module_[place.parent].op == Op::repeat, "is not directly in a repeat");
      case Op::total: return require(place.vector_loop == 0, "is inside a vector loop");
      case Op::assign:
        // A kernel is a function of its own, which gets copies of the registers around it.
        require(places_[s.a].kernel == place.kernel, "sets a variable from outside its kernel");
        return require(
            place.vector_loop == 0 ||
                module_[s.a].number ==
                    static_cast<int>(places_[s.a].vector_loop == 0 ? Lanes::shares : Lanes::own),
            "sets a variable that the lanes of its vector loop would share");
      default: return;
    }
  }

  const Module& module_;
  std::vector<bool> is_in_scope_, is_placed_, is_held_;
  std::vector<Place> places_;
  Reg current_ = 0;
};

}  // namespace

void verify(const Module& module) {
  Verifier verifier(module);
  for (const Routine& routine : module.routines) verifier.check_block(routine.block, {});
  verifier.check_block(0, {});
}

}  // namespace lamina::detail::codegen
