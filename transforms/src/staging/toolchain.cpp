#include "staging/toolchain.h"

#include <algorithm>

#include "staging/parameters.h"

namespace lamina::detail {

Toolchain::Built Toolchain::build(const ProgramPtr& program, Pass pass) const {
  if (!holds_users_code(*program)) return {compile(program, pass), {}};
  const std::lock_guard guard(lock_);
  for (auto kept = kept_.begin(); kept != kept_.end(); ++kept) {
    std::optional<Likeness> likeness = likeness_of(*kept->program, *program);
    if (kept->pass != pass || !likeness || !Parameters().values_in(*likeness)) continue;
    const ForkDelay delay;
    std::rotate(kept_.begin(), kept, kept + 1);
    return {kept_[0].executable, std::move(likeness->replacements)};
  }
  const std::shared_ptr<const Executable> executable = compile(program, pass);
  const ForkDelay delay;
  kept_.insert(kept_.begin(), {program, pass, executable});
  if (kept_.size() > most_cached_programs) kept_.pop_back();
  return {executable, {}};
}

}  // namespace lamina::detail
