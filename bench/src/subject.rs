//! The call to warpmat that each cell times.

use anyhow::{Result, bail};
use warpmat::Diagonal::NonUnit;
use warpmat::Triangle::Lower;
use warpmat::{Device, Element, FullPrecision, MatmulOptions, PackedMut, PackedRef, bf16, f16};

use crate::cell::{Dtype, Op};
use crate::problem::{Contender, Problem};

pub fn contender<'a>(device: &'a Device, problem: &Problem) -> Result<Contender<'a>> {
    match problem.cell.dtype {
        Dtype::F32 => full_precision::<f32>(device, problem),
        Dtype::F64 => full_precision::<f64>(device, problem),
        Dtype::F16 => any_precision::<f16>(device, problem),
        Dtype::Bf16 => any_precision::<bf16>(device, problem),
    }
}

fn any_precision<'a, T: Element>(device: &'a Device, problem: &Problem) -> Result<Contender<'a>> {
    let (a, b) = (problem.a.view::<T>(device)?, problem.b.view::<T>(device)?);
    let (mut y, mut rcond) = (problem.result.view::<T>(device)?, problem.rcond.view::<T>(device)?);
    let (op, mut status) = (problem.cell.op, problem.status.as_status(device)?);
    Ok(Contender::new(problem, move || {
        Ok(match op {
            Op::Inverse => device.inverse_into(&a, &mut y, &mut status),
            Op::InverseRcond => device.inverse_with_rcond_into(&a, &mut y, &mut rcond, &mut status),
            Op::TriInverse => device.triangular_inverse_into(&a, &mut y, Lower, NonUnit, &mut status),
            Op::Matmul => device.matmul_into(&a, &b, &mut y, MatmulOptions::new()),
            Op::InverseGrad => device.inverse_gradient_into(&a, &b, &mut y, None),
            _ => bail!("{op} does not take this type"),
        }?)
    }))
}

fn full_precision<'a, T: FullPrecision>(device: &'a Device, problem: &Problem) -> Result<Contender<'a>> {
    let (a, b) = (problem.a.view::<T>(device)?, problem.b.view::<T>(device)?);
    let (mut y, mut status) = (problem.result.view::<T>(device)?, problem.status.as_status(device)?);
    let n = problem.cell.n;
    Ok(match problem.cell.op {
        Op::Cholesky => {
            Contender::new(problem, move || Ok(device.cholesky_into(&a, &mut y, Lower, &mut status)?))
        }
        Op::Solve => Contender::new(problem, move || Ok(device.solve_into(&a, &b, &mut y, &mut status)?)),
        Op::SpdInverse => {
            Contender::new(problem, move || Ok(device.spd_inverse_into(&a, &mut y, &mut status)?))
        }
        Op::Slogdet => Contender::new(problem, move || Ok(device.slogdet_into(&a, &mut y)?)),
        op if op.is_packed() => Contender::new(problem, move || {
            let (a, y) = (PackedRef::new(&a, n)?, PackedMut::new(&mut y, n)?);
            Ok(match op {
                Op::CholeskyPacked => device.cholesky_packed_into(a, y, &mut status),
                _ => device.triangular_inverse_packed_into(a, y, NonUnit, &mut status),
            }?)
        }),
        _ => any_precision::<T>(device, problem)?,
    })
}
