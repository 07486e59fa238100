//! Vector instructions, chosen at run time. A lane is a small matrix, or a row of a large one.

use std::marker::PhantomData;

use bytemuck::Pod;
use pulp::{Arch, Simd, WithSimd};
use warpmat_kernels::abi::Format;

use super::number::Number;

/// The vector instructions for one [`Number`]. No lane's result depends on another lane.
///
/// Of complex numbers, `sqrt` and the comparisons see only the real parts.
pub(super) trait Lanes: Copy {
    type Number: Number;
    type Vector: Pod;
    type Mask: Copy;
    type Simd: Simd;
    const WIDTH: usize = size_of::<Self::Vector>() / size_of::<Self::Number>();
    const REGISTERS: usize;
    /// Trying so few rows for an exchange costs less than the branches that finding them would mispredict.
    const FEW_PARTNERS: usize = 6;

    fn simd(self) -> Self::Simd;
    /// The first `WIDTH` values, with zeros for those that are missing.
    fn load(self, values: &[Self::Number]) -> Self::Vector;
    fn store(self, values: &mut [Self::Number], a: Self::Vector);
    fn repeat(self, value: Self::Number) -> Self::Vector;
    fn neg(self, a: Self::Vector) -> Self::Vector;
    /// The [`size`](Number::size).
    fn abs(self, a: Self::Vector) -> Self::Vector;
    fn sqrt(self, a: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// a b + c, fused where the hardware can.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Mask;
    fn greater(self, a: Self::Vector, b: Self::Vector) -> Self::Mask;
    fn select(self, mask: Self::Mask, if_set: Self::Vector, if_clear: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn splat(self, value: f64) -> Self::Vector {
        self.repeat(Self::Number::real(value))
    }

    #[inline(always)]
    fn conj(self, a: Self::Vector) -> Self::Vector {
        a
    }

    /// Without its imaginary parts.
    #[cfg(any(feature = "complex", feature = "decompositions"))]
    #[inline(always)]
    fn re(self, a: Self::Vector) -> Self::Vector {
        a
    }

    #[inline(always)]
    fn div_by_real(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.div(a, b)
    }

    /// `a`, with zero for each part that is below that `share` of the same part of `b`.
    #[inline(always)]
    fn flushed(self, a: Self::Vector, b: Self::Vector, share: f64) -> Self::Vector {
        self.select(self.greater(self.mul(self.abs(b), self.splat(share)), self.abs(a)), self.splat(0.0), a)
    }

    /// Exchanges `a` and `b` in the lanes of `mask`. Two selects would compile to a masked store, which
    /// is many times slower on AMD's processors.
    #[inline(always)]
    fn swap(self, mask: Self::Mask, a: &mut Self::Vector, b: &mut Self::Vector) {
        let difference = self.select(mask, self.xor(*a, *b), self.splat(0.0));
        (*a, *b) = (self.xor(*a, difference), self.xor(*b, difference));
    }

    /// Whether every lane is +0.
    #[inline(always)]
    fn is_clear(self, a: Self::Vector) -> bool {
        bytemuck::cast_slice::<_, u32>(&[a]).iter().fold(0, |any, bits| any | bits) == 0
    }

    /// `target` += `source` times `factor`.
    #[inline(always)]
    fn add_scaled(self, target: &mut [Self::Vector], source: &[Self::Vector], factor: Self::Vector) {
        for (target, &source) in target.iter_mut().zip(source) {
            *target = self.mul_add(source, factor, *target);
        }
    }
}

/// A computation that is compiled once for each instruction set.
///
/// `run`, and all that it calls, must be `#[inline(always)]` and pass no closure that uses `lanes`:
/// only code inlined into the dispatch is compiled with the wider instructions.
pub(super) trait Kernel<T: Number> {
    fn run<L: Lanes<Number = T>>(self, lanes: L);
}

/// Runs `kernel` with the instructions of `arch`.
pub(super) fn dispatch<T: Number>(arch: Arch, kernel: impl Kernel<T>) {
    struct Dispatch<T, K>(K, PhantomData<T>);
    impl<T: Number, K: Kernel<T>> WithSimd for Dispatch<T, K> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            self.0.run(T::lanes(simd));
        }
    }
    arch.dispatch(Dispatch(kernel, PhantomData));
}

