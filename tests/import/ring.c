/* Passes a number round a ring and sums it, as often as the argument says. EZTrace records it. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int round = 0, rounds = argc > 1 ? atoi(argv[1]) : 1; round < rounds; round++) {
    int token, sum;
    MPI_Request request;
    MPI_Isend(&round, 1, MPI_INT, (rank + 1) % size, round % 4, MPI_COMM_WORLD, &request);
    MPI_Recv(&token, 1, MPI_INT, (rank + size - 1) % size, round % 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (round % 1000 == 0) {
      MPI_Allreduce(&token, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
  }
  return MPI_Finalize();
}
