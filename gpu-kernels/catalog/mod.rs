//! Every kernel that is built, and what the host needs to choose and launch it.
//!
//! Each file here is a family, which is compiled to PTX apart from the others. A line gives a kernel's
//! name, its program and its threads a block. `Lanes<D, A>, R, C` is a team of D by A lanes with R by C
//! elements each. The host takes the first kernel of a list that fits the problem and the card, so each
//! list runs from small to large. The lines after a `+` are those of the feature `complex`.

pub use crate::entry::Kernel;

crate::entry::families!(
    blocked,
    decomposition,
    delayed,
    elementwise,
    gradient,
    inverse,
    jacobi,
    large_spectrum,
    lu,
    matmul,
    mixed,
    panel_qr,
    probe,
    qr,
    steps,
    substitution,
    triangular
);
