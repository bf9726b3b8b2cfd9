//! Which rank of which job this process is, as its launcher tells before `MPI_Init`.
//!
//! Launchers nest, as when `mpiexec` runs in a batch script that was submitted from an interactive step. A process
//! inherits the variables of all of them, and only the innermost describes it. So they are asked from the inside
//! out: MPI's own launchers, then any other that speaks PMI, then the batch systems.

use std::fs;

/// The folder for saved runs, unless the user names another.
pub const DEFAULT_FOLDER: &str = "timed-state-runs";
/// The variable in which `timed-state run` gives the whole path of that folder. Like the next, it is no setting.
pub const RUN_FOLDER_VARIABLE: &str = "_TIMED_STATE_RUN_FOLDER";
/// The variable in which `timed-state run` gives its process id, which becomes the program's.
pub const RUN_PROCESS_VARIABLE: &str = "_TIMED_STATE_RUN_PROCESS";
/// `cargo timed-state` sets this for tests and benchmarks, so that the programs which those start print no report.
pub const CARGO_TEST_VARIABLE: &str = "_TIMED_STATE_CARGO_TEST";

/// A process's place in a parallel job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Its rank, from 0.
    pub rank: u32,
    /// The number of ranks, if the launcher tells it.
    pub size: Option<u32>,
    /// Text that all ranks of this launch share and other launches do not, or empty.
    pub job: String,
}

/// What a process can find out about how it was started.
trait Surroundings {
    fn variable(&self, name: &str) -> Option<String>;
    /// The command lines of its parent, its parent's parent and so on, as far as they can be seen.
    fn ancestors(&self) -> impl Iterator<Item = Vec<String>>;
    fn has_terminal(&self) -> bool;
    fn pid(&self) -> u32;

    fn number(&self, name: &str) -> Option<u32> {
        self.variable(name)?.trim().parse().ok()
    }
}

struct ThisProcess;

impl Surroundings for ThisProcess {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    fn ancestors(&self) -> impl Iterator<Item = Vec<String>> {
        let parent = |pid: &u32| {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
        };
        std::iter::successors(parent(&self.pid()), parent).map_while(|pid| {
            let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
            Some(String::from_utf8_lossy(&line).split('\0').map(str::to_owned).collect())
        })
    }

    fn has_terminal(&self) -> bool {
        fs::File::open("/dev/tty").is_ok()
    }

    fn pid(&self) -> u32 {
        std::process::id()
    }
}

impl Launch {
    /// The place of the calling process.
    #[must_use]
    pub fn of_this_process() -> Self {
        Self::find(&ThisProcess)
    }

    /// The number that the batch system gave to the job of the calling process.
    #[must_use]
    pub fn batch_job() -> Option<String> {
        batch_job(&ThisProcess)
    }

    fn find(around: &impl Surroundings) -> Self {
        let by_itself = || Self { rank: 0, size: Some(1), job: String::new() };
        let mut launch = open_mpi(around)
            .or_else(|| hydra(around))
            .or_else(|| told_by(around, "PALS_RANKID", "PMI_SIZE", "PALS_APID"))
            .or_else(|| told_by(around, "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"))
            .or_else(|| pmi(around))
            .or_else(|| slurm_step(around))
            .unwrap_or_else(by_itself);
        if launch.job.is_empty() {
            let step = slurm_step(around).map(|step| step.job);
            launch.job = step.or_else(|| batch_job(around)).unwrap_or_default();
        }
        launch
    }
}

fn batch_job(around: &impl Surroundings) -> Option<String> {
    let names = ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"];
    names.iter().find_map(|name| around.variable(name))
}

/// The launch that the variables with these names describe.
fn told_by(around: &impl Surroundings, rank: &str, size: &str, job: &str) -> Option<Launch> {
    let rank = around.number(rank)?;
    Some(Launch {
        rank,
        size: around.number(size).filter(|&size| size > rank),
        job: around.variable(job).unwrap_or_default(),
    })
}

