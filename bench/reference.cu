// The workloads of ParallelKernels.java and BlockWorkloads.java in CUDA. Prints each one's name, median kernel time in ms, and result.
// With the argument "cublas", it does that for the product of Applications.java instead.

#include <cublas_v2.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

constexpr int kLarge = 1 << 26;
constexpr int kBlock = 256;
const dim3 kTile(32, 8);

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

int blocks(int count) { return (count + kBlock - 1) / kBlock; }
dim3 tiles(int side) { return {(side + kTile.x - 1) / kTile.x, (side + kTile.y - 1) / kTile.y}; }

template <typename T, typename Element>
T* on_device(int count, Element element) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = element(i);
  T* copy = nullptr;
  check(cudaMalloc(&copy, count * sizeof(T)));
  check(cudaMemcpy(copy, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}
template <typename T>
T* zeros(int count) {
  return on_device<T>(count, [](int) { return T{}; });
}
float* sample(int count) {
  return on_device<float>(count, [](int i) { return i % 101 / 16.0f; });
}

template <typename T, typename Launch, typename Weigh>
void report(const char* name, Launch launch, const T* results, int count, Weigh weigh) {
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> times(9);
  for (float& time : times) {
    check(cudaEventRecord(start));
    launch();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&time, start, end));
  }
  std::sort(times.begin(), times.end());
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), results, count * sizeof(T), cudaMemcpyDeviceToHost));
  double sum = 0;
  for (int i = 0; i < count; i += 97) sum += weigh(values[i]);
  std::printf("%s %f %.17g\n", name, times[times.size() / 2], sum);
}

__device__ int flat_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int row_index() { return blockIdx.y * blockDim.y + threadIdx.y; }

__global__ void grey(int* pixels, int count) {
  const int i = flat_index();
  if (i >= count) return;
  const int pixel = pixels[i];
  const int level = (77 * (pixel >> 16 & 0xFF) + 150 * (pixel >> 8 & 0xFF) + 29 * (pixel & 0xFF)) >> 8;
  pixels[i] = (pixel & 0xFF000000) | level * 0x010101;
}

__global__ void constant(int* values, int count) {
  if (flat_index() < count) values[flat_index()] = 42;
}

