//! Numbering the places from which MPI is called.
//!
//! A C program calls MPI itself, so its site is the return address, which one look-up in a table finds. Between a
//! Rust or Fortran program and MPI stand the frames of a binding. Those are unwound at each call, by rules that
//! are cached, and the site is the chain of return addresses up to the program's own.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use framehop::{FrameAddress, UnwindRegsNative, Unwinder as _};
use timed_state_core::boundary;
use timed_state_core::caller::Caller;
use timed_state_core::fork::is_forked;
use timed_state_core::key::CallSite;
use timed_state_core::mix::{Map, hash};
use timed_state_core::recorder::local::Suspension;
use timed_state_os::per_thread::PerThread;
use timed_state_profile::{Location, Locations};

use super::binaries::{Address, Lookup};
use super::registers::{Registers, RuleCache, Unwinder};
use super::{code, demangling, folding};

/// A chain ends after this many frames of bindings.
const MAX_CHAIN: usize = 24;
/// The site of calls whose place is not known. Its chain is empty.
const ELSEWHERE: CallSite = CallSite(0);

static IS_OFF: AtomicBool = AtomicBool::new(false);
/// How many sites there are, for those who may take no lock.
static COUNT: AtomicU32 = AtomicU32::new(1);

static UNLOADS: AtomicU64 = AtomicU64::new(0);

/// Sites that are one return address. An entry has that above the 16 bits of the site's number.
static DIRECT: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

static WALKER: PerThread<RefCell<Option<Box<Walker>>>> = PerThread::new();

fn number(chain: Vec<Address>) -> CallSite {
    let code = &mut *code::lock();
    match (code.sites.get(&chain), u16::try_from(code.sites.len() + 1)) {
        (Some(&site), _) => site,
        (None, Ok(next)) if !chain.is_empty() => {
            code.sites.insert(chain, CallSite(next));
            COUNT.store(u32::from(next) + 1, Relaxed);
            CallSite(next)
        }
        _ => ELSEWHERE,
    }
}

/// The chains of all sites after the first `known`, by their numbers.
pub(super) fn after(known: usize) -> Vec<Vec<Address>> {
    let code = code::lock();
    let mut chains = vec![Vec::new(); code.sites.len() + 1 - known];
    for (chain, site) in &code.sites {
        usize::from(site.0).checked_sub(known).inspect(|&at| chains[at].clone_from(chain));
    }
    chains
}

/// As many sites as there are, for where their names cannot be looked up.
pub(super) fn without_names() -> Locations {
    let unknown = Location::named(Location::OTHER_CODE);
    std::iter::repeat_n(unknown, COUNT.load(Relaxed) as usize).collect()
}

/// Other code may come to have the addresses that are known.
pub(super) fn note_unload() {
    UNLOADS.fetch_add(1, Relaxed);
    DIRECT
        .iter()
        .filter(|entry| entry.load(Relaxed) != 0)
        .for_each(|entry| entry.store(0, Relaxed));
}

/// Has [`find_site`] find none from now on.
pub fn turn_off_call_sites() {
    IS_OFF.store(true, Relaxed);
}

#[inline(always)]
fn entry(return_address: u64) -> &'static AtomicU64 {
    // Calls are at least four bytes apart.
    &DIRECT[(return_address >> 2) as usize % DIRECT.len()]
}

/// The site of a call that the program has made itself before.
#[inline(always)]
pub fn known_site(caller: Caller) -> Option<CallSite> {
    let entry = entry(caller.return_address).load(Relaxed);
    (entry >> 16 == caller.return_address).then_some(CallSite(entry as u16))
}

/// The site of any call. `None` if sites are not wanted.
pub fn find_site(caller: Caller) -> Option<CallSite> {
    if IS_OFF.load(Relaxed) {
        return None;
    }
    let walk = |walker: &RefCell<Option<Box<Walker>>>| {
        let walker = &mut *walker.try_borrow_mut().ok()?;
        let is_current = |walker: &&mut Box<Walker>| walker.unloads == UNLOADS.load(Relaxed);
        walker.as_mut().filter(is_current).and_then(|walker| walker.recall(caller)).or_else(|| {
            let _suspension = Suspension::begin().filter(|_| !is_forked())?;
            boundary::enter(|| walker.get_or_insert_with(|| Box::new(Walker::new())).learn(caller))
        })
    };
    Some(WALKER.with(walk).flatten().unwrap_or(ELSEWHERE))
}

