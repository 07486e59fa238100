"""The derivatives of each task, for torch and JAX. They are made of tasks, so they have theirs too."""

from . import factors, inverses, linear, orthogonal, solves, spectral
from .rule import Rule

RULES: dict[str, type[Rule]] = {
    "inverse": inverses.Inverse,
    "inverse_with_rcond": inverses.Inverse,
    "inverse_gradient": inverses.InverseGradient,
    "spd_inverse": inverses.SpdInverse,
    "triangular_inverse": inverses.TriangularInverse,
    "cholesky": factors.Cholesky,
    "lu": factors.Lu,
    "lu_det": factors.LuDet,
    "det": factors.Det,
    "slogdet": factors.Slogdet,
    "solve": solves.Solve,
    "solve_with_rcond": solves.Solve,
    "spd_solve": solves.SpdSolve,
    "triangular_solve": solves.TriangularSolve,
    "cholesky_solve": solves.CholeskySolve,
    "lu_solve": solves.LuSolve,
    "qr": orthogonal.Qr,
    "qr_r": orthogonal.QrR,
    "eigh": orthogonal.Eigh,
    "eigvalsh": orthogonal.Eigenvalues,
    "svd": orthogonal.Svd,
    "svdvals": orthogonal.SingularValues,
    "power": spectral.Power,
    "polar": spectral.Polar,
    "pinv": spectral.Pinv,
    "lstsq": spectral.Lstsq,
    "full_rank_lstsq": spectral.FullRankLstsq,
    "matmul": linear.Matmul,
    "pack": linear.Pack,
    "unpack": linear.Unpack,
}
