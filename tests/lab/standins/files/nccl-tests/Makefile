# Stand-in for nccl-tests' build. It takes the original's variables, and links against the real Open MPI.
build/all_reduce_perf: all_reduce.c
	test "$(MPI)" = 1 && test -x $(CUDA_HOME)/bin/nvcc
	mkdir -p build
	$(CC) -o $@ $< -DGENCODE='"$(NVCC_GENCODE)"' -I$(MPI_HOME)/include -L$(MPI_HOME)/lib -lmpi -lnccl
