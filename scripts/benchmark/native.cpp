// What a C programmer would do instead, as a process that speaks the protocol of sides.py. Results go to buffers that
// are there already.
//
//   native eigen|openblas|bytes
#include <cblas.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <Eigen/Dense>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

namespace {

using Words = std::vector<std::string>;

Words split(const std::string &text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

// In huge pages, as Moontensor's and NumPy's large arrays are.
struct Buffer {
  size_t bytes;
  std::shared_ptr<void> memory;

  explicit Buffer(size_t size = 0) : bytes(size) {
    constexpr size_t huge_page = 2 << 20;
    size_t whole = (size / huge_page + 1) * huge_page;
    memory.reset(std::aligned_alloc(huge_page, whole), std::free);
    if (!memory) throw std::bad_alloc();
    madvise(memory.get(), whole, MADV_HUGEPAGE);
  }

  template <class T> T *as() const { return static_cast<T *>(memory.get()); }
};

void read_file(const std::string &path, const Buffer &to) {
  int file = open(path.c_str(), O_RDONLY);
  if (read(file, to.as<char>(), to.bytes) != ssize_t(to.bytes)) throw std::runtime_error("cannot read " + path);
  close(file);
}

struct Input {
  std::string path;
  Buffer data;
  long n = 1, count = 0; // of float64 matrices

  explicit Input(const std::string &word) : path(split(word, '|')[0]), data(std::filesystem::file_size(path)) {
    read_file(path, data);
    if (word != path) n = std::stol(split(split(word, '|')[2], ',').back());
    count = long(data.bytes / sizeof(double)) / (n * n);
  }
};

struct Case {
  Buffer results;
  std::function<void()> run;
};

// Eigen's matrices are by columns, and the inverse of the transpose is the transpose of the inverse.
template <int N> void invert_each(const Input &a, const Buffer &out) {
  using Matrix = Eigen::Matrix<double, N, N>;
  const Matrix *from = a.data.as<Matrix>();
  Matrix *to = out.as<Matrix>();
#pragma omp parallel for
  for (long i = 0; i < a.count; i++) to[i] = from[i].inverse();
}

// The first columns of each inverse, and then the determinants, in long double.
Case truth(const Input &a) {
  using Wide = Eigen::Matrix<long double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Narrow = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  long n = a.n, columns = std::min(n, 32L);
  Buffer out(a.count * (n * columns + 1) * sizeof(long double));
  return {out, [=] {
            long double *inverses = out.as<long double>(), *determinants = inverses + a.count * n * columns;
#pragma omp parallel for
            for (long i = 0; i < a.count; i++) {
              Eigen::PartialPivLU<Wide> lu(Narrow::Map(a.data.as<double>() + i * n * n, n, n).cast<long double>());
              Wide::Map(inverses + i * n * columns, n, columns) = lu.solve(Wide::Identity(n, columns));
              determinants[i] = lu.determinant();
            }
          }};
}

Case make_case(const std::string &name, const std::vector<Input> &inputs) {
  Input a = inputs.front(), b = inputs.back();
  if (name == "truth") return truth(a);
  Buffer out(a.data.bytes);
  if (name == "copy") return {out, [=] { std::memcpy(out.as<char>(), a.data.as<char>(), out.bytes); }};
  if (name == "read") return {out, [=] { read_file(a.path, out); }};
  if (name == "inverse" && a.n == 2) return {out, [=] { invert_each<2>(a, out); }};
  if (name == "inverse" && a.n == 3) return {out, [=] { invert_each<3>(a, out); }};
  if (name == "inverse" && a.n == 4) return {out, [=] { invert_each<4>(a, out); }};
  if (name != "matmul") throw std::runtime_error("no case " + name);
  return {out, [=, n = int(a.n)] {
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a.data.as<double>(), n,
                        b.data.as<double>(), n, 0, out.as<double>(), n);
          }};
}

std::string describe(const std::string &library) {
  if (library == "openblas") return "BLAS core " + std::string(openblas_get_corename()) + ": " + openblas_get_config();
  return "Eigen " + std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION) + "." +
         std::to_string(EIGEN_MINOR_VERSION);
}

} // namespace

int main(int argc, char **argv) {
  Case current;
  for (std::string line; std::getline(std::cin, line);) {
    Words words = split(line, '\t');
    if (words[0] == "time") {
      auto started = std::chrono::steady_clock::now();
      for (long left = std::stol(words[1]); left > 0; left--) current.run();
      std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() << std::endl;
      continue;
    }
    if (words[0] == "prepare") {
      current = make_case(words[1], std::vector<Input>(words.begin() + 3, words.end()));
      current.run();
      std::ofstream(words[2], std::ios::binary).write(current.results.as<char>(), long(current.results.bytes));
    }
    std::cout << describe(argv[argc - 1]) << std::endl;
  }
}
