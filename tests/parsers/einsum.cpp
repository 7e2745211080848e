// Any text as an equation. Its operands are made to fit it, unless the first byte spoils the last.
#include <lamina/lamina.h>

#include "parsers/parsers.h"

namespace lamina::test {
namespace {

enum class Spoiling { nothing, broadcast, other_extent, extra_axis, missing, count };

// Most extents are 1, which keeps the work small however many letters there are.
std::int64_t extent_of(char letter) {
  if (letter == 'i' || letter == 'k') return 2;
  return letter == 'j' ? 3 : letter == 'z' ? 0 : 1;
}

Shape shape_for(std::string_view term, std::size_t ellipsis_rank) {
  const std::size_t dots = term.find("...");
  Shape shape;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (std::size_t axis = ellipsis_rank; axis > 0; --axis) shape.push_back(axis == 2 ? 1 : 2);
      i += 2;
    } else {
      shape.push_back(extent_of(term[i]));
    }
  }
  return shape;
}

std::vector<Tensor> operands_for(std::string equation, std::size_t choice) {
  std::erase(equation, ' ');
  const std::string terms = equation.substr(0, equation.find("->")) + ',';
  constexpr auto spoilings = static_cast<std::size_t>(Spoiling::count);
  std::vector<Shape> shapes;
  for (std::size_t first = 0; first < terms.size(); first = terms.find(',', first) + 1)
    shapes.push_back(shape_for(terms.substr(first, terms.find(',', first) - first),
                               (choice / spoilings + shapes.size()) % 4));

  const auto spoiling = static_cast<Spoiling>(choice % spoilings);
  Shape& last = shapes.back();
  if (spoiling == Spoiling::broadcast && !last.empty()) last[0] = 1;
  if (spoiling == Spoiling::other_extent && !last.empty()) last[0] = 4;
  if (spoiling == Spoiling::extra_axis) last.push_back(1);
  if (spoiling == Spoiling::missing) shapes.pop_back();

  std::vector<Tensor> operands;
  operands.reserve(shapes.size());
  for (const Shape& shape : shapes) operands.push_back(expand(tensor(1.0), shape));
  return operands;
}

std::vector<std::string> einsum_seeds() {
  std::vector<std::string> seeds;
  for (const char* equation : {"ij,jk->ik", "ii", "iji->ji", "...ij, ...jk -> ...ik", "i...,j...",
                               "i,j,ijk,Bz->Bk", ",->"})
    seeds.push_back(std::string(1, '\0') + equation);
  return seeds;
}

void read_einsum(std::string_view input) try {
  if (input.empty()) return;
  const std::string_view equation = input.substr(1);
  const Tensor result =
      einsum(equation, operands_for(std::string(equation), static_cast<unsigned char>(input[0])));
  if (result.numel() == 0) return;
  // The operands are all ones, so each element counts the terms of its sum.
  const double count = amax(result).item();
  expect(count == amin(result).item() && count == std::floor(count), "all sums are of one length");
} catch (const ValueError&) {
} catch (const ShapeError&) {
}

}  // namespace

const Parser einsum_parser{"einsum", einsum_seeds, read_einsum};

}  // namespace lamina::test
