//! Moves between the operands and the work areas, which the whole block makes together so that they coalesce.

use super::{Address, WorkArea, WorkMatrix, reduce, stream};
use crate::abi::decomposition::Shaped;
use crate::abi::{NOT_FINITE, Report, SUCCESS, Strided};
use crate::arch::memory::Word;
use crate::arch::shared::{commit_copies, wait_for_copies};
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, sync_threads, thread_idx_x};
use crate::layout::pack::Pack;
use crate::layout::view::strided;
use crate::number::Number;
use crate::number::scale::{Scale, magnitude, scale_exponent_for};

/// The largest [`magnitude`] in a pack.
pub fn magnitude_of<T: Number>(pack: Pack<T>) -> u32 {
    (0..Pack::<T>::LEN).fold(0, |largest, place| largest.max(magnitude(pack.get(place))))
}

impl Shaped {
    pub(crate) fn is_given(&self) -> bool {
        self.rows != 0
    }

    pub(crate) fn column(&self, j: u32) -> Self {
        Self { matrices: self.matrices.from(0, 0, j.into()), columns: 1, down_columns: true, ..*self }
    }
}

impl<T: Number, A: Address> WorkArea<'_, T, A> {
    /// Brings `operand` into each area's `work` matrix, and scales it. If `hermitian`, only its lower triangle is read.
    ///
    /// It gives the exponent of the scale. A matrix that is not finite has none, and becomes zero,
    /// on which nothing iterates.
    ///
    /// # Safety
    ///
    /// `operand` must be one of the launch, and fit the work matrix.
    pub unsafe fn load(
        self,
        operand: &Shaped,
        hermitian: bool,
        work: impl Fn(Self) -> WorkMatrix<T, A>,
    ) -> Option<i32> {
        let own = work(self);
        if !own.rows.is_multiple_of(Pack::<T>::LEN) {
            for j in self.group().share(0, operand.columns) {
                stay_rolled();
                own.column(j).set_pack(own.packs() - 1, Pack::zero());
            }
            sync_threads();
        }
        self.for_each_element(operand, self.in_a_block(), |area, i, j, elements| {
            let source = elements.only(area.index().min(self.layout.count - 1)).address;
            // SAFETY: the element is one of a matrix of the launch.
            unsafe {
                if !hermitian || j <= i {
                    work(area).column(j).at(i).fetch::<T>(source);
                }
                if hermitian && j < i {
                    work(area).column(i).at(j).fetch::<T>(source);
                }
            }
        });
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();
        if T::COMPLEX && (hermitian || operand.matrices.conjugated.is_set()) {
            self.for_each_pack(own, operand.columns, |j, index, pack| {
                let element = |place| {
                    let i = index * Pack::<T>::LEN + place;
                    let is_conjugate = operand.matrices.conjugated.is_set() ^ (hermitian & (i < j));
                    pack.get(place).conj_if(is_conjugate).real_if(hermitian & (i == j))
                };
                own.column(j).set_pack(index, Pack::from_fn(element));
            });
        }
        self.scale(own, operand.columns)
    }

    fn scale(self, work: WorkMatrix<T, A>, columns: u32) -> Option<i32> {
        let (group, mut largest) = (self.group(), 0);
        self.for_each_pack(work, columns, |_, _, pack| largest = largest.max(magnitude_of(pack)));
        let scale_exponent = scale_exponent_for::<T::Real>(reduce(largest, group.size, u32::max));
        let scale = Scale::new(scale_exponent.unwrap_or(0));
        self.for_each_pack(work, columns, |j, index, pack| {
            let scaled =
                |place| if scale_exponent.is_some() { scale.apply(pack.get(place)) } else { T::ZERO };
            work.column(j).set_pack(index, Pack::from_fn(scaled));
        });
        sync_threads();
        scale_exponent
    }

    /// Visits this lane's packs, each with its column and its index there.
    fn for_each_pack(self, work: WorkMatrix<T, A>, columns: u32, mut visit: impl FnMut(u32, u32, Pack<T>)) {
        let group = self.group();
        for j in group.columns(0, columns).flatten() {
            stay_rolled();
            let load = |index| work.column(j).pack(index);
            stream(group.row(), work.packs(), group.down, load, |index, pack| visit(j, index, pack));
        }
    }

    /// Visits this thread's elements of the block's first `len` matrices, each with the operand from there on.
    fn for_each_element(self, operand: &Shaped, len: u32, mut visit: impl FnMut(Self, u32, u32, Strided)) {
        let &Shaped { matrices, rows, columns, down_columns } = operand;
        let (line, lines) = if down_columns { (rows, columns) } else { (columns, rows) };
        // So many threads take a matrix. Where that is not all, the others take the next ones.
        let scale_exponent =
            rows.saturating_mul(columns).min(block_dim_x()).next_power_of_two().trailing_zeros();
        let split = |index: u32| (index / line.max(1), index % line.max(1));
        let ((mut outer, mut inner), step) =
            (split(thread_idx_x() & ((1 << scale_exponent) - 1)), split(1 << scale_exponent));
        while outer < lines {
            stay_rolled();
            let (i, j) = if down_columns { (inner, outer) } else { (outer, inner) };
            let elements = matrices.holding(T::FORMAT).from(0, i.into(), j.into());
            for position in strided(thread_idx_x() >> scale_exponent, len, block_dim_x() >> scale_exponent) {
                visit(self.at(position), i, j, elements);
            }
            (outer, inner) = (outer + step.0, inner + step.1);
            if inner >= line {
                (outer, inner) = (outer + 1, inner - line);
            }
        }
    }
}

