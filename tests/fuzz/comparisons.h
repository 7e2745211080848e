// The ways of running a program eagerly that must agree.
#pragma once

#include "fuzz/judging.h"

namespace lamina::test::fuzz {

struct Comparison {
  std::string name;
  bool (*suits)(const Program& program);
  Finding (*compare)(const Program& program, const std::string& name);
};

// Each relies on those before it.
const std::vector<Comparison>& eager_comparisons();

inline constexpr const char* plain_comparison = "as written against plain C++";
inline constexpr const char* differences_comparison = "forward against finite differences";
inline constexpr const char* float32_comparison = "float32 gradients against float64";

}  // namespace lamina::test::fuzz
