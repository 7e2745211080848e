// The GradBench protocol (https://github.com/gradbench/gradbench): a JSON object a line, each way.
#pragma once

#include <iosfwd>

namespace gradbench {

// How the timed functions are run.
enum class Mode { eager, jit, plain };

// Answers messages until they end. An evaluation that fails is a reply that says why; a line that
// is no message throws, as there is no id to reply to.
void serve(std::istream& messages, std::ostream& replies, Mode mode);

}  // namespace gradbench
