// It is a minimum cut between the lost values and the needed ones, found by Dinic's algorithm.
#include "control/min_cut.h"

#include <algorithm>
#include <cmath>

namespace lamina::detail {
namespace {

class Network {
 public:
  using Vertex = std::uint32_t;
  static constexpr Vertex source = 0, sink = 1;

  Vertex add_vertex() {
    first_.push_back(none);
    return static_cast<Vertex>(first_.size() - 1);
  }
  // An edge and its reverse are neighbours.
  void add_edge(Vertex from, Vertex to, double capacity = HUGE_VAL) {
    edges_.push_back({to, std::exchange(first_[from], edges_.size()), capacity});
    edges_.push_back({from, std::exchange(first_[to], edges_.size()), 0});
  }

  // The vertices that still reach the sink once the flow is greatest.
  Flags sink_side() {
    for (measure(); distance_[source] != none; measure()) {
      std::vector<std::uint32_t> untried = first_;
      while (augment(untried)) continue;
    }
    Flags reaches;
    for (const std::uint32_t distance : distance_) reaches.push_back(distance != none);
    return reaches;
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;
  struct Edge {
    Vertex to;
    std::uint32_t next;
    double room;
  };

  // Each vertex's distance to the sink, along edges with room.
  void measure() {
    distance_.assign(first_.size(), none);
    distance_[sink] = 0;
    std::vector<Vertex> queue{sink};
    for (std::size_t i = 0; i < queue.size(); ++i) {
      for (std::uint32_t edge = first_[queue[i]]; edge != none; edge = edges_[edge].next) {
        const Vertex from = edges_[edge].to;
        if (edges_[edge ^ 1].room <= 0 || distance_[from] != none) continue;
        distance_[from] = distance_[queue[i]] + 1;
        queue.push_back(from);
      }
    }
  }

  // Fills one shortest path, if there is one.
  bool augment(std::vector<std::uint32_t>& untried) {
    std::vector<std::uint32_t> path;
    for (Vertex at = source; at != sink;) {
      std::uint32_t& edge = untried[at];
      while (edge != none &&
             (edges_[edge].room <= 0 || distance_[edges_[edge].to] != distance_[at] - 1))
        edge = edges_[edge].next;
      if (edge != none) {
        path.push_back(edge);
        at = edges_[edge].to;
      } else if (path.empty()) {
        return false;
      } else {
        at = edges_[path.back() ^ 1].to;
        untried[at] = edges_[path.back()].next;
        path.pop_back();
      }
    }
    double flow = HUGE_VAL;
    for (const std::uint32_t edge : path) flow = std::min(flow, edges_[edge].room);
    for (const std::uint32_t edge : path) {
      edges_[edge].room -= flow;
      edges_[edge ^ 1].room += flow;
    }
    return true;
  }

  std::vector<std::uint32_t> first_{none, none}, distance_;
  std::vector<Edge> edges_;
};

}  // namespace

std::vector<ValueId> cheapest_to_store(const Program& program, const Flags& lost,
                                       const Flags& shunned, ValueIds needed) {
  // Each value that follows from a lost one is an edge, from `entry` to the vertex after it.
  Network network;
  std::vector<Network::Vertex> entry(program.value_count());
  const auto add_value = [&](ValueId id, Network::Vertex from) {
    entry[id] = network.add_vertex();
    network.add_edge(from, entry[id]);
    network.add_edge(
        entry[id], network.add_vertex(),
        std::clamp(bytes_of(program.type(id)) * (shunned[id] ? 0x1p20 : 1), 1.0, 0x1p48));
  };
  const auto is_at_risk = [&](ValueId id) { return !is_constant(id) && entry[id] != 0; };
  for (const ValueId id : program.inputs)
    if (lost[id]) add_value(id, Network::source);
  for (const Instruction& call : program.instructions()) {
    std::optional<Network::Vertex> operands;
    for (const ValueId id : program.operands(call)) {
      if (!is_at_risk(id)) continue;
      if (!operands) operands = network.add_vertex();
      network.add_edge(entry[id] + 1, *operands);
    }
    for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
      if (lost[id]) add_value(id, Network::source);
      else if (operands) add_value(id, *operands);
    }
  }
  for (const ValueId id : needed)
    if (is_at_risk(id)) network.add_edge(entry[id] + 1, Network::sink);

  const Flags reaches = network.sink_side();
  std::vector<ValueId> stored;
  for (ValueId id = 0; id < entry.size(); ++id)
    if (is_at_risk(id) && !reaches[entry[id]] && reaches[entry[id] + 1]) stored.push_back(id);
  return stored;
}

}  // namespace lamina::detail
