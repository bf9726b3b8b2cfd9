//! Finding the MPI that a program has loaded.

use std::ffi::CStr;
use std::fmt;

use crate::objects::{self, Object};

/// MPIs that agree on their handles and constants, so that one build of the wrappers serves them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    OpenMpi,
    /// That of MPICH, Intel MPI, MVAPICH and Cray's MPI.
    Mpich,
    /// The one that MPI 5 defines.
    Standard,
    Other,
}

impl Abi {
    /// The name of the folder in which `install.sh` puts the wrappers.
    pub fn folder(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
            Self::Standard => "standard",
            Self::Other => "other",
        }
    }

    /// `None` unless `object` is an MPI. Vendors rename their libraries, but not these symbols.
    pub fn of(object: &Object<'_>) -> Option<Self> {
        object.export(c"PMPI_Init")?;
        let name = object.soname().map_or(&[][..], CStr::to_bytes);
        Some(if name.starts_with(b"libmpi_abi") {
            Self::Standard
        } else if object.export(c"ompi_mpi_comm_world").is_some() {
            Self::OpenMpi
        } else if object.export(c"MPIR_Dup_fn").is_some() {
            Self::Mpich
        } else {
            Self::Other
        })
    }
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OpenMpi => "Open MPI",
            Self::Mpich => "MPICH",
            Self::Standard => "MPI's standard ABI",
            Self::Other => "an MPI that is compatible with neither Open MPI nor MPICH",
        })
    }
}

/// An MPI that is loaded.
pub struct Library {
    pub abi: Abi,
    pub path: String,
    /// The address of its `PMPI_Init`, which changes if it is unloaded and loaded again.
    pub init: usize,
}

/// The MPIs that are loaded as shared libraries.
pub fn loaded() -> Vec<Library> {
    let mut found = Vec::new();
    objects::each(|object| {
        let path = object.path().to_string_lossy();
        if let Some((abi, init)) = Abi::of(object).zip(object.export(c"PMPI_Init"))
            && !path.is_empty()
        {
            found.push(Library { abi, path: path.into_owned(), init });
        }
    });
    found
}

/// How the names begin of the libraries that MPIs are made of, and of those that they reach launchers and networks by.
const PARTS: [&str; 20] = [
    "libmpi",
    "libopen-pal",
    "libopen-rte",
    "libprrte",
    "mca_",
    "libmca_",
    "libpmi",
    "pmix_mca_",
    "libpals",
    "libslurm",
    "libmunge",
    "libhwloc",
    "libucp",
    "libucs",
    "libuct",
    "libucm",
    "libfabric",
    "libpsm",
    "libibverbs",
    "librdmacm",
];

/// Whether the files that `object` uses are MPI's, and not the program's.
pub(crate) fn is_part_of_mpi(object: &Object<'_>) -> bool {
    let name = object.path().to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    PARTS.iter().any(|part| name.starts_with(part.as_bytes()))
}
