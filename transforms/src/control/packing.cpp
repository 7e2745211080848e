#include "control/packing.h"

#include "batching/rules.h"
#include "rules/cotangent.h"

namespace lamina::detail {
namespace {

Cotangent tangent_in(const DualValue& item) { return {item.tangent, item.mask, true}; }
Risk risk_in(const DualValue& item) { return item.tangent.defined() ? item.risk : Risk::none; }

}  // namespace

Packing<DualValue>::Packing(const DualValue& item)
    : tangent_(tangent_in(item)), risk_(risk_in(item)) {}

bool Packing<DualValue>::widen(const DualValue& item) {
  const Risk before = std::exchange(risk_, std::max(risk_, risk_in(item)));
  return tangent_.widen(tangent_in(item)) || risk_ != before;
}

void Packing<DualValue>::pack(const DualValue& item, Tensors& flat) const {
  flat.push_back(item.value);
  tangent_.pack(tangent_in(item), flat);
}

DualValue Packing<DualValue>::unpack(const Tensor*& next) const {
  const Tensor& value = *next++;
  Cotangent tangent = tangent_.unpack(next);
  return {value, std::move(tangent.value), std::move(tangent.mask), risk_};
}

bool Packing<BatchedValue>::widen(const BatchedValue& item) {
  if (is_batched_ || !item.is_batched) return false;
  size_ = shape_of(item.value)[0];
  return is_batched_ = true;
}

void Packing<BatchedValue>::pack(const BatchedValue& item, Tensors& flat) const {
  flat.push_back(is_batched_ && !item.is_batched ? repeated(item.value, size_) : item.value);
}

Packing<Cotangent>::Packing(const Cotangent& item) : extent_(Extent::nowhere), zeroed_(true) {
  if (!item.value.defined()) return;
  type_ = type_of(item.value);
  extent_ = !item.mask.defined()   ? Extent::everywhere
            : item.mask.dim() == 0 ? Extent::whether
                                   : Extent::where;
  zeroed_ = item.zeroed || !item.mask.defined();
  least_risk_ = item.mask.defined() ? item.least_risk : Risk::direct;
}

bool Packing<Cotangent>::widen(const Cotangent& item) {
  const Packing other(item), before = *this;
  if (extent_ == Extent::nowhere) type_ = other.type_;
  if (extent_ != other.extent_) extent_ = std::max({extent_, other.extent_, Extent::whether});
  zeroed_ = zeroed_ && other.zeroed_;
  least_risk_ = std::min(least_risk_, other.least_risk_);
  return *this != before;
}

void Packing<Cotangent>::pack(const Cotangent& item, Tensors& flat) const {
  if (extent_ == Extent::nowhere) return;
  flat.push_back(item.value.defined() ? item.value : prim::zeros(type_));
  if (extent_ == Extent::everywhere) return;
  flat.push_back(
      prim::constant(item.mask.defined() ? item.mask : Tensor(item.value.defined()),
                     {extent_ == Extent::where ? type_.shape : Shape(), boolean, type_.device}));
}

Cotangent Packing<Cotangent>::unpack(const Tensor*& next) const {
  if (extent_ == Extent::nowhere) return {};
  return {*next++, extent_ == Extent::everywhere ? Tensor() : *next++, zeroed_, least_risk_};
}

}  // namespace lamina::detail