/// What a thread needs to unwind its own stack without a lock.
struct Walker {
    unwinder: Unwinder,
    rules: RuleCache,
    stack: Range<u64>,
    /// For the hash of each chain so far: its site, or `None` if it goes on.
    chains: Map<u64, Option<CallSite>>,
    /// How many libraries had been unloaded when those were found.
    unloads: u64,
}

fn is_binding(Address { binary, in_file }: Address) -> bool {
    let image = binary.image().filter(|image| image.is_rust() && image.is_intact());
    let function =
        image.and_then(|image| image.symbol(in_file)).map(|it| demangling::demangle(it.name));
    folding::is_binding_library(&binary.name)
        || function.is_some_and(|name| folding::is_binding(&name) || folding::is_standard(&name))
}

impl Walker {
    fn new() -> Self {
        let (unwinder, rules, chains) = Default::default();
        let Range { start, end } = timed_state_os::task::own_stack();
        Self {
            unwinder,
            rules,
            stack: start as u64..end as u64,
            chains,
            unloads: UNLOADS.load(Relaxed),
        }
    }

    /// The return address of the frame that `address` returns to.
    fn step(
        &mut self,
        caller: Caller,
        address: u64,
        registers: &mut UnwindRegsNative,
    ) -> Option<u64> {
        // A coroutine has a stack of its own, whose end is not known.
        let in_use = Some(caller.stack_pointer..self.stack.end)
            .filter(|_| self.stack.contains(&caller.stack_pointer))?;
        let mut read = |address: u64| match address.is_multiple_of(8) && in_use.contains(&address) {
            // SAFETY: the word is aligned, and lies in the frames of this thread's callers.
            true => Ok(unsafe {
                std::ptr::with_exposed_provenance::<u64>(address as usize).read_volatile()
            }),
            false => Err(()),
        };
        let frame = FrameAddress::from_return_address(address)?;
        self.unwinder.unwind_frame(frame, registers, &mut self.rules, &mut read).ok()?
    }

    /// The site, if this thread has called from there before.
    fn recall(&mut self, caller: Caller) -> Option<CallSite> {
        let mut registers = Registers::after(caller).for_unwinding();
        let (mut address, mut chain) = (caller.return_address, caller.return_address);
        loop {
            if let Some(site) = *self.chains.get(&chain)? {
                return Some(site);
            }
            let Some(next) = self.step(caller, address, &mut registers) else {
                return Some(ELSEWHERE);
            };
            (address, chain) = (next, hash((chain, next)));
        }
    }

    #[cold]
    fn learn(&mut self, caller: Caller) -> CallSite {
        if std::mem::replace(&mut self.unloads, UNLOADS.load(Relaxed)) != self.unloads {
            self.chains.clear();
        }
        let mut registers = Registers::after(caller).for_unwinding();
        let (mut address, mut chain, mut addresses) =
            (caller.return_address, caller.return_address, Vec::new());
        loop {
            let call = address.wrapping_sub(1);
            let found = code::find(call);
            addresses.extend(found);
            let goes_on = addresses.len() < MAX_CHAIN && found.is_some_and(is_binding);
            let unwinder = goes_on
                .then(|| Lookup::begin(&mut code::lock().binaries).unwinder_for(call).cloned());
            let Some(unwinder) = unwinder.flatten() else { break };
            self.unwinder = unwinder;
            self.chains.insert(chain, None);
            let Some(next) = self.step(caller, address, &mut registers) else { return ELSEWHERE };
            (address, chain) = (next, hash((chain, next)));
        }
        let site = number(addresses);
        self.chains.insert(chain, Some(site));
        if chain == caller.return_address {
            entry(chain).store(chain << 16 | u64::from(site.0), Relaxed);
        }
        site
    }
}