__global__ void reduction(const int* values, int count, unsigned long long* total) {
  long long sum = 0;
  for (int i = flat_index(); i < count; i += gridDim.x * blockDim.x) sum += values[i];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void stencil(const float* from, float* to, int side) {
  const int x = flat_index() + 1;
  const int y = row_index() + 1;
  if (x >= side - 1 || y >= side - 1) return;
  const int at = y * side + x;
  to[at] = 0.2f * (from[at] + from[at - 1] + from[at + 1] + from[at - side] + from[at + side]);
}

__global__ void monte_carlo(float* hits, int count) {
  const int i = flat_index();
  if (i >= count) return;
  unsigned long long seed = i;
  const auto next = [&] {
    seed = (seed * 0x5DEECE66DULL + 11) & ((1ULL << 48) - 1);
    return static_cast<int>(seed >> 24) / 16777216.0f;
  };
  float inside = 0;
  for (int trial = 0; trial < 250; ++trial) {
    const float x = next();
    const float y = next();
    inside += x * x + y * y <= 1 ? 1 : 0;
  }
  hits[i] = inside;
}

__global__ void series(double* coefficients, int count) {
  const int n = flat_index();
  if (n >= count) return;
  double sum = 0;
  for (int step = 0; step < 200; ++step) {
    const double x = (step + 0.5) / 100;
    sum += pow(x + 1, x) * cos(M_PI * n * x);
  }
  coefficients[n] = sum / 100;
}

__device__ int multiply(int a, int b) {
  return static_cast<long long>(a == 0 ? 0x10000 : a) * (b == 0 ? 0x10000 : b) % 0x10001 & 0xFFFF;
}
__device__ int word_at(const unsigned char* bytes, int at) { return bytes[at] << 8 | bytes[at + 1]; }
__device__ void put_word(unsigned char* bytes, int at, int word) {
  bytes[at] = word >> 8;
  bytes[at + 1] = word;
}

__global__ void encrypt(const unsigned char* plain, unsigned char* cipher, const int* keys, int count) {
  const int at = flat_index() * 8;
  if (at >= count) return;
  int a = word_at(plain, at), b = word_at(plain, at + 2), c = word_at(plain, at + 4), d = word_at(plain, at + 6);
  for (int key = 0; key < 48; key += 6) {
    a = multiply(a, keys[key]);
    b = (b + keys[key + 1]) & 0xFFFF;
    c = (c + keys[key + 2]) & 0xFFFF;
    d = multiply(d, keys[key + 3]);
    const int first = multiply(a ^ c, keys[key + 4]);
    const int second = multiply((first + (b ^ d)) & 0xFFFF, keys[key + 5]);
    const int sum = (first + second) & 0xFFFF;
    const int crossed = b ^ sum;
    a ^= second;
    b = c ^ second;
    c = crossed;
    d ^= sum;
  }
  put_word(cipher, at, multiply(a, keys[48]));
  put_word(cipher, at + 2, c + keys[49]);
  put_word(cipher, at + 4, b + keys[50]);
  put_word(cipher, at + 6, multiply(d, keys[51]));
}

__global__ void mandelbrot(int* counts, int side) {
  const int column = flat_index();
  const int row = row_index();
  if (column >= side || row >= side) return;
  const float real = 3.0f * column / side - 2;
  const float imaginary = 3.0f * row / side - 1.5f;
  float x = 0, y = 0;
  int count = 0;
  for (; count < 250 && x * x + y * y <= 4; ++count) {
    const float next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  counts[row * side + column] = count;
}

__device__ double normal_distribution(double x) {
  const double k = 1 / (1 + 0.2316419 * fabs(x));
  const double sum = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  const double tail = 0.3989422804014327 * exp(-x * x / 2) * sum;
  return x < 0 ? tail : 1 - tail;
}

__global__ void black_scholes(const float* inputs, double* calls, int count) {
  const int i = flat_index();
  if (i >= count) return;
  const double price = 10 + 10 * inputs[i];
  const double years = 1 + inputs[i];
  const double spread = 0.3 * sqrt(years);
  const double d = (log(price / 40) + 0.065 * years) / spread;
  calls[i] = price * normal_distribution(d) - 40 * exp(-0.02 * years) * normal_distribution(d - spread);
}

__global__ void matrix(const float* a, const float* b, float* product, int side) {
  const int column = flat_index();
  const int row = row_index();
  if (column >= side || row >= side) return;
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += a[row * side + k] * b[k * side + column];
  product[row * side + column] = sum;
}

struct Body {
  float x, y, pull;
};

__global__ void attract(Body* bodies, int count) {
  const int i = flat_index();
  if (i >= count) return;
  float pull = 0;
  for (int other = 0; other < count; ++other) {
    const float dx = bodies[other].x - bodies[i].x;
    const float dy = bodies[other].y - bodies[i].y;
    const float squared = dx * dx + dy * dy + 0.01f;
    pull += dx / (squared * sqrtf(squared));
  }
  bodies[i].pull = pull;
}

__global__ void histogram(const unsigned* pixels, int count, int* counts) {
  __shared__ int own[kBlock];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = flat_index(); i < count; i += gridDim.x * blockDim.x) atomicAdd(&own[pixels[i] >> 24], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

/// The values are not negative, so their bits have their order. The place follows them, inverted so the first wins.
__global__ void argmax(const float* values, int count, unsigned long long* winner) {
  float best = 0;
  int place = count;
  for (int i = flat_index(); i < count; i += gridDim.x * blockDim.x) {
    if (values[i] > best) {
      best = values[i];
      place = i;
    }
  }
  unsigned long long both = static_cast<unsigned long long>(__float_as_uint(best)) << 32 | ~static_cast<unsigned>(place);
  for (int distance = 16; distance > 0; distance /= 2) both = max(both, __shfl_down_sync(~0U, both, distance));
  if (threadIdx.x % 32 == 0) atomicMax(winner, both);
}

/// The generator is SplitMix64.
__global__ void splittable(int count, unsigned long long* total) {
  long long inside = 0;
  for (int i = flat_index(); i < count; i += gridDim.x * blockDim.x) {
    unsigned long long state = i;
    const auto next = [&] {
      unsigned long long bits = state += 0x9E3779B97F4A7C15ULL;
      bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
      bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
      return static_cast<long long>((bits ^ bits >> 31) >> 11) * 0x1p-53;
    };
    const double x = next();
    const double y = next();
    inside += x * x + y * y <= 1 ? 1 : 0;
  }
  for (int distance = 16; distance > 0; distance /= 2) inside += __shfl_down_sync(~0U, inside, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(total, inside);
}

__global__ void block_product(const float* a, const float* b, float* product, int side) {
  constexpr int kSide = 16;
  __shared__ float left[kSide * kSide], right[kSide * kSide];
  const int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int start = 0; start < side; start += kSide) {
    left[y * kSide + x] = a[row_index() * side + start + x];
    right[y * kSide + x] = b[(start + y) * side + flat_index()];
    __syncthreads();
    for (int k = 0; k < kSide; ++k) sum += left[y * kSide + k] * right[k * kSide + x];
    __syncthreads();
  }
  product[row_index() * side + flat_index()] = sum;
}

__global__ void block_scan(const int* values, int* totals) {
  __shared__ int sums[kBlock];
  const int x = threadIdx.x;
  int sum = values[flat_index()];
  for (int distance = 1; distance < kBlock; distance *= 2) {
    sums[x] = sum;
    __syncthreads();
    if (x >= distance) sum += sums[x - distance];
    __syncthreads();
  }
  totals[flat_index()] = sum;
}

__global__ void block_stencil(const float* from, float* to, int side) {
  constexpr int kWidth = 32, kHeight = 8, kPitch = kWidth + 2, kCells = kPitch * (kHeight + 2);
  __shared__ float tile[kCells];
  const auto inside = [&](int index) { return min(max(index, 0), side - 1); };
  for (int cell = threadIdx.y * kWidth + threadIdx.x; cell < kCells; cell += kWidth * kHeight) {
    tile[cell] = from[inside(blockIdx.y * kHeight + cell / kPitch - 1) * side + inside(blockIdx.x * kWidth + cell % kPitch - 1)];
  }
  __syncthreads();
  const float* at = tile + (threadIdx.y + 1) * kPitch + threadIdx.x + 1;
  to[row_index() * side + flat_index()] = 0.2f * (at[0] + at[-1] + at[1] + at[-kPitch] + at[kPitch]);
}

/// 1 GiB to grey and back, in batches of 32 MiB. Prints the best wall time in ms.
void report_pipeline(const char* name, bool is_pinned, int stream_count) {
  constexpr int kPixels = 1 << 28, kBatch = 1 << 23;
  int* host = nullptr;
  if (is_pinned) check(cudaMallocHost(&host, sizeof(int) * kPixels));
  if (!is_pinned) host = static_cast<int*>(std::malloc(sizeof(int) * kPixels));
  std::memset(host, 7, sizeof(int) * kPixels);
  int* device = zeros<int>(kBatch * stream_count);
  std::vector<cudaStream_t> streams(stream_count);
  for (cudaStream_t& stream : streams) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  double best = INFINITY;
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int batch = 0; batch < kPixels / kBatch; ++batch) {
      const cudaStream_t stream = streams[batch % stream_count];
      int* buffer = device + batch % stream_count * kBatch;
      check(cudaMemcpyAsync(buffer, host + batch * kBatch, sizeof(int) * kBatch, cudaMemcpyHostToDevice, stream));
      grey<<<blocks(kBatch), kBlock, 0, stream>>>(buffer, kBatch);
      check(cudaMemcpyAsync(host + batch * kBatch, buffer, sizeof(int) * kBatch, cudaMemcpyDeviceToHost, stream));
    }
    check(cudaDeviceSynchronize());
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%s %f 0\n", name, best);
  is_pinned ? check(cudaFreeHost(host)) : std::free(host);
}

void report_cublas() {
  constexpr int kSide = 4096;
  const float* a = sample(kSide * kSide);
  const float* b = sample(kSide * kSide);
  float* product = zeros<float>(kSide * kSide);
  const float one = 1, zero = 0;
  cublasHandle_t handle = nullptr;
  const auto require = [](cublasStatus_t status) { check(status == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown); };
  require(cublasCreate(&handle));
  // Its matrices are stored by columns, so the factors change places.
  const auto multiply = [&] {
    require(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &one, b, kSide, a, kSide, &zero, product, kSide));
  };
  report("product-in-cuBLAS", multiply, product, 1, [](float element) { return element; });
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 1 && std::strcmp(arguments[1], "cublas") == 0) {
    report_cublas();
    return 0;
  }
  const auto itself = [](auto value) { return static_cast<double>(value); };

  int* pixels = on_device<int>(kLarge, [](int i) { return static_cast<int>(i * 0x9E3779B1U); });
  report("grey", [&] { grey<<<blocks(kLarge), kBlock>>>(pixels, kLarge); }, pixels, kLarge, [](int p) { return p & 0xFF; });
  report("constant", [&] { constant<<<blocks(kLarge), kBlock>>>(pixels, kLarge); }, pixels, kLarge, itself);

  int* terms = on_device<int>(kLarge, [](int i) { return i % 101; });
  auto* total = zeros<unsigned long long>(1);
  const auto reduce = [&] {
    check(cudaMemsetAsync(total, 0, sizeof *total));
    reduction<<<1024, kBlock>>>(terms, kLarge, total);
  };
  report("reduction", reduce, total, 1, itself);

  float* inputs = sample(kLarge);
  float* outputs = zeros<float>(kLarge);
  report("stencil", [&] { stencil<<<tiles(8190), kTile>>>(inputs, outputs, 8192); }, outputs, kLarge, itself);
  report("monte-carlo", [&] { monte_carlo<<<blocks(1 << 20), kBlock>>>(outputs, 1 << 20); }, outputs, 1 << 20, itself);
  report("mandelbrot", [&] { mandelbrot<<<tiles(2048), kTile>>>(pixels, 2048); }, pixels, 1 << 22, itself);
  float* second = sample(1 << 20);
  report("matrix-float", [&] { matrix<<<tiles(1024), kTile>>>(inputs, second, outputs, 1024); }, outputs, 1 << 20, itself);

  double* wide = zeros<double>(1 << 23);
  report("series", [&] { series<<<blocks(1 << 17), kBlock>>>(wide, 1 << 17); }, wide, 1 << 17, [](double c) { return fabs(c); });
  report("black-scholes", [&] { black_scholes<<<blocks(1 << 23), kBlock>>>(inputs, wide, 1 << 23); }, wide, 1 << 23, itself);

  auto* plain = on_device<unsigned char>(kLarge, [](int i) { return i * 0x9E3779B1U >> 24; });
  auto* cipher = zeros<unsigned char>(kLarge);
  int* keys = on_device<int>(52, [](int i) { return i * 40503 & 0xFFFF; });
  report("crypt", [&] { encrypt<<<blocks(kLarge / 8), kBlock>>>(plain, cipher, keys, kLarge); }, cipher, kLarge, itself);

  Body* bodies = on_device<Body>(1 << 14, [](int i) { return Body{float(i % 101), float(i % 103), 0}; });
  report("n-body", [&] { attract<<<blocks(1 << 14), kBlock>>>(bodies, 1 << 14); }, bodies, 1 << 14, [](Body b) { return fabs(b.pull); });

  auto* colours = on_device<unsigned>(kLarge, [](int i) { return i * 0x9E3779B1U; });
  int* counts = zeros<int>(256);
  const auto count_colours = [&] {
    check(cudaMemsetAsync(counts, 0, 256 * sizeof *counts));
    histogram<<<1024, kBlock>>>(colours, kLarge, counts);
  };
  report("histogram", count_colours, counts, 256, itself);
  float* heights = on_device<float>(kLarge, [](int i) { return static_cast<float>(i * 0x9E3779B1U >> 8); });
  const auto search = [&] {
    check(cudaMemsetAsync(total, 0, sizeof *total));
    argmax<<<1024, kBlock>>>(heights, kLarge, total);
  };
  report("argmax", search, total, 1, [](unsigned long long both) { return ~static_cast<unsigned>(both); });
  const auto throw_darts = [&] {
    check(cudaMemsetAsync(total, 0, sizeof *total));
    splittable<<<1024, kBlock>>>(kLarge, total);
  };
  report("splittable", throw_darts, total, 1, itself);

  float* factor = sample(1 << 22);
  report("block-product", [&] { block_product<<<dim3(128, 128), dim3(16, 16)>>>(inputs, factor, outputs, 2048); }, outputs, 1 << 22, itself);
  report("block-scan", [&] { block_scan<<<blocks(kLarge), kBlock>>>(terms, pixels); }, pixels, kLarge, itself);
  report("block-stencil", [&] { block_stencil<<<tiles(8192), kTile>>>(inputs, outputs, 8192); }, outputs, kLarge, itself);

  report_pipeline("pageable-sequential", false, 1);
  report_pipeline("pageable-overlapped", false, 3);
  report_pipeline("pinned-sequential", true, 1);
  report_pipeline("pinned-overlapped", true, 3);
}
