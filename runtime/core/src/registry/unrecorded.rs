//! States named at run time, with the feature `off`. A program may still compare them or key a map
//! by them, so they keep their identities.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::MAX_DEFINED;
use crate::site::{Declaration, Setup, Site};

/// As `Registry::intern`. `None` past the limit.
#[inline]
pub fn intern(
    group: &str,
    name: &str,
    setup: &'static Setup,
    declare: impl FnOnce(&'static str, &'static str) -> Declaration,
) -> Option<&'static Site> {
    static SITES: Mutex<BTreeMap<[&str; 2], &Site>> = Mutex::new(BTreeMap::new());
    let mut sites = SITES.lock().unwrap_or_else(PoisonError::into_inner);
    let known: &BTreeMap<[&str; 2], &'static Site> = &sites;
    if let Some(site) = known.get(&[group, name]) {
        return Some(site);
    }
    (sites.len() < MAX_DEFINED as usize).then(|| {
        let [group, name] = [group, name].map(|text| &*String::leak(text.to_owned()));
        *sites.entry([group, name]).or_insert(Site::leak(declare(group, name), setup))
    })
}
