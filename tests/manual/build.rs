//! Writes an item for each page, with the page as its documentation, so that no new page is forgotten.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut pages = vec![root.join("README.md")];
    for folder in ["docs", "docs/guides", "docs/reference"].map(|folder| root.join(folder)) {
        println!("cargo:rerun-if-changed={}", folder.display());
        pages.extend(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    let item = |(number, page): (usize, &PathBuf)| {
        format!("#[doc = include_str!({page:?})]\npub struct Page{number};\n")
    };
    let items: String = pages.iter().enumerate().map(item).collect();
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("pages.rs"), items).unwrap();
}
