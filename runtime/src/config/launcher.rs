//! Which rank of which job this process is, as its launcher tells before `MPI_Init`.

use timed_state_profile::{Build, Process};

use crate::{clock, sys};

struct Launcher {
    rank: &'static str,
    size: Option<&'static str>,
    job: &'static [&'static str],
}

/// MPI launchers come before the batch systems inside which they run.
const LAUNCHERS: [Launcher; 6] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: Some("OMPI_COMM_WORLD_SIZE"),
        job: &["PMIX_NAMESPACE"],
    },
    Launcher { rank: "PMI_RANK", size: Some("PMI_SIZE"), job: &[] },
    Launcher { rank: "PMIX_RANK", size: None, job: &["PMIX_NAMESPACE"] },
    Launcher { rank: "PALS_RANKID", size: None, job: &["PALS_APID"] },
    Launcher { rank: "FLUX_TASK_RANK", size: Some("FLUX_JOB_SIZE"), job: &["FLUX_JOB_ID"] },
    Launcher {
        rank: "SLURM_PROCID",
        size: Some("SLURM_STEP_NUM_TASKS"),
        job: &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    },
];

pub(crate) fn this_process() -> Process {
    let mut placed = placement(|name| std::env::var(name).ok());
    if placed.job.is_empty() && std::env::var_os("PMI_RANK").is_some() {
        placed.job = hydra_job().or_else(|| std::env::var("SLURM_JOB_ID").ok()).unwrap_or_default();
    }
    Process {
        host: sys::host_name(),
        pid: std::process::id(),
        parent_pid: sys::parent_id(),
        command: command(),
        started_unix_ns: clock::unix_ns(),
        build: if cfg!(debug_assertions) { Build::Debug } else { Build::Release },
        ..placed
    }
}

pub(crate) fn rank() -> u32 {
    placement(|name| std::env::var(name).ok()).rank
}

/// It is empty until the standard library's constructor has run.
pub(crate) fn command() -> Vec<String> {
    std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

/// The job's number in the batch system, if there is one.
pub(super) fn batch_job() -> Option<String> {
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"]
        .iter()
        .find_map(|name| std::env::var(name).ok())
}

/// Hydra names no job, but the proxy that it starts on each host is told the same control port. The
/// proxy is our parent, or a few wrapper scripts further up.
fn hydra_job() -> Option<String> {
    let parent = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    std::iter::successors(Some(sys::parent_id()), parent).take(4).find_map(|pid| {
        let command = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let after = |flag| command.split('\0').skip_while(|argument| *argument != flag).nth(1);
        Some(format!("hydra {} {}", after("--control-port")?, after("--pgid").unwrap_or("0")))
    })
}

/// The rank, size and job.
fn placement(variable: impl Fn(&str) -> Option<String>) -> Process {
    let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
    let Some(rank) = LAUNCHERS.iter().find_map(|launcher| number(launcher.rank)) else {
        return Process { size: Some(1), ..Process::default() };
    };
    // `srun` sets a PMI's variables beside its own, and each set may lack something.
    let agreeing = || LAUNCHERS.iter().filter(|launcher| number(launcher.rank) == Some(rank));
    let size = agreeing().find_map(|launcher| number(launcher.size?)).filter(|&size| size > rank);
    let first_job = agreeing().next().map_or(&[][..], |launcher| launcher.job);
    let job: Vec<String> = first_job.iter().filter_map(|name| variable(name)).collect();
    Process { rank, size, job: job.join("."), ..Process::default() }
}

#[cfg(test)]
mod tests {
    use super::placement;

    fn place(variables: &str) -> (u32, Option<u32>, String) {
        let find = |name: &str| {
            variables
                .split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        let process = placement(find);
        (process.rank, process.size, process.job)
    }

    #[test]
    fn a_launcher_is_preferred_to_the_batch_system() {
        assert_eq!(place(""), (0, Some(1), String::new()));
        assert_eq!(
            place("PMI_RANK=3 PMI_SIZE=8 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"),
            (3, Some(8), String::new())
        );
        assert_eq!(
            place("PMIX_RANK=2 PMIX_NAMESPACE=n SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=4"),
            (2, Some(4), "n".into())
        );
        assert_eq!(
            place("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=7 SLURM_STEP_ID=0"),
            (1, Some(2), "7.0".into())
        );
        assert_eq!(place("PMI_RANK=x PALS_RANKID=5 PALS_APID=a"), (5, None, "a".into()));
    }
}
