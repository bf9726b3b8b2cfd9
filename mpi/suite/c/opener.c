/* Loads the library that its first argument names, and calls the function that its second does. With OWN_MPI it has
 * started MPI before. Without, it has no MPI, as Python has none. */
#include <dlfcn.h>
#include <stdio.h>
#ifdef OWN_MPI
#include <mpi.h>
#endif

int main(int count, char **words) {
#ifdef OWN_MPI
    MPI_Init(NULL, NULL);
#endif
    void *library = dlopen(words[1], count > 3 ? RTLD_NOW | RTLD_GLOBAL : RTLD_LAZY);
    if (!library) return puts(dlerror());
    void (*function)(void) = dlsym(library, words[2]);
    function();
#ifdef OWN_MPI
    MPI_Finalize();
#endif
}
