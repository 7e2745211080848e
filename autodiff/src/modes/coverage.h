// Slices and gathers give a cotangent a mask, although between them they often take every element.
// Eager code sees that the mask is all true, but a trace would record it, and all that it leads to.
// So this works out on the side, in plain tensors, where each mask is sure to hold.
#pragma once

#include <unordered_map>

#include "rules/rule.h"

namespace lamina::detail {

class Coverage {
 public:
  using Key = std::uint32_t;

  // Notes where the cotangent of a call's result goes in one of its inputs.
  void follow(const PrimalCall& call, Key result, bool has_mask, std::size_t input, Key key,
              const Shape& shape);
  // Whether that value's mask holds everywhere.
  bool is_full(Key key) const;
  void forget(Key key) { marks_.erase(key); }

  static bool follows(Primitive primitive) {
    using enum Primitive;
    return primitive == slice || primitive == gather || primitive == reshape ||
           primitive == permute || primitive == concatenate;
  }

 private:
  std::unordered_map<Key, Tensor> marks_;
};

}  // namespace lamina::detail
