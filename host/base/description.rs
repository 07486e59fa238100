//! The terms in which an operation is described, and the shapes that follow from them.

use super::checks::{check_limit, check_shape, check_square};
use super::element::ElementType;
use super::region::{packed_len, packed_order};
use crate::{Diagonal, Error, MAX_ORDER, Result, Shape, Triangle};

/// An operation's operands.
#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// The name of its method.
    pub name: &'static str,
    /// The types that its first input can have.
    pub types: &'static [ElementType],
    /// What it reads. If that is nothing, its outputs decide the type and the sizes.
    pub inputs: &'static [Parameter],
    /// What it writes.
    pub outputs: &'static [Parameter],
    /// The part of its first input that it reads, unless that is all of it.
    pub triangle: Option<(Triangle, Diagonal)>,
    /// What it does with a status.
    pub status: StatusUse,
    /// The input that the first output replaces, if it has an in-place form.
    pub overwrites: Option<usize>,
    /// The most rows and columns of its first input.
    pub limit: usize,
    /// Whether the limit is only on the smaller of the two.
    pub limits_the_smaller: bool,
}

/// What an operation does with a status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusUse {
    /// It has none.
    Absent,
    /// It reads another operation's.
    Read,
    /// It reports each matrix's.
    Written,
}

/// One operand.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// The name of the method's parameter.
    pub name: &'static str,
    /// The rows of each matrix.
    pub rows: Dimension,
    /// The columns of each matrix.
    pub columns: Dimension,
    /// The type of its elements.
    pub holds: Holds,
    /// Whether each matrix is a lower triangle, stored as one row.
    pub packed: bool,
    /// For an output of one row, its elements where the input's matrices have none.
    pub of_nothing: &'static [f32],
}

/// A number of rows or columns. The first input that has `M`, `N` or `K` decides its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are the fields of `Sizes`")]
pub enum Dimension {
    M,
    N,
    K,
    /// The smaller of `M` and `N`.
    Smaller,
    /// The length of a diagonal beside the main one.
    NLessOne,
    Fixed(usize),
}

/// The type of an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// That of the first input.
    Elements,
    /// That, or the type in which it is computed.
    ElementsOrWidened,
    /// Any of the operation's types, but no real one beside a complex input.
    AnyElements,
    /// The type of its real part.
    Real,
    /// The complex type of its precision.
    #[cfg(feature = "complex")]
    Complex,
    /// `i32`.
    Indices,
}

/// The number of matrices in one call, and the values of its [`Dimension`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "see above")]
pub struct Sizes {
    pub count: usize,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Sizes {
    /// Every dimension is `n`.
    pub fn square(count: usize, n: usize) -> Self {
        Self { count, m: n, n, k: n }
    }

    fn of(self, dimension: Dimension) -> usize {
        match dimension {
            Dimension::M => self.m,
            Dimension::N => self.n,
            Dimension::K => self.k,
            Dimension::Smaller => self.m.min(self.n),
            Dimension::NLessOne => self.n.saturating_sub(1),
            Dimension::Fixed(value) => value,
        }
    }
}

impl Parameter {
    pub(crate) const fn new(name: &'static str, rows: Dimension, columns: Dimension) -> Self {
        Self { name, rows, columns, holds: Holds::Elements, packed: false, of_nothing: &[] }
    }

    pub(super) const fn packed(self) -> Self {
        Self { packed: true, ..self }
    }

    pub(super) const fn may_be_widened(self) -> Self {
        Self { holds: Holds::ElementsOrWidened, ..self }
    }

    pub(super) const fn of_any_type(self) -> Self {
        Self { holds: Holds::AnyElements, ..self }
    }

    pub(super) const fn real(self) -> Self {
        Self { holds: Holds::Real, ..self }
    }

    #[cfg(all(feature = "decompositions", feature = "complex"))]
    pub(super) const fn complex(self) -> Self {
        Self { holds: Holds::Complex, ..self }
    }

    pub(crate) const fn indices(self) -> Self {
        Self { holds: Holds::Indices, ..self }
    }

    pub(super) const fn of_nothing(self, row: &'static [f32]) -> Self {
        Self { of_nothing: row, ..self }
    }

    /// The shape of its view: (count, 1, n(n+1)/2) if it is packed.
    pub fn shape(&self, sizes: Sizes) -> Shape {
        let full = self.full_shape(sizes);
        if self.packed { Shape::new(full.count, 1, packed_len(full.rows)) } else { full }
    }

    /// The shape of the matrices that it stands for.
    pub fn full_shape(&self, sizes: Sizes) -> Shape {
        Shape::new(sizes.count, sizes.of(self.rows), sizes.of(self.columns))
    }

