#include <lamina/detail/tensor_node.h>

namespace lamina::detail {
namespace {

constinit thread_local std::int64_t copies_counted = 0;

}  // namespace

constinit std::atomic<int> CopyCount::living = 0;

CopyCount::CopyCount() : first_(copies_counted) { living.fetch_add(1, std::memory_order_relaxed); }
CopyCount::~CopyCount() { living.fetch_sub(1, std::memory_order_relaxed); }

std::int64_t CopyCount::so_far() const { return copies_counted - first_; }
void CopyCount::add_one() noexcept { ++copies_counted; }

}  // namespace lamina::detail
