//! OpenMP kernels in C and Fortran.

unsafe extern "C" {
    pub safe fn contend() -> i32;
    pub safe fn others() -> i32;
    pub safe fn tally() -> i32;
}
