use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub struct Sandbox(TempDir);

/// Every `--device` that works here.
pub fn devices() -> Vec<String> {
    let listing = Sandbox::new().command("devices").output().unwrap();
    let lines = String::from_utf8(listing.stdout).unwrap();
    let devices: Vec<_> = lines.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect();
    assert!(devices.contains(&"cpu".to_owned()), "{devices:?}");
    let has_gpu = crate::skip::without_gpu(warpmat::Device::cuda(0)).is_some();
    assert_eq!(devices.contains(&"cuda:0".to_owned()), has_gpu, "{devices:?}");
    devices
}

/// The bytes of a `.npy` file, made without the reader's library.
pub fn npy(version: u8, descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let len = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data]
        .concat()
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn save(&self, name: &str, shape: &str, values: &[f32]) {
        self.write(name, &npy(1, "'<f4'", false, shape, bytemuck::cast_slice(values)));
    }

    /// A file of zeros that takes no room on the disk.
    pub fn save_zeros(&self, name: &str, shape: &str, bytes: u64) {
        self.save(name, shape, &[]);
        let file = File::options().append(true).open(self.path(name)).unwrap();
        file.set_len(file.metadata().unwrap().len() + bytes).unwrap();
    }

    pub fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let bytes = fs::read(self.path(name)).unwrap();
        let array = npyz::NpyFile::new(&bytes[..]).unwrap();
        (array.shape().to_vec(), array.into_vec().unwrap())
    }

    /// Each file's name and bytes.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        self.paths().into_iter().map(|path| (path.clone(), fs::read(path).unwrap_or_default())).collect()
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        fs::read_dir(self.0.path()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    pub fn command(&self, arguments: &str) -> Command {
        // A bundle of tests carries the program beside them, far from where it was built.
        let beside = std::env::current_exe().unwrap().with_file_name("warpmat");
        let mut command =
            Command::new(if beside.is_file() { beside } else { env!("CARGO_BIN_EXE_warpmat").into() });
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// Runs the program, checks its exit code, and gives its standard error.
    pub fn run(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "warpmat {arguments}: {message}");
        message
    }

    /// Checks that the program exits with 2, says all of `words`, and changes no file.
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let before = self.contents();
        let message = self.run(arguments, 2);
        assert!(words.iter().all(|word| message.contains(word)), "warpmat {arguments}: {message}");
        assert!(self.contents() == before, "warpmat {arguments} changed a file");
    }
}
