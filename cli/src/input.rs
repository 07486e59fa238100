//! Reading any part of a `.npy` file.

use std::fmt;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};
use warpmat::f16;
use warpmat::untyped::{ElementType, Holds};

use crate::header;
use crate::number::{Bytes, Number};
use crate::report::Tuple;

/// An array whose header has been checked against the file's length.
pub struct InputFile {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    /// The type that its numbers are read as.
    pub element: ElementType,
    header: NpyHeader,
    /// The kind and the size of its numbers.
    stored: (TypeChar, u64),
    data_start: u64,
    file: BufReader<File>,
    /// The whole of a Fortran-order file, once it has been read.
    whole: Option<Bytes>,
}

impl InputFile {
    pub fn open(path: &Path, holds: Holds) -> Result<Self> {
        Self::read_header(path, holds).with_context(|| path.display().to_string())
    }

    fn read_header(path: &Path, holds: Holds) -> Result<Self> {
        ensure!(fs::metadata(path)?.is_file(), "not a regular file");
        let file = File::open(path)?;
        let (header, data_start) = header::read(&file)?;
        let DType::Plain(dtype) = header.dtype() else { bail!("it holds records, not numbers") };
        let stored = (dtype.type_char(), dtype.size_field());
        let element = element_type(stored, holds, &header.dtype().descr())?;

        let shape =
            header.shape().iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
        let needed = checked_len(&shape)? as u64 * stored.1;
        let found = file.metadata()?.len().saturating_sub(data_start);
        ensure!(
            needed <= found,
            "cut short: shape {} needs {needed} bytes of data, but it holds {found}",
            Tuple(&shape)
        );
        let (path, file) = (path.to_owned(), BufReader::new(file));
        Ok(Self { path, shape, element, header, stored, data_start, file, whole: None })
    }

    /// Fills `target` with the elements from number `first` on, in C order.
    pub fn read(&mut self, first: usize, target: &mut [u8]) -> Result<()> {
        let has_several_axes = self.shape.iter().filter(|&&extent| extent > 1).count() > 1;
        match self.header.order() {
            Order::Fortran if has_several_axes && !target.is_empty() => self.read_fortran(first, target),
            Order::Fortran | Order::C => self.read_as_stored(first, target),
        }
        .with_context(|| self.path.display().to_string())
    }

    /// Neighbours in C order lie far apart, so the file is read whole.
    fn read_fortran(&mut self, first: usize, target: &mut [u8]) -> Result<()> {
        let size = self.element.bytes();
        if self.whole.is_none() {
            let mut whole = Bytes::default();
            self.read_as_stored(0, whole.room(checked_len(&self.shape)? * size)?)?;
            self.whole = Some(whole);
        }
        let (whole, shape) = (self.whole.as_ref().map_or(&[][..], Bytes::all), &self.shape);
        let mut index = unravel(first, shape);
        for element in target.chunks_exact_mut(size) {
            let offset = index.iter().zip(shape).rfold(0, |offset, (i, extent)| offset * extent + i);
            element.copy_from_slice(&whole[offset * size..][..size]);
            for (i, &extent) in index.iter_mut().zip(shape).rev() {
                *i += 1;
                if *i < extent {
                    break;
                }
                *i = 0;
            }
        }
        Ok(())
    }

