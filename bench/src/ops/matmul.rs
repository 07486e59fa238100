//! The product.

use anyhow::Result;
use warpmat::MatmulOptions;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{Extents, FULL_PRECISION, Series};
use crate::base::cell::{Case, Dtype};
use crate::base::check::Sample;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::cuda::{AS_IS, TRANSPOSED};
use crate::peers::libraries::Libraries;

const EVERY_TYPE: &[Dtype] = &[Dtype::F32, Dtype::F64, Dtype::F16, Dtype::Bf16];
const SKINNY_SHAPES: Extents = Extents::Rectangles(&[
    [64, 64, 1],
    [1, 64, 64],
    [4, 1024, 4],
    [256, 4, 256],
    [1024, 16, 16],
    [16, 128, 512],
]);

pub const MATMUL: Operation = Operation {
    name: "matmul",
    title: "Product",
    family: Some(Family::Products),
    task: Task::Matmul(MatmulOptions::new()),
    inputs: Inputs::Each(&[Matrix::random, Matrix::random]),
    check,
    peers: &[Peer { name: "cublas-gemm", takes: |_| true, route: Route::Cuda(gemm) }],
    // A half product is compared with cuBLAS, so it fills its input as the other types do.
    series: &[
        Series { batch_of_f32: false, ..Series::grid(EVERY_TYPE, 1024) },
        Series::COMPLEX,
        Series { batch_of_f32: false, ..Series::new(Case::Skinny, EVERY_TYPE, SKINNY_SHAPES) },
        Series::new(Case::Gram, FULL_PRECISION, Extents::Rectangles(&[[8, 1 << 20, 8], [32, 1 << 14, 32]])),
        Series::OTHER_LAYOUTS,
        Series::TENFOLD,
    ],
};

pub const MIXED: Operation = Operation {
    name: "matvec-mixed",
    title: "Product of mixed sizes with a vector",
    family: None,
    inputs: Inputs::MixedSizes,
    peers: &[],
    series: &[Series::new(Case::Grid, FULL_PRECISION, Extents::Squares(&[32, 128]))],
    ..MATMUL
};

fn check(sample: &Sample) -> Result<()> {
    let ([a, b], [c]) = sample.matrices();
    sample.is_product(&[a, b], c)
}

fn gemm<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let ([a, b], [c]) = problem.operands();
    let is_gram = a.arrangement != b.arrangement;
    Ok(Contender::new(
        problem,
        [cuda.gemm(1.0, (a, if is_gram { TRANSPOSED } else { AS_IS }), (b, AS_IS), c)?],
    ))
}
