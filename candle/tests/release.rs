//! Written against the release. When it fails, mend the library, and never this.

use candle_core::{Device, Result, Tensor};
use warpmat_candle::{Diagonal, Triangle};

#[test]
fn the_released_functions_keep_their_signatures() -> Result<()> {
    let inverse: fn(&Tensor) -> Result<Tensor> = warpmat_candle::inverse;
    let triangular: fn(&Tensor, warpmat::Triangle, warpmat::Diagonal) -> Result<Tensor> =
        warpmat_candle::triangular_inverse;
    let cholesky: fn(&Tensor, warpmat::Triangle) -> Result<Tensor> = warpmat_candle::cholesky;

    let a = Tensor::new(&[[4.0f32]], &Device::Cpu)?;
    assert_eq!(inverse(&a)?.to_vec2::<f32>()?, [[0.25]]);
    assert_eq!(triangular(&a, Triangle::Lower, Diagonal::Unit)?.to_vec2::<f32>()?, [[1.0]]);
    assert_eq!(cholesky(&a, Triangle::Upper)?.to_vec2::<f32>()?, [[2.0]]);
    Ok(())
}
