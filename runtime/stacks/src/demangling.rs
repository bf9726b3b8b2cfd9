//! From a symbol to the name that the programmer wrote.

use cpp_demangle::DemangleOptions;

/// The function's name, without the types of its parameters, and without the compiler's suffix for a clone.
pub(super) fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        let name = without_type_arguments(&format!("{rust:#}"));
        // The newer mangling writes `<Grid>::sweep` for the older one's `Grid::sweep`.
        let of_type = name.strip_prefix('<').and_then(|rest| rest.split_once(">::"));
        return match of_type.filter(|(own, _)| !own.contains(" as ")) {
            Some((own, method)) => format!("{own}::{method}"),
            None => name,
        };
    }
    // Clones are called `f.constprop.0`, `f.cold` or `f._omp_fn.1`, and a versioned symbol is `f@GLIBC_2.14`.
    let symbol = symbol.split(['.', '@']).next().filter(|name| !name.is_empty()).unwrap_or(symbol);
    let options = DemangleOptions::new().no_params().no_return_type();
    let cpp = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    let cpp = cpp.and_then(|cpp| cpp.demangle_with_options(&options).ok());
    cpp.or_else(|| in_fortran_module(symbol)).unwrap_or_else(|| symbol.to_owned())
}

/// The name of a function of C++ with the types of its parameters.
pub(super) fn with_parameters(symbol: &str) -> Option<String> {
    let is_cpp =
        |symbol: &&str| symbol.starts_with("_Z") && rustc_demangle::try_demangle(symbol).is_err();
    let symbol = cpp_demangle::Symbol::new(symbol.split(['.', '@']).next().filter(is_cpp)?).ok()?;
    symbol.demangle_with_options(&DemangleOptions::new().no_return_type()).ok()
}

/// gfortran writes `__module_MOD_name`, and Intel's compiler `module_mp_name_`.
fn in_fortran_module(symbol: &str) -> Option<String> {
    let of_gfortran = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_"));
    let (module, name) = of_gfortran.or_else(|| symbol.strip_suffix('_')?.split_once("_mp_"))?;
    Some(format!("{module}::{name}"))
}

/// A Rust function's name without the types that it was instantiated with, so that all instances are one
/// function. `<Vec<T> as Drop>::drop::<u8>` becomes `<Vec as Drop>::drop`.
pub(super) fn without_type_arguments(name: &str) -> String {
    let (mut kept, mut depth, mut before) = (String::new(), 0_usize, ' ');
    for (at, c) in name.char_indices() {
        let follows_name = at > 0 && !name[at..].starts_with("<impl ") && !" <(&".contains(before);
        match c {
            '<' if depth > 0 || follows_name => {
                kept.truncate(kept.trim_end_matches(':').len());
                depth += 1;
            }
            '>' if depth > 0 && before != '-' => depth -= 1,
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
        before = c;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_of_each_language_read_as_their_source_does() {
        for (symbol, name) in [
            ("_ZN5nbody6Octree4walk17h0123456789abcdefE.llvm.123", "nbody::Octree::walk"),
            ("_RINvCs1_5nbody4stepdEB2_", "nbody::step"),
            ("_RNvMCs1_5nbodyNtB2_6Octree4walk", "nbody::Octree::walk"),
            ("_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"),
            ("_Z5solveIdEvPT_.cold", "solve<double>"),
            ("__solver_MOD_sweep.constprop.0", "solver::sweep"),
            ("solver_mp_sweep_", "solver::sweep"),
            ("kernel._omp_fn.0", "kernel"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("dgemm_", "dgemm_"),
            ("i", "i"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }

    #[test]
    fn instances_of_a_generic_function_have_one_name() {
        for (instance, name) in [
            ("fold<Iter<f64>, fn(u8) -> u8>", "fold"),
            (
                "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop",
                "<alloc::vec::Vec as core::ops::Drop>::drop",
            ),
            (
                "core::slice::<impl core::ops::Index<I> for [T]>::index",
                "core::slice::<impl core::ops::Index for [T]>::index",
            ),
            ("grid::Grid<T>::sweep::<f32>::{closure#0}", "grid::Grid::sweep::{closure#0}"),
        ] {
            assert_eq!(without_type_arguments(instance), name);
        }
    }
}
