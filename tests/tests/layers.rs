//! No crate's modules import each other in a circle, so each can be read knowing only those below it.
//!
//! A module here is one that the crate's root declares, with all the files in its folder. The runtime's services
//! are checked in the same way among themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each module, the modules that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The module whose children are checked: its path below `crate`, and the child that each of its names comes from.
struct Parent<'a> {
    path: &'a [&'a str],
    owners: BTreeMap<String, String>,
}

fn tokens_of(file: &Path) -> Vec<TokenTree> {
    fs::read_to_string(file).unwrap().parse::<TokenStream>().unwrap().into_iter().collect()
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

/// Each path that begins at `tokens[0]`. A `use` with braces has several.
fn paths(tokens: &[TokenTree]) -> Vec<Vec<String>> {
    match tokens {
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            inner.split(|token| is(Some(token), ",")).flat_map(paths).collect()
        }
        [TokenTree::Ident(name), rest @ ..] if is(rest.first(), ":") && is(rest.get(1), ":") => {
            let tails = Some(paths(&rest[2..])).filter(|tails| !tails.is_empty());
            let whole = |tail| [vec![name.to_string()], tail].concat();
            tails.unwrap_or(vec![Vec::new()]).into_iter().map(whole).collect()
        }
        [TokenTree::Ident(name), ..] => vec![vec![name.to_string()]],
        _ => Vec::new(),
    }
}

/// Adds the paths from `crate` on of all that `tokens` name, outside tests. They stand in the module `here`.
fn add_named(tokens: &[TokenTree], here: &[String], named: &mut Vec<Vec<String>>) {
    for (at, token) in tokens.iter().enumerate() {
        let before = |back: usize| tokens.get(at.checked_sub(back)?);
        if let TokenTree::Group(group) = token {
            let module = before(1).filter(|_| is(before(2), "mod")).map(ToString::to_string);
            if module.as_deref() != Some("tests") {
                let here: Vec<_> = here.iter().cloned().chain(module).collect();
                add_named(&Vec::from_iter(group.stream()), &here, named);
            }
        } else if (is(Some(token), "crate") || is(Some(token), "super"))
            && !(is(before(1), ":") && is(before(3), "super"))
        {
            for path in paths(&tokens[at..]) {
                let mut whole = here.to_vec();
                for step in path {
                    match step.as_str() {
                        "crate" => whole.clear(),
                        "super" => _ = whole.pop(),
                        _ => whole.push(step),
                    }
                }
                named.push(whole);
            }
        }
    }
}

/// The same for the files of the module `here`, which are `place` with `.rs`, and those in that folder.
fn add_named_below(place: &Path, here: &[String], named: &mut Vec<Vec<String>>) {
    for file in [place.with_extension("rs"), place.join("mod.rs")] {
        if file.is_file() {
            add_named(&tokens_of(&file), here, named);
        }
    }
    for child in children(place) {
        add_named_below(&place.join(&child), &[here, &[child]].concat(), named);
    }
}

fn children(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let names = entries.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    names.filter(|name| !["bin", "lib", "main", "mod", "tests"].contains(&name.as_str())).collect()
}

impl<'a> Parent<'a> {
    fn new(file: &Path, path: &'a [&'a str]) -> Self {
        let (children, tokens) = (children(file.parent().unwrap()), tokens_of(file));
        let mut owners: BTreeMap<_, _> =
            children.iter().map(|child| (child.clone(), child.clone())).collect();
        for at in (1..tokens.len()).filter(|&at| is(tokens.get(at - 1), "use")) {
            for path in paths(&tokens[at..]) {
                let mut steps = path.iter().skip_while(|step| *step == "self" || *step == "crate");
                if let Some(child) = steps.next().filter(|first| children.contains(*first)) {
                    owners.entry(path[path.len() - 1].clone()).or_insert(child.clone());
                }
            }
        }
        Self { path, owners }
    }

    fn imports(&self, folder: &Path) -> Imports {
        let of = |child: String| {
            let here: Vec<_> = self.path.iter().map(|step| (*step).to_owned()).collect();
            let mut named = Vec::new();
            add_named_below(
                &folder.join(&child),
                &[&here, &[child.clone()][..]].concat(),
                &mut named,
            );
            let owner = |path: &Vec<String>| self.owners.get(path.strip_prefix(&*here)?.first()?);
            let others = named.iter().filter_map(owner).filter(|owner| **owner != child);
            (child.clone(), others.cloned().collect())
        };
        children(folder).into_iter().map(of).collect()
    }
}

/// The imports that are part of a circle, as `from -> to`.
fn in_circles(file: &Path, path: &[&str]) -> Vec<String> {
    let imports = Parent::new(file, path).imports(file.parent().unwrap());
    let leads = |from: &String, to: &String| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            next.extend(imports[module].iter().filter(|other| seen.insert(*other)));
        }
        seen.contains(to)
    };
    let all = imports.iter().flat_map(|(from, others)| others.iter().map(move |to| (from, to)));
    all.filter(|(from, to)| leads(to, from)).map(|(from, to)| format!("{from} -> {to}")).collect()
}

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn no_published_crate_has_a_circle() {
    let crates = "bench capi cli diff macros macros/list mpi mpi/preload runtime/standalone profile report runtime runtime/core runtime/interpose \
        runtime/os runtime/stacks";
    let circles = crates.split_whitespace().flat_map(|name| {
        let imports = in_circles(&checkout().join(name).join("src/lib.rs"), &[]);
        imports.into_iter().map(move |import| format!("{name}: {import}"))
    });
    assert_eq!(circles.collect::<Vec<_>>(), [""; 0]);
    assert_eq!(in_circles(&checkout().join("cli/src/cargo/main.rs"), &[]), [""; 0]);
}

#[test]
fn the_services_have_no_circle() {
    assert_eq!(in_circles(&checkout().join("runtime/src/services/mod.rs"), &["services"]), [""; 0]);
}

#[test]
fn a_circle_is_found_through_braces_folders_and_exports_but_not_through_tests() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; mod d; pub use c::Thing;"),
        ("a.rs", "use crate::{d::x, b::{self, y}};"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "fn f(thing: super::super::Thing) {}"),
        ("c.rs", "fn f() { vec![super::a::z()]; }"),
        ("d.rs", "// crate::a\n#[cfg(test)] mod tests { use crate::a; }"),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
    }
    assert_eq!(in_circles(&folder.path().join("lib.rs"), &[]), ["a -> b", "b -> c", "c -> a"]);
}
