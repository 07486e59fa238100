//! The small steps between calls, bit for bit against arithmetic on single elements.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use warpmat::untyped::{self, Task};
use warpmat::{Device, Error, Shape, bf16, f16};

use crate::harness::{Buffer, Layout, Operand, Real, Rig, each};
use crate::reference::{Type, Verdict, power_of_two};

on_every_device!(
    the_identity_in_any_layout,
    conversions_in_any_layout,
    conversions_round_once_beside_every_tie,
    sums_in_any_layout,
    products_in_any_layout,
    long_batches_in_each_kind_of_layout,
    empty_batches_succeed,
    bad_arguments_write_nothing,
);

/// Evaluates `body` with `$real` naming the element type of `ty`.
macro_rules! with_real {
    ($ty:expr, $real:ident => $body:expr) => {
        with_real!($ty, $real => $body; F32 f32, F64 f64, F16 f16, Bf16 bf16)
    };
    ($ty:expr, $real:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $ty {$(
            Type::$variant => {
                type $real = $type;
                $body
            }
        )*}
    };
}

type Position = (usize, (usize, usize));

fn positions(Shape { count, rows, columns }: Shape) -> impl Iterator<Item = Position> {
    (0..count * rows * columns).map(move |at| (at / columns / rows, (at / columns % rows, at % columns)))
}

/// The nearest number of type `ty`, ties to even, by no conversion that could round twice.
fn nearest(ty: Type, value: f64) -> f64 {
    if ty == Type::F64 || !value.is_finite() {
        return value;
    }
    let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
    let spacing = (2.0 * ty.roundoff() * power_of_two(exponent)).max(ty.tiniest());
    let rounded = (value / spacing).round_ties_even() * spacing;
    if rounded.abs() < 2.0 * ty.huge() { rounded } else { rounded * f64::INFINITY }
}

/// Mostly moderate numbers, among any bits at all and the special values.
fn random(rng: &mut Rng, ty: Type, shape: Shape, layout: Layout) -> Buffer {
    let special = [0.0, -0.0, f64::INFINITY, -f64::INFINITY, f64::NAN, ty.tiniest(), ty.huge()];
    let mut buffer = Buffer::blank(ty, shape, layout);
    for (m, at) in positions(shape) {
        let value = match rng.u8(..16) {
            0 => special[rng.usize(..special.len())],
            1 | 2 => ty.decode(rng.u64(..)),
            _ => 8.0 * rng.f64() - 4.0,
        };
        // No other NaN, which could be the guards'.
        buffer.set(m, at, ty.encode(if value.is_nan() { f64::NAN } else { value }));
    }
    buffer
}

/// An element of an image whose dimensions of 1 are repeated.
fn element(buffer: &Buffer, (m, (i, j)): Position) -> f64 {
    let Shape { count, rows, columns } = buffer.shape;
    buffer.ty.decode(buffer.get(m % count, (i % rows, j % columns)))
}

/// Each element of `target` is the `exact` one, rounded once, and nothing else was written.
fn check<T: Real>(target: &Operand<T>, exact: impl Fn(Position) -> f64) -> Verdict {
    let buffer = target.download()?;
    buffer.check_written("the target")?;
    positions(buffer.shape).try_for_each(|at| {
        let (found, expected) = (element(&buffer, at), nearest(buffer.ty, exact(at)));
        match found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan() {
            true => Ok(()),
            false => Err(format!("element {at:?} is {found:e}, not {expected:e}")),
        }
    })
}

/// An input: its layout, and whether it has only one matrix, row and column.
type Source = (Layout, [bool; 3]);

fn narrowed(shape: Shape, single: [bool; 3]) -> Shape {
    let extent = |axis: usize, extent| if single[axis] { 1 } else { extent };
    Shape::new(extent(0, shape.count), extent(1, shape.rows), extent(2, shape.columns))
}

fn input(rng: &mut Rng, ty: Type, shape: Shape, (layout, single): Source) -> Buffer {
    random(rng, ty, narrowed(shape, single), layout)
}

fn any_type() -> impl Strategy<Value = Type> {
    select(Type::ALL)
}

fn any_shape() -> impl Strategy<Value = Shape> {
    (1..40usize, 1..24usize, 1..24usize).prop_map(|(count, rows, columns)| Shape::new(count, rows, columns))
}

fn any_source() -> impl Strategy<Value = Source> {
    (Layout::any_input(), [prop::bool::weighted(0.25); 3])
}

