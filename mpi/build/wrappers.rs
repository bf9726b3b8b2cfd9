//! The source of the wrappers and their states.

use crate::header::{Header, Signature};
use crate::table::Call;

pub(crate) fn generate(calls: &[Call], header: &Header) -> String {
    let (mut sites, mut wrappers, mut addresses) = (Vec::new(), String::new(), String::new());
    // MPI 4's `_c` forms differ only in the width of their counts.
    for (call, suffix) in calls.iter().flat_map(|call| [(call, ""), (call, "_c")]) {
        let name = format!("{}{suffix}", call.name);
        if let Some(signature) = header.functions.get(&name) {
            wrappers += &wrapper(
                &format!("MPI_{name}"),
                &format!("nth(&SITES, {})", sites.len()),
                call,
                signature,
            );
            sites.push(site(&name, call));
            addresses +=
                &format!("(c\"PMPI_{name}\", mpi_sys::MPI_{name} as *const () as usize),\n");
        }
    }
    format!(
        "static SITES: [Site; {}] = [\n{}];\nregister!(SITES);\n{wrappers}
        /// What the program's calls of each wrapped function reach, by the name of its profiling form.
        #[allow(dead_code)]
        pub(crate) fn by_profiling_name() -> Vec<(&'static std::ffi::CStr, usize)> {{ vec![\n{addresses}] }}",
        sites.len(),
        sites.concat()
    )
}

/// The state has no source of its own. Reports give the place that called it most.
fn site(name: &str, call: &Call) -> String {
    let role: String =
        call.role.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let enabled = !call.trivial;
    format!("site(|| Declaration {{ name: Name::Given(\"MPI_{name}\"), group: \"MPI\", role: Role::{role}, color: None, description: \"\",
        file: \"\", line: 0, end_line: 0, sample: 1, enabled: {enabled} }}),\n")
}

/// The instructions that hand a wrapper its return address, stack pointer and frame pointer, which Rust has no
/// way to read. They travel as floating-point arguments: no MPI call has any, so its own stay where they are.
fn passing_the_caller() -> Option<&'static str> {
    std::env::var_os("CARGO_FEATURE_STACKS")?;
    match std::env::var("CARGO_CFG_TARGET_ARCH").ok()?.as_str() {
        "x86_64" => Some("movq xmm0, qword ptr [rsp]; movq xmm1, rsp; movq xmm2, rbp; jmp {}"),
        "aarch64" => Some("mov x9, sp; fmov d0, x30; fmov d1, x9; fmov d2, x29; b {}"),
        _ => None,
    }
}

/// On Linux a wrapper takes whole machine words. Preloaded into a program of another MPI, whose
/// handles may be wider than ours, it can then pass them on unharmed.
fn wrapper(name: &str, state: &str, call: &Call, signature: &Signature) -> String {
    let in_words =
        ["CARGO_CFG_TARGET_OS", "CARGO_CFG_TARGET_POINTER_WIDTH", "CARGO_CFG_TARGET_ENDIAN"]
            .map(|key| std::env::var(key).unwrap_or_default())
            == ["linux", "64", "little"];
    let mut types = signature.parameters.clone();
    // Only `MPI_Pcontrol` is variadic. Another tool may give its further arguments a meaning.
    if signature.variadic && in_words {
        types.resize(6, "usize".to_owned());
    }
    let named = |at: usize| {
        call.parameters
            .get(at)
            .filter(|name| *name != "_")
            .cloned()
            .unwrap_or(format!("argument{at}"))
    };
    let names: Vec<String> = (0..types.len()).map(named).collect();
    let outer_types: Vec<&str> =
        types.iter().map(|own| if in_words { "usize" } else { own }).collect();
    let pointer = |types: &[&str]| {
        let (fixed, dots) = if signature.variadic { (&types[..1], ", ...") } else { (types, "") };
        format!("unsafe extern \"C-unwind\" fn({}{dots}) {}", fixed.join(", "), signature.output)
    };
    let (outer_pointer, typed_pointer) =
        (pointer(&outer_types), pointer(&types.iter().map(String::as_str).collect::<Vec<_>>()));
    let parameters: String =
        names.iter().zip(&outer_types).map(|(name, own)| format!("{name}: {own}, ")).collect();
    let narrowing: String = names
        .iter()
        .zip(&types)
        .map(|(name, own)| format!("let {name}: {own} = transmute_copy(&{name});\n"))
        .collect();
    let (arguments, output, Call { closed, vital, .. }) =
        (names.join(", "), &signature.output, call);
    let handler = call.handler.replace("CALL", &format!("next({arguments})"));
    let (head, caller) = match passing_the_caller().filter(|_| in_words) {
        Some(instructions) => (
            format!(
                "#[unsafe(no_mangle)]
                #[unsafe(naked)]
                pub unsafe extern \"C-unwind\" fn {name}() {{
                    naked_asm!(\".cfi_startproc; {instructions}; .cfi_endproc\", sym Wrappers::{name})
                }}
                impl Wrappers {{ unsafe extern \"C-unwind\" fn {name}(returns_to: f64, stack_at: f64, frame_at: f64, {parameters})"
            ),
            "Some(Caller { return_address: returns_to.to_bits(), stack_pointer: stack_at.to_bits(), frame_pointer: frame_at.to_bits() })",
        ),
        None => (
            format!("impl Wrappers {{ #[unsafe(no_mangle)] pub unsafe extern \"C-unwind\" fn {name}({parameters})"),
            "None",
        ),
    };
    format!(
        "{head} {output} {{
            static NEXT: Next = Next::new(c\"{name}\");
            let next = NEXT.get(mpi_sys::P{name} as *const c_void);
            let Some(inside) = enter({state}, {caller}, Nesting {{ closed: {closed}, vital: {vital} }}) else {{
                return transmute::<*const c_void, {outer_pointer}>(next)({arguments});
            }};
            let next = transmute::<*const c_void, {typed_pointer}>(next);
            {narrowing}
            let returned = {{ {handler} }};
            inside.leave();
            returned
        }} }}\n"
    )
}
