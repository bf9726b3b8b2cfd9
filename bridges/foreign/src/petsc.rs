//! PETSc's events and stages, which it hands to a tool through PerfStubs.
//!
//! An option or a variable would turn that on, but PETSc lists its options, and fails if the variable reaches a process
//! without us. PerfStubs also prints a line, and any library that has it would find the functions if we exported them.
//! So three imports of PETSc's own library are redirected:
//!
//! | PETSc calls | And gets |
//! |---|---|
//! | `getenv`, for the variable by which TAU turns PerfStubs on | a value |
//! | `dlsym`, for a tool's functions | ours |
//! | `puts`, to say that it has found a tool | no output |
//!
//! PETSc also keeps some events out of its own log, such as the solves within the set-up of a preconditioner, and tells
//! PerfStubs nothing of that. So the two functions that do it are redirected too.

use std::arch::naked_asm;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use timed_state_interpose::objects::{self, Object, Watch};

use crate::mistake::Mistake;
use crate::names::{Handle, Names, PLACES, Tool, bytes};
use crate::ranges::{self, Kind, Mark};

static NAMES: Names = Names::new();
static PETSC: Tool = Tool { group: "PETSc", readable: |name| Cow::Borrowed(name), names: &NAMES };

/// By a timer's handle: how often its event has been deactivated, and not activated again.
static DEACTIVATED: [AtomicU8; PLACES + 1] = [const { AtomicU8::new(0) }; PLACES + 1];

/// Whether PerfStubs has started us, and not ended us.
static IS_STARTED: AtomicBool = AtomicBool::new(false);
/// The functions of the first PETSc.
static LOG: OnceLock<Log> = OnceLock::new();
const SWITCHES: [&CStr; 2] = [c"PetscLogEventDeactivatePush", c"PetscLogEventDeactivatePop"];

struct Log {
    switches: [unsafe extern "C" fn(c_int) -> c_int; 2],
    get_name: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int,
}

/// Turns the bridge on in any PETSc that has been loaded since the last time, unless the process has another tool.
pub fn catch_up() {
    static LOADED: Watch = Watch::new();
    let prepare = || {
        let mut has_tool = std::env::var_os("TAU_EXEC_PATH").is_some();
        objects::each(|object| {
            has_tool |= object.export(c"ps_tool_initialize").is_some();
            Log::of(object).into_iter().for_each(|log| _ = LOG.set(log));
        });
        LOG.get().filter(|_| !has_tool)
    };
    LOADED.catch_up(prepare, |log, object| {
        redirect(object);
        log.redirect_switches(object);
    });
}

impl Log {
    fn of(petsc: &Object<'_>) -> Option<Self> {
        petsc.export(c"PetscLogPerfstubsBegin")?;
        let find = |name| petsc.export(name).map(std::ptr::with_exposed_provenance::<()>);
        let functions = ([find(SWITCHES[0])?, find(SWITCHES[1])?], find(c"PetscLogEventGetName")?);
        // SAFETY: `petsclog.h` gives them these types.
        #[allow(clippy::missing_transmute_annotations, reason = "the fields have them")]
        Some(unsafe { Self { switches: transmute(functions.0), get_name: transmute(functions.1) } })
    }

    fn redirect_switches(&self, object: &Object<'_>) {
        // A process may have a real and a complex PETSc, and only the first one's calls may go to it.
        let is_first = |at: usize, target: usize| target == self.switches[at] as usize;
        for import in object.imports() {
            let Some(at) = SWITCHES.iter().position(|&name| name == import.name) else { continue };
            if import
                .target()
                .or(object.export(import.name))
                .is_none_or(|target| is_first(at, target))
            {
                // SAFETY: the stand-in passes its call on.
                _ = unsafe {
                    import.redirect(
                        [switch::<0> as *const (), switch::<1> as _][at].expose_provenance(),
                    )
                };
            }
        }
    }
}

