//! Links the library so that it stands alone.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(file) = env::var("DEP_TIMED_STATE_STANDALONE_ARGUMENTS") {
        println!("cargo::rustc-link-arg=@{file}");
    }
}
