//! Host data streamed through every device that the build has.

#[path = "common/skip.rs"]
mod skip;

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use rayon::prelude::*;
use warpmat::{
    BatchMut, BatchRef, Device, Error, Factor, LuRef, MatmulOptions, Pipeline, Result, Shape, Status,
    Strides, f16,
};

/// Small enough to cut the batches below into many chunks.
const LIMIT: usize = 12_000;

fn devices() -> Vec<Device> {
    [Some(Device::cpu()), Device::deferred_emulator().ok(), skip::without_gpu(Device::cuda(0))]
        .into_iter()
        .flatten()
        .collect()
}

/// The emulator and the GPU. Where the build has neither, the tests that need one are ignored.
fn devices_with_their_own_memory() -> Vec<Device> {
    let devices = devices().split_off(1);
    assert!(!devices.is_empty() || cfg!(not(feature = "emulator")));
    devices
}

fn pipeline(devices: &[Device], limit: usize) -> Pipeline {
    Pipeline::new(devices, limit).unwrap().threads(NonZero::new(3).unwrap())
}

fn random(shape: Shape) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(shape.count as u64);
    (0..shape.count * shape.rows * shape.columns).map(|_| rng.f32() - 0.5).collect()
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn invert(pipeline: &mut Pipeline, a: &[f32], shape: Shape) -> Result<(Vec<f32>, Vec<i32>)> {
    let (host, mut y, mut status) = (Device::cpu(), vec![7.0; a.len()], vec![7; shape.count]);
    pipeline.run(
        [BatchRef::from_slice(&host, a, shape)?],
        [BatchMut::from_slice(&host, &mut y, shape)?],
        Some(&mut status),
        |device, [a], [y], status| device.inverse_into(a, y, status),
    )?;
    Ok((y, status))
}

#[test]
fn chunks_give_the_bits_and_statuses_of_one_call() -> Result<()> {
    for device in devices() {
        // One pipeline for all the shapes, so that it outgrows and reuses its buffers.
        let mut pipeline = pipeline(&[device.clone(), device.fork()?], LIMIT);
        for (count, n) in [(2, 2), (701, 3), (1, 1), (23, 17), (702, 3)] {
            let shape = Shape::new(count, n, n);
            let mut a = random(shape);
            a[count / 2 * n * n] = f32::NAN;
            a[(count - 1) * n * n..].fill(0.0);
            let (expected, expected_status) = device.inverse(&device.upload(&a, shape)?)?.into_parts();
            let (y, status) = invert(&mut pipeline, &a, shape)?;
            assert_eq!(status[count - 1], 1);
            assert_eq!(status, expected_status.to_vec()?, "{device:?} {shape}");
            assert_eq!(bits(&y), bits(&expected.to_vec()?), "{device:?} {shape}");
        }
    }
    Ok(())
}

#[test]
fn factors_stream_out_and_back_in() -> Result<()> {
    let host = Device::cpu();
    for device in devices() {
        for (n, limit) in [(7, LIMIT), (130, 2 << 20)] {
            let count = if n > 128 { 3 } else { 50 };
            let (square, column) = (Shape::new(count, n, n), Shape::new(count, n, 1));
            let (a, b) = (random(square), random(column));
            let lu = device.lu(&device.upload(&a, square)?)?.check()?;
            let expected = lu.solve(&device.upload(&b, column)?)?.check()?.to_vec()?;

            let mut pipeline = pipeline(std::slice::from_ref(&device), limit);
            let (mut factors, mut x) = (vec![7.0f32; a.len()], vec![7.0f32; b.len()]);
            let (mut pivots, mut status) = (vec![0; count * n], vec![7; count]);
            pipeline.run_with_pivots(
                [BatchRef::from_slice(&host, &a, square)?],
                [BatchMut::from_slice(&host, &mut factors, square)?],
                &mut pivots,
                None,
                |device, [a], [factors], pivots, status| device.lu_into(a, factors, pivots, status),
            )?;
            assert_eq!(pivots, lu.pivots().to_vec()?);
            let mut solve = |pivots: &mut [i32]| {
                pipeline.run_with_pivots(
                    [
                        BatchRef::from_slice(&host, &factors, square)?,
                        BatchRef::from_slice(&host, &b, column)?,
                    ],
                    [BatchMut::from_slice(&host, &mut x, column)?],
                    pivots,
                    Some(&mut status),
                    |_, [factors, b], [x], pivots, status| {
                        LuRef::new(factors, pivots).solve_into(b, x, status)
                    },
                )
            };
            assert!(solve(&mut pivots[1..]).is_err_and(|error| error.to_string().contains("pivots")));
            solve(&mut pivots)?;
            assert_eq!((bits(&x), status), (bits(&expected), vec![0; count]));
        }
    }
    Ok(())
}

