// Watches one run of the interpreter, since no sanitizer can see into generated code. Each pointer
// belongs to one buffer, and an access is a fault if it:
//
// - is outside that buffer, or of another dtype than the first;
// - comes after the buffer was freed, or its part of the arena was given to another;
// - reads what was never written, or writes an input or a constant;
// - depends on another iteration of a loop that runs on lanes or on threads;
// - overwrites what its iteration has read, in a store that a vector loop may repeat.
#pragma once

#include <map>

#include "lowering/lowering.h"

namespace lamina::detail::compiler {

class AccessChecker {
 public:
  using Reg = codegen::Reg;

  // What lets a loop's iterations run out of order.
  struct Freedom {
    bool on_lanes, on_threads;
  };

  AccessChecker(const Lowered& code, const std::int64_t* registers, Leaves inputs, Leaves outputs);

  // Around each statement. See throw_compiler_fault.
  void before(Reg reg);
  void after(Reg reg);

  void enter_loop(Freedom freedom) { loops_.push_back({freedom, clock_ + 1, clock_ + 1}); }
  void next_iteration() { loops_.back().iteration = ++clock_; }
  void leave_loop() { loops_.pop_back(); }

  // After a run that succeeded: all of each output was written, and all memory was freed.
  void finish() const;

 private:
  using Time = std::uint64_t;
  enum class Touch : std::uint8_t { read, write, add };

  struct Element {
    Time written = 0, read = 0;
  };
  struct Buffer {
    std::int64_t bytes;
    bool is_read_only = false;
    std::int64_t start = 0;
    Time birth = 1;
    Reg ended_by = 0;
    std::optional<DType> dtype = {};
    std::vector<Element> elements = {};
  };
  using BufferPtr = std::shared_ptr<Buffer>;
  struct OpenLoop {
    Freedom freedom;
    Time start, iteration;

    bool ran_earlier(Time time) const { return time >= start && time < iteration; }
  };

  [[noreturn]] void fault(Reg reg, const std::string& problem) const;
  Buffer& buffer_of(Reg reg, Reg pointer) const;
  void touch(Reg reg, Reg pointer, DType dtype, std::int64_t offset, Touch how);
  bool copies_onto_itself(const codegen::Statement& store) const;
  void check_order(Reg reg, const Element& element, Touch how) const;
  void touch_views(Reg reg);
  void begin_in_arena(Reg reg);
  void resize(Reg reg);

  const Lowered& code_;
  const std::int64_t* registers_;
  std::vector<BufferPtr> arguments_;  // null for the arena, which is reached only through `buffer`
  std::span<const BufferPtr> outputs_;
  std::vector<BufferPtr> targets_;                   // of the pointers, by register
  std::map<std::int64_t, BufferPtr> live_in_arena_;  // by their starts
  std::int64_t unfreed_count_ = 0;
  std::vector<OpenLoop> loops_;
  Time clock_ = 1;
};

}  // namespace lamina::detail::compiler
