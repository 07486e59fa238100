//! `explain`, and the route that each kind of shape takes on a GPU.

use warpmat::untyped::{self, ElementType, Sizes, Storage, Task};
use warpmat::{Algorithm, Device, Diagonal, MatmulOptions, Triangle};

use crate::harness::{Rig, each};
use crate::reference::Type;

on_every_device!(each_shape_has_its_route, explain_hears_its_own_queue, the_workspace_shapes_the_plan);

const LOWER: Storage = Storage::Full(Triangle::Lower);
const PRODUCT: Task = Task::Matmul(MatmulOptions::new());

/// In `f32`, where these routes are the same on every card but the T4.
fn each_shape_has_its_route(rig: &Rig) {
    let cases = [
        (Task::Inverse, [0, 32, 0], "Gauss-Jordan on chip"),
        (Task::Inverse, [0, 256, 0], "Gauss-Jordan by panels in the workspace"),
        (Task::Inverse, [0, 513, 0], "inverse from a recursive LU"),
        (Task::Lu, [80, 80, 0], "LU on chip"),
        (Task::Lu, [81, 96, 0], "LU by panels in shared memory"),
        (Task::Lu, [240, 256, 0], "LU by panels in the workspace"),
        (Task::Lu, [200, 513, 0], "recursive LU"),
        (Task::Solve, [0, 8, 64], "LU and substitution on chip"),
        (Task::Solve, [0, 8, 65], "LU and substitution on chip, in groups of right-hand sides"),
        (Task::Solve, [0, 96, 1], "LU and substitution by panels in shared memory"),
        (Task::Solve, [0, 96, 2], "LU and substitution on chip"),
        (Task::Solve, [0, 256, 64], "LU and substitution by panels in the workspace"),
        (
            Task::Solve,
            [0, 256, 2048],
            "LU and substitution by panels in the workspace, in groups of right-hand sides if those fill the card better",
        ),
        (Task::Solve, [0, 256, 2049], "recursive LU, then substitution"),
        (Task::SolveWithRcond, [0, 513, 1], "recursive LU, then its inverse for rcond, and substitution"),
        (Task::SolveWithRcond, [0, 8, 1], "Gauss-Jordan on chip for rcond, then LU and substitution on chip"),
        (Task::SolveWithFactors, [0, 8, 128], "LU and substitution on chip"),
        (
            Task::SolveWithFactors,
            [0, 8, 129],
            "LU on chip, then substitution on chip, in groups of right-hand sides",
        ),
        (Task::Cholesky(LOWER), [0, 128, 0], "Cholesky on chip"),
        (Task::Cholesky(LOWER), [0, 512, 0], "Cholesky by panels in the workspace"),
        (Task::Cholesky(LOWER), [0, 513, 0], "recursive Cholesky"),
        (Task::SpdSolve, [0, 8, 1], "Cholesky and substitution on chip"),
        (Task::SpdSolve, [0, 65, 65], "Cholesky on chip, then substitution"),
        (Task::SpdSolve, [0, 256, 1], "Cholesky by panels in the workspace, then substitution"),
        (Task::CholeskySolve(LOWER), [0, 8, 1], "substitution on chip"),
        (Task::CholeskySolve(LOWER), [0, 256, 4], "substitution in device memory"),
        (Task::CholeskySolve(Storage::Packed), [0, 256, 5], "substitution by panels"),
        (Task::TriangularInverse(LOWER, Diagonal::Unit), [0, 256, 0], "substitution with the identity"),
        (Task::InverseGradient, [0, 8, 0], "two fused products on chip"),
        (Task::InverseGradient, [0, 256, 0], "two separate products"),
        (PRODUCT, [8, 8, 8], "product on chip"),
        (PRODUCT, [12, 9, 1024], "product of long sums"),
        (PRODUCT, [12, 9, 1025], "split-K in 3 slices, each a product of long sums"),
        (PRODUCT, [203, 12, 8], "product of short sums"),
        (PRODUCT, [300, 3, 17], "thin product"),
        (PRODUCT, [129, 200, 65], "tiled product"),
        (Task::Matmul(MatmulOptions::new().algorithm(Algorithm::Naive)), [8, 8, 8], "naive product"),
    ];
    each(cases, |(task, [m, n, k], route)| {
        rig.check_plan(task, Type::F32, Sizes { count: 3, m, n, k }, &format!("route: {route}\n"))
    });
}

fn explain_hears_its_own_queue(Rig { device, .. }: &Rig) {
    let (other, a) = (device.fork().unwrap(), device.identity::<f32>(3, 4).unwrap());
    let (sizes, mut inverses) = (device.mixed_sizes(&[4; 3]).unwrap(), Vec::new());
    let plans = device.explain(|| {
        other.identity::<f32>(3, 4)?;
        inverses = device.inverse(&a)?.check()?.to_vec()?;
        device.inverse_mixed(&sizes, &a)
    });
    let [plain, mixed] = &plans.unwrap()[..] else { panic!("two calls went on this queue") };
    assert_eq!(inverses, a.to_vec().unwrap());

    let foreseen =
        untyped::plan(device, Task::Inverse, ElementType::F32, Sizes::square(3, 4)).unwrap().unwrap();
    assert_eq!(plain.to_string(), foreseen.to_string());
    for (plan, name) in [(plain, "inverse of"), (mixed, "inverse_mixed of")] {
        let text = plan.to_string();
        assert!(text.starts_with(name) && plan.launches().iter().all(|launch| text.contains(launch.kernel)));
        assert_eq!(plan.launches().len(), usize::from(plan.route() != "on the CPU"));
    }
}

fn the_workspace_shapes_the_plan(rig: &Rig) {
    let inverse =
        |device: &Device| untyped::plan(device, Task::Inverse, ElementType::F32, Sizes::square(3, 200));
    let bytes = rig.workspace_size(Task::Inverse, Type::F32, Sizes::square(3, 200));
    assert_eq!(inverse(&rig.device).unwrap().unwrap().workspace_size(), bytes);

    let device = rig.device.with_workspace(rig.device.workspace(0).unwrap()).unwrap();
    assert_eq!(inverse(&device).is_ok(), rig.is_cpu());
    let sizes = Sizes { count: 1, m: 3, n: 3, k: 1100 };
    Rig { device, ..*rig }.check_plan(PRODUCT, Type::F32, sizes, "route: product of long sums").unwrap();
}
