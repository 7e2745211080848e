// `for (item : backwards(items))`. <ranges> would do, but it is slow to compile.
#pragma once

namespace lamina::detail {

// The items must outlive the loop, though a span of them need not.
template <class Items>
auto backwards(const Items& items) {
  struct Reversed {
    decltype(items.rbegin()) first, last;
    auto begin() const { return first; }
    auto end() const { return last; }
  };
  return Reversed{items.rbegin(), items.rend()};
}

}  // namespace lamina::detail
