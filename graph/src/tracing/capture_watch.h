// Noticing a change to a tensor, such as a global one, in a function that is not checked at each
// call. A write rebinds the variable, so the old value is then left with no owner but the watcher.
#pragma once

#include <unordered_map>

#include "tensor/nodes.h"

namespace lamina::detail {

// Every cache shares one for each value, or they would count as each other's owners.
using Watcher = std::shared_ptr<const Tensor>;
inline bool is_abandoned(const Watcher& watcher) { return is_sole_owner(*watcher); }

// Collects the plain tensors that this thread's traces capture while it lives.
class CaptureWatch {
 public:
  CaptureWatch();
  CaptureWatch(const CaptureWatch&) = delete;
  CaptureWatch& operator=(const CaptureWatch&) = delete;
  ~CaptureWatch();

  static void note(const Tensor& captured);
  // Those that something else still owns: the rest were temporaries.
  std::vector<Watcher> finish();

 private:
  CaptureWatch* outer_;
  std::unordered_map<const TensorNode*, Watcher> seen_;
};

}  // namespace lamina::detail
