//! The bounds of docs/accuracy.md, for complex results.

use warpmat::Diagonal::NonUnit;
use warpmat::Triangle::Lower;
use warpmat::untyped::{Determinant, ElementType, Task};
use warpmat::{Fill, MatmulOptions, Side, Triangle};

use super::matrix::{Matrix, Number, identity};
use crate::reference::Verdict;

/// Judges errors in units of the type's rounding.
#[derive(Clone, Copy)]
struct Judge(f64);

fn holds(condition: bool, what: &str) -> Verdict {
    if condition { Ok(()) } else { Err(format!("it is not so that {what}")) }
}

impl Judge {
    fn small(self, what: &str, error: f64, scale: f64) -> Verdict {
        holds(error <= 30.0 * self.0 * scale, &format!("{what}: the ratio is {}", error / (self.0 * scale)))
    }

    /// For a result whose problem is well conditioned, or one that is multiplied back.
    fn close(self, what: &str, found: &Matrix, expected: &Matrix) -> Verdict {
        self.small(what, (found - expected).norm(), found.rows.max(found.columns) as f64 * expected.norm())
    }

    fn product(self, what: &str, [a, b]: [&Matrix; 2], c: &Matrix) -> Verdict {
        self.small(what, (&(a * b) - c).norm(), a.columns as f64 * a.norm() * b.norm())
    }

    fn inverse(self, a: &Matrix, y: &Matrix) -> Verdict {
        let identity = identity(a.rows);
        self.product("Y A = I", [y, a], &identity).or_else(|_| self.product("A Y = I", [a, y], &identity))
    }

    fn rcond(self, a: &Matrix, rcond: &Matrix) -> Verdict {
        let expected = 1.0 / (a.norm() * a.eliminated().1.norm());
        self.small("rcond", (rcond[(0, 0)] - expected).norm(), a.rows as f64 * expected)
    }

    fn lu(self, a: &Matrix, factors: &Matrix, pivots: &Matrix) -> Verdict {
        let multipliers = factors.map_at(|value, i, j| value * f64::from(i > j));
        holds(multipliers.values.iter().all(|value| value.norm() < 1.42), "the multipliers are at most √2")?;
        self.close("P A = L U", &Matrix::from_lu(factors, pivots), a)
    }

    fn determinant(self, a: &Matrix, form: Determinant, result: &Matrix) -> Verdict {
        let (expected, first) = (a.eliminated().0, result[(0, 0)]);
        let found = match form {
            Determinant::Value => first,
            Determinant::Logarithm => {
                self.small("the sign's modulus", (first.norm() - 1.0).abs(), 1.0)?;
                holds(result[(0, 1)].im == 0.0, "the logarithm is real")?;
                first * result[(0, 1)].re.exp()
            }
        };
        self.small("the determinant", (found - expected).norm(), a.rows as f64 * expected.norm())
    }
}

/// The matrix whose factor is `factor`.
fn squared(factor: &Matrix, triangle: Triangle) -> Matrix {
    if triangle == Lower { factor * &factor.adjoint() } else { &factor.adjoint() * factor }
}

