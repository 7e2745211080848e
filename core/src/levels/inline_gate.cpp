#include <lamina/detail/inline_gate.h>

namespace lamina::detail {
namespace {

constinit thread_local int gate_closings = 0;
constexpr std::uint64_t no_tape = std::uint64_t{0x7fff} << 48;

}  // namespace

constinit thread_local std::int64_t InlineGate::limit_ = open_limit;
constinit thread_local std::uint64_t InlineGate::tape_base_ = no_tape;

void InlineGate::close() {
  ++gate_closings;
  limit_ = closed_limit;
  tape_base_ = no_tape;
}

void InlineGate::reopen() {
  if (--gate_closings == 0) limit_ = open_limit;
}

}  // namespace lamina::detail