fn identity(device: &Device, ty: Type, shape: Shape, layout: Layout) -> Verdict {
    with_real!(ty, T => {
        let mut target = Operand::<T>::new(device, Buffer::blank(ty, shape, layout));
        device.identity_into(target.view_mut()).unwrap();
        check(&target, |(_, (i, j))| f64::from(i == j))
    })
}

fn conversion(device: &Device, source: &Buffer, to: Type, layout: Layout) -> Verdict {
    with_real!(to, U => {
        let mut target = Operand::<U>::new(device, Buffer::blank(to, source.shape, layout));
        with_real!(source.ty, T => {
            device.convert_into(Operand::<T>::new(device, source.clone()).view(), target.view_mut()).unwrap();
        });
        check(&target, |at| element(source, at))
    })
}

/// With beta = 0, Y starts as guards, which are NaN.
fn sum(device: &Device, ty: Type, shape: Shape, (alpha, beta): (f64, f64), x: Source, y: Layout) -> Verdict {
    let (rng, round) = (&mut Rng::with_seed(0), |value| nearest(ty.widened(), value));
    let (x, reads_y) = (input(rng, ty, shape, x), round(beta) != 0.0);
    let y = if reads_y { random(rng, ty, shape, y) } else { Buffer::blank(ty, shape, y) };
    with_real!(ty, T => {
        let mut target = Operand::<T>::new(device, y.clone());
        device.axpby(alpha, Operand::new(device, x.clone()).view(), beta, target.view_mut()).unwrap();
        check(&target, |at| {
            let scaled = round(round(alpha) * element(&x, at));
            if reads_y { round(scaled + round(round(beta) * element(&y, at))) } else { scaled }
        })
    })
}

/// Checks all three forms.
fn product(device: &Device, ty: Type, shape: Shape, [a, b]: [Source; 2], c: Layout) -> Verdict {
    let rng = &mut Rng::with_seed(0);
    let joint = narrowed(shape, std::array::from_fn(|axis| a.1[axis] && b.1[axis]));
    let (a, b, old) = (input(rng, ty, shape, a), input(rng, ty, shape, b), random(rng, ty, shape, c));
    let times_b = |a: &Buffer, at| nearest(ty.widened(), element(a, at) * element(&b, at));
    with_real!(ty, T => {
        let [left, right] = [&a, &b].map(|buffer| Operand::<T>::new(device, buffer.clone()));
        let mut target = Operand::new(device, Buffer::blank(ty, shape, c));
        device.elementwise_product_into(left.view(), right.view(), target.view_mut()).unwrap();
        check(&target, |at| times_b(&a, at))?;

        let mut target = Operand::new(device, old.clone());
        device.elementwise_product_in_place(target.view_mut(), right.view()).unwrap();
        check(&target, |at| times_b(&old, at))?;

        let mut target = Operand::new(device, Buffer::blank(ty, joint, Layout::TIGHT));
        let allocated = device.elementwise_product(left.view(), right.view()).unwrap();
        device.copy_into(&allocated, target.view_mut()).unwrap();
        check(&target, |at| times_b(&a, at))
    })
}

fn the_identity_in_any_layout(rig: &Rig) {
    rig.for_any((any_type(), 1..40usize, 1..24usize, Layout::any_output()), |(ty, count, n, layout)| {
        identity(&rig.device, ty, Shape::new(count, n, n), layout)
    });
}

fn conversions_in_any_layout(rig: &Rig) {
    let cases = (any_type(), any_type(), any_shape(), Layout::any_input(), Layout::any_output());
    rig.for_any(cases, |(from, to, shape, read, written)| {
        conversion(&rig.device, &random(&mut Rng::with_seed(0), from, shape, read), to, written)
    });
}

/// Halfway between 16-bit neighbours, and the nearest numbers on both sides, which a detour would make ties.
fn conversions_round_once_beside_every_tie(rig: &Rig) {
    each(Type::FULL.iter().flat_map(|&from| Type::HALF.iter().map(move |&to| (from, to))), |(from, to)| {
        // From the largest number down, whose tie decides an overflow.
        let ties = (0..to.encode(f64::INFINITY))
            .rev()
            .step_by(rig.by_effort(61, 7, 1))
            .map(|bits| from.encode(to.decode(bits).midpoint(to.decode(bits + 1).min(2.0 * to.huge()))));
        let sign = from.encode(-0.0);
        let bits: Vec<_> =
            ties.flat_map(|tie| [tie - 1, tie, tie + 1]).flat_map(|bits| [bits, bits | sign]).collect();
        let blank = Buffer::blank(from, Shape::new(1, 1, bits.len()), Layout::TIGHT);
        conversion(&rig.device, &Buffer { bits, ..blank }, to, Layout::ROW_MAJOR)
    });
}

