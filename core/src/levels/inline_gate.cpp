#include <lamina/detail/inline_gate.h>

namespace lamina::detail {
namespace {

constinit thread_local int gate_closings = 0;

}  // namespace

constinit thread_local std::int64_t InlineGate::limit_ = open_limit;

void InlineGate::close() {
  ++gate_closings;
  limit_ = closed_limit;
}

void InlineGate::reopen() {
  if (--gate_closings == 0) limit_ = open_limit;
}

}  // namespace lamina::detail
