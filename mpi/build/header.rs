//! What the installed `mpi.h` declares.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{FnArg, ForeignItem, Item};

/// Macros that `mpi-sys` does not carry over.
const SOURCE: &str = "
#include <mpi.h>
enum : long long {
    TS_IN_PLACE = (long long)MPI_IN_PLACE,
#ifdef MPI_ABI_VERSION
    TS_STANDARD_ABI = 1,
#else
    TS_STANDARD_ABI = 0,
#endif
#ifdef OPEN_MPI
    TS_OPEN_MPI = 1,
    TS_NO_OP = 0,
#else
    TS_OPEN_MPI = 0,
    TS_NO_OP = (long long)MPI_NO_OP,
#endif
};
";

/// A function's types, spelled as `mpi-sys` spells them.
pub(crate) struct Signature {
    pub(crate) parameters: Vec<String>,
    /// With its arrow.
    pub(crate) output: String,
    pub(crate) variadic: bool,
}

pub(crate) struct Header {
    /// By name, without `PMPI_`.
    pub(crate) functions: HashMap<String, Signature>,
    /// Rust source for the constants of `SOURCE`.
    pub(crate) constants: String,
}

pub(crate) fn read() -> Header {
    let library = build_probe_mpi::probe().unwrap_or_else(|reasons| {
        let reasons: Vec<_> = reasons.iter().map(ToString::to_string).collect();
        panic!(
            "timed-state-mpi found no MPI; install one, or set MPICC to its mpicc:\n{}",
            reasons.join("\n")
        )
    });
    // The preload library is also loaded into programs that name no MPI, such as Python, and must find its own then.
    for folder in &library.lib_paths {
        println!("cargo:rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
    let bindings = bindgen::builder()
        .clang_args(library.include_paths.iter().map(|path| format!("-I{}", path.display())))
        .header_contents("timed_state.h", SOURCE)
        .allowlist_function("PMPI_.*")
        .allowlist_var("TS_.*")
        .allowlist_recursively(false)
        .formatter(bindgen::Formatter::None)
        .generate()
        .expect("libclang can read mpi.h");

    let mut header = Header { functions: HashMap::new(), constants: String::new() };
    for item in syn::parse_file(&bindings.to_string()).expect("bindgen writes Rust").items {
        match item {
            Item::Const(constant) => {
                header.constants += &format!(
                    "pub(crate) const {}: i64 = {};\n",
                    constant.ident,
                    constant.expr.to_token_stream()
                )
            }
            Item::ForeignMod(block) => {
                header.functions.extend(block.items.into_iter().filter_map(function))
            }
            _ => {}
        }
    }
    header
}

fn function(item: ForeignItem) -> Option<(String, Signature)> {
    let ForeignItem::Fn(syn::ForeignItemFn { sig, .. }) = item else { return None };
    let parameters = sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed.ty.to_token_stream().to_string()),
        FnArg::Receiver(_) => None,
    });
    let signature = Signature {
        parameters: parameters.collect(),
        output: sig.output.to_token_stream().to_string(),
        variadic: sig.variadic.is_some(),
    };
    Some((sig.ident.to_string().strip_prefix("PMPI_")?.to_owned(), signature))
}
