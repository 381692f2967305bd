// A command to time: it launches a short kernel as often as the file named by its argument says.
#include <cstdio>

__global__ void step(float *values) {
  float x = values[threadIdx.x];
  for (int i = 0; i < 10000; i++) x = x * 0.999f + 1;
  values[threadIdx.x] = x;
}

int main(int, char **argv) {
  int launches;
  float *values;
  if (fscanf(fopen(argv[1], "r"), "%d", &launches) != 1 || cudaMalloc(&values, 1024)) return 1;
  while (launches--) step<<<1, 256>>>(values);
  return cudaDeviceSynchronize();
}