macro_rules! forward {
    ($($name:ident($($argument:ident),*) -> $result:ident = $pulp:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Vector),*) -> Self::$result {
            self.0.$pulp($($argument),*)
        }
    )*};
}

macro_rules! real {
    (
        $real:ident, $format:ident, $lanes:ident, $vector:ident, $mask:ident,
        [$splat:ident, $select:ident, $load:ident, $store:ident],
        $($forwarded:tt)*
    ) => {
        #[derive(Clone, Copy)]
        pub(super) struct $lanes<S>(S);

        impl Number for $real {
            type Lanes<S: Simd> = $lanes<S>;
            type Part = $real;
            type Wide = f64;
            const FORMAT: Format = Format::$format;

            #[inline(always)]
            fn lanes<S: Simd>(simd: S) -> $lanes<S> {
                $lanes(simd)
            }

            #[inline(always)]
            fn new(re: f64, _: f64) -> Self {
                re as $real
            }

            #[inline(always)]
            fn re(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn im(self) -> f64 {
                0.0
            }
        }

        impl<S: Simd> Lanes for $lanes<S> {
            type Number = $real;
            type Vector = S::$vector;
            type Mask = S::$mask;
            type Simd = S;
            const REGISTERS: usize = S::REGISTER_COUNT;

            #[inline(always)]
            fn simd(self) -> S {
                self.0
            }

            #[inline(always)]
            fn load(self, values: &[$real]) -> Self::Vector {
                match values.get(..Self::WIDTH) {
                    Some(whole) => bytemuck::pod_read_unaligned(bytemuck::cast_slice(whole)),
                    None => self.0.$load(values),
                }
            }

            #[inline(always)]
            fn store(self, values: &mut [$real], a: Self::Vector) {
                match values.get_mut(..Self::WIDTH) {
                    Some(whole) => whole.copy_from_slice(bytemuck::cast_slice(&[a])),
                    None => self.0.$store(values, a),
                }
            }

            #[inline(always)]
            fn repeat(self, value: $real) -> Self::Vector {
                self.0.$splat(value)
            }

            #[inline(always)]
            fn select(self, mask: Self::Mask, if_set: Self::Vector, if_clear: Self::Vector) -> Self::Vector {
                self.0.$select(mask, if_set, if_clear)
            }

            forward! { $($forwarded)* }
        }
    };
}

real! {
    f32, F32, F32Lanes, f32s, m32s, [splat_f32s, select_f32s, partial_load_f32s, partial_store_f32s],
    neg(a) -> Vector = neg_f32s;
    abs(a) -> Vector = abs_f32s;
    sqrt(a) -> Vector = sqrt_f32s;
    xor(a, b) -> Vector = xor_f32s;
    mul(a, b) -> Vector = mul_f32s;
    div(a, b) -> Vector = div_f32s;
    mul_add(a, b, c) -> Vector = mul_add_e_f32s;
    equal(a, b) -> Mask = equal_f32s;
    greater(a, b) -> Mask = greater_than_f32s;
}

real! {
    f64, F64, F64Lanes, f64s, m64s, [splat_f64s, select_f64s, partial_load_f64s, partial_store_f64s],
    neg(a) -> Vector = neg_f64s;
    abs(a) -> Vector = abs_f64s;
    sqrt(a) -> Vector = sqrt_f64s;
    xor(a, b) -> Vector = xor_f64s;
    mul(a, b) -> Vector = mul_f64s;
    div(a, b) -> Vector = div_f64s;
    mul_add(a, b, c) -> Vector = mul_add_e_f64s;
    equal(a, b) -> Mask = equal_f64s;
    greater(a, b) -> Mask = greater_than_f64s;
}
