//! The functions that the workspace's list has compiled as `calls_only`.
//!
//! Cargo runs the compiler in the root of the workspace, so the list is in the current folder.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{env, fs};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use timed_state_list::{lines, Entry, Line, Outline, FILE_NAME};

/// It is read once for each crate, since each has a process of the compiler to itself.
static LIST: LazyLock<Option<Mutex<List>>> = LazyLock::new(|| List::read().map(Mutex::new));

struct List {
    root: PathBuf,
    lines: Vec<Line>,
    /// Of the files that have been needed, or the reason why one has none.
    outlines: HashMap<PathBuf, Result<Outline, String>>,
}

impl List {
    /// Also says what is wrong with the lines for this crate. A warning of the compiler's could be denied, and so
    /// break a build that would otherwise only be slower.
    fn read() -> Option<Self> {
        let text = fs::read_to_string(FILE_NAME).unwrap_or_else(|error| {
            if error.kind() != ErrorKind::NotFound {
                eprintln!("warning: {FILE_NAME} is ignored: {error}; save it as UTF-8");
            }
            String::new()
        });
        let path = fs::canonicalize(FILE_NAME).ok()?;
        let mut list =
            Self { root: path.parent()?.to_owned(), lines: lines(&text), outlines: HashMap::new() };
        let package =
            env::var_os("CARGO_MANIFEST_DIR").and_then(|folder| fs::canonicalize(folder).ok());
        for line in list.lines.clone() {
            let file = line.entry.as_ref().map(|entry| list.root.join(&entry.file));
            let is_of_another = file
                .zip(package.as_ref())
                .is_some_and(|(file, own)| file.exists() && !file.starts_with(own));
            if !is_of_another {
                line.mistake(|file| list.outline(file))
                    .inspect(|mistake| eprintln!("warning: {mistake}"));
            }
        }
        Some(list)
    }

    fn outline(&mut self, file: &Path) -> Result<&Outline, &str> {
        let read = || Outline::read(&self.root.join(file));
        self.outlines.entry(file.to_owned()).or_insert_with(read).as_ref().map_err(String::as_str)
    }

    fn has(&mut self, keyword: Span, name: &str) -> Option<bool> {
        let keyword = keyword.unwrap();
        let file = keyword.local_file()?;
        let file = Entry::new(file.strip_prefix(&self.root).unwrap_or(&file), "").file;
        let entries = self.lines.iter().filter_map(|line| line.entry.as_ref());
        let names: Vec<_> =
            entries.filter(|it| it.file == file).map(|it| it.function.clone()).collect();
        names.first()?;
        let mut here = self.outline(&file).ok()?.at(keyword.line() as u32);
        Some(here.any(|it| it.name == name && names.iter().any(|listed| it.is_called(listed))))
    }
}

/// Whether the list has the function `name`, whose `fn` is at `keyword`.
pub(crate) fn has(keyword: Span, name: &str) -> bool {
    let in_list =
        |list: &Mutex<List>| list.lock().unwrap_or_else(PoisonError::into_inner).has(keyword, name);
    LIST.as_ref().and_then(in_list).unwrap_or(false)
}

/// An item that has Cargo build the crate anew when the list changes, if there is a list.
pub(crate) fn dependency(private: &TokenStream) -> TokenStream {
    let root =
        LIST.as_ref().map(|list| list.lock().unwrap_or_else(PoisonError::into_inner).root.clone());
    let path = root.and_then(|root| root.join(FILE_NAME).into_os_string().into_string().ok());
    path.map(|path| quote!(const _: &[u8] = #private::include_bytes!(#path);)).unwrap_or_default()
}
