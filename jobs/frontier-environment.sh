#!/bin/bash
# Builds hpcmc's environment on a Frontier login node, from a clone. From OLCF's guides; never run there.
set -eo pipefail
source "$(dirname "$0")/environment.sh"
new_environment frontier "${1:?usage: $0 DIRECTORY}"

# GPU-aware MPI needs libmpi_gtl_hsa, which OLCF's own mpi4py recipe does not link.
MPICC="cc -shared" LDFLAGS="$PE_MPICH_GTL_DIR_amd_gfx90a -Wl,--no-as-needed -lmpi_gtl_hsa" \
  pip install --no-cache-dir --no-binary=mpi4py mpi4py
CUPY_INSTALL_USE_HIP=1 HCC_AMDGPU_TARGET=gfx90a CC=gcc CXX=g++ pip install --no-cache-dir cupy==13.5.1
# h5py's stock wheel will do: all ranks then write by MPI-IO.
pip install "$jobs/.."