/// Stands in for the function at `AT` in [`SWITCHES`].
unsafe extern "C" fn switch<const AT: usize>(event: c_int) -> c_int {
    let Some(log) = LOG.get() else { return 0 };
    let mut name = std::ptr::null();
    // SAFETY: the event is the program's. PETSc has no names unless it has a log, which it has if it has called us.
    unsafe {
        let result = log.switches[AT](event);
        if result == 0 && IS_STARTED.load(Relaxed) && (log.get_name)(event, &mut name) == 0 {
            let depth = DEACTIVATED.get(PETSC.handle(bytes(name)).0);
            depth.inspect(|it| {
                it.store(it.load(Relaxed).saturating_add_signed([1, -1][AT]), Relaxed)
            });
        }
        result
    }
}

#[inline(always)]
fn is_active(timer: Handle) -> bool {
    DEACTIVATED.get(timer.0).is_none_or(|depth| depth.load(Relaxed) == 0)
}

fn redirect(petsc: &Object<'_>) -> Option<()> {
    petsc.export(c"PetscLogPerfstubsBegin")?;
    // A PerfStubs that has weak symbols in place of `dlsym` would find no tool, and PETSc would then fail.
    petsc.imports().all(|import| import.name != c"ps_tool_initialize").then_some(())?;
    let stand_ins =
        [(c"dlsym", dlsym as *const ()), (c"puts", puts as _), (c"getenv", getenv as _)];
    for (name, stand_in) in stand_ins {
        let mut imports = petsc.imports().filter(|import| import.name == name).peekable();
        imports.peek()?;
        for import in imports {
            // SAFETY: each stand-in passes all other calls on.
            unsafe { import.redirect(stand_in.expose_provenance()) }.ok()?;
        }
    }
    Some(())
}

unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // PerfStubs cannot be started again after `PetscFinalize`.
    static WAS_ASKED: AtomicBool = AtomicBool::new(false);
    // SAFETY: PETSc passes a text.
    unsafe {
        match bytes(name) == b"TAU_EXEC_PATH" && !WAS_ASKED.swap(true, Relaxed) {
            true => c"timed-state".as_ptr(),
            false => libc::getenv(name),
        }
    }
}

unsafe extern "C-unwind" fn puts(line: *const c_char) -> c_int {
    // SAFETY: as above.
    unsafe {
        if bytes(line).starts_with(b"Found ps_tool_initialize()") { 0 } else { libc::puts(line) }
    }
}

/// The loader looks at who has called `dlsym`, so this has to jump there.
#[unsafe(naked)]
unsafe extern "C" fn dlsym() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rdi", "push rsi", "push rsi", "mov rdi, rsi", "call {own}", "pop rsi", "pop rsi", "pop rdi",
        "test rax, rax", "jz 2f", "ret",
        "2:", "jmp {next}",
        own = sym own_function, next = sym libc::dlsym,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, #-32]!", "stp x0, x1, [sp, #16]", "mov x0, x1", "bl {own}", "mov x9, x0",
        "ldp x0, x1, [sp, #16]", "ldp x29, x30, [sp], #32", "cbz x9, 2f", "mov x0, x9", "ret",
        "2:", "b {next}",
        own = sym own_function, next = sym libc::dlsym,
    );
}

/// Null for any other name.
unsafe extern "C" fn own_function(name: *const c_char) -> *const () {
    extern "C" fn set_started<const IS: bool>() {
        IS_STARTED.store(IS, Relaxed);
    }
    // SAFETY: as above.
    match unsafe { bytes(name) } {
        b"ps_tool_initialize" => set_started::<true> as _,
        b"ps_tool_finalize" => set_started::<false> as _,
        b"ps_tool_timer_create" => create as _,
        b"ps_tool_timer_start" => start as _,
        b"ps_tool_timer_stop" => stop as _,
        _ => std::ptr::null(),
    }
}

unsafe extern "C" fn create(name: *const c_char) -> Handle {
    // SAFETY: as above.
    PETSC.handle(unsafe { bytes(name) })
}

extern "C" fn start(timer: Handle) {
    if is_active(timer) {
        ranges::begin(&PETSC, Mark::new(Kind::Event, timer.0 as u64), PETSC.state_of(timer));
    }
}

extern "C" fn stop(timer: Handle) {
    // An event may have been deactivated while it was open.
    if !ranges::try_end(&PETSC, Mark::new(Kind::Event, timer.0 as u64)) && is_active(timer) {
        Mistake::NotOpen.tell(PETSC.group);
    }
}
