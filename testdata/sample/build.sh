#!/bin/sh
# Builds libstencil.so as a library of the Volta years would be. Needs nvcc 12.9 on the path.
# No runtime is linked in, so the file holds nothing of NVIDIA's.
set -eu
cd "$(dirname "$0")"
nvcc -shared -Xcompiler -fPIC -cudart none -cudadevrt none -Xlinker -s -Wno-deprecated-gpu-targets \
  -Xfatbin -compress-all --compress-mode=size \
  -gencode arch=compute_70,code=sm_70 -gencode arch=compute_70,code=compute_70 stencil.cu -o libstencil.so
chmod -x libstencil.so
