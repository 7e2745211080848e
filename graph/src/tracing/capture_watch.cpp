#include "tracing/capture_watch.h"

#include <mutex>

#include "support/locks.h"

namespace lamina::detail {
namespace {

constinit thread_local CaptureWatch* innermost_watch = nullptr;

Watcher watcher_of(const Tensor& tensor) {
  static auto& lock = *new std::recursive_mutex;  // a cache may be destroyed at exit
  static auto& all = *new std::unordered_map<const TensorNode*, std::weak_ptr<const Tensor>>;
  const BriefLock guard(lock);
  if (const auto found = all.find(&node_of(tensor)); found != all.end())
    if (Watcher existing = found->second.lock()) return existing;
  Watcher watcher(new Tensor(tensor), [](const Tensor* held) {
    const std::unique_ptr<const Tensor> owned(held);
    const BriefLock again(lock);
    if (const auto found = all.find(&node_of(*held)); found != all.end() && found->second.expired())
      all.erase(found);
  });
  all[&node_of(tensor)] = watcher;
  return watcher;
}

}  // namespace

CaptureWatch::CaptureWatch() : outer_(std::exchange(innermost_watch, this)) {}
CaptureWatch::~CaptureWatch() { innermost_watch = outer_; }

void CaptureWatch::note(const Tensor& captured) {
  for (CaptureWatch* watch = innermost_watch; watch; watch = watch->outer_)
    if (!watch->seen_.contains(&node_of(captured)))
      watch->seen_.emplace(&node_of(captured), watcher_of(captured));
}

std::vector<Watcher> CaptureWatch::finish() {
  std::vector<Watcher> owned;
  for (const auto& entry : seen_)
    if (!is_abandoned(entry.second)) owned.push_back(entry.second);
  return owned;
}

}  // namespace lamina::detail
