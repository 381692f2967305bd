// A program of some size: Thrust's sort, scan and reduction on several types. It prints the seconds that they took.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <chrono>
#include <cstdio>

template <typename T>
bool works() {
  const int count = 1000;
  thrust::device_vector<T> values(count);
  thrust::sequence(values.rbegin(), values.rend());
  thrust::sort(values.begin(), values.end());
  bool sorted = values[1] == 1 && thrust::reduce(values.begin(), values.end()) == count * (count - 1) / 2;
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  return sorted && values[3] == 6;
}

int main() {
  auto start = std::chrono::steady_clock::now();
  bool right = works<int>() && works<float>() && works<double>();
  printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return !right;
}
