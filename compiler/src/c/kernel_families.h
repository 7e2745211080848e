// Kernels whose C differs only in its 64-bit integers are a family. If it is large, they take those
// numbers as arguments, and are compiled once.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace lamina::detail::codegen {

struct Generalised {
  std::string text;                 // with n0, n1 and so on in place of some numbers
  std::vector<std::string> values;  // of those
};

// The C is printed once to count the members, and again if there is a large family.
class KernelFamilies {
 public:
  // `key` is the text with its names in a standard form. While counting, the text stays as it is.
  Generalised generalised(const std::string& text, const std::string& key);
  // Whether any is large.
  bool finish_counting();

 private:
  struct Family {
    std::set<std::vector<std::string>> members;  // by their numbers
    std::vector<int> arguments;                  // for each number, or -1 if it is the same in all
  };

  std::map<std::string, Family> families_;  // by their text without the numbers
  bool is_counting_ = true;
};

}  // namespace lamina::detail::codegen
