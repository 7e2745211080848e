// Writes a body's steps in turn. nests.cpp has the loop nests, and control.cpp branches and loops.
#pragma once

#include "lowering/elements.h"

namespace lamina::detail::compiler {

class BodyWriter {
 public:
  BodyWriter(Emitter& out, const Body& body, ScopePath scope)
      : elements(out, body.tiling, std::move(scope)), out_(out), body_(body) {}

  // Define the inputs that are in registers first.
  void write() { write(body_.steps); }

  Elements elements;

 private:
  void write(const std::vector<Step>& steps);
  void write(const Scalars& step);
  void write(const Allocation& step) { out_.allocate(step.buffer); }
  void write(const Definition& step) { elements.define(step.value, out_.array_at(step.place)); }
  void write(const Nest& nest);
  void write(const LibraryCall& step);
  void write(const Branching& step);
  void write(const Iteration& step);
  void write(const Blocks& step);

  Emitter& out_;
  const Body& body_;
};

}  // namespace lamina::detail::compiler
