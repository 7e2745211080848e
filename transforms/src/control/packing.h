// Note [packing]. A rule for cond or for a loop is again a cond or a loop, over values that have a
// tangent, a batch or a mask. A Packing says how one such value is laid out as plain tensors. Both
// branches, and all iterations, must agree on it, so it widens until it holds them all.
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// Each has: a constructor from the narrowest packing of an item; `widen`, which says whether it
// grew; `pack`, which appends an item's tensors; and `unpack`, which takes them back.
template <class Item>
class Packing;

template <>
class Packing<Tensor> {
 public:
  explicit Packing(const Tensor&) {}
  bool widen(const Tensor&) { return false; }
  void pack(const Tensor& item, Tensors& flat) const { flat.push_back(item); }
  Tensor unpack(const Tensor*& next) const { return *next++; }
};

// The risk of a value that varies. One that does not has nothing, which is less than any.
using Variation = std::optional<Risk>;
using Variations = std::vector<Variation>;

inline Variation variation_of(const WatchedValue& item) {
  return item.varies ? Variation(item.risk) : std::nullopt;
}
inline WatchedValue watched(const Tensor& value, Variation variation) {
  return {value, variation.has_value(), variation.value_or(Risk::none)};
}

template <>
class Packing<WatchedValue> {
 public:
  explicit Packing(const WatchedValue& item) : variation_(variation_of(item)) {}
  bool widen(const WatchedValue& item) {
    if (variation_of(item) <= variation_) return false;
    variation_ = variation_of(item);
    return true;
  }
  void pack(const WatchedValue& item, Tensors& flat) const { flat.push_back(item.value); }
  WatchedValue unpack(const Tensor*& next) const { return watched(*next++, variation_); }
  bool operator==(const Packing&) const = default;

 private:
  Variation variation_;
};

template <>
class Packing<BatchedValue> {
 public:
  explicit Packing(const BatchedValue& item) { widen(item); }
  bool widen(const BatchedValue& item);
  void pack(const BatchedValue& item, Tensors& flat) const;
  BatchedValue unpack(const Tensor*& next) const { return {*next++, is_batched_}; }
  bool operator==(const Packing& other) const { return is_batched_ == other.is_batched_; }

 private:
  bool is_batched_ = false;
  Dim size_;
};

// A cotangent that is sometimes a symbolic zero gets a mask, so that it stays one.
template <>
class Packing<Cotangent> {
 public:
  explicit Packing(const Cotangent& item);
  bool widen(const Cotangent& item);
  void pack(const Cotangent& item, Tensors& flat) const;
  Cotangent unpack(const Tensor*& next) const;
  bool operator==(const Packing& other) const {
    return extent_ == other.extent_ && zeroed_ == other.zeroed_ && least_risk_ == other.least_risk_;
  }

 private:
  // Where the cotangent counts: a 0-d mask says `whether`, and one of its shape says `where`.
  enum class Extent : std::uint8_t { nowhere, everywhere, whether, where };

  Extent extent_;
  bool zeroed_;
  Risk least_risk_ = Risk::none;
  TensorType type_;
};

// So does a tangent.
template <>
class Packing<DualValue> {
 public:
  explicit Packing(const DualValue& item);
  bool widen(const DualValue& item);
  void pack(const DualValue& item, Tensors& flat) const;
  DualValue unpack(const Tensor*& next) const;
  bool operator==(const Packing&) const = default;

 private:
  Packing<Cotangent> tangent_;
  Risk risk_;
};

// The packings of a list of items.
template <class Item>
class Packings {
 public:
  using Items = std::span<const Item>;

  Packings() = default;
  explicit Packings(Items items) : packings_(items.begin(), items.end()) {}

  bool widen(Items items) {
    bool grew = false;
    for (std::size_t i = 0; i < packings_.size(); ++i) grew = packings_[i].widen(items[i]) || grew;
    return grew;
  }
  Tensors pack(Items items) const {
    Tensors flat;
    for (std::size_t i = 0; i < packings_.size(); ++i) packings_[i].pack(items[i], flat);
    return flat;
  }
  // Moves `flat` past the tensors that it takes.
  std::vector<Item> take(Leaves& flat) const {
    const Tensor* next = flat.data();
    std::vector<Item> items;
    items.reserve(packings_.size());
    for (const Packing<Item>& packing : packings_) items.push_back(packing.unpack(next));
    flat = flat.subspan(next - flat.data());
    return items;
  }
  std::vector<Item> unpack(Leaves flat) const { return take(flat); }
  bool operator==(const Packings&) const = default;

 private:
  std::vector<Packing<Item>> packings_;
};

}  // namespace lamina::detail
