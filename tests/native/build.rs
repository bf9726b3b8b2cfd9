use std::process::Command;

fn main() {
    println!("cargo:rerun-if-changed=kernels");
    let object = format!("{}/tally.o", std::env::var("OUT_DIR").unwrap());
    let fortran = Command::new("gfortran")
        .args(["-fopenmp", "-fPIC", "-c", "kernels/tally.f90", "-o", &object])
        .status();
    assert!(fortran.expect("gfortran is installed").success());
    cc::Build::new()
        .compiler("gcc")
        .flag("-fopenmp")
        .file("kernels/contend.c")
        .object(object)
        .compile("kernels");
    println!("cargo:rustc-link-lib=gomp");
}
