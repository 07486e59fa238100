//! Robertson's stiff kinetics in 20,000 cells, by implicit Euler steps that share their LU factors.
//!
//! Each cell has its own temperature, which scales its rates. The whole loop stays on the device, and
//! neither allocates nor waits.

use std::time::Instant;

use warpmat::{Batch, BatchRef, Device, Factor, LuRef, MatmulOptions, Pivots, Result, Shape, Status};

const CELLS: usize = 20_000;
const SPECIES: usize = 3;
const END: f64 = 40.0;
/// The concentrations at that time with the rates unscaled.
const REFERENCE: [f64; SPECIES] = [0.715_827, 9.185_53e-6, 0.284_164];

/// A → B, B + B → C + B and B + C → A + C. What each reaction makes of each species:
const YIELDS: [[f64; 3]; SPECIES] = [[-1.0, 0.0, 1.0], [1.0, -1.0, -1.0], [0.0, 1.0, 0.0]];
const RATES: [f64; 3] = [0.04, 3e7, 1e4];
/// A reaction's speed is its rate times its own species times a partner: 1, B or C.
const PARTNERS: [[f64; SPECIES]; 3] = [[0.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
const REACTANTS: [[f64; SPECIES]; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 1.0, 0.0]];
const HAS_NO_PARTNER: [f64; 3] = [1.0, 0.0, 0.0];

/// Each stage factors once, and takes steps of one length, which doubles from stage to stage.
const STAGES: i32 = 20;
const STEPS_A_STAGE: usize = 12;
const NEWTON_ITERATIONS: usize = 2;

const ADD: MatmulOptions = MatmulOptions::new().beta(1.0);

/// The mechanism, stored once, and each cell's rates.
struct Mechanism {
    yields: Batch<f64>,
    reactants: Batch<f64>,
    partners: Batch<f64>,
    has_no_partner: Batch<f64>,
    identity: Batch<f64>,
    rates: Batch<f64>,
}

struct Integrator {
    device: Device,
    mechanism: Mechanism,
    y: Batch<f64>,
    previous: Batch<f64>,
    correction: Batch<f64>,
    /// For each reaction, the two concentrations that meet in it, the first times the rate.
    reactant: Batch<f64>,
    partner: Batch<f64>,
    /// The two terms of the speeds' derivative.
    slopes: [Batch<f64>; 2],
    factors: Batch<f64>,
    pivots: Pivots,
    status: Status,
}

fn in_each_cell(one: &Batch<f64>) -> Result<BatchRef<'_, f64>> {
    one.view().broadcast(CELLS)
}

impl Integrator {
    fn new(device: &Device, scales: &[f64]) -> Result<Self> {
        let square = |rows: [[f64; 3]; 3]| device.upload(rows.as_flattened(), Shape::new(1, 3, 3));
        let (column, matrix) = (Shape::new(CELLS, 3, 1), Shape::new(CELLS, 3, 3));
        let rates: Vec<_> = scales.iter().flat_map(|scale| RATES.map(|rate| rate * scale)).collect();
        let mechanism = Mechanism {
            yields: square(YIELDS)?,
            reactants: square(REACTANTS)?,
            partners: square(PARTNERS)?,
            has_no_partner: device.upload(&HAS_NO_PARTNER, Shape::new(1, 3, 1))?,
            identity: device.identity(1, SPECIES)?,
            rates: device.upload(&rates, column)?,
        };
        Ok(Self {
            device: device.clone(),
            mechanism,
            y: device.upload(&[1.0, 0.0, 0.0].repeat(CELLS), column)?,
            previous: device.zeros(column)?,
            correction: device.zeros(column)?,
            reactant: device.zeros(column)?,
            partner: device.zeros(column)?,
            slopes: [device.zeros(matrix)?, device.zeros(matrix)?],
            factors: device.zeros(matrix)?,
            pivots: device.pivots(CELLS, SPECIES)?,
            status: device.status(CELLS)?,
        })
    }

