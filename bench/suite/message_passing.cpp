// RedBlackSor and SixStepFft with explicit messages, which bounds what shared memory over a network can reach. Takes
// Suite's arguments, but for the number of threads, and prints what it prints.

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

namespace {

struct Share {
  int rank = 0;
  int ranks = 1;

  int start(int whose, int count) const { return static_cast<int>(static_cast<long>(count) * whose / ranks); }
};

class Sor {
 public:
  Sor(Share share, int size)
      : share_(share),
        size_(size),
        first_(1 + share.start(share.rank, size - 2)),
        end_(1 + share.start(share.rank + 1, size - 2)),
        cells_(static_cast<std::size_t>(end_ - first_ + 2) * size) {}

  void initialize() {
    for (int y = first_ - 1; y <= end_; ++y) {
      for (int x = 0; x < size_; ++x) row(y)[x] = (y * 31 + x * 17) % 101 + 1;
    }
  }

  void work() {
    const int up = share_.rank > 0 ? share_.rank - 1 : MPI_PROC_NULL;
    const int down = share_.rank + 1 < share_.ranks ? share_.rank + 1 : MPI_PROC_NULL;
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (int y = first_; y < end_; ++y) relax(row(y - 1), row(y), row(y + 1), 1 + (y + sweep) % 2);
      pass_on(first_, up, end_, down);
      pass_on(end_ - 1, down, first_ - 1, up);
    }
  }

  /// Zero on all ranks but one.
  double result() { return size_ / 2 >= first_ && size_ / 2 < end_ ? row(size_ / 2)[size_ / 2] : 0; }

 private:
  static constexpr int kSweeps = 150;
  static constexpr double kOmega = 1.25;

  double* row(int y) { return &cells_[static_cast<std::size_t>(y - first_ + 1) * size_]; }
  void relax(const double* above, double* here, const double* below, int first) const {
    for (int x = first; x < size_ - 1; x += 2) {
      here[x] = kOmega / 4 * (above[x] + below[x] + here[x - 1] + here[x + 1]) + (1 - kOmega) * here[x];
    }
  }
  void pass_on(int sent, int to, int received, int from) {
    MPI_Sendrecv(row(sent), size_, MPI_DOUBLE, to, 0, row(received), size_, MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }

  Share share_;
  int size_;
  int first_;
  int end_;
  std::vector<double> cells_;
};

struct Complex {
  double real;
  double imaginary;

  static Complex root(long exponent, long order) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(exponent) / static_cast<double>(order);
    return {std::cos(angle), -std::sin(angle)};
  }
  Complex operator*(Complex other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

/// The number of ranks divides the side.
class Fft {
 public:
  Fft(Share share, int points)
      : share_(share),
        side_(static_cast<int>(std::sqrt(points))),
        rows_(side_ / share.ranks),
        band_(static_cast<std::size_t>(rows_) * side_),
        outgoing_(band_.size()),
        incoming_(band_.size()) {
    for (int k = 0; k < side_; ++k) roots_.push_back(Complex::root(k, side_));
    for (long point = first_point(); point < first_point() + std::ssize(band_); ++point) {
      twiddles_.push_back(Complex::root(point / side_ * (point % side_), points));
    }
    for (int i = 0; i < side_; ++i) reversed_.push_back(i == 0 ? 0 : reversed_[i / 2] / 2 + i % 2 * side_ / 2);
  }

  void initialize() {
    const auto input = [](long index) { return static_cast<double>(index * 7919 % 1009) / 1009 - 0.5; };
    for (long i = 0; i < std::ssize(band_); ++i)
      band_[i] = {input(2 * (first_point() + i)), input(2 * (first_point() + i) + 1)};
  }

  void work() {
    transpose();
    for (int row = 0; row < rows_; ++row) {
      transform(&band_[row * side_]);
      for (int i = row * side_; i < (row + 1) * side_; ++i) band_[i] = band_[i] * twiddles_[i];
    }
    transpose();
    for (int row = 0; row < rows_; ++row) transform(&band_[row * side_]);
    transpose();
  }

  double result() const { return share_.rank == 0 ? band_[1].real : 0; }

 private:
  static constexpr int kTile = 16;

  long first_point() const { return share_.rank * std::ssize(band_); }

  void transpose() {
    for (int first_row = 0; first_row < rows_; first_row += kTile) {
      for (int column = 0; column < side_; ++column) {
        for (int row = first_row; row < std::min(first_row + kTile, rows_); ++row) {
          outgoing_[column * rows_ + row] = band_[row * side_ + column];
        }
      }
    }
    const int doubles = 2 * rows_ * rows_;
    MPI_Alltoall(outgoing_.data(), doubles, MPI_DOUBLE, incoming_.data(), doubles, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int part = 0; part < side_; ++part) {
      std::copy_n(&incoming_[part * rows_], rows_, &band_[part % rows_ * side_ + part / rows_ * rows_]);
    }
  }

  void transform(Complex* x) const {
    for (int i = 1; i < side_; ++i) {
      if (reversed_[i] > i) std::swap(x[i], x[reversed_[i]]);
    }
    for (int half = 1; half < side_; half *= 2) {
      const int step = side_ / half / 2;
      for (Complex* low = x; low < x + side_; low += 2 * half) {
        for (int k = 0; k < half; ++k) {
          const Complex turned = roots_[k * step] * low[k + half];
          low[k + half] = {low[k].real - turned.real, low[k].imaginary - turned.imaginary};
          low[k] = {low[k].real + turned.real, low[k].imaginary + turned.imaginary};
        }
      }
    }
  }

  Share share_;
  int side_;
  int rows_;
  std::vector<Complex> band_;
  std::vector<Complex> outgoing_;
  std::vector<Complex> incoming_;
  std::vector<Complex> roots_;
  std::vector<Complex> twiddles_;
  std::vector<int> reversed_;
};

template <typename Program>
void run(Share share, int rounds, int size) {
  Program program(share, size);
  for (int round = 0; round < rounds; ++round) {
    program.initialize();
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    program.work();
    MPI_Barrier(MPI_COMM_WORLD);
    if (share.rank == 0) fmt::print("{{\"nanos\": {:.0f}}}\n", (MPI_Wtime() - start) * 1e9);
  }
  double result = program.result();
  MPI_Allreduce(MPI_IN_PLACE, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (share.rank == 0) fmt::print("{{\"result\": {}, \"size\": {}, \"operations\": 1}}\n", result, size);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Share share;
  MPI_Comm_rank(MPI_COMM_WORLD, &share.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &share.ranks);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string name = arguments.size() == 3 ? arguments[0] : "";
  if (name == "sor") {
    run<Sor>(share, std::stoi(arguments[1]), std::stoi(arguments[2]));
  } else if (name == "fft" && std::has_single_bit<unsigned>(share.ranks)) {
    run<Fft>(share, std::stoi(arguments[1]), std::stoi(arguments[2]));
  } else {
    fmt::print(stderr, "usage: message-passing sor|fft ROUNDS SIZE; fft needs a power of two of ranks\n");
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
}
