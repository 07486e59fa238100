//! Writing `.npy` files that appear whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use bytemuck::Pod;
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use crate::input::checked_len;

/// A file in the making. Dropping it leaves whatever was at its path untouched.
pub struct Output {
    path: PathBuf,
    /// `path` with its links resolved, so that writing through a link keeps it.
    pub target: PathBuf,
    file: AtomicWriteFile,
}

impl Output {
    pub fn create<T: AutoSerialize>(path: &Path, shape: &[usize]) -> Result<Self> {
        let create = || -> Result<Self> {
            checked_len(shape)?;
            let target = resolve(path)?;
            let shape: Vec<_> = shape.iter().map(|&extent| extent as u64).collect();
            let options = WriteOptions::new_header_only().dtype(T::default_dtype()).shape(&shape);
            let file = options.writer(AtomicWriteFile::open(&target)?).write_header_only()?;
            Ok(Self { path: path.to_owned(), target, file })
        };
        create().with_context(|| cannot_write(path))
    }

    pub fn append<T: Pod>(&mut self, elements: &[T]) -> Result<()> {
        self.file.write_all(bytemuck::cast_slice(elements)).with_context(|| cannot_write(&self.path))
    }

    /// Waits for the disk, which is where a write can still fail.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().with_context(|| cannot_write(&self.path))
    }

    /// Moves the file to its path, in one step.
    pub fn commit(self) -> Result<()> {
        self.file.commit().with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Refuses a path that a rename would replace although a plain write would not.
fn resolve(path: &Path) -> Result<PathBuf> {
    if path.is_symlink() || path.try_exists()? {
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        return Ok(path.canonicalize()?);
    }
    ensure!(!path.to_string_lossy().ends_with(std::path::is_separator), "there is no such directory");
    let path = std::path::absolute(path)?;
    let (directory, name) = path.parent().zip(path.file_name()).context("it does not name a file")?;
    Ok(directory.canonicalize()?.join(name))
}
