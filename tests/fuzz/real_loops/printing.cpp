#include "fuzz/real_loops/printing.h"

#include <sstream>

namespace lamina::test::fuzz::real_loops {
namespace {

std::string array_name(int array) {
  if (array >= first_state) return std::string("a").append(std::to_string(array - first_state));
  return array == locals ? "local" : array == field ? "x" : "p";
}

std::ostream& operator<<(std::ostream& out, const Subscript& at) {
  if (at.kind != Subscript::wrapped) out << (at.kind == Subscript::table ? "table(" : "clamp(");
  const char* plus = "";
  for (const auto [counter, stride, shift, period] : at.terms) {
    out << std::exchange(plus, " + ");
    if (stride != 1) out << stride << " * ";
    out << (period > 0 ? "(" : "");
    if (shift == 0) out << 'i' << counter;
    else out << "(i" << counter << (shift < 0 ? " - " : " + ") << std::abs(shift) << ')';
    if (period > 0) out << " % " << period << ')';
  }
  if (at.offset != 0 || at.terms.empty()) out << plus << at.offset;
  return out << (at.kind != Subscript::wrapped ? ")" : "");
}

std::ostream& operator<<(std::ostream& out, const Formula& formula) {
  if (formula.kind == Formula::cell)
    return out << array_name(formula.array) << '[' << formula.at << ']';
  if (formula.kind == Formula::constant) {
    if (formula.at.terms.empty() && formula.at.offset == 0) return out << formula.number;
    return out << '(' << formula.number << " + (" << formula.at << ") % " << constant_levels
               << " / 4.0)";
  }
  for (const char letter : formula.function->text)
    if (letter >= 'X' && letter <= 'Z') out << formula.operands[letter - 'X'];
    else out << letter;
  return out;
}

void print_commands(std::ostream& out, const Commands& commands, int depth,
                    const std::string& indent) {
  for (const Command& command : commands) {
    const std::vector<Formula>& formulas = command.formulas;
    const std::string array = array_name(command.array);
    const auto block = [&](const Commands& body) {
      out << " {\n";
      print_commands(out, body, depth + (command.kind == Command::loop ? 1 : 0), indent + "  ");
      out << indent << '}';
    };
    out << indent;
    switch (command.kind) {
      case Command::assign: out << formulas[0] << " = " << formulas[1]; break;
      case Command::loop:
        out << "for (i" << depth << " < " << command.count;
        if (command.size > 1) out << " + (" << command.at << ") % " << command.size;
        out << ')';
        break;
      case Command::when: out << "if ((" << command.at << ") % " << command.size << " == 0)"; break;
      case Command::rotate:
        out << "rotate_right(" << array << " to " << array_name(command.array + command.count - 1)
            << ')';
        break;
      case Command::to_tensor:
        out << formulas[0] << " = Real(" << formulas[0] << ".tensor())";
        break;
      case Command::round_trip: out << array << " = to_reals(from_reals(" << array << "))"; break;
      case Command::lift:
        out << "the first " << command.count << " of local = lift_branches(local)";
        break;
      case Command::branch: out << "if (" << formulas[0] << ')'; break;
      case Command::leave: out << "return local"; break;
      case Command::raise: out << "throw " << command.count; break;
    }
    if (!command.body.empty() || !command.other.empty()) block(command.body);
    if (!command.other.empty()) {
      out << " else";
      block(command.other);
    }
    out << '\n';
  }
}

}  // namespace

std::string as_text(const Code& code) {
  std::ostringstream out;
  out.precision(9);
  out << "x of shape " << code.grid << " =";
  for (const double each : code.field_values) out << ' ' << each;
  out << "\np =";
  for (const double each : code.parameter_values) out << ' ' << each;
  out << '\n';
  print_commands(out, code.commands, 0, "");
  if (code.frees_arrays) out << "free all but the results\n";
  for (const auto [array, count] : code.results)
    if (count == 0) out << "result " << array_name(array) << "[0].tensor()\n";
    else out << "result from_reals(the first " << count << " of " << array_name(array) << ")\n";
  return out.str();
}

}  // namespace lamina::test::fuzz::real_loops
