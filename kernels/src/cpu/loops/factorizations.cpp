// The factorisations of real matrices, and the rotations that take most of eigh's and svd's time.
#include "cpu/loops/install.h"
#include "cpu/math/factor_loops.h"
#include "cpu/math/vectors.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

// Saves rotations up, and then applies them all to one narrow strip of the runs after another,
// which stays in cache. Along a sweep, the run that two rotations share stays in registers.
class StripRotations {
 public:
  explicit StripRotations(const Runs<double>& runs)
      : runs_(runs),
        strips_(runs.count * runs.length > most_direct_elements ? (runs.length + width - 1) / width
                                                                : 0),
        bytes_(strips_ == 0 ? 0 : strips_ * runs.count * sizeof(Row) + capacity * sizeof(Saved)) {
    if (strips_ == 0) return;
    packed_ = static_cast<Row*>(allocate_buffer(bytes_));
    saved_ = reinterpret_cast<Saved*>(packed_ + strips_ * runs_.count);
    for_each_piece([](Row& row, const double* piece, Count length) {
      row = {};
      std::memcpy(&row, piece, length * sizeof(double));
    });
  }
  StripRotations(const StripRotations&) = delete;
  StripRotations& operator=(const StripRotations&) = delete;
  ~StripRotations() {
    if (packed_) free_buffer(packed_, bytes_);
  }

  void add(Count run, Rotation by) {
    if (strips_ == 0) return DirectRotations<double>(runs_).add(run, by);
    saved_[count_++] = {by, run};
    if (count_ == capacity) apply_saved();
  }

  void finish() {
    apply_saved();
    for_each_piece([](const Row& row, double* piece, Count length) {
      std::memcpy(piece, &row, length * sizeof(double));
    });
  }

 private:
  static constexpr Count most_direct_elements = 1024, capacity = 8192;
  static constexpr int vectors = vector_bytes == 64 ? 2 : 4, width = vectors * lanes_of<double>;

  struct Row {
    Vector<double> parts[vectors];
  };
  struct Saved {
    Rotation by;
    Count run;
  };

  void for_each_piece(const auto& visit) const {
    for (Count strip = 0; strip < strips_; ++strip) {
      const Count start = strip * width,
                  length = runs_.length - start < width ? runs_.length - start : width;
      for (Count run = 0; run < runs_.count; ++run)
        visit(packed_[strip * runs_.count + run], runs_[run] + start, length);
    }
  }

  [[gnu::noinline]] void apply_saved() {
    const Saved *const first = saved_, *const end = saved_ + count_;
    count_ = 0;
    for (Count strip = 0; strip < strips_; ++strip) {
      Row* const rows = packed_ + strip * runs_.count;
      for (const Saved* next = first; next != end;) {
        Count run = next->run;
        Vector<double> carried[vectors];
        for (int v = 0; v < vectors; ++v) carried[v] = rows[run].parts[v];
        for (; next != end && next->run == run; ++next, ++run) {
          const auto [c, s] = next->by;
          for (int v = 0; v < vectors; ++v) {
            const Vector<double> below = rows[run + 1].parts[v];
            rows[run].parts[v] = c * carried[v] + s * below;
            carried[v] = s * -carried[v] + c * below;
          }
        }
        for (int v = 0; v < vectors; ++v) rows[run].parts[v] = carried[v];
      }
    }
  }

  Runs<double> runs_;
  Count strips_, count_ = 0;
  std::size_t bytes_;
  Row* packed_ = nullptr;
  Saved* saved_ = nullptr;
};

}  // namespace

void install_factorizations(LoopTable& table) {
  table[float64].factors = factor_loops<double, StripRotations>;
}

}  // namespace lamina::detail::cpu::LAMINA_SET
