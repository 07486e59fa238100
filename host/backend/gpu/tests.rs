//! What the public API cannot reach: the primitives one by one, and the choices for a smaller card.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::backend::emulator::Emulator;
use crate::untyped::{self, ElementType};
use crate::{Batch, Device, Diagonal, Shape, Triangle};

type Call = fn(&Device, &Batch<f64>) -> Result<Batch<f64>>;

fn with_card(queue: impl Queue, card: Card) -> Device {
    let mut gpu = Gpu::new(queue);
    gpu.card = gpu.card.acting_as(card);
    Device::new(Arc::new(gpu))
}

fn agrees_with_the_cpu_as_each_small_card<Q: Queue>(queue: impl Fn() -> Q) {
    for (card, largest_on_chip) in [(Card::T4, 80), (Card::RTX_30, 96), (Card::RTX_50, 96)] {
        agrees_with_the_cpu(with_card(queue(), card), largest_on_chip);
    }
}

fn agrees_with_the_cpu(small: Device, largest_on_chip: usize) {
    let workspace =
        |n| untyped::workspace_size(&small, Task::Inverse, ElementType::F64, Sizes::square(1, n)).unwrap();
    assert!(workspace(largest_on_chip) == 0 && workspace(128) > 0);

    let operations: [Call; 7] = [
        |device, a| device.inverse(a)?.check(),
        |device, a| device.triangular_inverse(a, Triangle::Upper, Diagonal::NonUnit)?.check(),
        |device, a| device.spd_inverse(a)?.check(),
        |device, a| device.solve(a, a.view().transposed())?.check(),
        |device, a| device.slogdet(a),
        |device, a| device.matmul(a, a),
        |device, a| device.inverse_gradient(a, a, None),
    ];
    let mut rng = Rng::with_seed(0);
    for n in [64, 80, 108, 112, 128] {
        let dominant = |index| if index % (n + 1) == 0 { 2.0 } else { rng.f64() / n as f64 };
        let values: Vec<f64> = (0..n * n).map(dominant).collect();
        for (index, operation) in operations.iter().enumerate() {
            let [found, expected] = [&small, &Device::cpu()].map(|device| {
                operation(device, &device.upload(&values, Shape::new(1, n, n)).unwrap())
                    .unwrap()
                    .to_vec()
                    .unwrap()
            });
            let close = found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-12);
            assert!(close, "operation {index} at n = {n}");
        }
    }
}

#[test]
fn a_small_card_is_served_on_the_emulator() {
    agrees_with_the_cpu_as_each_small_card(Emulator::default);
}

#[cfg(feature = "decompositions")]
#[test]
fn a_small_card_decomposes_small_squares_without_a_workspace() {
    use crate::untyped::Decomposition;

    let small = with_card(Emulator::default(), Card::T4);
    for task in Task::with_workspaces().filter(|task| task.description().limits_the_smaller) {
        let exponentials = [(Decomposition::Exp, 8), (Decomposition::ExpFrechet, 4)];
        let most_bytes = exponentials.iter().find(|(one, _)| task == (*one).into()).map_or(16, |one| one.1);
        for &element in task.description().types.iter().filter(|element| element.bytes() <= most_bytes) {
            let size = |n| untyped::workspace_size(&small, task, element, Sizes::square(1000, n)).unwrap();
            assert_eq!((1..=32).find(|&n| size(n) > 0), None, "{task:?} in {element}");
        }
    }
}

#[cfg(feature = "decompositions")]
#[test]
fn a_t4_has_routes_of_its_own() {
    use crate::untyped::Decomposition;
    use crate::{Basis, MAX_DECOMPOSITION_ORDER};

    let t4 = with_card(Emulator::default(), Card::T4);
    let plan = |task, n| untyped::plan(&t4, task, ElementType::F64, Sizes::square(1, n)).map(Option::unwrap);
    for (task, n, route) in [
        (Task::Inverse, 128, "Gauss-Jordan by panels in the workspace"),
        (Task::Inverse, 257, "inverse from a recursive LU"),
        (Task::Lu, 257, "recursive LU"),
    ] {
        assert_eq!(plan(task, n).unwrap().route(), route);
    }
    let svd = plan(Decomposition::Svd(Some(Basis::Reduced)).into(), MAX_DECOMPOSITION_ORDER).unwrap();
    assert!(svd.launches().iter().all(|launch| launch.shared_bytes <= Card::T4.shared_bytes));
    assert!(svd.to_string().contains("kernel narrow_panel_f64"), "{svd}");
}