fn open_mpi(around: &impl Surroundings) -> Option<Launch> {
    told_by(around, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE")
}

/// Only Intel's Hydra names its jobs. MPICH's starts a proxy on each host, and tells all of them the same control port.
fn hydra(around: &impl Surroundings) -> Option<Launch> {
    around.variable("MPI_LOCALRANKID")?;
    let mut launch = told_by(around, "PMI_RANK", "PMI_SIZE", "I_MPI_HYDRA_UUID")?;
    let job_of_proxy = |line: Vec<String>| {
        let after = |flag| line.iter().skip_while(|word| *word != flag).nth(1).map(String::as_str);
        Some(format!("hydra {} {}", after("--control-port")?, after("--pgid").unwrap_or("0")))
    };
    if launch.job.is_empty() {
        launch.job = around.ancestors().find_map(job_of_proxy).unwrap_or_default();
    }
    Some(launch)
}

/// Where Slurm has set these variables, they may be left over from an outer step. Its own are read instead.
fn pmi(around: &impl Surroundings) -> Option<Launch> {
    let is_from_slurm = |launch: &Launch| {
        let is_step = launch.job.split_once('.').is_some_and(|(job, step)| {
            [job, step].iter().all(|number| number.parse::<u32>().is_ok())
        });
        around.variable("SLURM_STEP_ID").is_some()
            && (is_step || launch.job.starts_with("slurm.pmix."))
    };
    [("PMI_RANK", "PMI_SIZE", "PMI_JOBID"), ("PMIX_RANK", "PMIX_SIZE", "PMIX_NAMESPACE")]
        .into_iter()
        .filter_map(|(rank, size, job)| told_by(around, rank, size, job))
        .find(|launch| !is_from_slurm(launch))
}

/// A task of `srun`. A batch script and an interactive shell have the variables of a task too, but the programs in them
/// run by themselves.
fn slurm_step(around: &impl Surroundings) -> Option<Launch> {
    let launch = told_by(around, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID")?;
    let step = around.variable("SLURM_STEP_ID");
    let names_no_step = step.is_none() && launch.size.is_none() && launch.rank == 0;
    // `sbatch` hands on the variables of the step that it is called from. Only the title of Slurm's daemon, such as
    // `slurmstepd: [7.batch]`, then shows that this is no step.
    let daemon =
        || around.ancestors().map(|line| line.concat()).find(|it| it.starts_with("slurmstepd:"));
    if names_no_step || daemon().is_some_and(|title| title.contains(".batch]")) {
        return None;
    }
    let job = step.map_or_else(|| launch.job.clone(), |step| format!("{}.{step}", launch.job));
    let is_typed_in_shell = around.variable("SLURM_PTY_PORT").is_some()
        && around.number("SLURM_TASK_PID") != Some(around.pid())
        && around.has_terminal();
    Some(if is_typed_in_shell {
        // The name stays, since MPI may yet say that this is rank 0 of the step, behind a wrapper script.
        Launch { rank: 0, size: Some(1), job }
    } else {
        Launch { job, ..launch }
    })
}

#[cfg(test)]
mod tests {
    use super::{Launch, Surroundings};

    /// Variables, and after each ` < ` the command line of an ancestor.
    struct Described(&'static str);

    impl Surroundings for Described {
        fn variable(&self, name: &str) -> Option<String> {
            let value = |pair: &str| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned());
            self.0.split_whitespace().find_map(value)
        }

        fn ancestors(&self) -> impl Iterator<Item = Vec<String>> {
            self.0.split(" < ").skip(1).map(|line| line.split(' ').map(str::to_owned).collect())
        }

        fn has_terminal(&self) -> bool {
            self.variable("TERMINAL").is_some()
        }

        fn pid(&self) -> u32 {
            100
        }
    }

    #[track_caller]
    fn check(surroundings: &'static str, rank: u32, size: Option<u32>, job: &str) {
        let launch = Launch::find(&Described(surroundings));
        assert_eq!((launch.rank, launch.size, &*launch.job), (rank, size, job));
    }

    macro_rules! in_step {
        ($more:literal) => {
            concat!("SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4 ", $more)
        };
    }

    #[test]
    fn a_program_without_a_launcher_is_a_whole_job() {
        check("", 0, Some(1), "");
        check("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4", 0, Some(1), "7");
        check(in_step!("PMI_RANK=1 PMI_JOBID=6.2 < sh < slurmstepd: [7.batch]"), 0, Some(1), "7");
        check(in_step!("SLURM_PTY_PORT=9 SLURM_TASK_PID=99 TERMINAL=1"), 0, Some(1), "7.2");
    }

    #[test]
    fn a_task_of_srun_is_named_by_its_step_whatever_pmi_says() {
        check(in_step!("< slurmstepd: [7.2]"), 1, Some(4), "7.2");
        check(in_step!("PMI_RANK=0 PMI_SIZE=2 PMI_JOBID=7.0"), 1, Some(4), "7.2");
        check(in_step!("PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.2"), 1, Some(4), "7.2");
        check(in_step!("SLURM_PTY_PORT=9 SLURM_TASK_PID=100 TERMINAL=1"), 1, Some(4), "7.2");
        check(in_step!("SLURM_PTY_PORT=9 SLURM_TASK_PID=99"), 1, Some(4), "7.2");
    }

    #[test]
    fn the_innermost_launcher_counts() {
        check(in_step!("OMPI_COMM_WORLD_RANK=3 PMIX_NAMESPACE=n"), 3, None, "n");
        check(in_step!("PMI_RANK=3 PMI_SIZE=8"), 3, Some(8), "7.2");
        check(in_step!("MPI_LOCALRANKID=0 PMI_RANK=3 I_MPI_HYDRA_UUID=u"), 3, None, "u");
        check(
            in_step!("MPI_LOCALRANKID=0 PMI_RANK=3 PMI_JOBID=7.0 < sh < proxy --control-port a:1"),
            3,
            None,
            "hydra a:1 0",
        );
        check("PMI_RANK=5 PMI_SIZE=6 PALS_RANKID=5 PALS_APID=a", 5, Some(6), "a");
        check("PMI_RANK=1 FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2 FLUX_JOB_ID=f", 1, Some(2), "f");
    }

    #[test]
    fn values_that_cannot_be_true_are_passed_over() {
        check("PMI_RANK=x", 0, Some(1), "");
        check("PMI_RANK=3 PMI_SIZE=2", 3, None, "");
    }
}
