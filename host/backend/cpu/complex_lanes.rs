//! Vector instructions for complex numbers, whose parts lie in turn.
//!
//! A real value, such as a size or a row's number, is a complex one whose imaginary part is zero.

use std::slice;

use bytemuck::{Pod, Zeroable};
use pulp::Simd;
use warpmat_kernels::abi::Format;

use super::lanes::Lanes;
use super::number::Number;
use crate::Complex;

#[derive(Clone, Copy)]
pub(super) struct ComplexLanes<S, T>(S, std::marker::PhantomData<T>);

/// Does a real operation to each part of these vectors. Without vector instructions, that takes two turns.
macro_rules! by_parts {
    ($real:ty, |$($vector:ident),*| $body:expr) => {{
        type Parts<S> = <<$real as Number>::Lanes<S> as Lanes>::Vector;
        let mut result = Self::Vector::zeroed();
        for (turn, part) in bytemuck::cast_slice_mut::<_, Parts<S>>(slice::from_mut(&mut result)).iter_mut().enumerate() {
            $(let $vector = parts::<_, Parts<S>>(&$vector)[turn];)*
            *part = $body;
        }
        result
    }};
}

#[inline(always)]
fn parts<V: Pod, P: Pod>(vector: &V) -> &[P] {
    bytemuck::cast_slice(slice::from_ref(vector))
}

