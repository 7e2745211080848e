// Whether a program can run on some inputs, and why not.
#pragma once

#include "programs/program.h"
#include "trees/structure.h"

namespace lamina::detail {

// These look at as many of the program's inputs as they are given. With symbolic inputs, they
// record the guards that their answer needs.

// Weak and strong numbers differ.
bool accepts(const Program& program, Leaves inputs);
// Throws unless the shapes, dtypes and devices are the program's, and its guards hold.
void require_fit(const char* caller, const Program& program, Leaves inputs, LeafName name);

// "argument 1 at layers.0.weight", in the structure of a std::tuple of arguments.
std::string describe_argument(const TreeSpec& arguments, std::size_t leaf);

}  // namespace lamina::detail
