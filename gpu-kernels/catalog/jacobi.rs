//! eigh and the SVD of the smallest square matrices. Each kernel takes one n.

use crate::abi::decomposition::JacobiArgs;
use crate::entry::catalog;
use crate::programs::decompositions::jacobi::{JacobiEigh, JacobiSvd};

catalog! {
    /// eigh of the lower triangle, and its powers.
    EIGH: JacobiArgs {
        eigh_f32_2 = JacobiEigh<f32, 2>, 128;
        eigh_f32_3 = JacobiEigh<f32, 3>,  64;
        eigh_f32_4 = JacobiEigh<f32, 4>,  64;
        eigh_f64_2 = JacobiEigh<f64, 2>,  64;
        eigh_f64_3 = JacobiEigh<f64, 3>,  64;
        eigh_f64_4 = JacobiEigh<f64, 4>,  32;
    }

    /// The SVD, and the polar factors.
    SVD: JacobiArgs {
        svd_f32_2 = JacobiSvd<f32, 2>, 128;
        svd_f32_3 = JacobiSvd<f32, 3>,  64;
        svd_f32_4 = JacobiSvd<f32, 4>,  64;
        svd_f64_2 = JacobiSvd<f64, 2>,  64;
        svd_f64_3 = JacobiSvd<f64, 3>,  64;
        svd_f64_4 = JacobiSvd<f64, 4>,  32;
    }
}
