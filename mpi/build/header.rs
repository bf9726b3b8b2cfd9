//! What the installed `mpi.h` declares.

use std::collections::HashMap;

use quote::ToTokens;
use syn::{FnArg, ForeignItem, Item};

/// Macros that `mpi-sys` does not carry over, or only through its C part, which the shared library does not link.
const SOURCE: &str = "
#include <mpi.h>
enum : long long {
    TS_IN_PLACE = (long long)MPI_IN_PLACE,
    TS_STATUS_IGNORE = (long long)MPI_STATUS_IGNORE,
    TS_STATUSES_IGNORE = (long long)MPI_STATUSES_IGNORE,
    TS_CART = MPI_CART,
    TS_GRAPH = MPI_GRAPH,
    TS_THREAD_MULTIPLE = MPI_THREAD_MULTIPLE,
#if defined MPI_ABI_VERSION
    TS_ABI_Standard,
#elif defined OPEN_MPI
    TS_ABI_OpenMpi,
#elif defined MPICH_VERSION
    TS_ABI_Mpich,
#else
    TS_ABI_Other,
#endif
#if defined MPI_ABI_VERSION || !defined OPEN_MPI
    HANDLES
#endif
};
";

/// The predefined handles that we use: the name without `MPI_`, the type, and the variable whose address it is in Open MPI.
pub(crate) const HANDLES: [(&str, &str, &str); 8] = [
    ("COMM_WORLD", "MPI_Comm", "ompi_mpi_comm_world"),
    ("COMM_SELF", "MPI_Comm", "ompi_mpi_comm_self"),
    ("COMM_NULL", "MPI_Comm", "ompi_mpi_comm_null"),
    ("UINT8_T", "MPI_Datatype", "ompi_mpi_uint8_t"),
    ("NO_OP", "MPI_Op", "ompi_mpi_op_no_op"),
    ("ERRORS_RETURN", "MPI_Errhandler", "ompi_mpi_errors_return"),
    ("REQUEST_NULL", "MPI_Request", "ompi_request_null"),
    ("MESSAGE_NO_PROC", "MPI_Message", "ompi_message_no_proc"),
];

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
    /// The variant of `Abi`.
    pub(crate) abi: String,
}

pub(crate) fn read() -> Header {
    let library = build_probe_mpi::probe().unwrap_or_else(|reasons| {
        let reasons: Vec<_> = reasons.iter().map(ToString::to_string).collect();
        panic!(
            "timed-state-mpi found no MPI; install one, or set MPICC to its mpicc:\n{}",
            reasons.join("\n")
        )
    });
    let handles = HANDLES.map(|(name, ..)| format!("TS_{name} = (long long)MPI_{name},"));
    let bindings = bindgen::builder()
        .clang_args(library.include_paths.iter().map(|path| format!("-I{}", path.display())))
        .header_contents("timed_state.h", &SOURCE.replace("HANDLES", &handles.concat()))
        .allowlist_function("PMPI_.*")
        .allowlist_var("TS_.*")
        .allowlist_recursively(false)
        .formatter(bindgen::Formatter::None)
        .generate()
        .expect("libclang can read mpi.h");

    let mut header =
        Header { functions: HashMap::new(), constants: String::new(), abi: String::new() };
    for item in syn::parse_file(&bindings.to_string()).expect("bindgen writes Rust").items {
        match item {
            Item::Const(constant) if constant.ident.to_string().starts_with("TS_ABI_") => {
                header.abi = constant.ident.to_string().replace("TS_ABI_", "");
            }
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
