//! Numbers of a type that is known only at run time, held as bytes.

use anyhow::{Result, anyhow};
use bytemuck::{bytes_of, pod_read_unaligned};
use npyz::{AutoSerialize, DType};
use warpmat::untyped::ElementType;
use warpmat::{Complex, bf16, f16};

/// What the command line knows of an element type.
pub struct Number {
    /// As in NumPy.
    pub name: &'static str,
    /// Its type in a `.npy` file, if it has one.
    pub dtype: Option<DType>,
    pub epsilon: f64,
    /// This and `store` are of one part of a complex number.
    pub load: fn(&[u8]) -> f64,
    /// Rounds a float, and saturates an integer.
    pub store: fn(f64, &mut [u8]),
}

impl Number {
    pub fn of(element: ElementType) -> Self {
        macro_rules! number {
            ($type:ty, $name:expr, $dtype:expr, $epsilon:expr, $from_f64:expr) => {
                Self {
                    name: $name,
                    dtype: $dtype,
                    epsilon: f64::from($epsilon),
                    load: |bytes| pod_read_unaligned::<$type>(bytes).into(),
                    store: |value, bytes| bytes.copy_from_slice(bytes_of::<$type>(&$from_f64(value))),
                }
            };
        }
        match element {
            ElementType::F16 => {
                number!(f16, "float16", Some(f16::default_dtype()), f16::EPSILON, f16::from_f64)
            }
            ElementType::Bf16 => number!(bf16, "bfloat16", None, bf16::EPSILON, bf16::from_f64),
            ElementType::F32 => {
                number!(f32, "float32", Some(f32::default_dtype()), f32::EPSILON, |x| x as f32)
            }
            ElementType::F64 => number!(f64, "float64", Some(f64::default_dtype()), f64::EPSILON, |x| x),
            ElementType::C64 => {
                number!(f32, "complex64", Some(Complex::<f32>::default_dtype()), f32::EPSILON, |x| x as f32)
            }
            ElementType::C128 => {
                number!(f64, "complex128", Some(Complex::<f64>::default_dtype()), f64::EPSILON, |x| x)
            }
            ElementType::I32 => number!(i32, "int32", Some(i32::default_dtype()), 0, |x| x as i32),
        }
    }
}

/// Memory that is aligned for every element type.
#[derive(Default)]
pub struct Bytes(Vec<u64>);

impl Bytes {
    /// The first `len` bytes. To grow, it loses its content, and gives an error where `vec!` would abort.
    pub fn room(&mut self, len: usize) -> Result<&mut [u8]> {
        if size_of_val(&*self.0) < len {
            self.0 = bytemuck::try_zeroed_vec(len.div_ceil(size_of::<u64>()))
                .map_err(|()| anyhow!("out of memory: could not allocate {len} bytes"))?;
        }
        Ok(&mut bytemuck::cast_slice_mut(&mut self.0)[..len])
    }

    pub fn all(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}
