#include <omp.h>
#include <unistd.h>

/* Four threads take one lock in turn. The master has it first, for 50 ms. */
int contend(void) {
    omp_lock_t lock;
    int sum = 0;
    omp_init_lock(&lock);
    omp_set_dynamic(0);
    omp_set_num_threads(4);
#pragma omp parallel
    {
        int id = omp_get_thread_num();
        if (id == 0) omp_set_lock(&lock);
#pragma omp barrier
        if (id == 0) usleep(50000);
        else omp_set_lock(&lock);
        sum += id + omp_get_num_threads();
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
    return sum;
}

/* Calls each of the other routines, and returns whether all answered as they should. */
int others(void) {
    omp_nest_lock_t nest;
    omp_lock_t lock;
    omp_init_nest_lock(&nest);
    omp_set_nest_lock(&nest);
    int right = omp_test_nest_lock(&nest) == 2;
    omp_unset_nest_lock(&nest);
    omp_unset_nest_lock(&nest);
    omp_destroy_nest_lock(&nest);
    omp_init_lock(&lock);
    right &= omp_test_lock(&lock) && !omp_test_lock(&lock);
    omp_set_nested(1);
    return right && omp_get_nested() && !omp_get_dynamic() && omp_get_max_threads() == 4 &&
           omp_get_num_procs() > 0 && !omp_in_parallel();
}
