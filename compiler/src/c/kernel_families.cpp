#include "c/kernel_families.h"

#include <algorithm>

#include "plan/costs.h"
#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

// The text with each number such as `12LL` replaced. A divisor stays, since a constant one is much
// cheaper.
template <class Replace>
std::string with_numbers_replaced(const std::string& text, const Replace& replace) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t end = text.find("LL"); end != text.npos; end = text.find("LL", end + 2)) {
    const std::size_t start = text.find_last_not_of("0123456789", end - 1) + 1;
    const std::string_view before = std::string_view(text).substr(0, start);
    const bool is_divisor =
        before.ends_with("/ ") || (before.ends_with(", ") && text[end + 2] == ')');
    if (start == end || is_divisor) continue;
    result.append(text, done, start - done).append(replace(text.substr(start, end + 2 - start)));
    done = end + 2;
  }
  return result.append(text, done);
}

}  // namespace

Generalised KernelFamilies::generalised(const std::string& text, const std::string& key) {
  std::vector<std::string> numbers;
  Family& family = families_[with_numbers_replaced(key, [&](const std::string& number) {
    numbers.push_back(number);
    return "#";
  })];
  if (is_counting_) family.members.insert(numbers);
  if (family.arguments.empty() || !family.members.contains(numbers)) return {text, {}};

  Generalised general;
  std::size_t next = 0;
  general.text = with_numbers_replaced(text, [&](const std::string& number) {
    const int argument = family.arguments[next++];
    if (argument == std::ssize(general.values)) general.values.push_back(number);
    return argument < 0 ? number : concat("n", argument);
  });
  return general;
}

bool KernelFamilies::finish_counting() {
  is_counting_ = false;
  bool is_any_large = false;
  for (auto& [text, family] : families_) {
    if (family.members.size() < compiler::costs.smallest_family) continue;
    is_any_large = true;
    std::map<std::vector<std::string>, int> arguments;  // by their value in each member
    for (std::size_t i = 0; i < family.members.begin()->size(); ++i) {
      std::vector<std::string> values;
      values.reserve(family.members.size());
      for (const auto& member : family.members) values.push_back(member[i]);
      const bool is_fixed = std::ranges::count(values, values[0]) == std::ssize(values);
      family.arguments.push_back(
          is_fixed ? -1 : arguments.try_emplace(values, arguments.size()).first->second);
    }
  }
  return is_any_large;
}

}  // namespace lamina::detail::codegen