macro_rules! complex {
    (
        $real:ident, $format:ident, $vector:ident,
        [$splat:ident, $load:ident, $store:ident, $conj:ident, $swap:ident, $mul:ident, $mul_add:ident, $and:ident]
    ) => {
        impl Number for Complex<$real> {
            type Lanes<S: Simd> = ComplexLanes<S, $real>;
            type Part = $real;
            type Wide = Complex<f64>;
            const FORMAT: Format = Format::$format;

            #[inline(always)]
            fn lanes<S: Simd>(simd: S) -> Self::Lanes<S> {
                ComplexLanes(simd, std::marker::PhantomData)
            }

            #[inline(always)]
            fn new(re: f64, im: f64) -> Self {
                Self { re: re as $real, im: im as $real }
            }

            #[inline(always)]
            fn re(self) -> f64 {
                self.re.into()
            }

            #[inline(always)]
            fn im(self) -> f64 {
                self.im.into()
            }
        }

        impl<S: Simd> ComplexLanes<S, $real> {
            /// The real parts of `re`, with the imaginary ones of `im`.
            #[inline(always)]
            fn join(self, re: S::$vector, im: S::$vector) -> S::$vector {
                self.select(self.splat(1.0), re, im)
            }

            /// Each real part, in both places.
            #[inline(always)]
            fn spread(self, a: S::$vector) -> S::$vector {
                self.join(a, self.0.$swap(a))
            }
        }

        impl<S: Simd> Lanes for ComplexLanes<S, $real> {
            type Number = Complex<$real>;
            type Vector = S::$vector;
            /// 1 in the parts that are set, and 0 in the others.
            type Mask = S::$vector;
            type Simd = S;
            /// A product takes as many again for its shuffled operands.
            const REGISTERS: usize = S::REGISTER_COUNT / 2;

            #[inline(always)]
            fn simd(self) -> S {
                self.0
            }

            #[inline(always)]
            fn load(self, values: &[Self::Number]) -> Self::Vector {
                match values.get(..Self::WIDTH) {
                    Some(whole) => bytemuck::pod_read_unaligned(bytemuck::cast_slice(whole)),
                    None => self.0.$load(values),
                }
            }

            #[inline(always)]
            fn store(self, values: &mut [Self::Number], a: Self::Vector) {
                match values.get_mut(..Self::WIDTH) {
                    Some(whole) => whole.copy_from_slice(parts(&a)),
                    None => self.0.$store(values, a),
                }
            }

            #[inline(always)]
            fn repeat(self, value: Self::Number) -> Self::Vector {
                self.0.$splat(value)
            }

            #[inline(always)]
            fn conj(self, a: Self::Vector) -> Self::Vector {
                self.0.$conj(a)
            }

            #[inline(always)]
            fn re(self, a: Self::Vector) -> Self::Vector {
                self.join(a, self.splat(0.0))
            }

            #[inline(always)]
            fn neg(self, a: Self::Vector) -> Self::Vector {
                let real = $real::lanes(self.0);
                by_parts!($real, |a| real.neg(a))
            }

            #[inline(always)]
            fn abs(self, a: Self::Vector) -> Self::Vector {
                let (real, swapped) = ($real::lanes(self.0), self.0.$swap(a));
                self.re(by_parts!($real, |a, swapped| real.mul_add(
                    real.abs(a),
                    real.splat(1.0),
                    real.abs(swapped)
                )))
            }

            #[inline(always)]
            fn flushed(self, a: Self::Vector, b: Self::Vector, share: f64) -> Self::Vector {
                let real = $real::lanes(self.0);
                by_parts!($real, |a, b| real.flushed(a, b, share))
            }

            #[inline(always)]
            fn sqrt(self, a: Self::Vector) -> Self::Vector {
                let (real, a) = ($real::lanes(self.0), self.re(a));
                by_parts!($real, |a| real.sqrt(a))
            }

            #[inline(always)]
            fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                let real = $real::lanes(self.0);
                by_parts!($real, |a, b| real.xor(a, b))
            }

            #[inline(always)]
            fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                self.0.$mul(a, b)
            }

            /// Both are multiplied by the conjugate of `b` brought near 1, so no square is taken. The
            /// products are rounded one by one, which makes a number over itself exactly 1.
            #[inline(always)]
            fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                const BOOST: f64 = 256.0 / $real::EPSILON as f64;
                let (real, swapped) = ($real::lanes(self.0), self.0.$swap(b));
                let larger = by_parts!($real, |b, swapped| {
                    real.select(real.greater(real.abs(b), real.abs(swapped)), real.abs(b), real.abs(swapped))
                });
                let boost = by_parts!($real, |larger| {
                    let is_tiny = real.greater(real.splat($real::MIN_POSITIVE as f64 * BOOST), larger);
                    real.select(is_tiny, real.splat(BOOST), real.splat(1.0))
                });
                let direction = by_parts!($real, |b, larger, boost| {
                    let power = self.0.$and(real.mul(larger, boost), real.splat(f64::INFINITY));
                    real.mul(real.div(real.mul(b, boost), power), real.splat(0.25))
                });
                let (along, across) =
                    (self.spread(direction), self.conj(self.spread(self.0.$swap(direction))));
                let mut turned = [a, b];
                for value in &mut turned {
                    let (own, swapped) = (*value, self.0.$swap(*value));
                    *value = by_parts!($real, |own, swapped, boost, along, across| {
                        let (own, swapped) = (real.mul(own, boost), real.mul(swapped, boost));
                        real.mul_add(real.mul(own, along), real.splat(1.0), real.mul(swapped, across))
                    });
                }
                self.div_by_real(turned[0], turned[1])
            }

            #[inline(always)]
            fn div_by_real(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                let (real, b) = ($real::lanes(self.0), self.spread(b));
                by_parts!($real, |a, b| real.div(a, b))
            }

            #[inline(always)]
            fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
                self.0.$mul_add(a, b, c)
            }

            #[inline(always)]
            fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Mask {
                let (real, a, b) = ($real::lanes(self.0), self.spread(a), self.spread(b));
                by_parts!($real, |a, b| real.select(real.equal(a, b), real.splat(1.0), real.splat(0.0)))
            }

            #[inline(always)]
            fn greater(self, a: Self::Vector, b: Self::Vector) -> Self::Mask {
                let (real, a, b) = ($real::lanes(self.0), self.spread(a), self.spread(b));
                by_parts!($real, |a, b| real.select(real.greater(a, b), real.splat(1.0), real.splat(0.0)))
            }

            #[inline(always)]
            fn select(self, mask: Self::Mask, if_set: Self::Vector, if_clear: Self::Vector) -> Self::Vector {
                let real = $real::lanes(self.0);
                by_parts!($real, |mask, if_set, if_clear| real.select(
                    real.equal(mask, real.splat(1.0)),
                    if_set,
                    if_clear
                ))
            }
        }
    };
}

complex! {
    f32, C64, c32s,
    [splat_c32s, partial_load_c32s, partial_store_c32s, conj_c32s, swap_re_im_c32s, mul_e_c32s, mul_add_e_c32s, and_f32s]
}

complex! {
    f64, C128, c64s,
    [splat_c64s, partial_load_c64s, partial_store_c64s, conj_c64s, swap_re_im_c64s, mul_e_c64s, mul_add_e_c64s, and_f64s]
}