#[test]
fn a_batch_of_many_chunks_is_shared_by_devices_of_different_kinds() -> Result<()> {
    let shape = Shape::new(3000, 2, 2);
    let a: Vec<_> = (0..shape.count).flat_map(|m| [1.0, m as f32, 0.0, 2.0]).collect();
    let expected: Vec<_> = (0..shape.count).flat_map(|m| [1.0, m as f32 / -2.0, 0.0, 0.5]).collect();
    assert_eq!(invert(&mut pipeline(&devices(), LIMIT), &a, shape)?, (expected, vec![0; shape.count]));
    Ok(())
}

#[test]
fn broadcast_and_strided_operands_keep_their_meaning() -> Result<()> {
    let (host, count) = (Device::cpu(), 900);
    let shape = Shape::new(count, 2, 2);
    let swap = [0.0, 1.0, 1.0, 0.0].map(f16::from_f32);
    let b: Vec<_> = (0..count).flat_map(|m| [m as f32, 1.0, 2.0, 3.0].map(f16::from_f32)).collect();
    let expected: Vec<_> = (0..count).flat_map(|m| [1.0, 3.0, 7.0, m as f32, 2.0, 7.0]).collect();
    for device in devices() {
        let mut padded = vec![7.0f32; 6 * count];
        let c = BatchMut::from_slice(&host, &mut padded, Shape::new(count, 2, 3))?;
        pipeline(&[device], LIMIT).run(
            [
                BatchRef::from_slice(&host, &swap, Shape::new(1, 2, 2))?.broadcast(count)?,
                BatchRef::from_slice(&host, &b, shape)?.strided(0, shape, Strides::column_major(shape))?,
            ],
            [c.block(.., ..2)?],
            None,
            |device, [a, b], [c], _| device.matmul_into(a, b, c, MatmulOptions::new()),
        )?;
        assert_eq!(padded, expected);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(any(feature = "emulator", feature = "cuda")), ignore = "needs the emulator or a GPU")]
fn the_chunks_in_flight_stay_under_the_limit() -> Result<()> {
    let (host, shape) = (Device::cpu(), Shape::new(1000, 4, 4));
    let (a, mut y) = (random(shape), random(shape));
    for device in devices_with_their_own_memory() {
        let largest = AtomicUsize::new(0);
        pipeline(&[device], LIMIT).run(
            [BatchRef::from_slice(&host, &a, shape)?],
            [BatchMut::from_slice(&host, &mut y, shape)?],
            None,
            |device, [a], [y], _| {
                largest.fetch_max(a.shape().count, Ordering::Relaxed);
                device.copy_into(a, y)
            },
        )?;
        // Each of the three workers has room for such a chunk, whether or not it got to take one.
        let bytes = 3 * largest.into_inner() * (2 * 64 + 4);
        assert!((LIMIT / 2..=LIMIT).contains(&bytes), "{bytes} bytes at once");
    }
    Ok(())
}

#[test]
#[cfg_attr(not(any(feature = "emulator", feature = "cuda")), ignore = "needs the emulator or a GPU")]
fn the_workspace_counts_towards_the_limit() -> Result<()> {
    let shape = Shape::new(1, 200, 200);
    let (a, operands) = (random(shape), 2 * 200 * 200 * 4 + 1024);
    for device in devices_with_their_own_memory() {
        let workspace = device.explain(|| device.inverse(&device.zeros::<f32>(shape)?))?[0].workspace_size();
        let refused = invert(&mut pipeline(std::slice::from_ref(&device), operands), &a, shape);
        assert!(matches!(refused, Err(Error::WorkspaceTooSmall { needed, .. }) if needed == workspace));
        assert_eq!(invert(&mut pipeline(&[device], operands + workspace), &a, shape)?.1, [0]);
    }
    Ok(())
}

