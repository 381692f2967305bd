/* Starts cuBLAS or cuRAND as any program would, and prints the seconds that it took: start cublas|curand LIBRARY */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
  void *library = argc == 3 ? dlopen(argv[2], RTLD_NOW) : NULL, *handle;
  if (!library) return 2;
  double start = now();
  int status;
  if (!strcmp(argv[1], "cublas")) {
    status = ((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle);
  } else {
    const int pseudo_default = 100;
    status = ((int (*)(void **, int))dlsym(library, "curandCreateGenerator"))(&handle, pseudo_default);
    if (!status) status = ((int (*)(void *))dlsym(library, "curandGenerateSeeds"))(handle);
  }
  printf("%f\n", now() - start);
  fflush(stdout);
  return status;
}
