//! Writing `.npy` files that appear whole and together, or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use npyz::{WriteOptions, WriterBuilder};
use tempfile::{Builder, TempPath};
use warpmat::untyped::ElementType;

use crate::input::checked_len;
use crate::number::Number;

const TEMPORARY_PREFIX: &str = ".warpmat-";

/// A file in the making. Dropping it leaves whatever was at its path untouched.
pub struct OutputFile {
    path: PathBuf,
    /// `path` with its links resolved, so that writing through a link keeps it.
    pub target: PathBuf,
    /// It has no name until it is whole, and then `temporary`.
    file: AtomicWriteFile,
    temporary: TempPath,
}

/// A whole file on the disk, beside its target.
pub struct Finished {
    path: PathBuf,
    target: PathBuf,
    temporary: TempPath,
}

impl OutputFile {
    pub fn create(path: &Path, element: ElementType, shape: &[usize]) -> Result<Self> {
        let create = || -> Result<Self> {
            checked_len(shape)?;
            let target = resolve(path)?;
            let open = |name: &Path| AtomicWriteFile::open(name);
            let (file, temporary) =
                Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder(&target), open)?.into_parts();
            inherit_access(&file, &target)?;
            let shape: Vec<_> = shape.iter().map(|&extent| extent as u64).collect();
            let dtype = Number::of(element).dtype.context("its type has no place in a .npy file")?;
            let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
            let file = options.writer(file).write_header_only()?;
            Ok(Self { path: path.to_owned(), target, file, temporary })
        };
        create().with_context(|| cannot_write(path))
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| cannot_write(&self.path))
    }

    /// Waits for the disk, which is where a write can still fail.
    pub fn finish(self) -> Result<Finished> {
        let Self { path, target, file, temporary } = self;
        file.commit().with_context(|| cannot_write(&path))?;
        Ok(Finished { path, target, temporary })
    }
}

/// Moves all the files to their paths, or else none.
///
/// Each sets its old file aside until the files after it are in place. The last has no need to, so
/// its path never lacks a file.
pub fn replace_all(mut files: impl ExactSizeIterator<Item = Finished>) -> Result<()> {
    let Some(Finished { path, target, temporary }) = files.next() else { return Ok(()) };
    let old = if files.len() > 0 { set_aside(&target).with_context(|| cannot_write(&path))? } else { None };
    let placed = temporary.persist(&target).map_err(io::Error::from).with_context(|| cannot_write(&path));
    let is_placed = placed.is_ok();
    let Err(error) = placed.and_then(|()| replace_all(files)) else {
        // This makes the new name outlast a power cut. It is too late to fail.
        let _ = File::open(folder(&target)).and_then(|folder| folder.sync_all());
        return Ok(());
    };
    let undone = match old {
        Some(old) => put_back(old, &target),
        None if is_placed => fs::remove_file(&target).map_err(Into::into),
        None => Ok(()),
    };
    undone.with_context(|| format!("{error:#}; and {} could not be restored", path.display()))?;
    Err(error)
}

/// Renames the file at `target`, if there is one. Whoever may do that may also replace it.
fn set_aside(target: &Path) -> io::Result<Option<TempPath>> {
    if !target.try_exists()? {
        return Ok(None);
    }
    let old = Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder(target))?.into_temp_path();
    fs::rename(target, &old).map(|()| Some(old))
}

fn put_back(old: TempPath, target: &Path) -> Result<()> {
    let old = old.keep()?;
    fs::rename(&old, target).with_context(|| format!("its old content is in {}", old.display()))
}

/// Gives `file` the permissions and the owner of the file that it will replace.
fn inherit_access(file: &File, target: &Path) -> io::Result<()> {
    let Ok(old) = target.metadata() else { return Ok(()) };
    file.set_permissions(old.permissions())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away.
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
    }
    Ok(())
}

fn folder(target: &Path) -> &Path {
    target.parent().expect("a resolved path names a file in a folder")
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Refuses a path that a rename would replace although a plain write would not.
fn resolve(path: &Path) -> Result<PathBuf> {
    ensure!(path.as_os_str() != "-", "standard output is not supported; for a file of that name, write ./-");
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whichever_file_cannot_be_replaced_none_is() -> Result<()> {
        for (blocked, others_exist) in (0..3).flat_map(|blocked| [(blocked, true), (blocked, false)]) {
            let folder = tempfile::tempdir()?;
            let paths = ["a", "b", "c"].map(|name| folder.path().join(name));
            let mut files = Vec::new();
            for (index, path) in paths.iter().enumerate() {
                files.push(OutputFile::create(path, ElementType::F32, &[0])?.finish()?);
                if index == blocked {
                    fs::create_dir(path)?;
                } else if others_exist {
                    fs::write(path, [index as u8])?;
                }
            }
            let error = replace_all(files.into_iter()).unwrap_err();
            assert_eq!(error.to_string(), cannot_write(&paths[blocked]));
            assert_eq!(fs::read_dir(&folder)?.count(), if others_exist { 3 } else { 1 });
            for index in (0..3).filter(|&index| others_exist && index != blocked) {
                assert_eq!(fs::read(&paths[index])?, [index as u8]);
            }
        }
        Ok(())
    }
}
