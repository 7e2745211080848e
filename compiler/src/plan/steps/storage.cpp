#include "plan/steps/storage.h"

#include <algorithm>

namespace lamina::detail::compiler {

Storage::Storage(Plan& whole, const Tiling& own)
    : plan(whole),
      tiling(own),
      program(own.program),
      fusion(own, whole.goal),
      groups(whole.goal == Goal::cpu ? group_into_blocks(fusion) : std::vector<BlockGroup>()),
      last_uses_(program.value_count()) {
  for (std::size_t i = 0; i < fusion.tasks.size(); ++i) {
    const Task& task = fusion.tasks[i];
    for (const ValueId id : task.reads)
      if (!is_constant(id)) last_uses_[id] = i;
    if (task.role == Role::write || task.role == Role::concatenation)
      last_tasks_[task.calls[0]] = i;
    if (task.role == Role::reshaping)
      owners_[task.calls[0]->first_result] = owner_of(program.operands(*task.calls[0])[0]);
  }
  for (const auto& [alias, owner] : owners_) {
    std::size_t& last = last_aliased_uses_[owner];
    last = std::max(last, last_use_of(alias));
  }
}

ValueId Storage::owner_of(ValueId id) const {
  const ValueId source = fusion.viewed_value(id);
  const auto found = owners_.find(source);
  return found != owners_.end() ? found->second : source;
}

std::size_t Storage::last_use_of_memory(ValueId id) const {
  const ValueId owner = owner_of(id);
  const auto found = last_aliased_uses_.find(owner);
  return std::max(last_use_of(owner), found != last_aliased_uses_.end() ? found->second : 0);
}

void Storage::add(Step step) { (group_ ? blocks_.steps : steps_).push_back(std::move(step)); }

void Storage::before_blocks(FunctionRef<void()> write) {
  const BlockGroup* const open = std::exchange(group_, nullptr);
  write();
  group_ = open;
}

void Storage::open_group(const BlockGroup& group) {
  group_ = &group;
  blocks_ = {group.blocking, {}, {}};
}

// What the blocks define is out of scope after them.
void Storage::close_group() {
  const BlockGroup& group = *std::exchange(group_, nullptr);
  add({std::move(blocks_)});
  for (const auto& [id, cuts] : group.cuts)
    if (const Held held = held_.at(id);
        plan.buffers[held.place.buffer].kind == Buffer::Kind::scratch)
      held_.erase(id);
    else define(id, held);
  for (auto& [id, held] : std::exchange(totals_, {})) define(id, std::move(held));
}

BufferId Storage::add_buffer(const Buffer& buffer) {
  plan.buffers.push_back(buffer);
  return static_cast<BufferId>(plan.buffers.size() - 1);
}

Held Storage::in_new_region(Place place, bool is_writable) {
  regions_.push_back({is_writable});
  return {std::move(place), regions_.size() - 1};
}

Axes Storage::order_for(ValueId id, std::optional<int> on_lanes) const {
  const Space space = tiling.space_of(id);
  if (!is_constant(id) && fusion.is_row_major[id]) return row_major_order(program.type(id));
  Axes order = space.loops_last();
  int* const last = std::ranges::find(order, on_lanes.value_or(-1));
  if (last != order.end()) std::rotate(last, last + 1, order.end());
  return order;
}

Shape Storage::room_for(ValueId id, bool is_scratch) const {
  Shape room = program.type(id).shape;
  if (!is_scratch) return room;
  for (const Cut& cut : group_->cuts.at(id)) room[cut.axis] = std::max(cut.length, cut.last_length);
  return room;
}

Held Storage::allocate(const TensorType& type, const Axes& order, bool is_scratch) {
  const BufferId buffer = add_buffer({is_scratch ? Buffer::Kind::scratch : Buffer::Kind::temporary,
                                      type.shape.numel() * size_of(type.dtype)});
  (is_scratch ? blocks_.steps : steps_).push_back({Allocation{buffer}});
  return in_new_region(dense_place(buffer, type, order, type.shape), true);
}

Held Storage::storage_for(ValueId id, const Axes& order, std::optional<DType> dtype) {
  const TensorType& own = program.type(id);
  if (const Place* place = destination_of(id); place && dtype.value_or(own.dtype) == own.dtype)
    return in_new_region(std::move(destinations_.extract(id).mapped()), true);
  const bool is_scratch = group_ && group_->scratch.contains(id);
  Held held = allocate({room_for(id, is_scratch), dtype.value_or(own.dtype), own.device}, order,
                       is_scratch);
  held.place.shape = own.shape;
  if (is_scratch)
    for (const Cut& cut : group_->cuts.at(id))
      plan.buffers.back().block_strides.push_back(held.place.strides[cut.axis].value() *
                                                  cut.length);
  return held;
}

Place Storage::total_for(ValueId id, const Axes& order, DType dtype, codegen::Combine combine) {
  const TensorType type{program.type(id).shape, dtype, Device::cpu()};
  const std::int64_t count = type.shape.numel().value();
  Held all = allocate({{group_->blocking.runs(), count}, dtype, type.device}, {0, 1});
  all.place = dense_place(all.place.buffer, type, order, type.shape);
  Place own = all.place;
  own.buffer = lend();
  blocks_.totals.push_back({all.place.buffer, own.buffer, count, dtype, combine});
  totals_.emplace_back(id, std::move(all));
  return own;
}

// It must not be read after the task `last`, when something else may write there.
void Storage::set_destination(ValueId id, Place place, std::size_t last) {
  for (const Instruction* call; (call = tiling.stages.maker(id));) {
    if (last_use_of_memory(id) > last) return;
    const ValueIds operands = program.operands(*call);
    const Role role = fusion.role(*call);
    if (!call->operation && call->primitive == Primitive::reshape &&
        (role == Role::inlined || role == Role::reshaping)) {
      if (!is_row_major(place) || !destinations_.emplace(id, place).second) return;
      id = operands[0];
      place = reshaped(place, program.type(id));
    } else if (role == Role::write && last_use_of_memory(operands[0]) == last_tasks_.at(call) &&
               tiling.stages.maker(operands[0]) && !fusion.inlined_maker(operands[0])) {
      id = operands[0];
      last = last_tasks_.at(call);
    } else {
      if (!destinations_.emplace(id, place).second || role != Role::concatenation ||
          call->primitive == Primitive::complex)
        return;
      for (std::size_t i = 0; i < operands.size(); ++i)
        set_destination(operands[i], piece_of(tiling.stages, *call, i, place),
                        last_tasks_.at(call));
      return;
    }
  }
}

// In a group, a reshaping cannot copy what is not row-major.
const Place* Storage::destination_of(ValueId id) const {
  const auto found = destinations_.find(id);
  if (found == destinations_.end()) return nullptr;
  const bool suits = !group_ || !fusion.is_row_major[id] || is_row_major(found->second);
  return suits ? &found->second : nullptr;
}

void Storage::define(ValueId id, Held held) {
  std::size_t& last_use = regions_[held.region].last_use;
  last_use = std::max(last_use, last_use_of(id));
  add({Definition{id, held.place}});
  held_.insert_or_assign(id, std::move(held));
}

const Held* Storage::holder_of(ValueId id) const {
  const auto found = held_.find(id);
  return found != held_.end() ? &found->second : nullptr;
}

Place Storage::through_views(ValueId id, Place whole) const {
  std::vector<const Instruction*> views;
  for (const ValueId source = fusion.viewed_value(id); id != source;
       id = program.operands(*views.back())[0])
    views.push_back(tiling.stages.maker(id));
  for (; !views.empty(); views.pop_back()) {
    const Stage& stage = tiling.stages.of(*views.back());
    whole = whole.viewed(stage.reads[0], stage.extents);
  }
  return whole;
}

std::optional<Held> Storage::find(ValueId id) const {
  const Held* whole = holder_of(fusion.viewed_value(id));
  if (!whole || whole->place.dtype != program.type(id).dtype) return std::nullopt;
  return Held{through_views(id, whole->place), whole->region};
}

bool Storage::will_be_at(ValueId id, const Place& place, const Nest& nest) const {
  if (const std::optional<Held> held = find(id)) return held->place.is_at(place);
  const ValueId source = fusion.viewed_value(id);
  const Place* destination = destination_of(source);
  return destination && through_views(id, *destination).is_at(place) &&
         std::ranges::any_of(nest.jobs,
                             [&](const Job& job) { return job.defines && job.value == source; });
}

std::optional<Held> Storage::reusable(ValueId id) const {
  ValueId owner = id;
  for (const Instruction* view; (view = fusion.inlined_maker(owner));
       owner = program.operands(*view)[0])
    if (view->primitive != Primitive::reshape && view->primitive != Primitive::permute)
      return std::nullopt;
  std::optional<Held> held = find(id);
  if (!held) return held;
  const Region& region = regions_[held->region];
  return region.is_writable && region.last_use <= now_ ? held : std::nullopt;
}

bool Storage::reads(ValueId id, std::size_t region) const {
  return std::ranges::any_of(fusion.sources_of({id}), [&](ValueId source) {
    const Held* held = holder_of(source);
    return held && held->region == region;
  });
}

Place piece_of(const Stages& stages, const Instruction& concatenation, std::size_t piece,
               Place whole) {
  const DimSpan attributes = stages.program.attributes(concatenation);
  const int axis = static_cast<int>(attributes[0].value());
  whole.offset =
      whole.offset - stages.of(concatenation).reads[piece][axis].start * whole.strides[axis];
  whole.shape[axis] = attributes[piece + 1];
  return whole;
}

Place sliced(const Place& whole, DimSpan ranges) {
  return whole.viewed(sliced_read(ranges), slice_shape(ranges));
}

Place reshaped(const Place& place, const TensorType& type) {
  Place flat = row_major_place(place.buffer, type);
  flat.offset = place.offset;
  return flat;
}

bool is_row_major(const Place& place) {
  return reshaped(place, {place.shape, place.dtype, Device::cpu()}).is_at(place);
}

}  // namespace lamina::detail::compiler