/// By dry runs, at each size class and some long shapes, on each kind of card.
#[cfg(all(feature = "complex", feature = "decompositions"))]
#[test]
fn some_call_launches_each_kernel_and_none_asks_for_too_much() {
    use warpmat_kernels::catalog::{KERNELS, PROBE};

    use crate::untyped::{Determinant, Storage};
    use crate::{Algorithm, MatmulOptions};

    let others = [
        Task::InverseWithRcond,
        Task::Cholesky(Storage::Packed),
        Task::LuSolve { transposed: false },
        Task::LuDeterminant(Determinant::Value),
        Task::Matmul(MatmulOptions::new()),
        Task::Matmul(MatmulOptions::new().algorithm(Algorithm::Naive)),
        Task::Convert,
    ];
    let tasks = Task::with_workspaces().chain(others);
    let orders = (1..=32).chain((36..=192).step_by(4)).chain([256, 300, 513]);
    let shapes = |n: usize| {
        let squares = [1, 4, 40, n, 2000].map(|k| [n, n, k]);
        squares.into_iter().chain([[n, 1, 32], [n, 4, 32], [1000, n, 8], [500, n, 8], [256, n, 8]])
    };
    let (mut launched, classes) =
        (std::collections::HashSet::new(), |n| [SizeClass { n, count: 1, places: 8 }]);
    for card in [Emulator::default().card(), Card::RTX_50, Card::RTX_30, Card::T4] {
        let device = with_card(Emulator::default(), card);
        for (n, &element) in orders.clone().flat_map(|n| ElementType::ALL.iter().map(move |all| (n, all))) {
            let mut launches = Vec::new();
            for (task, [m, n, k]) in tasks.clone().flat_map(|task| shapes(n).map(move |shape| (task, shape)))
            {
                let plan = untyped::plan(&device, task, element, Sizes { count: 1, m, n, k });
                launches.extend(plan.iter().flatten().flat_map(|plan| plan.launches()));
            }
            let n = n.min(warpmat_kernels::abi::mixed::MAX_MIXED_ORDER);
            let flat = Region::row_major(256, element.format(), Shape::new(1, n, n));
            // SAFETY: a dry run touches no memory.
            let mixed = device.backend.dry_run(&mut |gpu| unsafe {
                gpu.matvec_mixed(&classes(n), [flat; 3])?;
                let lend =
                    &mut |(Need::Usual(bytes) | Need::Optional(bytes))| Ok(Scratch { address: 256, bytes });
                match gpu.workspace_per_matrix(Task::Inverse, flat.format, Sizes::square(1, n)) {
                    0 => gpu.inverse_mixed(&classes(n), [flat; 2], 4),
                    _ => classes(n)[0].with_inverse([flat; 2], 4, |job| gpu.run(job, lend)),
                }
            });
            for launch in mixed.unwrap().launches.into_iter().chain(launches) {
                assert!(launch.shared_bytes <= card.shared_bytes, "{launch:?} at n = {n} on {card:?}");
                launched.insert(launch.kernel);
            }
        }
    }
    assert_eq!(launched.len(), KERNELS - PROBE.len(), "only these are launched: {launched:?}");
}

#[cfg(feature = "_cuda")]
mod cuda {
    use warpmat_kernels::abi::ProbeArgs;
    use warpmat_kernels::catalog::{Kernel, PROBE};

    use super::*;
    use crate::backend::cuda::tests::gpu;

    #[test]
    #[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
    fn a_small_card_is_served() {
        agrees_with_the_cpu_as_each_small_card(gpu);
    }

    fn probe(queue: &impl Queue, kernel: &Kernel<ProbeArgs>, input: &[[f64; 4]]) -> Vec<f64> {
        let mut results = vec![0.0; input.len() * ProbeArgs::RESULTS];
        let sizes = [size_of_val(input), size_of_val(&*results)];
        let [from, to] = sizes.map(|bytes| queue.allocate(bytes).unwrap());
        // SAFETY: each thread has its inputs, and room for its results.
        unsafe {
            queue.write(from, bytemuck::cast_slice(input)).unwrap();
            let args = ProbeArgs { input: from as u64, output: to as u64 };
            queue.launch(kernel, Grid::of_threads(kernel, input.len()), &args).unwrap();
            queue.read(to, bytemuck::cast_slice_mut(&mut results)).unwrap();
            queue.free(from, sizes[0]);
            queue.free(to, sizes[1]);
        }
        results
    }

    #[test]
    #[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
    fn each_emulated_primitive_agrees_with_the_hardware() {
        let gpu = gpu();
        let mut rng = Rng::with_seed(0);
        let mut thread = |_| {
            let positive = (1.0 + rng.f64()) * 2f64.powi(rng.i32(-140..126));
            [positive, rng.i8(-8..8).into(), rng.i8(-8..8).into(), rng.i8(-8..8).into()]
        };
        let input: Vec<_> = (0..4096).map(&mut thread).collect();
        for kernel in PROBE.iter().filter(|kernel| kernel.geometry.capability <= gpu.card().capability) {
            let (real, emulated) = (probe(&gpu, kernel, &input), probe(&Emulator::default(), kernel, &input));
            for (index, (real, emulated)) in real.into_iter().zip(emulated).enumerate() {
                let result = index % ProbeArgs::RESULTS;
                let tolerance = match result {
                    ProbeArgs::FIRST_EXACT.. => 0.0,
                    0..3 => 2.0 * f64::from(f32::EPSILON),
                    _ => 2.0 * f64::EPSILON,
                };
                let agree = real == emulated || (real - emulated).abs() <= tolerance * emulated.abs();
                assert!(
                    agree,
                    "{}, result {result}: {real:e} on the GPU, {emulated:e} emulated",
                    kernel.name
                );
            }
        }
    }
}
