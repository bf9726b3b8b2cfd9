//! Standing in for the compiler, for one crate of the workspace.
//!
//! If the rewritten crate does not compile, the functions with errors are left as they are, and it is tried again. In
//! the end the crate is compiled as it is. So an error that the user sees is always one of their own code.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Output};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use timed_state_report::units::counted;

use crate::arguments::Arguments;
use crate::compiler::{Compiler, Place, errors, escaped};
use crate::mirror::Mirror;
use crate::plan::Plan;
use crate::rewrite::{Source, Untouched};
use crate::tell;

const ATTEMPTS: usize = 4;
/// So many of the things that are left as they are get named on the terminal.
const NAMED: usize = 3;

/// A crate that is being rewritten.
struct Crate<'a> {
    plan: &'a Plan,
    /// By their real paths.
    sources: BTreeMap<PathBuf, Source>,
    root: PathBuf,
    /// The compiler's folder.
    here: PathBuf,
    is_program: bool,
}

pub(crate) fn run(wrapper: &Path, mut words: Vec<OsString>) -> Result<ExitCode> {
    let program = words.drain(..1.min(words.len())).next().context("Cargo names the compiler")?;
    let compiler = Compiler { program, arguments: Arguments(words) };
    let (Some(name), Some(stem)) = (compiler.crate_name(), compiler.stem()) else {
        return Err(compiler.command().exec()).context("cannot run the compiler");
    };
    let plan = Plan::read(wrapper)?;
    // What runs during the build is not the program.
    let is_tool = name.starts_with("build_script_") || compiler.has_type("proc-macro");
    let mut failure = None;
    if !is_tool {
        match rewrite_and_compile(&compiler, plan, &stem, wrapper) {
            Ok(()) => return Ok(ExitCode::SUCCESS),
            Err(error) => failure = Some(error),
        }
    }
    let status = compiler.command().status().context("cannot run the compiler")?;
    if let Some(reason) = failure.filter(|_| status.success()) {
        tell(format_args!("warning: the crate {name} is not timed, because {reason:#}"));
    }
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

fn rewrite_and_compile(
    compiler: &Compiler,
    mut plan: Plan,
    stem: &Path,
    wrapper: &Path,
) -> Result<()> {
    let aborts = compiler.arguments.settings("-C", "panic=") == ["abort"];
    if aborts {
        // The first build has fetched all that this one needs.
        plan.runtime = plan.package.aborting().build(plan.runtime.mpi.is_some(), true)?;
    }
    let at = compiler.root().context("its root is not known")?;
    let files = compiler
        .files(&stem.with_extension("timed-state-files"))?
        .context("its files are not known")?;
    let mut rewritten = Crate::read(compiler, &plan, Path::new(&compiler.arguments.0[at]), &files)?;
    // Such a library may be a part of a program that cannot have the standard library, which the runtime needs.
    let is_bare = aborts && fs::read_to_string(&rewritten.root)?.contains("no_std");
    anyhow::ensure!(
        !(is_bare && has_panic_handler(&rewritten.here)),
        "the workspace has a panic handler of its own"
    );
    let paths = rewritten.sources.keys().map(PathBuf::as_path);
    let mirror = Mirror::new(stem.with_extension("timed-state-mirror"), &rewritten.here, paths)?;
    let in_mirror = rewritten.compiler(compiler, at, &mirror)?;
    for attempt in 1.. {
        rewritten.write(&mirror)?;
        let Output { status, stdout, stderr } =
            in_mirror.command().current_dir(mirror.here()).output()?;
        let messages = mirror.with_real_paths(&String::from_utf8_lossy(&stderr), str::to_owned);
        if status.success() {
            let ours = [Plan::file(wrapper), plan.runtime.main.clone()];
            mend_dependencies(&stem.with_extension("d"), &mirror, &ours)?;
            io::stdout().write_all(&stdout)?;
            io::stderr().write_all(messages.as_bytes())?;
            break;
        }
        let errors = errors(&messages);
        let gave_up =
            errors.iter().filter(|(message, places)| rewritten.give_up(message, places)).count();
        if gave_up == 0 || attempt == ATTEMPTS {
            bail!(
                "it does not compile once it is rewritten: {}",
                errors.first().map_or(&messages, |(first, _)| first)
            );
        }
    }
    rewritten.tell_untouched(compiler, &stem.with_extension("not-timed.txt"))
}

fn has_panic_handler(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    !folder.join("CACHEDIR.TAG").exists()
        && entries.any(|entry| match (entry.path(), entry.file_type()) {
            (path, Ok(kind)) if kind.is_dir() => has_panic_handler(&path),
            (path, _) if path.extension().is_some_and(|it| it == "rs") => {
                fs::read_to_string(path).is_ok_and(|text| text.contains("panic_handler"))
            }
            _ => false,
        })
}

/// Has Cargo watch the user's files and not the mirror's, and also `ours`.
fn mend_dependencies(list: &Path, mirror: &Mirror, ours: &[PathBuf]) -> Result<()> {
    let text = mirror.with_real_paths(&fs::read_to_string(list)?, escaped);
    let ours: String =
        ours.iter().map(|path| format!(" {}", escaped(&path.to_string_lossy()))).collect();
    Ok(fs::write(list, text.replacen('\n', &(ours + "\n"), 1))?)
}

impl<'a> Crate<'a> {
    fn read(compiler: &Compiler, plan: &'a Plan, root: &Path, files: &[PathBuf]) -> Result<Self> {
        let (here, mut sources) = (env::current_dir()?, BTreeMap::new());
        for file in files
            .iter()
            .filter(|&file| file == root || file.extension().is_some_and(|it| it == "rs"))
        {
            let Ok(text) = fs::read_to_string(file) else { continue };
            let mut source = Source::parse(&text).unwrap_or_else(|| Source::unparsed(text));
            // The compiler would not look for such a file in the mirror.
            if file.is_absolute() != root.is_absolute() {
                source.leave("a file that is named by its whole path");
            }
            // Other functions there may take the allocator's lock too.
            if source.has_allocator() && file != root {
                source.leave("a file that has an allocator");
            }
            sources.insert(fs::canonicalize(file)?, source);
        }
        let root = fs::canonicalize(root)?;
        let embedded: Vec<_> =
            sources.values().flat_map(|source| source.embedded.clone()).collect();
        for (path, source) in sources
            .iter_mut()
            .filter(|(path, _)| embedded.iter().any(|end| path.ends_with(end) && !end.is_empty()))
        {
            anyhow::ensure!(*path != root, "it reads its own source");
            source.leave("a file that the program also reads as text");
        }
        let arguments = &compiler.arguments;
        let is_program = compiler.has_type("bin") || arguments.values("--crate-type").is_empty();
        Ok(Self { plan, sources, root, here, is_program })
    }

    /// The MPI wrappers, if the crate is to be linked to them.
    fn mpi(&self) -> Option<&Path> {
        let uses_mpi =
            env::var("CARGO_PKG_NAME").is_ok_and(|name| self.plan.using_mpi.contains(&name));
        self.plan.runtime.mpi.as_deref().filter(|_| uses_mpi && self.is_program)
    }

    fn write(&self, mirror: &Mirror) -> Result<()> {
        let mut ending = "\n#[allow(unused_extern_crates)] extern crate __timed_state;".to_owned();
        if self.mpi().is_some() {
            ending += " #[allow(unused_extern_crates)] extern crate __timed_state_mpi;";
        }
        if self.is_program {
            ending += &format!(
                " __timed_state::__private::everywhere::whole_program!({:?});",
                self.plan.runs
            );
        }
        for (path, source) in &self.sources {
            mirror.write(
                path,
                &(source.rewritten() + if *path == self.root { &ending } else { "" }),
            )?;
        }
        Ok(())
    }

    /// The compilation of the mirror. `at` is the place of the root among the arguments.
    fn compiler(&self, original: &Compiler, at: usize, mirror: &Mirror) -> Result<Compiler> {
        let mut compiler = original.clone();
        let arguments = &mut compiler.arguments;
        if Path::new(&arguments.0[at]).is_absolute() {
            arguments.0[at] = mirror.of(&self.root).into();
        }
        // Whatever depends on this crate looks for the runtime there too, even rustdoc.
        for folder in arguments.settings("-L", "dependency=") {
            for library in &self.plan.runtime.all {
                let link = Path::new(folder).join(library.file_name().unwrap_or_default());
                if fs::read_link(&link).is_ok_and(|old| old != *library) {
                    _ = fs::remove_file(&link);
                }
                // Another wrapper may have made it.
                _ = symlink(library, link);
            }
        }
        if arguments.settings("-C", "debuginfo=").iter().all(|level| ["0", "none"].contains(level))
        {
            arguments.0.push("-Cdebuginfo=line-tables-only".into());
        }
        arguments.remove("-C", "strip=");
        // A denied lint is no reason to have no profile.
        if arguments.values("--cap-lints").is_empty() {
            arguments.0.push("--cap-lints=warn".into());
        }
        let joined = |start: &str, path: &Path, end: &str| {
            [start.as_ref(), path.as_os_str(), end.as_ref()].join("".as_ref())
        };
        arguments.0.push(joined("--remap-path-prefix=", mirror.root(), "=/"));
        arguments.0.push(joined("--extern=__timed_state=", &self.plan.runtime.main, ""));
        arguments
            .0
            .extend(self.mpi().map(|wrappers| joined("--extern=__timed_state_mpi=", wrappers, "")));
        Ok(compiler)
    }

    /// Leaves the functions at `places` as they are. Returns whether there are any.
    fn give_up(&mut self, message: &str, places: &[Place]) -> bool {
        let mut has_any = false;
        for Place { file, line } in places {
            let Some(source) =
                fs::canonicalize(file).ok().and_then(|file| self.sources.get_mut(&file))
            else {
                continue;
            };
            for function in
                source.functions.extract_if(.., |function| function.lines.contains(line))
            {
                let what =
                    format!("the function {}, which would not compile ({message})", function.name);
                source.untouched.push(Untouched { line: *function.lines.start(), what });
                has_any = true;
            }
        }
        has_any
    }

    /// Names what has been left as it is. If that is much, the whole of it goes to `file`.
    fn tell_untouched(&self, compiler: &Compiler, file: &Path) -> Result<()> {
        let short =
            |path: &'_ Path| path.strip_prefix(&self.here).unwrap_or(path).display().to_string();
        let mut all = Vec::new();
        for (path, source) in &self.sources {
            all.extend(
                source
                    .untouched
                    .iter()
                    .map(|it| format!("{} at {}:{}", it.what, short(path), it.line)),
            );
        }
        let (name, more) =
            (compiler.crate_name().unwrap_or_default(), all.len().saturating_sub(NAMED));
        all.iter()
            .take(NAMED)
            .for_each(|untouched| tell(format_args!("not timed in {name}: {untouched}")));
        if more > 0 {
            fs::write(file, all.join("\n") + "\n")?;
            tell(format_args!(
                "not timed in {name}: {}, which {} lists",
                counted(more as u64, "more place"),
                short(file)
            ));
        }
        Ok(())
    }
}
