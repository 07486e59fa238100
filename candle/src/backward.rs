//! The backward passes. G is the gradient of the result.
//!
//! An element that the forward pass does not read gets a gradient of zero.

use candle_core::{D, Result, Tensor};
use warpmat::untyped::{Storage, Task};
use warpmat::{Diagonal, MatmulOptions, Side, Triangle};

use crate::ops::Op;

pub fn triangular_task(triangle: Triangle, diagonal: Diagonal, transposed: bool, side: Side) -> Task {
    Task::TriangularSolve { storage: Storage::Full(triangle), diagonal, transposed, side }
}

/// −Yᵀ G Yᵀ.
pub fn inverse(y: &Tensor, g: &Tensor) -> Result<Tensor> {
    Op::<2>::step(Task::InverseGradient).apply(y, g)
}

/// The same. Y's other triangle is constant, and so is a unit diagonal, so G does not count there.
pub fn triangular_inverse(y: &Tensor, g: &Tensor, triangle: Triangle, diagonal: Diagonal) -> Result<Tensor> {
    within(&inverse(y, &within(g, triangle, diagonal)?)?, triangle, diagonal)
}

/// For A, −dB Xᵀ, where dB = A⁻ᵀ G is that for B.
pub fn solve(a: &Tensor, x: &Tensor, g: &Tensor) -> Result<[Tensor; 2]> {
    let db = Op::<2>::step(Task::Solve).apply(&a.t()?, g)?;
    Ok([product(-1.0, &db, &x.t()?)?, db])
}

/// The same from the left. From the right dB = G A⁻ᵀ, and dA = −Xᵀ dB.
pub fn triangular_solve(
    [a, x, g]: [&Tensor; 3],
    triangle: Triangle,
    diagonal: Diagonal,
    side: Side,
) -> Result<[Tensor; 2]> {
    let db = Op::<2>::step(triangular_task(triangle, diagonal, true, side)).apply(a, g)?;
    let da = match side {
        Side::Left => product(-1.0, &db, &x.t()?)?,
        Side::Right => product(-1.0, &x.t()?, &db)?,
    };
    Ok([within(&da, triangle, diagonal)?, db])
}

/// A⁻ᵀ times the logarithm's gradient. The sign has none.
pub fn slogdet(a: &Tensor, g: &Tensor) -> Result<Tensor> {
    Op::<1>::step(Task::Inverse).apply(&a.t()?)?.broadcast_mul(&g.narrow(D::Minus1, 1, 1)?)
}

/// With Φ the lower triangle with its diagonal halved, and S = L⁻ᵀ Φ(Lᵀ G) L⁻¹, it is Φ(S + Sᵀ).
pub fn cholesky(factor: &Tensor, g: &Tensor, triangle: Triangle) -> Result<Tensor> {
    use Diagonal::{NonUnit, Unit};
    use Triangle::Lower;
    if triangle == Triangle::Upper {
        return cholesky(&factor.t()?, &g.t()?, Lower)?.t();
    }
    let phi = |square: Tensor| (within(&square, Lower, NonUnit)? + within(&square, Lower, Unit)?)? / 2.0;
    let divide = |b: &Tensor, transposed, side| {
        Op::<2>::step(triangular_task(Lower, NonUnit, transposed, side)).apply(factor, b)
    };
    let p = phi(product(1.0, &factor.t()?, &within(g, Lower, NonUnit)?)?)?;
    let s = divide(&divide(&p, true, Side::Left)?, false, Side::Right)?;
    phi((&s + s.t()?)?)
}

fn product(alpha: f64, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Op::<2>::step(Task::Matmul(MatmulOptions::new().alpha(alpha))).apply(a, b)
}

/// `square` where a triangular operation reads, and zero elsewhere.
fn within(square: &Tensor, triangle: Triangle, diagonal: Diagonal) -> Result<Tensor> {
    let n = square.dim(D::Minus1)?;
    let column = Tensor::arange(0, n as u32, square.device())?.unsqueeze(0)?;
    let (near, far) = match triangle {
        Triangle::Lower => (column.clone(), column.t()?),
        Triangle::Upper => (column.t()?, column),
    };
    let is_read = match diagonal {
        Diagonal::NonUnit => near.broadcast_le(&far)?,
        Diagonal::Unit => near.broadcast_lt(&far)?,
    };
    is_read.broadcast_as(square.shape())?.where_cond(square, &square.zeros_like()?)
}
