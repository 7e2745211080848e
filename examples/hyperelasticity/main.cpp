// Stretches a rubber sheet by Newton's method. The host keeps its mesh, its OpenMP assembly loop
// and its sparse solver. Lamina turns the one templated energy into each element's forces and the
// whole stiffness matrix. The exact solution is a uniform stretch, which any mesh must reproduce.
#include <lamina/eigen.h>

#include <Eigen/SparseCholesky>
#include <iostream>

#include "neo_hookean.h"
#include "plot.h"

namespace {

namespace lm = lamina;
using lm::Tensor;

constexpr std::int64_t side = 40;  // nodes
constexpr double stretch = 1.5;
constexpr int most_steps = 8;

// Node i has the coordinates 2i and 2i + 1.
struct Mesh {
  Eigen::VectorXd at_rest = Eigen::VectorXd(2 * side * side);
  std::vector<std::int64_t> elements;  // six coordinates for each
  std::vector<std::int64_t> unknowns;  // the coordinates that are not held
};

// A unit square with uneven triangles. Its left and right edges slide in grips.
Mesh square_sheet() {
  Mesh mesh;
  const auto is_edge = [](std::int64_t i) { return i == 0 || i == side - 1; };
  const auto place = [&](std::int64_t i, std::int64_t seed) {
    return (static_cast<double>(i) + (is_edge(i) ? 0 : 0.2 * std::sin(seed * seed))) / (side - 1);
  };
  for (std::int64_t node = 0; node < side * side; ++node) {
    const std::int64_t column = node % side, row = node / side;
    mesh.at_rest.segment<2>(2 * node) << place(column, 2 * node), place(row, 2 * node + 1);
    if (!is_edge(column)) mesh.unknowns.push_back(2 * node);
    if (node != 0) mesh.unknowns.push_back(2 * node + 1);
    if (column == side - 1 || row == side - 1) continue;
    for (const std::int64_t corner :
         {node, node + 1, node + side, node + side + 1, node + side, node + 1})
      mesh.elements.insert(mesh.elements.end(), {2 * corner, 2 * corner + 1});
  }
  return mesh;
}

Tensor element_energy(const Tensor& now, const Tensor& at_rest) {
  const auto corners = [](const Tensor& six) {
    return lm::to_eigen<Corners<lm::Real>>(reshape(six, {3, 2}));
  };
  return triangle_energy(corners(now), corners(at_rest)).tensor();
}

// The energy's gradient in every coordinate. All threads call the one compiled function.
Eigen::VectorXd assemble_gradient(const Mesh& mesh, const Eigen::VectorXd& positions) {
  static const auto element_gradient = lm::jit(lm::grad(element_energy));
  Eigen::VectorXd gradient = Eigen::VectorXd::Zero(positions.size());
#pragma omp parallel for
  for (std::size_t first = 0; first < mesh.elements.size(); first += 6) {
    const Eigen::Map<const Eigen::Vector<std::int64_t, 6>> own(&mesh.elements[first]);
    const Eigen::Vector<double, 6> now = positions(own), at_rest = mesh.at_rest(own);
    Eigen::Vector<double, 6> part;
    element_gradient.call_into({lm::output(part)}, lm::borrow(now), lm::borrow(at_rest));
    for (int i = 0; i < 6; ++i) {
      double& total = gradient[own[i]];
#pragma omp atomic
      total += part[i];
    }
  }
  return gradient;
}

// The width at which a uniformly stretched sheet has no stress across it.
double exact_width() {
  double low = 0, high = 1;
  for (int halving = 0; halving < 60; ++halving) {
    const double width = (low + high) / 2;
    (shear_modulus * (width * width - 1) + lame_lambda * std::log(stretch * width) < 0 ? low
                                                                                       : high) =
        width;
  }
  return low;
}

Eigen::VectorXd scaled(const Mesh& mesh, double length, double width) {
  return mesh.at_rest.cwiseProduct(Eigen::Vector2d(length, width).replicate(side * side, 1));
}

// The lines through each row and each column of nodes, over the outline of the sheet at rest.
void draw(const Eigen::VectorXd& positions) {
  plot::Series lines{"stretched", {}, {}};
  for (const auto& [along, across] : {std::pair<std::int64_t, std::int64_t>{1, side}, {side, 1}}) {
    for (std::int64_t line = 0; line < side; ++line) {
      for (std::int64_t i = 0; i <= side; ++i) {
        const std::int64_t node = line * across + i * along;
        lines.x.push_back(i < side ? positions[2 * node] : NAN);
        lines.y.push_back(i < side ? positions[2 * node + 1] : NAN);
      }
    }
  }
  const plot::Chart chart{"A rubber sheet narrows as it is stretched",
                          "x",
                          "y",
                          {lines, {"at rest", {0, 1, 1, 0, 0}, {0, 0, 1, 1, 0}}},
                          true};
  plot::save("hyperelasticity.svg", to_svg(chart));
}

}  // namespace

int main() try {
  const Mesh mesh = square_sheet();
  // The indices are captured, not passed, so the pattern can rely on them.
  const Tensor elements = reshape(lm::tensor(mesh.elements), {-1, 6}),
               unknowns = lm::tensor(mesh.unknowns);
  const Tensor at_rest = lm::borrow(mesh.at_rest)[elements];
  const auto stiffness = lm::sparse_hessian(
      [&](const Tensor& free, Tensor all) {
        all.at(unknowns) = free;
        return sum(lm::vmap(element_energy)(all[elements], at_rest));
      },
      {.lower_triangle = true});

  Eigen::VectorXd positions = scaled(mesh, stretch, 0.8);
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
  for (int step = 0; step < most_steps; ++step) {
    const Eigen::VectorXd gradient = assemble_gradient(mesh, positions)(mesh.unknowns);
    std::cout << "step " << step << ": unbalanced force " << gradient.norm() << '\n' << std::flush;
    if (gradient.norm() < 1e-11) {
      const double error = (positions - scaled(mesh, stretch, exact_width())).cwiseAbs().maxCoeff();
      std::cout << "largest error in position " << error << '\n';
      draw(positions);
      return error < 1e-10 ? 0 : 1;
    }
    const Tensor all = lm::borrow(positions);
    const Eigen::SparseMatrix<double> matrix = lm::to_eigen(stiffness(all[unknowns], all));
    if (step == 0) solver.analyzePattern(matrix);
    solver.factorize(matrix);
    positions(mesh.unknowns) -= Eigen::VectorXd(solver.solve(gradient));
  }
  std::cerr << "Newton's method did not converge\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
