"""The derivatives of each task, for torch and JAX. They are made of tasks, so they have theirs too."""

from . import determinants, eigenpairs, factors, inverses, least_squares, linear, polar, power, qr, solves
from .rule import Rule

RULES: dict[str, type[Rule]] = {
    "inverse": inverses.Inverse,
    "inverse_with_rcond": inverses.Inverse,
    "inverse_gradient": inverses.InverseGradient,
    "spd_inverse": inverses.SpdInverse,
    "triangular_inverse": inverses.TriangularInverse,
    "cholesky": factors.Cholesky,
    "lu": factors.Lu,
    "lu_det": determinants.LuDet,
    "det": determinants.Det,
    "slogdet": determinants.Slogdet,
    "solve": solves.Solve,
    "solve_with_rcond": solves.Solve,
    "spd_solve": solves.SpdSolve,
    "triangular_solve": solves.TriangularSolve,
    "cholesky_solve": solves.CholeskySolve,
    "lu_solve": solves.LuSolve,
    "qr": qr.Qr,
    "qr_r": qr.QrR,
    "eigh": eigenpairs.Eigh,
    "eigvalsh": eigenpairs.Eigenvalues,
    "svd": eigenpairs.Svd,
    "svdvals": eigenpairs.SingularValues,
    "power": power.Power,
    "polar": polar.Polar,
    "pinv": least_squares.Pinv,
    "lstsq": least_squares.Lstsq,
    "full_rank_lstsq": least_squares.FullRankLstsq,
    "matmul": linear.Matmul,
    "pack": linear.Pack,
    "unpack": linear.Unpack,
}
