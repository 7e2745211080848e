// Replacing a graph's nodes by the user's table.
#pragma once

#include <lamina/make_graph.h>

#include "programs/program.h"

namespace lamina::detail {

// The program's symbols must still be alive, since a decomposition may add guards on them.
Program decomposed(const ProgramPtr& program, const std::map<std::string, Decomposition>& table);

}  // namespace lamina::detail