#[test]
#[cfg_attr(not(any(feature = "emulator", feature = "cuda")), ignore = "needs the emulator or a GPU")]
fn a_limit_below_one_matrix_is_refused_with_a_size_that_works() -> Result<()> {
    let shape = Shape::new(3, 8, 8);
    for device in devices_with_their_own_memory() {
        let with_limit =
            |limit| invert(&mut pipeline(std::slice::from_ref(&device), limit), &random(shape), shape);
        let Err(Error::WorkspaceTooSmall { needed, found: 100, .. }) = with_limit(100) else {
            panic!("{device:?} took a limit of 100 bytes");
        };
        assert_eq!(with_limit(needed)?.1, [0; 3]);
    }
    Ok(())
}

#[test]
fn a_cpu_works_on_the_callers_memory() -> Result<()> {
    let (host, shape) = (Device::cpu(), Shape::new(5, 2, 2));
    let (a, mut y) = (random(shape), vec![0.0f32; 20]);
    let addresses = (a.as_ptr().addr(), y.as_ptr().addr());
    pipeline(&[Device::cpu()], 0).run(
        [BatchRef::from_slice(&host, &a, shape)?],
        [BatchMut::from_slice(&host, &mut y, shape)?],
        None,
        |device, [a], [mut y], _| {
            assert_eq!((a.as_ptr().addr(), y.as_mut_ptr().addr()), addresses);
            device.copy_into(a, y)
        },
    )?;
    assert_eq!(y, a);
    Ok(())
}

#[test]
fn empty_batches_and_empty_matrices_succeed() -> Result<()> {
    for device in devices() {
        let mut pipeline = pipeline(&[device], LIMIT);
        assert_eq!(invert(&mut pipeline, &[], Shape::new(0, 3, 3))?, (vec![], vec![]));
        assert_eq!(invert(&mut pipeline, &[], Shape::new(4, 0, 0))?, (vec![], vec![0; 4]));
    }
    Ok(())
}

#[test]
fn an_error_ends_the_run_and_leaves_the_pipeline_usable() -> Result<()> {
    let (host, shape) = (Device::cpu(), Shape::new(5000, 2, 3));
    let (a, mut y) = (random(shape), vec![7.0f32; 30_000]);
    for device in devices() {
        let (mut pipeline, calls) = (pipeline(&[device], LIMIT), AtomicUsize::new(0));
        let result = pipeline.run(
            [BatchRef::from_slice(&host, &a, shape)?],
            [BatchMut::from_slice(&host, &mut y, shape)?],
            None,
            |device, [a], [y], status| {
                calls.fetch_add(1, Ordering::Relaxed);
                device.inverse_into(a, y, status)
            },
        );
        assert!(matches!(result, Err(Error::NotSquare { .. })));
        assert!(calls.into_inner() <= 3);
        assert!(y.iter().all(|&value| value == 7.0));
        assert_eq!(invert(&mut pipeline, &[4.0], Shape::new(1, 1, 1))?, (vec![0.25], vec![0]));
    }
    Ok(())
}

#[test]
fn operands_that_disagree_are_refused_before_any_work() -> Result<()> {
    let host = Device::cpu();
    let shape = |count| Shape::new(count, 1, 1);
    let run = |a: BatchRef<'_, f32>, count, statuses| {
        let mut y = host.zeros::<f32>(shape(count))?;
        let mut status = vec![0; statuses];
        pipeline(&[Device::cpu()], LIMIT)
            .run([a], [y.view_mut()], Some(&mut status), |_, _, _, _| panic!("it ran"))
    };
    let a = host.zeros(shape(3))?;
    let message = |result: Result<()>| result.unwrap_err().to_string();
    assert_eq!(
        message(run(a.view(), 2, 3)),
        "pipeline: `outputs` must have shape (3, 1, 1), but has (2, 1, 1)"
    );
    assert_eq!(message(run(a.view(), 3, 4)), "pipeline: `status` must have 3 elements, but has 4");
    for device in devices_with_their_own_memory() {
        assert!(matches!(run(device.zeros(shape(3))?.view(), 3, 3), Err(Error::WrongDevice { .. })));
    }
    assert!(matches!(Pipeline::new(&[], LIMIT), Err(Error::Unsupported { .. })));
    Ok(())
}

