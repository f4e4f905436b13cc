#!/bin/sh
# build.sh MPI_COMPILER_GLOB LINK MAKE_ARGUMENTS...
# The Makefile expects MPI's headers and libraries under one folder, which they are not everywhere, and installs nothing.
set -eu
for compiler in $1; do :; done
link=$DESTDIR$2
shift 2

folders() { "$compiler" "--showme:$1" | tr ' ' :; }
CPATH=$(folders incdirs)
LIBRARY_PATH=$(folders libdirs)
export CPATH LIBRARY_PATH LD_RUN_PATH="$LIBRARY_PATH"
make MPI=1 "$@"

install -D -s -t "$DESTDIR/usr/local/bin" build/*_perf
mkdir -p "${link%/*}"
ln -s "$(echo "$compiler" | sed 's/mpicc/mpirun/')" "$link"
