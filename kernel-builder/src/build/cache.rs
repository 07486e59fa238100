//! Keeps what is slow to make, under a hash of all that it was made from.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use borsh::{BorshDeserialize, BorshSerialize};
use xxhash_rust::xxh3::xxh3_128;

/// A directory that any number of builds may use at once, and that may be deleted between them.
pub struct Cache {
    directory: PathBuf,
}

impl Cache {
    /// The variable that names a cache to share.
    pub const VARIABLE: &str = "WARPMAT_KERNEL_CACHE";

    /// Creates the directory if it is missing.
    pub fn open(directory: &Path) -> Result<Self> {
        fs::create_dir_all(directory)
            .with_context(|| format!("the kernel cache {} cannot be created", directory.display()))?;
        Ok(Self { directory: directory.to_owned() })
    }

    /// The value that `make` gives, or gave before for this label and key.
    ///
    /// The entry is locked meanwhile, so a second build waits for it and does not make it again.
    pub(super) fn get<V: BorshSerialize + BorshDeserialize>(
        &self,
        label: &str,
        key: u128,
        make: impl FnOnce() -> Result<V>,
    ) -> Result<V> {
        let path = self.directory.join(format!("{label}-{key:032x}"));
        let unusable = || format!("{} in the kernel cache cannot be used", path.display());
        let (mut entry, bytes) = lock_and_read(&path).with_context(unusable)?;
        if let Some(value) = unseal(&bytes, key) {
            return Ok(value);
        }
        let value = make()?;
        let bytes = seal(&value, key);
        entry
            .set_len(0)
            .and_then(|()| entry.rewind())
            .and_then(|()| entry.write_all(&bytes))
            .with_context(unusable)?;
        Ok(value)
    }
}

fn lock_and_read(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

pub(super) fn hash(value: &impl BorshSerialize) -> u128 {
    xxh3_128(&borsh::to_vec(value).expect("a vector takes any value"))
}

/// The value's bytes, and a checksum of them and the key.
pub(super) fn seal(value: &impl BorshSerialize, key: u128) -> Vec<u8> {
    let mut bytes = borsh::to_vec(value).expect("a vector takes any value");
    bytes.extend((xxh3_128(&bytes) ^ key).to_le_bytes());
    bytes
}

/// Nothing if the bytes are damaged, or were sealed with another key.
pub(super) fn unseal<V: BorshDeserialize>(sealed: &[u8], key: u128) -> Option<V> {
    let (bytes, checksum) = sealed.split_last_chunk()?;
    (xxh3_128(bytes) ^ key == u128::from_le_bytes(*checksum)).then(|| borsh::from_slice(bytes).ok())?
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::thread;
    use std::time::Duration;

    use anyhow::bail;

    use super::*;

    fn get(directory: &Path, key: u128, value: &str) -> String {
        Cache::open(directory).unwrap().get("entry", key, || Ok(value.to_owned())).unwrap()
    }

    #[test]
    fn a_value_is_made_once_for_each_key() {
        let directory = tempfile::tempdir().unwrap();
        let found = [(1, "a"), (2, "b"), (1, "c")].map(|(key, value)| get(directory.path(), key, value));
        assert_eq!(found, ["a", "b", "a"]);
    }

    #[test]
    fn a_damaged_entry_is_made_again() {
        let damages: [fn(&mut Vec<u8>); 5] = [
            |bytes| bytes[5] ^= 1,
            |bytes| bytes.truncate(bytes.len() - 1),
            |bytes| bytes.clear(),
            |bytes| bytes.extend([0; 100]),
            |bytes| *bytes = seal(&"of another key", 2),
        ];
        for damage in damages {
            let directory = tempfile::tempdir().unwrap();
            get(directory.path(), 1, "first");
            let entry = fs::read_dir(&directory).unwrap().next().unwrap().unwrap().path();
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
            assert_eq!(["second", "third"].map(|value| get(directory.path(), 1, value)), ["second"; 2]);
        }
    }

    #[test]
    fn a_failure_is_not_kept() {
        let directory = tempfile::tempdir().unwrap();
        assert!(Cache::open(directory.path()).unwrap().get::<String>("entry", 1, || bail!("no")).is_err());
        assert_eq!(get(directory.path(), 1, "made"), "made");
    }

    #[test]
    fn builds_at_once_make_an_entry_once() {
        let (directory, made) = (tempfile::tempdir().unwrap(), AtomicU32::new(0));
        let make = || {
            thread::sleep(Duration::from_millis(50));
            Ok(made.fetch_add(1, Ordering::Relaxed))
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    assert_eq!(Cache::open(directory.path()).unwrap().get("entry", 1, make).unwrap(), 0)
                });
            }
        });
        assert_eq!(made.into_inner(), 1);
    }
}
