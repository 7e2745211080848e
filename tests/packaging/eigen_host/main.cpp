// Knows nothing of Lamina, which is inside the shared library.
#include <exception>
#include <iostream>

#include "solver.h"

int main() try { return solver_is_right() ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
