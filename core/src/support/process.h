// Running another program, without a shell.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace lamina::detail {

struct ProcessResult {
  bool succeeded;
  std::string output;  // both of its streams, or why it did not run
};

// Looks for command[0] on the PATH. A program that outlasts `patience` is killed with its children.
ProcessResult run_process(const std::vector<std::string>& command, std::chrono::seconds patience);

}  // namespace lamina::detail
