// A template that works through the standard library's algorithms.
#include <mpi.h>

#include <ctime>
#include <numeric>
#include <vector>

namespace solver {
template <typename Real> __attribute__((noinline)) Real norm(const std::vector<Real> &cells) {
    return std::inner_product(cells.begin(), cells.end(), cells.begin(), Real{}); // the hot line
}
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    std::vector<double> cells(100000, 0.0);
    for (auto end = std::clock() + CLOCKS_PER_SEC / 2; std::clock() < end;) cells[0] = solver::norm(cells);
    MPI_Finalize();
    return cells[0] != 0.0;
}
