#include "tracing/number_read.h"

#include "support/messages.h"

namespace lamina::detail {
namespace {

class NumberRead final : public Operation {
 public:
  explicit NumberRead(const char* reader) : reader_(reader) {}

  Traits traits() const override {
    return {.name = "read", .is_opaque = true, .effects = Effects::check};
  }
  Tensors evaluate(Tensors) const override { return {}; }
  DualValues jvp(const DualValues&) const override { refuse(); }
  Recorded vjp(const WatchedValues&) const override { refuse(); }
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override {
    return as_items<BatchedValue>(call(shared_from_this(), values_of(inputs)));
  }

 private:
  [[noreturn]] void refuse() const {
    fail_in<TransformError>("graph", reader_,
                            " took numbers out of a tensor while it was traced, so its derivative "
                            "would lack their part. Keep computing with tensors, or write "
                            "detach(x).item() if they are meant as constants.");
  }

  const char* reader_;
};

}  // namespace

OperationPtr number_read(const char* reader) { return std::make_shared<NumberRead>(reader); }

}  // namespace lamina::detail
