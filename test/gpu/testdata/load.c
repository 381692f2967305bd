/* Hands a fat binary, cubin or PTX file to the driver, and prints its answer. */
#include <cuda.h>
#include <stdio.h>

int main(int argc, char **argv) {
  CUcontext context;
  CUmodule module;
  if (argc != 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 2;
  int error = cuModuleLoad(&module, argv[1]);
  printf("error %d right %d\n", error, !error);
}
