// Finding and comparing the fields that LAMINA_PYTREE leaves out. C++ cannot list a type's fields,
// so an aggregate is taken apart by a structured binding, and any other type is judged by its
// bytes.
#pragma once

#include <lamina/tensor.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <tuple>

namespace lamina::detail {

// ---- bytes

struct Footprint {
  const void* address;
  std::size_t size;
  friend bool operator==(const Footprint&, const Footprint&) = default;
};
template <class T>
Footprint footprint_of(const T& object) {
  return {std::addressof(object), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
}

// Some of the bits of a T.
template <class T>
using BitMask = std::array<unsigned char, sizeof(T)>;

// These are compiled apart, so that no optimiser takes their writes for dead.
void swap_bytes(void* object, std::span<unsigned char> bytes);
void zero_bytes(void* object, std::size_t size);
// Sets the mask's bytes for that part of the object. Returns false if it lies outside.
bool mark_bytes(std::span<unsigned char> mask, const void* object, Footprint part, bool is_set);
// Sets each word of the mask that is wholly clear.
void mark_empty_words(std::span<unsigned char> mask);
// Pointers into the objects themselves are equal if their offsets are.
bool same_bits(const void* a, const void* b, std::span<const unsigned char> mask);

// The bits that are not padding.
template <class T>
BitMask<T> field_bits(const T& example) {
  BitMask<T> mask{};
#if __has_builtin(__builtin_clear_padding)
  T probe(example);
  mask.fill(0xff);
  swap_bytes(std::addressof(probe), mask);
  __builtin_clear_padding(__builtin_addressof(probe));
  swap_bytes(std::addressof(probe), mask);
#else
  // It is given each field or the field's address, among texts.
  const auto mark = [&]<class Given>(const Given& given) {
    if (mark_bytes(mask, std::addressof(example), footprint_of(given), true)) return;
    if constexpr (std::is_pointer_v<Given> && requires { sizeof(*given); })
      mark_bytes(mask, std::addressof(example), {given, sizeof(*given)}, true);
  };
  const auto mark_all = [&](const auto&... given) { (mark(given), ...); };
  __builtin_dump_struct(std::addressof(example), mark_all);
  if (alignof(T) <= alignof(void*)) mark_empty_words(mask);  // references are not shown
#endif
  return mask;
}

// A copy in zeroed memory, so that what a copy leaves unset, such as a string's tail, is 0.
template <class T>
struct CleanCopy {
  explicit CleanCopy(const T& source) {
    zero_bytes(std::addressof(value), sizeof(T));
    std::construct_at(std::addressof(value), source);
  }
  CleanCopy(const CleanCopy&) = delete;
  CleanCopy& operator=(const CleanCopy&) = delete;
  ~CleanCopy() { std::destroy_at(std::addressof(value)); }

  union {
    T value;
  };
};

// It answers no for whatever owns memory.
template <class T>
bool same_bits(const T& a, const T& b, const BitMask<T>& mask) {
  const CleanCopy<T> left(a), right(b);
  return same_bits(std::addressof(left.value), std::addressof(right.value), std::span(mask));
}

// ---- aggregates

// These are never called, but Clang wants them defined for a field whose type is private to a file.
struct AnyField {
  template <class Field>
  operator Field() const {
    __builtin_trap();
  }
};
template <class T>
struct AnyBase {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::same_as<Base, T>)
  operator Base() const {
    __builtin_trap();
  }
};

template <class T>
concept PlainAggregate = std::is_aggregate_v<T> && std::is_class_v<T> &&
                         !requires { T{AnyBase<T>()}; } && !requires { std::tuple_size<T>::value; };

// clang-format off
#define LAMINA_DETAIL_UP_TO_1(each) each(1)
#define LAMINA_DETAIL_UP_TO_2(each) LAMINA_DETAIL_UP_TO_1(each), each(2)
#define LAMINA_DETAIL_UP_TO_3(each) LAMINA_DETAIL_UP_TO_2(each), each(3)
#define LAMINA_DETAIL_UP_TO_4(each) LAMINA_DETAIL_UP_TO_3(each), each(4)
#define LAMINA_DETAIL_UP_TO_5(each) LAMINA_DETAIL_UP_TO_4(each), each(5)
#define LAMINA_DETAIL_UP_TO_6(each) LAMINA_DETAIL_UP_TO_5(each), each(6)
#define LAMINA_DETAIL_UP_TO_7(each) LAMINA_DETAIL_UP_TO_6(each), each(7)
#define LAMINA_DETAIL_UP_TO_8(each) LAMINA_DETAIL_UP_TO_7(each), each(8)
#define LAMINA_DETAIL_UP_TO_9(each) LAMINA_DETAIL_UP_TO_8(each), each(9)
#define LAMINA_DETAIL_UP_TO_10(each) LAMINA_DETAIL_UP_TO_9(each), each(10)
#define LAMINA_DETAIL_UP_TO_11(each) LAMINA_DETAIL_UP_TO_10(each), each(11)
#define LAMINA_DETAIL_UP_TO_12(each) LAMINA_DETAIL_UP_TO_11(each), each(12)
#define LAMINA_DETAIL_UP_TO_13(each) LAMINA_DETAIL_UP_TO_12(each), each(13)
#define LAMINA_DETAIL_UP_TO_14(each) LAMINA_DETAIL_UP_TO_13(each), each(14)
#define LAMINA_DETAIL_UP_TO_15(each) LAMINA_DETAIL_UP_TO_14(each), each(15)
#define LAMINA_DETAIL_UP_TO_16(each) LAMINA_DETAIL_UP_TO_15(each), each(16)
#define LAMINA_DETAIL_COUNTS(each) \
  each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) \
  each(9) each(10) each(11) each(12) each(13) each(14) each(15) each(16)