    fn read_as_stored(&mut self, first: usize, target: &mut [u8]) -> Result<()> {
        self.file.seek(SeekFrom::Start(self.data_start + first as u64 * self.stored.1))?;
        match self.stored {
            _ if Some(self.header.dtype()) == Number::of(self.element).dtype => {
                Ok(self.file.read_exact(target)?)
            }
            (TypeChar::Complex, _) => {
                // Only the order of each part's bytes differs.
                self.file.read_exact(target)?;
                target.chunks_exact_mut(self.element.real().bytes()).for_each(<[u8]>::reverse);
                Ok(())
            }
            (TypeChar::Float, 2) => self.convert(target, f16::to_f64),
            (TypeChar::Float, 4) => self.convert::<f32>(target, f64::from),
            (TypeChar::Float, _) => self.convert::<f64>(target, f64::from),
            (TypeChar::Int, 1) => self.convert::<i8>(target, f64::from),
            (TypeChar::Int, 2) => self.convert::<i16>(target, f64::from),
            (TypeChar::Int, 4) => self.convert::<i32>(target, f64::from),
            (TypeChar::Int, _) => self.convert(target, |value: i64| value as f64),
            (TypeChar::Uint, 1) => self.convert::<u8>(target, f64::from),
            (TypeChar::Uint, 2) => self.convert::<u16>(target, f64::from),
            (TypeChar::Uint, 4) => self.convert::<u32>(target, f64::from),
            (TypeChar::Uint, _) => self.convert(target, |value: u64| value as f64),
            _ => self.convert::<bool>(target, f64::from),
        }
    }

    fn convert<S: Deserialize>(&mut self, target: &mut [u8], widen: impl Fn(S) -> f64) -> Result<()> {
        let stored = NpyFile::with_header(self.header.clone(), &mut self.file).data::<S>()?;
        let store = Number::of(self.element).store;
        for (element, stored) in target.chunks_exact_mut(self.element.bytes()).zip(stored) {
            store(widen(stored?), element);
        }
        Ok(())
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with shape {}", self.path.display(), Tuple(&self.shape))
    }
}

/// The type that numbers which NumPy describes as `descr` are read as.
fn element_type(stored: (TypeChar, u64), holds: Holds, descr: &str) -> Result<ElementType> {
    let wants_indices = match holds {
        Holds::Indices => true,
        Holds::Elements | Holds::ElementsOrWidened | Holds::AnyElements | Holds::Real | Holds::Complex => {
            false
        }
    };
    Ok(match stored {
        (TypeChar::Int | TypeChar::Uint, 1 | 2 | 4 | 8) if wants_indices => ElementType::I32,
        _ if wants_indices => bail!("it must hold integers, but its type is {descr}"),
        (TypeChar::Float, 2) => ElementType::F16,
        (TypeChar::Float, 4) => ElementType::F32,
        (TypeChar::Float, 8) | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8) => {
            ElementType::F64
        }
        (TypeChar::Complex, 8) => ElementType::C64,
        (TypeChar::Complex, 16) => ElementType::C128,
        (TypeChar::DateTime | TypeChar::TimeDelta, _) => {
            bail!("it holds dates or durations ({descr}), not numbers")
        }
        _ => bail!("its type {descr} is not float16, float32, float64, complex64, complex128 or an integer"),
    })
}

/// The number of elements, if any part of `shape` can be addressed in the widest type.
pub fn checked_len(shape: &[usize]) -> Result<usize> {
    let bytes =
        shape.iter().try_fold(ElementType::C128.bytes(), |bytes, &extent| bytes.checked_mul(extent.max(1)));
    ensure!(bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok()), "shape {} is too large", Tuple(shape));
    Ok(shape.iter().product())
}

/// The index of element number `place` of an array in C order.
pub fn unravel(mut place: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for extent in index.iter_mut().rev() {
        (*extent, place) = (place % *extent, place / *extent);
    }
    index
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_are_integers_and_do_not_wrap_into_range() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (integers, floats) = (folder.path().join("integers"), folder.path().join("floats"));
        npyz::to_file_1d(&integers, [7i64, 2, (1 << 32) + 1, -1])?;
        npyz::to_file_1d(&floats, [1.0f32])?;
        let mut indices = [0i32; 3];
        InputFile::open(&integers, Holds::Indices)?.read(1, bytemuck::cast_slice_mut(&mut indices))?;
        assert_eq!(indices, [2, i32::MAX, -1]);
        let refusal = InputFile::open(&floats, Holds::Indices).err().context("floats are no indices")?;
        assert!(format!("{refusal:#}").contains("must hold integers"));
        Ok(())
    }
}
