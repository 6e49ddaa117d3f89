/* Makes the mistake that its argument names, so that a spec can see that the simulation catches each. */
#include <cuda_runtime.h>

#include <string>

extern unsigned char shared_bytes[];

constexpr int COUNT = 64;

static void read_at(int *data, int at) { data[0] = ((volatile int *)data)[at]; }
static void write_at(int *data, int at) { data[at] = 0; }
static void write_shared(int *, int at) { shared_bytes[at] = 0; }
static void leave_early(int *, int first_to_leave) {
  if ((int)threadIdx.x < first_to_leave) __syncthreads();
}
static void shuffle_in_part(int *data, int lanes) {
  if ((int)threadIdx.x < lanes) data[0] = __shfl_sync(~0U, 1, 0);
}

/* One thread gives all the others a 1. */
static void broadcast(int *data, int barrier) {
  if (threadIdx.x == 0) shared_bytes[0] = 1;
  if (barrier) __syncthreads();
  data[threadIdx.x] = shared_bytes[0];
}

int main(int, char **arguments) {
  std::string mistake = arguments[1];
  cudaLaunchConfig_t config = {1, COUNT, 16, nullptr};
  cudaMemPoolProps properties = {cudaMemAllocationTypePinned, {cudaMemLocationTypeDevice, 0}};
  cudaMemPool_t pool;
  int *data, seen[COUNT];
  cudaStreamCreateWithFlags(&config.stream, cudaStreamNonBlocking);
  cudaMemPoolCreate(&pool, &properties);
  cudaMallocFromPoolAsync((void **)&data, sizeof seen, pool, config.stream);

  if (mistake == "host read") return *(volatile int *)data == 12345;
  if (mistake == "use after free") cudaFreeAsync(data, config.stream);
  if (mistake == "empty grid") config.gridDim = 0;
  if (mistake == "default stream") config.stream = nullptr;
  cudaLaunchKernelEx(&config, read_at, data, mistake == "read beyond" ? COUNT : COUNT - 1);
  cudaLaunchKernelEx(&config, write_at, data, mistake == "write before" ? -1 : 0);
  cudaLaunchKernelEx(&config, write_shared, data, mistake == "shared overrun" ? 16 : 15);
  cudaLaunchKernelEx(&config, leave_early, data, mistake == "divergent barrier" ? 32 : COUNT);
  cudaLaunchKernelEx(&config, shuffle_in_part, data, mistake == "divergent shuffle" ? 16 : 32);
  for (int turn = 0; turn < 3; turn++) {
    cudaLaunchKernelEx(&config, broadcast, data, mistake != "missing barrier");
    cudaMemcpyAsync(seen, data, sizeof seen, cudaMemcpyDeviceToHost, config.stream);
    if (seen[COUNT - 1] != 1) return 1;
  }
  return 0;
}