    fn gather_concentrations(&mut self) -> Result<()> {
        let Self { device, mechanism, y, reactant, partner, .. } = self;
        device.matmul_into(in_each_cell(&mechanism.reactants)?, &*y, &mut *reactant, MatmulOptions::new())?;
        device.elementwise_product_in_place(reactant, &mechanism.rates)?;
        device.axpby(1.0, &mechanism.has_no_partner, 0.0, &mut *partner)?;
        device.matmul_into(in_each_cell(&mechanism.partners)?, &*y, partner, ADD)
    }

    /// Factors I − h J, with the Jacobian J at the present y.
    fn factor(&mut self, h: f64) -> Result<()> {
        self.gather_concentrations()?;
        let Self { device, mechanism, slopes: [slope, other], factors, .. } = self;
        device.elementwise_product_into(&mechanism.reactants, &self.partner, &mut *slope)?;
        device.elementwise_product_in_place(&mut *slope, &mechanism.rates)?;
        device.elementwise_product_into(&mechanism.partners, &self.reactant, &mut *other)?;
        device.axpby(1.0, &*other, 1.0, &mut *slope)?;
        device.axpby(1.0, &mechanism.identity, 0.0, &mut *factors)?;
        device.matmul_into(in_each_cell(&mechanism.yields)?, &*slope, &mut *factors, ADD.alpha(-h))?;
        device.lu_in_place(factors, &mut self.pivots, &mut self.status)
    }

    /// Solves y = previous + h f(y) by Newton's method, with the factors as they are.
    fn step(&mut self, h: f64) -> Result<()> {
        self.device.copy_into(&self.y, &mut self.previous)?;
        for _ in 0..NEWTON_ITERATIONS {
            self.gather_concentrations()?;
            let Self { device, mechanism, y, correction, reactant: speeds, .. } = self;
            device.elementwise_product_in_place(&mut *speeds, &self.partner)?;
            device.copy_into(&self.previous, &mut *correction)?;
            device.axpby(-1.0, &*y, 1.0, &mut *correction)?;
            device.matmul_into(in_each_cell(&mechanism.yields)?, &*speeds, &mut *correction, ADD.alpha(h))?;
            LuRef::new(&self.factors, &self.pivots).solve_in_place(&mut *correction, &mut self.status)?;
            device.axpby(1.0, &*correction, 1.0, y)?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    let scales: Vec<_> = (0..CELLS).map(|cell| 1.0 + cell as f64 / CELLS as f64).collect();
    let mut integrator = Integrator::new(&device, &scales)?;

    let start = Instant::now();
    let first_step = END / (STEPS_A_STAGE as f64 * (2f64.powi(STAGES) - 1.0));
    for h in (0..STAGES).map(|stage| first_step * 2f64.powi(stage)) {
        integrator.factor(h)?;
        (0..STEPS_A_STAGE).try_for_each(|_| integrator.step(h))?;
    }
    // A cell that failed at any step holds NaN from then on, so the last status tells all.
    integrator.status.check()?;
    let solves = STAGES as usize * STEPS_A_STAGE * NEWTON_ITERATIONS;
    println!("{CELLS} cells in {:.1?}, on {} ({})", start.elapsed(), device.kind(), device.name());
    println!("Each had {STAGES} factorisations and {solves} solves");

    let y = integrator.y.to_vec()?;
    println!("The first has {:.4?}, where the reference is {REFERENCE:.4?}", &y[..SPECIES]);
    assert!(y.iter().zip(REFERENCE).all(|(found, reference)| (found / reference - 1.0).abs() < 0.02));
    assert!(y.chunks(SPECIES).all(|cell| (cell.iter().sum::<f64>() - 1.0).abs() < 1e-12), "mass is kept");
    assert!(y.chunks(SPECIES).is_sorted_by(|cooler, hotter| cooler[0] > hotter[0]), "heat uses A up");
    Ok(())
}
