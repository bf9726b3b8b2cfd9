//! The source of the wrappers and their states.

use crate::header::{Header, Signature};
use crate::table::Call;

/// The source, and the names of the wrappers.
pub(crate) fn generate(calls: &[Call], header: &Header) -> (String, Vec<String>) {
    let (mut names, mut sites, mut wrappers, mut links) =
        (Vec::new(), String::new(), String::new(), String::new());
    // MPI 4's `_c` forms differ only in the width of their counts.
    for (call, suffix) in calls.iter().flat_map(|call| [(call, ""), (call, "_c")]) {
        let name = format!("{}{suffix}", call.name);
        if let Some(signature) = header.functions.get(&name) {
            wrappers += &wrapper(&format!("MPI_{name}"), names.len(), call, signature);
            sites += &site(&name, call);
            links += &format!(
                "Link::new(c\"PMPI_{name}\", mpi_sys::MPI_{name} as _, mpi_sys::PMPI_{name} as _),\n"
            );
            names.push(format!("MPI_{name}"));
        }
    }
    let count = names.len();
    let source = format!(
        "static SITES: [Site; {count}] = [\n{sites}];\nregister!(SITES);
        pub(super) static LINKS: [Link; {count}] = [\n{links}];\n{wrappers}"
    );
    (source, names)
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

/// `index` is its place in `SITES` and `LINKS`.
fn wrapper(name: &str, index: usize, call: &Call, signature: &Signature) -> String {
    let is_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux");
    let mut types = signature.parameters.clone();
    // Only `MPI_Pcontrol` is variadic. Another tool may give its further arguments a meaning.
    if signature.variadic && is_linux {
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
    let (fixed, dots) = if signature.variadic { (&types[..1], ", ...") } else { (&types[..], "") };
    let pointer =
        format!("unsafe extern \"C-unwind\" fn({}{dots}) {}", fixed.join(", "), signature.output);
    let parameters: String =
        names.iter().zip(&types).map(|(name, own)| format!("{name}: {own}, ")).collect();
    let (arguments, output, Call { closed, vital, fatal, .. }) =
        (names.join(", "), &signature.output, call);
    let handler = call.handler.replace("CALL", &format!("next({arguments})"));
    let handler = handler.replace("LAST", names.last().map_or("", String::as_str));
    let (head, caller) = match passing_the_caller().filter(|_| is_linux) {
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
    // A library may ask for the time or its rank millions of times. While such a call is off, it goes straight on.
    let is_plain = call.handler == "CALL" && call.trivial;
    let inlining = if is_plain { "never" } else { "always" };
    format!(
        "{head} {output} {{
            match LINKS[{index}].known_next() {{
                Some(next) if {is_plain} && LibraryCall::is_off(nth(&SITES, {index})) => {{
                    transmute::<*const c_void, {pointer}>(next)({arguments})
                }}
                _ => Self::{name}_recorded({caller}, {arguments}),
            }}
        }}
        #[inline({inlining})]
        unsafe fn {name}_recorded(caller: Option<Caller>, {parameters}) {output} {{
            let next = transmute::<*const c_void, {pointer}>(LINKS[{index}].next());
            if {fatal} && session::has_aborted_in_handler() {{
                return next({arguments});
            }}
            let Some(inside) = enter(nth(&SITES, {index}), caller, Nesting {{ closed: {closed}, vital: {vital} }}) else {{
                return next({arguments});
            }};
            let returned = {{ {handler} }};
            inside.leave();
            returned
        }} }}\n"
    )
}
