//! Fits the input files to a task's description, which then gives the shapes of the outputs.

use anyhow::{Context, Result, anyhow, ensure};
use warpmat::untyped::{Description, Dimension, ElementType, Parameter, Sizes, broadcast_axes};
use warpmat::{Error, Shape};

use crate::input::{InputFile, checked_len};
use crate::number::Number;
use crate::request::{Request, Source};

/// An input file, as matrices.
pub struct Array {
    pub file: InputFile,
    /// The dimensions before those of a matrix.
    pub leading: Vec<usize>,
    pub transposed: bool,
    /// One matrix, as the task sees it.
    matrix: Shape,
    is_vector: bool,
}

/// What the inputs have in common.
pub struct Extents {
    /// The first input's type.
    pub element: ElementType,
    /// What the leading dimensions broadcast to.
    pub leading: Vec<usize>,
    pub sizes: Sizes,
    /// The dimensions that a vector has in place of columns, which no file has an axis for.
    omitted: Vec<Dimension>,
}

/// Opens the inputs of the command `name`, and checks that they fit each other.
pub fn open(name: &str, request: &Request<'_>) -> Result<(Vec<Array>, Extents)> {
    let description = request.task.description();
    let arrays = description.inputs.iter().zip(&request.inputs);
    let arrays =
        arrays.map(|(parameter, source)| Array::open(parameter, source)).collect::<Result<Vec<_>>>()?;
    check_types(name, &description, &arrays)?;
    let sizes = description.sizes(arrays.iter().map(|array| array.matrix));
    let sizes = sizes.map_err(|error| with_file_names(error, &description, &arrays))?;

    let leading = arrays.iter().try_fold(Vec::new(), |all, array| broadcast_axes(&all, &array.leading));
    let leading = leading.with_context(|| {
        let files: Vec<_> = arrays.iter().map(|array| array.file.to_string()).collect();
        format!("the leading dimensions of {} do not broadcast", files.join(" and "))
    })?;
    let sizes = Sizes { count: checked_len(&leading)?, ..sizes };
    let vectors = description.inputs.iter().zip(&arrays).filter(|(_, array)| array.is_vector);
    let omitted = vectors.map(|(parameter, _)| parameter.columns).collect();
    let extents = Extents { element: arrays[0].file.element, leading, sizes, omitted };
    Ok((arrays, extents))
}

impl Extents {
    /// The shape of an output in its file.
    pub fn file_shape(&self, parameter: &Parameter) -> Vec<usize> {
        let Shape { rows, columns, .. } = parameter.shape(self.sizes);
        let axes =
            has_axes(parameter).into_iter().zip([(parameter.rows, rows), (parameter.columns, columns)]);
        let kept = axes.filter(|(has_axis, (dimension, _))| *has_axis && !self.omitted.contains(dimension));
        self.leading.iter().copied().chain(kept.map(|(_, (_, extent))| extent)).collect()
    }
}

/// Whether a file has an axis for the rows, and one for the columns. What is always 1 gets none.
fn has_axes(parameter: &Parameter) -> [bool; 2] {
    let one = Dimension::Fixed(1);
    [parameter.rows != one && !parameter.packed, parameter.columns != one]
}

impl Array {
    fn open(parameter: &Parameter, source: &Source<'_>) -> Result<Self> {
        let &Source { path, transposed, may_be_vector, .. } = source;
        let file = InputFile::open(path, parameter.holds)?;
        let is_vector = may_be_vector && !transposed && file.shape.len() == 1;
        let [has_rows, has_columns] = if is_vector { [true, false] } else { has_axes(parameter) };
        let mut leading = file.shape.clone();
        let [columns, rows] =
            [has_columns, has_rows].map(|has_axis| if has_axis { leading.pop() } else { Some(1) });
        let (rows, columns) = rows.zip(columns).with_context(|| match has_rows && has_columns {
            true => format!("{file} must have at least two dimensions: (..., rows, columns)"),
            false => format!("{file} must have at least one dimension"),
        })?;
        if parameter.packed {
            check_packed(&file, columns)?;
        }
        let matrix = if transposed { Shape::new(1, columns, rows) } else { Shape::new(1, rows, columns) };
        Ok(Self { file, leading, transposed, matrix, is_vector })
    }

    pub fn count(&self) -> usize {
        self.leading.iter().product()
    }
}

fn check_packed(file: &InputFile, len: usize) -> Result<()> {
    let n = ((8 * len + 1).isqrt() - 1) / 2;
    let fits = n * (n + 1) / 2;
    ensure!(
        len == fits,
        "{file} is not packed: {len} is not n(n+1)/2, which is {fits} for n = {n} and {} for n = {}",
        fits + n + 1,
        n + 1
    );
    Ok(())
}

fn check_types(name: &str, description: &Description, arrays: &[Array]) -> Result<()> {
    let first = &arrays[0].file;
    let (first_path, first_type) = (first.path.display(), Number::of(first.element).name);
    let taken = description.types.iter().map(|&element| Number::of(element));
    let taken: Vec<_> = taken.filter(|number| number.dtype.is_some()).map(|number| number.name).collect();
    ensure!(
        taken.contains(&first_type),
        "{first_path} holds {first_type}, but {name} takes {}",
        taken.join(" or ")
    );
    for (parameter, Array { file, .. }) in description.inputs.iter().zip(arrays) {
        ensure!(
            file.element == parameter.element(first.element),
            "the types must agree, but {first_path} is read as {first_type} and {} as {}",
            file.path.display(),
            Number::of(file.element).name
        );
    }
    Ok(())
}

/// The library names parameters and batches, where the user knows files.
fn with_file_names(error: Error, description: &Description, arrays: &[Array]) -> anyhow::Error {
    let first = &arrays[0].file;
    if let Error::NotSquare { .. } = error {
        anyhow!("{first} must hold square matrices")
    } else if let Error::TooLarge { found, limit, .. } = error {
        anyhow!("{first} has n = {found}, and the limit is {limit}")
    } else if let Error::ShapeMismatch { operand, expected: Shape { rows, columns, .. }, .. } = error
        && let Some(index) = description.inputs.iter().position(|parameter| parameter.name == operand)
    {
        let Array { file, transposed, is_vector, .. } = &arrays[index];
        let (rows, columns) = if *transposed { (columns, rows) } else { (rows, columns) };
        let wanted = if *is_vector { format!("({rows},)") } else { format!("(..., {rows}, {columns})") };
        let beside = if arrays[0].transposed { "the transpose of " } else { "" };
        anyhow!("{file} does not fit {beside}{first}, which calls for {wanted}")
    } else {
        error.into()
    }
}
