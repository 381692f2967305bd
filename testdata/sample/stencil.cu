// Blurs of many radii, fully unrolled: enough code for the driver's compiler to take seconds.

template <int Radius>
__global__ void blur(const float *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + Radius;
  int y = blockIdx.y * blockDim.y + threadIdx.y + Radius;
  if (x >= width - Radius || y >= height - Radius) return;
  float sum = 0;
#pragma unroll
  for (int dy = -Radius; dy <= Radius; dy++)
#pragma unroll
    for (int dx = -Radius; dx <= Radius; dx++)
      sum += in[(y + dy) * width + x + dx] * (1.0f / (1 + dx * dx + dy * dy));
  out[y * width + x] = sum;
}

template <int Radius>
void launch(int radius, const float *in, float *out, int width, int height) {
  if (radius == Radius)
    blur<Radius><<<dim3((width + 15) / 16, (height + 15) / 16), dim3(16, 16)>>>(in, out, width, height);
  else if constexpr (Radius > 1)
    launch<Radius - 1>(radius, in, out, width, height);
}

extern "C" void stencil_blur(int radius, const float *in, float *out, int width, int height) {
  launch<20>(radius, in, out, width, height);
}