#define LAMINA_DETAIL_BRACES(n) {}
#define LAMINA_DETAIL_TAKES(n, ...) \
  requires { T{LAMINA_DETAIL_UP_TO_##n(LAMINA_DETAIL_BRACES), __VA_ARGS__}; }
#define LAMINA_DETAIL_HAS(n)                                                                  \
  else if constexpr (!LAMINA_DETAIL_TAKES(n, )) return 0;                                     \
  else if constexpr (!LAMINA_DETAIL_TAKES(n, {}) && !LAMINA_DETAIL_TAKES(n, AnyField())) return n;
// 0 if it cannot be told. Each field takes one pair of braces, even an array.
template <class T>
constexpr std::size_t field_count() {
  if constexpr (!PlainAggregate<T>) return 0;  // NOLINT(bugprone-branch-clone)
  LAMINA_DETAIL_COUNTS(LAMINA_DETAIL_HAS)
  else return 0;
}

#define LAMINA_DETAIL_FIELD(n) field##n
#define LAMINA_DETAIL_BIND(n)                                               \
  if constexpr (field_count<T>() == (n)) {                                  \
    const auto& [LAMINA_DETAIL_UP_TO_##n(LAMINA_DETAIL_FIELD)] = aggregate; \
    return use(LAMINA_DETAIL_UP_TO_##n(LAMINA_DETAIL_FIELD));               \
  }
template <class T, class Use>
bool with_fields(const T& aggregate, const Use& use) {
  LAMINA_DETAIL_COUNTS(LAMINA_DETAIL_BIND)
}
// clang-format on

// ---- values

// Whether one is a copy of the other.
bool same_tensor(const Tensor& a, const Tensor& b);
template <class T>
bool same_value(const T& a, const T& b);

// Leaves out a's fields that lie at those places.
template <class T>
bool same_fields(const T& a, const T& b, std::initializer_list<Footprint> skipped = {}) {
  return with_fields(a, [&](const auto&... left) {
    return with_fields(b, [&](const auto&... right) {
      return ((std::ranges::count(skipped, footprint_of(left)) > 0 || same_value(left, right)) &&
              ...);
    });
  });
}

// It may answer no for values that are the same, but never yes for ones that are not. A container's
// own == is no use, since it compiles or not as its elements' does.
template <class T>
bool same_value(const T& a, const T& b) {
  if constexpr (std::derived_from<T, Tensor>) {
    return same_tensor(a, b);
  } else if constexpr (std::floating_point<T>) {
    return a == b || (a != a && b != b);  // NOLINT(misc-redundant-expression): a test for NaN
  } else if constexpr (requires {
                         requires !std::same_as<std::ranges::range_value_t<const T>, T>;
                       }) {
    return std::equal(std::ranges::begin(a), std::ranges::end(a), std::ranges::begin(b),
                      std::ranges::end(b), same_value<std::ranges::range_value_t<const T>>);
  } else if constexpr (requires { a.has_value() && (*a, true); }) {
    return a.has_value() ? b.has_value() && same_value(*a, *b) : !b.has_value();
  } else if constexpr (requires { std::tuple_size<T>::value, std::get<0>(a); }) {
    return [&]<std::size_t... Nth>(std::index_sequence<Nth...>) {
      return (same_value(std::get<Nth>(a), std::get<Nth>(b)) && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (field_count<T>() > 0) {
    return same_fields(a, b);
  } else if constexpr (std::equality_comparable<T> && !requires { a.valueless_by_exception(); }) {
    if constexpr (requires { a.rows() == a.cols(); })
      if (a.rows() != b.rows() || a.cols() != b.cols()) return false;
    return static_cast<bool>(a == b);
  } else if constexpr (std::is_class_v<T> && std::is_copy_constructible_v<T>) {
    return same_bits(a, b, field_bits(a));
  } else {
    return std::addressof(a) == std::addressof(b);
  }
}

// How many defined tensors a copy of the value holds.
template <class T>
std::int64_t tensor_count(const T& value) {
  const CopyCount count;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it is the copying that counts
  [[maybe_unused]] const T copy(value);
  return count.so_far();
}

}  // namespace lamina::detail
