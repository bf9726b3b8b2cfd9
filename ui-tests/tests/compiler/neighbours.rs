//! Living beside whatever else a user's project has: other crates, lints, tools and hosts.

use std::path::Path;
use std::process::Command;

use crate::fresh_crate::{UserCrate, run, scratch};

const PLAIN: &str = r#"
timed_state::declare_states! { enum Comm { Halo } }

#[timed_state::timed_state]
fn main() {
    timed_state::timed!(Comm::Halo, timed_state::timed!("block", timed_state::count!("flops", 1)));
}
"#;

#[test]
#[ignore = "needs the registry and Clippy"]
fn a_crate_of_the_user_s_may_be_called_core() {
    let user = UserCrate::new("beside-core", PLAIN, 2024, &[])
        .with("Cargo.toml", "core = { path = \"core\" }\n")
        .with("core/Cargo.toml", "[package]\nname = \"core\"\nedition = \"2024\"\n")
        .with("core/src/lib.rs", "");
    assert_eq!(user.cargo(&["check", "--quiet"]).1, "");
}

#[test]
#[ignore = "needs the registry and Clippy"]
fn a_project_may_need_a_recent_inventory() {
    let user = UserCrate::new("beside-inventory", PLAIN, 2024, &[]);
    assert_eq!(user.with("Cargo.toml", "inventory = \"0.3.27\"\n").warnings(), "");
}

#[test]
#[ignore = "needs the registry and Clippy"]
fn groups_of_lints_may_be_forbidden_as_the_manual_says() {
    for (name, lints) in [
        ("forbids-future", "#![forbid(future_incompatible, unused, unsafe_code)]"),
        (
            "forbids-warnings",
            "#![allow(forbidden_lint_groups)]\n#![forbid(warnings, nonstandard_style)]",
        ),
    ] {
        let user = UserCrate::new(name, &format!("{lints}{PLAIN}"), 2024, &[]);
        assert_eq!(user.cargo(&["check", "--quiet"]).1, "");
    }
}

#[test]
#[ignore = "needs the registry"]
fn async_functions_nest_as_deeply_as_the_manual_says() {
    let nested = |levels: u32| {
        let level = |at: u32| {
            format!("#[timed_state::timed_state] async fn f{at}() {{ f{}().await }}\n", at - 1)
        };
        let functions: String = (1..=levels).map(level).collect();
        format!(
            "async fn f0() {{}}\n{functions}fn spawn(_: impl Future + Send) {{}}\nfn main() {{ spawn(f{levels}()) }}"
        )
    };
    for (name, source) in [
        ("nests-25", nested(25)),
        ("nests-50", format!("#![recursion_limit = \"256\"]\n{}", nested(50))),
    ] {
        assert_eq!(UserCrate::new(name, &source, 2024, &[]).cargo(&["check", "--quiet"]).1, "");
    }
}

#[test]
#[ignore = "needs the registry"]
fn output_that_off_has_compiled_away_gets_one_line() {
    let user = UserCrate::new("asked-off", PLAIN, 2024, &["off"]);
    let stderr =
        |report| run(user.command(&["run", "--quiet"]).env("TIMED_STATE_REPORT", report)).1;
    let asked = stderr("tree");
    assert!(asked.lines().count() == 1 && asked.contains("the feature `off`"), "{asked}");
    assert_eq!(stderr("no"), "");
}

#[test]
#[ignore = "needs the registry"]
fn another_criterion_gets_a_message_that_names_the_version_and_the_way_out() {
    let source = "use timed_state_bench::CriterionExt;\n\
        fn main() { criterion::Criterion::default().bench_function(\"f\", |b| b.iter_timed(\"f\", || ())); }";
    let bench = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench");
    let dependencies = format!(
        "timed-state-bench = {{ path = {bench:?}, features = [\"criterion\"] }}\n\
         criterion = {{ version = \"0.5\", default-features = false }}\n"
    );
    let user = UserCrate::new("old-criterion", source, 2024, &[]).with("Cargo.toml", &dependencies);
    let errors =
        String::from_utf8(user.command(&["check", "--quiet"]).output().unwrap().stderr).unwrap();
    assert!(
        errors.contains("works with criterion 0.8") && errors.contains("with any version"),
        "{errors}"
    );
}

const PLUG_IN: &str = r#"
#[timed_state::timed_state]
#[unsafe(no_mangle)]
pub extern "C" fn assemble() {}
"#;

/// With `scan` it only loads the plug-in and unloads it. Otherwise its library calls it from a destructor.
const HOST: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
#ifdef LIBRARY
void (*farewell)(void);
__attribute__((destructor)) static void leave(void) { if (farewell) farewell(); }
#else
extern void (*farewell)(void);
int main(int count, char **words) {
    void *plug_in = dlopen(words[1], RTLD_NOW);
    if (count > 2) dlclose(plug_in); else farewell = dlsym(plug_in, "assemble");
    usleep(200000);
    puts("ok");
}
#endif
"#;

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[ignore = "needs the registry and a C compiler"]
fn a_plug_in_may_be_unloaded_unused_or_first_called_from_a_destructor() {
    let user = UserCrate::new("plug-in", "fn main() {}", 2024, &[])
        .with("Cargo.toml", "[lib]\ncrate-type = [\"cdylib\"]\n")
        .with("src/lib.rs", PLUG_IN)
        .with("host.c", HOST);
    user.cargo(&["build", "--quiet", "--lib"]);
    let folder = scratch().join("plug-in");
    let compile = |flags: &str| run(Command::new("cc").args(flags.split(' ')).current_dir(&folder));
    compile("-DLIBRARY -shared -fPIC host.c -o libhost.so");
    compile("host.c ./libhost.so -ldl -o host");
    let host = |arguments: &[&str]| {
        let mut host = Command::new(folder.join("host"));
        host.current_dir(&folder).arg(scratch().join("target/debug/libplug_in.so")).args(arguments);
        let variables =
            [("REPORT", "flat"), ("DIR", "run"), ("CHECKPOINT", "1ms"), ("BUDGET", "1%")];
        run(host.envs(variables.map(|(name, value)| (format!("TIMED_STATE_{name}"), value))))
    };
    assert_eq!(host(&["scan"]), ("ok\n".to_owned(), String::new()));
    let (_, report) = host(&[]);
    assert!(
        report.lines().any(|row| row.split_whitespace().take(2).eq(["assemble", "1"])),
        "{report}"
    );
}
