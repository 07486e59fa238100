//! Reading `.npy` files, a chunk at a time.

use std::fmt;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};
use warpmat::f16;

use crate::header;
use crate::real::{Precision, Real, zeros};

/// An array whose header has been checked against the file's length.
pub struct Input {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    pub precision: Precision,
    header: NpyHeader,
    number: (TypeChar, u64),
    data: BufReader<File>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read_header(path).with_context(|| path.display().to_string())
    }

    fn read_header(path: &Path) -> Result<Self> {
        ensure!(fs::metadata(path)?.is_file(), "not a regular file");
        let mut file = File::open(path)?;
        let (header, data_start) = header::read(&file)?;
        file.seek(SeekFrom::Start(data_start))?;

        let number = match header.dtype() {
            DType::Plain(number) => (number.type_char(), number.size_field()),
            _ => bail!("it holds records, not real numbers"),
        };
        let precision = match number {
            (TypeChar::Float, 2) => Precision::Half,
            (TypeChar::Float, 4) => Precision::Single,
            (TypeChar::Float, 8) | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8) => {
                Precision::Double
            }
            (TypeChar::Complex, _) => bail!("complex numbers ({}) are not supported", header.dtype().descr()),
            (TypeChar::DateTime | TypeChar::TimeDelta, _) => {
                bail!("it holds dates or durations ({}), not real numbers", header.dtype().descr())
            }
            _ => bail!("its type {} is not float16, float32, float64 or an integer", header.dtype().descr()),
        };

        let shape =
            header.shape().iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
        let needed = checked_len(&shape)? as u64 * number.1;
        let found = file.metadata()?.len().saturating_sub(data_start);
        ensure!(
            needed <= found,
            "cut short: shape {} needs {needed} bytes of data, but it holds {found}",
            Tuple(&shape)
        );
        Ok(Self { path: path.to_owned(), shape, precision, header, number, data: BufReader::new(file) })
    }

    /// The elements in C order. A Fortran-order file has to be read whole for that.
    pub fn elements<T: Real>(mut self) -> Result<Elements<T>> {
        let mut fortran = None;
        if self.header.order() == Order::Fortran
            && self.shape.iter().filter(|&&extent| extent > 1).count() > 1
        {
            let mut values = zeros(checked_len(&self.shape)?).with_context(|| self.to_string())?;
            self.read(&mut values)?;
            fortran = Some((values, vec![0; self.shape.len()]));
        }
        Ok(Elements { input: self, fortran })
    }

    /// The next elements, in the file's order.
    fn read<T: Real>(&mut self, target: &mut [T]) -> Result<()> {
        match self.number {
            _ if self.header.dtype() == T::default_dtype() => {
                self.data.read_exact(bytemuck::cast_slice_mut(target)).map_err(Into::into)
            }
            (TypeChar::Float, 2) => self.convert(target, f16::to_f64),
            (TypeChar::Float, 4) => self.convert::<f32, _>(target, f64::from),
            (TypeChar::Float, _) => self.convert::<f64, _>(target, f64::from),
            (TypeChar::Int, 1) => self.convert::<i8, _>(target, f64::from),
            (TypeChar::Int, 2) => self.convert::<i16, _>(target, f64::from),
            (TypeChar::Int, 4) => self.convert::<i32, _>(target, f64::from),
            (TypeChar::Int, _) => self.convert(target, |value: i64| value as f64),
            (TypeChar::Uint, 1) => self.convert::<u8, _>(target, f64::from),
            (TypeChar::Uint, 2) => self.convert::<u16, _>(target, f64::from),
            (TypeChar::Uint, 4) => self.convert::<u32, _>(target, f64::from),
            (TypeChar::Uint, _) => self.convert(target, |value: u64| value as f64),
            _ => self.convert::<bool, _>(target, f64::from),
        }
        .with_context(|| self.path.display().to_string())
    }

    fn convert<S: Deserialize, T: Real>(&mut self, target: &mut [T], widen: impl Fn(S) -> f64) -> Result<()> {
        let stored = NpyFile::with_header(self.header.clone(), &mut self.data).data::<S>()?;
        for (element, stored) in target.iter_mut().zip(stored) {
            *element = T::from_f64(widen(stored?));
        }
        Ok(())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with shape {}", self.path.display(), Tuple(&self.shape))
    }
}

/// The number of elements, if any part of `shape` can be addressed as `f64`.
pub fn checked_len(shape: &[usize]) -> Result<usize> {
    let bytes = shape.iter().try_fold(size_of::<f64>(), |bytes, &extent| bytes.checked_mul(extent.max(1)));
    ensure!(bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok()), "shape {} is too large", Tuple(shape));
    Ok(shape.iter().product())
}

/// An array's elements in C order.
pub struct Elements<T> {
    input: Input,
    /// The whole of a Fortran-order file, and the index of the next element.
    fortran: Option<(Vec<T>, Vec<usize>)>,
}

impl<T: Real> Elements<T> {
    pub fn read(&mut self, target: &mut [T]) -> Result<()> {
        let Some((values, index)) = &mut self.fortran else {
            return self.input.read(target);
        };
        let shape = &self.input.shape;
        for element in target {
            *element = values[index.iter().zip(shape).rfold(0, |offset, (i, extent)| offset * extent + i)];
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
}

/// Displays a shape or an index as NumPy does.
pub struct Tuple<'a>(pub &'a [usize]);

impl fmt::Display for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [only] => write!(f, "({only},)"),
            all => write!(f, "({})", all.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