/// The `operands` are the inputs, and then what the outputs started as.
pub fn verify(task: Task, element: ElementType, operands: &[Matrix], outputs: &[Matrix]) -> Verdict {
    let judge = Judge(if element == ElementType::C64 { f32::EPSILON.into() } else { f64::EPSILON } / 2.0);
    let (a, x) = (&operands[0], &outputs[0]);
    let b = &operands[task.description().inputs.len().max(1) - 1];
    let solves = |a: &Matrix| judge.product("A X = B", [a, x], b);
    match task {
        Task::Inverse => judge.inverse(a, x),
        Task::InverseWithRcond => judge.inverse(a, x).and(judge.rcond(a, &outputs[1])),
        Task::TriangularInverse(storage, _) => {
            holds(*x == x.triangle(storage.triangle(), NonUnit), "Y is a triangle").and(judge.inverse(a, x))
        }
        Task::Cholesky(storage) => {
            holds((0..x.rows).all(|k| x[(k, k)].im == 0.0), "the diagonal is real")?;
            holds(*x == x.triangle(storage.triangle(), NonUnit), "the factor is a triangle")?;
            judge.close("A = L Lᴴ", &squared(x, storage.triangle()), a)
        }
        Task::SpdInverse => holds(*x == x.adjoint(), "Y is Hermitian").and(judge.inverse(a, x)),
        Task::Solve | Task::SpdSolve => solves(a),
        Task::SolveWithRcond => solves(a).and(judge.rcond(a, &outputs[1])),
        Task::SolveWithFactors => solves(a).and(judge.lu(a, &outputs[1], &outputs[2])),
        Task::Lu => judge.lu(a, x, &outputs[1]),
        Task::Det => judge.determinant(a, Determinant::Value, x),
        Task::Slogdet => judge.determinant(a, Determinant::Logarithm, x),
        Task::LuSolve { transposed } => solves(&Matrix::from_lu(a, &operands[1]).transposed_if(transposed)),
        Task::LuDeterminant(form) => judge.determinant(&Matrix::from_lu(a, &operands[1]), form, x),
        Task::CholeskySolve(storage) => solves(&squared(a, storage.triangle())),
        Task::CholeskyDeterminant(storage, form) => {
            judge.determinant(&squared(a, storage.triangle()), form, x)
        }
        Task::TriangularSolve { transposed, side: Side::Left, .. } => solves(&a.transposed_if(transposed)),
        Task::TriangularSolve { transposed, side: Side::Right, .. } => {
            judge.product("X A = B", [x, &a.transposed_if(transposed)], b)
        }
        Task::InverseGradient | Task::MaskedInverseGradient => {
            judge.product("−Yᴴ G Yᴴ", [&(&a.adjoint() * b), &a.adjoint()], &x.map(|value| -value))
        }
        Task::Matmul(options) => {
            let [alpha, beta] = match options == MatmulOptions::new() {
                true => [1.0, 0.0].map(Number::from),
                false => [Number::new(0.5, -2.0), Number::new(0.0, 1.5)],
            };
            let expected = (a * b).map_at(|sum, i, j| alpha * sum + beta * operands[2][(i, j)]);
            judge.small("α A B + β C", (x - &expected).norm(), a.norm() * b.norm() + operands[2].norm())
        }
        Task::Copy | Task::Convert | Task::Pack | Task::Unpack(Fill::Zero) => holds(x == a, "it is a copy"),
        Task::Unpack(_) => holds(*x == a.hermitian(), "it is Hermitian"),
        Task::Identity => holds(*x == identity(x.rows), "it is the identity"),
        Task::Axpby { alpha, beta } => {
            judge.close("α X + β Y", x, &a.map_at(|value, i, j| alpha * value + beta * operands[1][(i, j)]))
        }
        Task::ElementwiseProduct => {
            judge.close("the products", x, &a.map_at(|value, i, j| value * b[(i, j)]))
        }
        #[cfg(feature = "decompositions")]
        Task::Decomposition(decomposition) => judge.decomposition(decomposition, a, b, outputs),
        #[cfg(feature = "decompositions")]
        Task::GeneralisedEigh { .. } | Task::Eig { .. } => unreachable!("`four_types` has these"),
        Task::TridiagonalSolve => unreachable!("`four_types` has it"),
    }
}

#[cfg(feature = "decompositions")]
impl Judge {
    fn orthonormal(self, q: &Matrix) -> Verdict {
        self.small("Qᴴ Q = I", (&(&q.adjoint() * q) - &identity(q.columns)).norm(), q.rows as f64)
    }