/// Fails, where a deadlock would hang the tests.
fn within_a_minute(work: impl FnOnce() + Send + 'static) {
    let (done, wait) = mpsc::channel();
    thread::spawn(move || {
        work();
        done.send(())
    });
    wait.recv_timeout(Duration::from_secs(60)).expect("the work must end");
}

/// Transposes matrices through strided views, with enough of them for the host's copies to use threads.
fn transpose(pipeline: &mut Pipeline) {
    let (host, shape) = (Device::cpu(), Shape::new(4000, 8, 8));
    let (a, mut y) = (random(shape), vec![0.0f32; 4000 * 64]);
    let input = BatchRef::from_slice(&host, &a, shape).unwrap().transposed();
    let output = BatchMut::from_slice(&host, &mut y, shape).unwrap();
    let work = pipeline.run([input], [output], None, |_, [a], [mut y], _| {
        // The caller's closure may use rayon too.
        assert_eq!((0..100).into_par_iter().sum::<i32>(), 4950);
        y.copy_from_slice(&a.to_vec()?)
    });
    work.unwrap();
    assert!((0..y.len()).all(|i| y[i] == a[i / 64 * 64 + i % 8 * 8 + i / 8 % 8]));
}

#[test]
fn pipelines_run_from_every_thread_of_a_pool_at_once() {
    let devices = devices();
    within_a_minute(|| {
        for device in devices {
            let run = || transpose(&mut pipeline(std::slice::from_ref(&device), usize::MAX));
            rayon::broadcast(|_| run());
            rayon::broadcast(|_| thread::scope(|scope| scope.spawn(run).join().unwrap()));
            rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(run);
        }
    });
}

#[test]
fn the_tasks_of_a_pool_share_one_pipeline_behind_a_lock() {
    let devices = devices();
    within_a_minute(|| {
        for device in devices {
            let shared = Mutex::new(pipeline(&[device], usize::MAX));
            (0..8).into_par_iter().for_each(|_| transpose(&mut shared.lock().unwrap()));
        }
    });
}

#[test]
fn a_pipeline_runs_inside_another() {
    within_a_minute(|| {
        let a = Device::cpu().zeros::<f32>(Shape::new(1, 1, 1)).unwrap();
        let nested =
            pipeline(&[Device::cpu()], 0).run::<f32, f32, 1, 0>([a.view()], [], None, |_, _, _, _| {
                transpose(&mut pipeline(&[Device::cpu()], 0));
                Ok(())
            });
        nested.unwrap();
    });
}

#[test]
fn a_panic_stops_the_other_workers_and_reaches_the_caller() -> Result<()> {
    let one = Device::cpu().zeros::<f32>(Shape::new(1, 1, 1))?;
    // Hundreds of chunks on a CPU too, in no memory.
    let many = one.view().strided(0, Shape::new(1 << 33, 0, 0), Strides::new(1, 1, 1))?;
    for device in devices() {
        let (mut pipeline, calls) = (pipeline(&[device.clone(), device], LIMIT), AtomicUsize::new(0));
        let fault = panic::catch_unwind(AssertUnwindSafe(|| {
            pipeline.run::<f32, f32, 1, 0>([many], [], None, |_, _, _, _| {
                match calls.fetch_add(1, Ordering::Relaxed) {
                    0 => panic::resume_unwind(Box::new("planted")),
                    1..40 => thread::sleep(Duration::from_millis(100)),
                    _ => panic!("the others went on"),
                }
                Ok(())
            })
        }));
        assert!(calls.into_inner() < 40);
        assert_eq!(fault.unwrap_err().downcast_ref(), Some(&"planted"));
        assert_eq!(invert(&mut pipeline, &[4.0], Shape::new(1, 1, 1))?, (vec![0.25], vec![0]));
    }
    Ok(())
}

