// Kernels, regions and copies of Kokkos. With an argument, a region is also popped that was never pushed.
#include <Kokkos_Core.hpp>
#include <cstdio>

using Vector = Kokkos::View<double *>;

namespace heat {
template <class Real> struct Scale {
    Vector x;
    void operator()(int at) const { x(at) *= Real(0.5); }
};
} // namespace heat

int main(int count, char **words) {
    Kokkos::ScopeGuard kokkos(count, words);
    Vector x("x", 100000), y("y", 100000);
    double sum = 0;
    for (int step = 0; step < 50; step++) {
        Kokkos::Profiling::pushRegion("step");
        Vector scratch("scratch " + std::to_string(step), 10);
        Kokkos::parallel_for("fill", x.size(), [=](int at) { x(at) += at; });
        Kokkos::parallel_for(x.size(), heat::Scale<double>{x});
        Kokkos::parallel_reduce(x.size(), [=](int at, double &part) { part += x(at); }, sum);
        Kokkos::deep_copy(y, x);
        Kokkos::Profiling::popRegion();
    }
    if (count > 1) Kokkos::Profiling::popRegion();
    std::printf("%g\n", sum);
}