    /// Two sums of powers stand for the values: the traces of a Hermitian matrix and of its square.
    fn spectrum(self, hermitian: &Matrix, values: impl Iterator<Item = f64> + Clone) -> Verdict {
        let (n, square) = (hermitian.rows, hermitian * hermitian);
        [(1, hermitian), (2, &square)].into_iter().try_for_each(|(power, matrix)| {
            let error = (0..n).map(|k| matrix[(k, k)].re).sum::<f64>()
                - values.clone().map(|value| value.powi(power)).sum::<f64>();
            self.small("a trace", error.abs(), n as f64 * hermitian.norm().powi(power))
        })
    }

    fn decomposition(
        self,
        decomposition: warpmat::untyped::Decomposition,
        a: &Matrix,
        b: &Matrix,
        outputs: &[Matrix],
    ) -> Verdict {
        use warpmat::Triangle::Upper;
        use warpmat::untyped::Decomposition::{
            Eigh, Exp, ExpFrechet, Log, Lstsq, Pinv, Polar, Power, Qr, Svd,
        };
        let (x, last, is_wide) = (&outputs[0], &outputs[outputs.len() - 1], a.rows < a.columns);
        let values = x.values.iter().map(|value| value.re);
        let gram = || if is_wide { a * &a.adjoint() } else { &a.adjoint() * a };
        let pseudoinverse = || match gram().eliminated().1 {
            inverse if is_wide => &a.adjoint() * &inverse,
            inverse => &inverse * &a.adjoint(),
        };
        let has_full_rank = || holds(last[(0, 0)].re == a.rows.min(a.columns) as f64, "the rank is full");
        match decomposition {
            Qr(basis) => {
                holds(*last == last.triangle(Upper, NonUnit), "R is a triangle")?;
                holds(
                    (0..last.rows.min(last.columns)).all(|k| last[(k, k)].im.abs() <= self.0 * a.norm()),
                    "R's diagonal is real",
                )?;
                holds(last[(0, 0)].re * a[(0, 0)].re <= 0.0, "the first sign is LAPACK's")?;
                match basis {
                    Some(_) => self.orthonormal(x).and(self.close("A = Q R", &(x * last), a)),
                    None => self.close("Aᴴ A = Rᴴ R", &squared(last, Upper), &squared(a, Upper)),
                }
            }
            Eigh { vectors, .. } => {
                holds(values.clone().is_sorted(), "the values ascend").and(self.spectrum(a, values))?;
                if !vectors {
                    return Ok(());
                }
                let rebuilt = &(last * &Matrix::on_diagonal(x, a.rows, a.rows)) * &last.adjoint();
                self.orthonormal(last).and(self.close("A = V W Vᴴ", &rebuilt, a))
            }
            Svd(basis) => {
                holds(
                    values.clone().rev().is_sorted() && values.clone().all(|value| value >= 0.0),
                    "the values descend",
                )?;
                if basis.is_none() {
                    return self.spectrum(&gram(), values.map(|value| value * value));
                }
                let (u, vh) = (&outputs[1], last);
                let rebuilt = &(u * &Matrix::on_diagonal(x, u.columns, vh.rows)) * vh;
                self.orthonormal(u).and(self.orthonormal(&vh.adjoint())).and(self.close(
                    "A = U Σ Vᴴ",
                    &rebuilt,
                    a,
                ))
            }
            Lstsq(_) => has_full_rank().and(self.product("X = A⁺ B", [&pseudoinverse(), b], x)),
            Pinv(_) => has_full_rank().and(self.close("A⁺", x, &pseudoinverse())),
            Power { .. } => {
                holds(*x == x.adjoint(), "the root is Hermitian").and(self.close("Y Y = A", &(x * x), a))
            }
            Log(_) | Exp | ExpFrechet => unreachable!("`four_types` has these"),
            Polar(_) => {
                holds(
                    *last == last.adjoint() && (0..last.rows).all(|k| last[(k, k)].re >= 0.0),
                    "P is semidefinite",
                )?;
                self.orthonormal(&if is_wide { x.adjoint() } else { x.clone() })?;
                self.close("A = U P", &(x * last), a)
            }
        }
    }
}
