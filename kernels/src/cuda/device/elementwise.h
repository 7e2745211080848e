// The elementwise kernel, for formulas, conversions and copies.
#pragma once

#include <cstring>

#include "cuda/device/arguments.h"
#include "math/conversions.h"
#include "math/formulas.h"

namespace lamina::detail::cuda {
namespace {

template <class T, int length>
struct alignas(sizeof(T) * length) Pack {
  T values[length];
};

template <class T, int length>
LAMINA_ON_DEVICE bool is_one_access(const T* first, std::int64_t stride, std::int64_t available) {
  return stride == 1 && available >= length &&
         reinterpret_cast<std::uintptr_t>(first) % sizeof(Pack<T, length>) == 0;
}

// Past the end of a line it repeats the first element, on which any formula is safe to run.
template <class T, int length>
LAMINA_ON_DEVICE Pack<T, length> load_pack(const ElementwiseArguments::Input& input,
                                           std::int64_t offset, std::int64_t stride,
                                           std::int64_t available) {
  Pack<T, length> pack;
  if (!input.data) {
    for (T& value : pack.values) memcpy(static_cast<void*>(&value), input.value, sizeof(T));
    return pack;
  }
  const T* first = static_cast<const T*>(input.data) + offset;
  if (is_one_access<T, length>(first, stride, available))
    return load(reinterpret_cast<const Pack<T, length>*>(first));
  for (int i = 0; i < length; ++i) pack.values[i] = load(first + (i < available ? i * stride : 0));
  return pack;
}

template <class T, int length>
LAMINA_ON_DEVICE void store_pack(T* first, std::int64_t stride, std::int64_t available,
                                 const Pack<T, length>& pack) {
  if (is_one_access<T, length>(first, stride, available))
    return store(reinterpret_cast<Pack<T, length>*>(first), pack);
  for (int i = 0; i < length; ++i)
    if (i < available) store(first + i * stride, pack.values[i]);
}

template <DType to, DType from>
struct Conversion {
  static constexpr int arity = 1;
  using Value = Stored<from>;
  using First = Value;
  using Result = Stored<to>;
  LAMINA_ON_DEVICE static Result apply(Value x, Value /*y*/, Value /*z*/) {
    return convert_element<to, from>(x);
  }
};

template <class F>
LAMINA_ON_DEVICE void run_elementwise(const Block& block, const ElementwiseArguments& a) {
  using Value = typename F::Value;
  using Result = typename F::Result;
  constexpr int length =
      pack_length(sizeof(Value) > sizeof(Result) ? sizeof(Value) : sizeof(Result));
  block.share(a.packs.count, [&](std::int64_t item) {
    const Place<5> place = a.packs.at(item);
    const std::int64_t available = a.line.extent - place[a.along_line];
    const auto x =
        load_pack<typename F::First, length>(a.inputs[0], place[0], a.line.strides[0], available);
    Pack<Value, length> y{}, z{};
    if constexpr (F::arity > 1)
      y = load_pack<Value, length>(a.inputs[1], place[1], a.line.strides[1], available);
    if constexpr (F::arity > 2)
      z = load_pack<Value, length>(a.inputs[2], place[2], a.line.strides[2], available);
    Pack<Result, length> out;
    LAMINA_UNROLLED
    for (int i = 0; i < length; ++i)
      out.values[i] = F::apply(x.values[i], y.values[i], z.values[i]);
    store_pack(static_cast<Result*>(a.result) + place[a.of_result], a.line.strides[a.of_result],
               available, out);
  });
}

}  // namespace
}  // namespace lamina::detail::cuda