    /// Its usual type, in a call whose first input holds `element`.
    pub fn element(&self, element: ElementType) -> ElementType {
        match self.holds {
            Holds::Elements | Holds::ElementsOrWidened | Holds::AnyElements => element,
            Holds::Real => element.real(),
            #[cfg(feature = "complex")]
            Holds::Complex => element.complex(),
            Holds::Indices => ElementType::I32,
        }
    }

    /// The shape of the matrices that a view of shape `stored` stands for.
    pub(crate) fn unpacked(&self, operation: &'static str, stored: Shape) -> Result<Shape> {
        if !self.packed {
            return Ok(stored);
        }
        let n = packed_order(stored.columns);
        check_shape(operation, self.name, Shape::new(stored.count, 1, packed_len(n)), stored)?;
        Ok(Shape::new(stored.count, n, n))
    }
}

impl Description {
    pub(super) fn new(
        name: &'static str,
        types: &'static [ElementType],
        inputs: &'static [Parameter],
        outputs: &'static [Parameter],
    ) -> Self {
        Self {
            name,
            types,
            inputs,
            outputs,
            triangle: None,
            status: StatusUse::Absent,
            overwrites: None,
            limit: MAX_ORDER,
            limits_the_smaller: false,
        }
    }

    pub(super) fn reads(self, triangle: Triangle, diagonal: Diagonal) -> Self {
        Self { triangle: Some((triangle, diagonal)), ..self }
    }

    pub(super) fn status(self, status: StatusUse) -> Self {
        Self { status, ..self }
    }

    pub(super) fn overwrites(self, input: usize) -> Self {
        Self { overwrites: Some(input), ..self }
    }

    pub(super) fn limited_to(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub(super) fn unlimited(self) -> Self {
        self.limited_to(usize::MAX)
    }

    #[cfg(feature = "decompositions")]
    pub(super) fn limits_the_smaller(self, limit: usize) -> Self {
        Self { limit, limits_the_smaller: true, ..self }
    }

    /// The sizes of a call whose inputs are views of these shapes, if they fit each other.
    pub fn sizes(&self, inputs: impl IntoIterator<Item = Shape, IntoIter: Clone>) -> Result<Sizes> {
        let inputs = inputs.into_iter();
        self.check_operand_count("inputs", self.inputs.len(), inputs.clone().count())?;
        // A single matrix among batches is the one that is amiss.
        let count = inputs.clone().map(|shape| shape.count).find(|&count| count != 1).unwrap_or(1);
        let mut known = [None; 3];
        let mut sizes = Sizes::square(count, 0);
        for (index, (parameter, stored)) in self.inputs.iter().zip(inputs).enumerate() {
            let found = parameter.unpacked(self.name, stored)?;
            if index == 0 {
                self.check_first(self.name, parameter.name, found)?;
            }
            for (dimension, value) in [(parameter.rows, found.rows), (parameter.columns, found.columns)] {
                let letters = [Dimension::M, Dimension::N, Dimension::K];
                if let Some(letter) = letters.iter().position(|&letter| letter == dimension) {
                    known[letter].get_or_insert(value);
                }
            }
            [sizes.m, sizes.n, sizes.k] = known.map(Option::unwrap_or_default);
            self.check_input(parameter.name, parameter.full_shape(sizes), found)?;
        }
        Ok(sizes)
    }

    /// The types that `parameter` can have, beside the type of the `first` input if that is known.
    pub fn types_of(&self, parameter: &Parameter, first: Option<ElementType>) -> Vec<ElementType> {
        match first {
            None => self.types.to_vec(),
            Some(first) if parameter.holds == Holds::ElementsOrWidened => vec![first, first.widened()],
            Some(first) => vec![parameter.element(first)],
        }
    }

    pub(crate) fn check_operand_count(&self, what: &str, expected: usize, found: usize) -> Result<()> {
        if expected == found {
            return Ok(());
        }
        let what = format!("a call with {found} {what}, rather than {expected},");
        Err(Error::Unsupported { operation: self.name, what })
    }

    /// Refuses a shape that its first input cannot have.
    pub(crate) fn check_first(
        &self,
        operation: &'static str,
        operand: &'static str,
        found: Shape,
    ) -> Result<()> {
        if self.inputs[0].rows == self.inputs[0].columns {
            check_square(operation, operand, found)?;
        }
        let limited = if self.limits_the_smaller { usize::min } else { usize::max };
        check_limit(operation, operand, self.limit, limited(found.rows, found.columns))
    }

    fn check_input(&self, operand: &'static str, expected: Shape, found: Shape) -> Result<()> {
        if found != expected && found == (Shape { count: 1, ..expected }) {
            let advice = "; to use one matrix for a whole batch, pass its view's `broadcast`";
            return Err(Error::ShapeMismatch { operation: self.name, operand, expected, found, advice });
        }
        check_shape(self.name, operand, expected, found)
    }
}
