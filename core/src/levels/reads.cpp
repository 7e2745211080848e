// Refusing a derivative that a read has cut short. See Note [reads].
#include "levels/level.h"
#include "support/messages.h"

namespace lamina::detail {

void Level::note_read(const char* reader, const Tensor& tensor) {
  const std::uint32_t position = wrapper_of(tensor)->position;
  if (kind_ > LevelKind::forward || (!reads_.empty() && reads_.back().position >= position)) return;
  settle();  // what it has put off came before the read
  reads_.push_back({reader, position});
  if (companion) companion->note_read();
}

void Level::require_no_read_before(const Tensor& result, const char* caller,
                                   std::uint32_t first_position) const {
  if (reads_.empty() || !is_inexact(result.dtype())) return;
  const Wrapper* wrapper = own_wrapper(result);
  const std::size_t count = wrapper ? wrapper->reads_before : reads_.size();
  if (count == 0 || reads_[count - 1].position < first_position) return;
  fail_in<TransformError>(
      caller, "the result was made after ", reads_[count - 1].reader,
      " took numbers out of a differentiated tensor, so its derivative may lack their part. Keep "
      "computing with tensors, or give that code a rule with an opaque custom_function. If the "
      "numbers are only logged, or are meant as constants, write detach(x).item().");
}

}  // namespace lamina::detail
