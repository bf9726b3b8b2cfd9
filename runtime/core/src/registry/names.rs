//! Giving different functions different names.
//!
//! A function's state is called `Type::function`, unless another function of its group would be too. Then
//! each takes the first of its longer names that none of the others has:
//!
//! | Usual | Longer |
//! |---|---|
//! | `&Matrix::mul` | `<&Matrix as Mul<f64>>::mul` |
//! | `inner` | `assemble::inner` |
//! | `Grid::step` | `cpu::Grid::step` |

use timed_state_profile::{SortedMap, StateInfo, stable_hash};

use crate::mix::{Map, Set};
use crate::site::{Name, Site, spelled_out};

/// The functions that have been named so far, by a hash of their group and their usual name.
#[derive(Default)]
pub(super) struct Names(Map<u64, Vec<&'static Site>>);

/// What tells a function from others: the path of its marker, and its line.
fn function_of(site: &Site) -> Option<(&'static str, u32)> {
    let declaration = site.declaration();
    match declaration.name {
        Name::Function(_, marker) => Some((marker, declaration.line)),
        Name::Given(_) => None,
    }
}

/// The names that a function may have, the shortest first. The last is its own, whatever the others are.
fn candidates(site: &Site) -> Vec<String> {
    let (marker, line) = function_of(site).unwrap_or_default();
    let mut names = spelled_out(marker, site.declaration().group);
    names.extend(names.last().map(|longest| format!("{longest}:{line}")));
    names
}

impl Names {
    /// The description of each of `sites`. Names that were given out before stay as they are.
    pub(super) fn of_sites(&mut self, sites: &[&'static Site]) -> Vec<(StateInfo, &'static Site)> {
        let mut states: Vec<_> =
            sites.iter().map(|&site| (site.declaration().info(), site)).collect();
        let key = |info: &StateInfo| stable_hash([info.group.as_str(), &info.name]);
        // A function that a constructor entered early has taken its usual name for good.
        let taken: Set<_> = states
            .iter()
            .map(|(info, _)| key(info))
            .filter(|key| self.0.contains_key(key))
            .collect();
        for (info, site) in states.iter().filter(|(_, site)| function_of(site).is_some()) {
            self.0.entry(key(info)).or_default().push(site);
        }
        let mut of_rivals = Map::default();
        for (info, site) in states.iter_mut().filter(|(_, site)| function_of(site).is_some()) {
            let Some(all) = self.0.get(&key(info)).filter(|all| all.len() > 1) else { continue };
            let names = of_rivals.entry(key(info)).or_insert_with(|| {
                distinct_names(all, taken.contains(&key(info)).then_some(&info.name))
            });
            if let Some(name) = function_of(site).and_then(|function| names.get(&function)) {
                *info = site.declaration().info_named(name);
            }
        }
        states
    }
}

/// A name for each function of `sites`, or none if they are all one function. None is `taken`.
fn distinct_names(sites: &[&Site], taken: Option<&str>) -> SortedMap<(&'static str, u32), String> {
    let functions: SortedMap<_, _> =
        sites.iter().filter_map(|site| Some((function_of(site)?, candidates(site)))).collect();
    let mut uses: SortedMap<&str, u32> = SortedMap::new();
    uses.extend(taken.map(|name| (name, 1)));
    functions.values().flatten().for_each(|name| *uses.entry(name).or_default() += 1);
    let own = |(&function, names): (_, &Vec<String>)| {
        Some((function, names.iter().find(|name| uses[name.as_str()] == 1)?.clone()))
    };
    functions.iter().filter(|_| functions.len() > 1).filter_map(own).collect()
}