/// Writes the results of a block's matrices, and finds those that do not fit the type.
pub struct Results<'a, T, A> {
    area: WorkArea<'a, T, A>,
    /// Bit p is set if this thread wrote something of matrix p that is not finite.
    unfit: u32,
    /// And in this, if that matrix is to be written at all.
    wanted: u32,
}

impl<'a, T: Number, A: Address> Results<'a, T, A> {
    pub fn new(area: WorkArea<'a, T, A>) -> Self {
        Self { area, unfit: 0, wanted: u32::MAX }
    }

    /// For the matrices that have a bit in `wanted`.
    pub fn only(self, wanted: u32) -> Self {
        Self { wanted, ..self }
    }

    /// Writes `element` of each work area to `output`, if that is given.
    ///
    /// # Safety
    ///
    /// `output` must be one of the launch.
    pub unsafe fn store<V: Number>(
        &mut self,
        output: &Shaped,
        element: impl Fn(WorkArea<'a, T, A>, u32, u32) -> V,
    ) {
        if !output.is_given() {
            return;
        }
        let own = self.area;
        let len = (own.layout.count - own.at(0).index()).min(own.in_a_block().into()) as u32;
        own.for_each_element(output, len, |area, i, j, elements| {
            if self.wanted >> area.position & 1 == 0 {
                return;
            }
            let value = element(area, i, j);
            self.unfit |= u32::from(!value.is_finite()) << area.position;
            // SAFETY: the element is one of a matrix of the launch.
            unsafe {
                value.conj_if(elements.conjugated.is_set()).store_global(elements.only(area.index()).address)
            };
        });
    }

    /// Writes the status, and the rank if `ranks` is given. A failed matrix's `outputs` become NaN.
    ///
    /// # Safety
    ///
    /// All of them must be outputs of the launch.
    pub unsafe fn finish<const N: usize>(
        self,
        (report, status): (&Report, i32),
        (ranks, rank): (&Strided, u32),
        outputs: [&Shaped; N],
    ) {
        let (area, group) = (self.area, self.area.group());
        let fits = reduce(self.unfit, block_dim_x(), |a, b| a | b) >> area.position & 1 == 0;
        let status = if status == SUCCESS && !fits { NOT_FINITE } else { status };
        sync_threads(); // other threads wrote what is overwritten here
        if area.index() >= area.layout.count || self.wanted >> area.position & 1 == 0 {
            return;
        }
        // SAFETY: the matrix is one of the launch, and each output has these elements.
        unsafe {
            if group.leads() {
                report.write(area.index(), status);
                if ranks.is_given() {
                    if status == SUCCESS { rank } else { 0 }.store_global(ranks.only(area.index()).address);
                }
            }
            if status != SUCCESS {
                (0..N).for_each(|index| area.fill_with_nan(outputs[index]));
            }
        }
    }
}

impl<T: Number, A: Address> WorkArea<'_, T, A> {
    unsafe fn fill_with_nan(self, output: &Shaped) {
        let (group, matrix) = (self.group(), output.matrices.only(self.index()));
        for j in group.columns(0, output.columns).flatten() {
            stay_rolled();
            for i in strided(group.row(), output.rows, group.down) {
                stay_rolled();
                // SAFETY: the caller vouches for the matrix, and each arm stores an element of its format.
                unsafe {
                    match T::COMPLEX && matrix.format != T::FORMAT {
                        true => T::Real::NAN.store_global(matrix.at(i, j)),
                        false => T::NAN.store_global(matrix.at(i, j)),
                    }
                };
            }
        }
    }
}
