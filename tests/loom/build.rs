//! Sets `cfg(loom)` for this crate alone, where `RUSTFLAGS` would set it for its dependencies too.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(loom)");
    println!("cargo::rustc-cfg=loom");
}