#[test]
fn outputs_start_as_the_callers_data_on_every_device() -> Result<()> {
    type Work = for<'p> fn(&'p Device, BatchRef<'p, f32>, BatchMut<'p, f32>, &mut Status) -> Result<()>;
    let uses: [(&str, Work); 8] = [
        ("beta", |device, a, y, _| device.matmul_into(a, a, y, MatmulOptions::new().beta(1.0))),
        ("a sum", |device, a, y, _| device.axpby(2.0, a, 1.0, y)),
        ("in place", |device, a, y, status| device.solve_in_place(a, y, status)),
        ("a block", |device, a, y, _| device.copy_into(a.block(..1, ..)?, y.block(1.., ..)?)),
        ("untouched", |_, _, _, _| Ok(())),
        ("as an input", |device, a, mut y, _| device.copy_into(&device.matmul(a, y.view())?, &mut y)),
        ("on the host", |_, _, mut y, _| {
            let doubled: Vec<_> = y.view().to_vec()?.iter().map(|value| 2.0 * value).collect();
            y.copy_from_slice(&doubled)
        }),
        ("after it is written", |device, a, mut y, status| {
            device.copy_into(a, &mut y)?;
            device.inverse_in_place(y, status)
        }),
    ];
    let (host, shape) = (Device::cpu(), Shape::new(500, 2, 2));
    let a = host.upload(&[0.0, 2.0, 4.0, 0.0].repeat(shape.count), shape)?;
    let start: Vec<_> = (0..4 * shape.count).map(|i| i as f32).collect();
    for (name, work) in uses {
        let mut expected = host.upload(&start, shape)?;
        work(&host, a.view(), expected.view_mut().transposed(), &mut host.status(shape.count)?)?;
        for device in devices() {
            let mut y = host.upload(&start, shape)?;
            let (inputs, outputs) = ([a.view()], [y.view_mut().transposed()]);
            pipeline(std::slice::from_ref(&device), LIMIT).run(
                inputs,
                outputs,
                None,
                |device, [a], [y], status| work(device, a, y, status),
            )?;
            assert!(y.to_vec()? == expected.to_vec()?, "{name} on {device:?}");
        }
    }
    Ok(())
}

#[test]
fn pinned_memory_gives_the_bits_of_other_memory() -> Result<()> {
    let (host, shape) = (Device::cpu(), Shape::new(701, 3, 3));
    let values = random(shape);
    for device in devices() {
        let mut pipeline = pipeline(std::slice::from_ref(&device), LIMIT);
        let (expected, _) = invert(&mut pipeline, &values, shape)?;
        let (mut a, mut y) = (device.pinned::<f32>(values.len() + 1)?, device.pinned::<f32>(values.len())?);
        assert!(a.iter().all(|&value| value == 0.0) && device.pinned::<f64>(0)?.is_empty());
        assert!(matches!(device.pinned::<f64>(usize::MAX / 4), Err(Error::OutOfMemory { .. })));
        a[1..].copy_from_slice(&values);
        // Transposed views cannot go straight over the link.
        for transposed in [false, true] {
            y.fill(7.0);
            let (input, output) =
                (BatchRef::from_slice(&host, &a[1..], shape)?, BatchMut::from_slice(&host, &mut y, shape)?);
            let (input, output) =
                if transposed { (input.transposed(), output.transposed()) } else { (input, output) };
            pipeline.run([input], [output], None, |device, [a], [y], status| match transposed {
                true => device.inverse_into(a.transposed(), y.transposed(), status),
                false => device.inverse_into(a, y, status),
            })?;
            assert_eq!(bits(&y), bits(&expected), "{device:?}");
        }
    }
    Ok(())
}

/// The deferred emulator faults on a copy whose source has changed or gone.
#[test]
fn an_error_leaves_no_copy_of_pinned_memory_in_flight() -> Result<()> {
    let (host, shape) = (Device::cpu(), Shape::new(701, 3, 3));
    for device in devices_with_their_own_memory() {
        let mut pipeline = pipeline(std::slice::from_ref(&device), LIMIT);
        let a = device.pinned::<f32>(701 * 9)?;
        let outputs: [BatchMut<'_, f32>; 0] = [];
        let run =
            pipeline.run([BatchRef::from_slice(&host, &a, shape)?], outputs, None, |device, _, _, _| {
                device.upload(&[1.0f32], shape).map(drop)
            });
        assert!(run.is_err());
        drop(a);
        invert(&mut pipeline, &random(shape), shape)?;
    }
    Ok(())
}
