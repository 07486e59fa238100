//! Tries the command line as it is distributed.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::Project;
use crate::platform::Platform;

/// It must invert a matrix in a root that has only the oldest glibc.
pub fn check(project: &Project, program: &Path) -> Result<()> {
    let (sh, outside) = (&project.sh, project.sh.create_temp_dir()?);
    let (outside, _there) = (outside.path(), sh.push_dir(outside.path()));
    sh.copy_file(program, "warpmat")?;
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2, 2)}";
    let bytes = |matrix: [f32; 4]| matrix.map(f32::to_le_bytes).concat();
    let header = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
    sh.write_file("A.npy", [header, bytes([0.0, 2.0, 4.0, 1.0])].concat())?;

    let runner = Platform::HOST.runner(project, &[outside])?;
    sh.cmd(&runner[0]).args(&runner[1..]).args(["./warpmat", "inverse", "A.npy", "-o", "Y.npy"]).run()?;
    let inverse = sh.read_binary_file("Y.npy")?;
    let values = inverse.as_rchunks::<4>().1.iter().map(|&bytes| f32::from_le_bytes(bytes));
    ensure!(values.collect::<Vec<_>>().ends_with(&[-0.125, 0.25, 0.5, 0.0]), "the inverse is wrong");
    Ok(())
}