fn sums_in_any_layout(rig: &Rig) {
    let factor = || prop_oneof![select(&[0.0, -0.0, 1.0, 1e-60][..]), -3.0..3.0];
    let cases = (any_type(), any_shape(), (factor(), factor()), any_source(), Layout::any_output());
    rig.for_any(cases, |(ty, shape, factors, x, y)| sum(&rig.device, ty, shape, factors, x, y));
}

fn products_in_any_layout(rig: &Rig) {
    let cases = (any_type(), any_shape(), [any_source(), any_source()], Layout::any_output());
    rig.for_any(cases, |(ty, shape, inputs, c)| product(&rig.device, ty, shape, inputs, c));
}

/// A GPU's full blocks with and without vectors, and its ragged end. At full effort, the CPU's threads.
fn long_batches_in_each_kind_of_layout(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(rig.by_effort(461, 921, 15_001), 3, 3));
    let (aligned, shifted) = (Layout::ROW_MAJOR, Layout::TIGHT.offset(1));
    let layouts =
        [(aligned, aligned), (shifted, aligned), (aligned, shifted), (Layout::COLUMN_MAJOR, aligned)];
    each(Type::ALL.iter().flat_map(|&ty| layouts.map(|layouts| (ty, layouts))), |(ty, (read, written))| {
        identity(device, ty, shape, read)?;
        let source = random(&mut Rng::with_seed(0), ty, shape, read);
        Type::ALL.iter().try_for_each(|&to| conversion(device, &source, to, written))?;
        sum(device, ty, shape, (0.3, -1.7), (read, [false; 3]), written)?;
        product(device, ty, shape, [(read, [false; 3]), (read, [false, false, true])], written)
    });
}

fn empty_batches_succeed(rig: &Rig) {
    let device = &rig.device;
    let one = device.identity::<f32>(1, 1).unwrap();
    for (count, n) in [(0, 3), (4, 0), (0, 0)] {
        let mut empty = device.identity::<f32>(count, n).unwrap();
        device.axpby(2.0, &one, 3.0, &mut empty).unwrap();
        assert_eq!(device.convert::<_, f64>(&empty).unwrap().shape(), Shape::new(count, n, n));
        assert_eq!(device.elementwise_product(&one, &empty).unwrap().shape(), Shape::new(count, n, n));
    }
}

fn bad_arguments_write_nothing(rig: &Rig) {
    let (device, other) = (&rig.device, &rig.device.fork().unwrap());
    let zeros = |device: &Device, rows| device.zeros::<f32>(Shape::new(2, rows, 3)).unwrap();
    let (square, foreign) = (zeros(device, 3), zeros(other, 2));
    let mut y = device.upload(&[7.0f32; 12], Shape::new(2, 2, 3)).unwrap();
    let says = |result: warpmat::Result<()>, text: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(text), "`{message}` does not say `{text}`");
    };
    says(device.identity_into(&mut y), "identity: `target` must hold square matrices");
    says(device.axpby(1.0, &square, 0.0, &mut y), "axpby: `x` must have shape (2, 2, 3), but has (2, 3, 3)");
    says(device.elementwise_product(&y, &square).map(drop), "`b` must have shape (2, 2, 3)");
    says(device.elementwise_product_into(&square, &square, &mut y), "only a dimension of 1 is repeated");
    says(device.elementwise_product_in_place(&mut y, &foreign), "`b` belongs to another queue");
    says(device.convert_into(&square, &mut y), "convert: `target` must have shape (2, 3, 3)");
    says(untyped::run(device, Task::Identity, &[], &mut [], None), "0 outputs, rather than 1");
    assert_eq!(y.to_vec().unwrap(), [7.0; 12]);

    let repeated = |shape| square.view().strided(0, shape, warpmat::Strides::new(0, 0, 0)).unwrap();
    let (tall, wide) = (repeated(Shape::new(1, 1 << 40, 1)), repeated(Shape::new(1, 1, 1 << 40)));
    assert!(matches!(device.elementwise_product(tall, wide), Err(Error::SizeOverflow { .. })));
}
