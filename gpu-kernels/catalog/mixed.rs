//! Batches whose matrices differ in size.

use crate::abi::mixed::{MixedInverseArgs, MixedProductArgs};
use crate::algorithms::inverse::gauss_jordan::Inverse;
use crate::entry::catalog;
use crate::layout::team::Lanes;
#[cfg(complex)]
use crate::number::complex::{C64, C128};
use crate::programs::mixed::inverse::{MixedInverse, Or};
use crate::programs::mixed::product::MixedProduct;

type Tile<T, const DOWN: u32, const ACROSS: u32, const R: usize, const C: usize> =
    Inverse<T, Lanes<DOWN, ACROSS>, R, C>;

/// The tiles up to n = 32 or 16, for elements of so many bytes.
type Of4<T> =
    Or<Or<Or<Tile<T, 2, 1, 4, 8>, Tile<T, 4, 1, 4, 16>>, Tile<T, 8, 1, 3, 24>>, Tile<T, 16, 1, 2, 32>>;
type Of8<T> =
    Or<Or<Or<Tile<T, 4, 1, 2, 8>, Tile<T, 8, 1, 2, 16>>, Tile<T, 8, 2, 3, 12>>, Tile<T, 16, 2, 2, 16>>;
#[cfg(complex)]
type Of16<T> = Or<Tile<T, 8, 1, 1, 8>, Tile<T, 16, 1, 1, 16>>;

catalog! {
    /// The inverse, a team a block above a warp. These take every size up to 128 that the plain ones take on chip.
    MIXED_INVERSE: MixedInverseArgs {
        mixed_inverse_f32_32  = MixedInverse<f32, Of4<f32>>,                 32;
        mixed_inverse_f32_48  = MixedInverse<f32, Tile<f32, 16, 4, 3, 12>>,  64;
        mixed_inverse_f32_64  = MixedInverse<f32, Tile<f32, 16, 4, 4, 16>>,  64;
        mixed_inverse_f32_96  = MixedInverse<f32, Tile<f32, 32, 4, 3, 24>>, 128;
        mixed_inverse_f32_128 = MixedInverse<f32, Tile<f32, 32, 8, 4, 16>>, 256;
        mixed_inverse_f64_32  = MixedInverse<f64, Of8<f64>>,                 32;
        mixed_inverse_f64_48  = MixedInverse<f64, Tile<f64, 16, 4, 3, 12>>,  64;
        mixed_inverse_f64_64  = MixedInverse<f64, Tile<f64, 16, 4, 4, 16>>,  64;
        mixed_inverse_f64_96  = MixedInverse<f64, Tile<f64, 32, 8, 3, 12>>, 256;
        mixed_inverse_f64_128 = MixedInverse<f64, Tile<f64, 32, 8, 4, 16>>, 256;
    } + {
        mixed_inverse_c64_32  = MixedInverse<C64, Of8<C64>>,                  32;
        mixed_inverse_c64_64  = MixedInverse<C64, Tile<C64, 16, 4, 4, 16>>,   64;
        mixed_inverse_c64_128 = MixedInverse<C64, Tile<C64, 32, 8, 4, 16>>,  256;
        mixed_inverse_c128_16 = MixedInverse<C128, Of16<C128>>,               32;
        mixed_inverse_c128_32 = MixedInverse<C128, Tile<C128, 16, 4, 2, 8>>,  64;
        mixed_inverse_c128_64 = MixedInverse<C128, Tile<C128, 32, 8, 2, 8>>, 256;
        mixed_inverse_c128_96 = MixedInverse<C128, Tile<C128, 32, 8, 3, 12>>, 256;
    }

    /// The product with a vector.
    MIXED_PRODUCT: MixedProductArgs {
        mixed_product_f32 = MixedProduct<f32>, 128;
        mixed_product_f64 = MixedProduct<f64>, 128;
    } + {
        mixed_product_c64  = MixedProduct<C64>,  128;
        mixed_product_c128 = MixedProduct<C128>, 128;
    }
}
