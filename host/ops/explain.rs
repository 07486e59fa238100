//! Shows how calls are computed. A plan's launches come from a dry run of the code that queues them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, mem};

use crate::backend::{IMAGINED_ADDRESS, Job, Launch, Operations, PartJob, Scratch, SizeClass, Trace};
use crate::base::element::ElementType;
use crate::{Device, Result};

/// How one call is computed: its route, its kernels and its workspace. See [`Device::explain`].
///
/// It is for people to read, so its words and the kernels' names can change with any release.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The operation, its operands and its device.
    call: String,
    trace: Trace,
    workspace_size: usize,
}

impl Plan {
    /// The method, such as `recursive LU, then substitution`.
    pub fn route(&self) -> &str {
        &self.trace.route
    }

    /// Every launch, in order. The CPU has none.
    pub fn launches(&self) -> &[Launch] {
        &self.trace.launches
    }

    /// The bytes of workspace that the call takes.
    pub fn workspace_size(&self) -> usize {
        self.workspace_size
    }

    pub(super) fn with_note(self, note: &str) -> Self {
        Self { call: self.call + note, ..self }
    }

    pub(super) fn with_workspace_size(self, workspace_size: usize) -> Self {
        Self { workspace_size, ..self }
    }
}

impl fmt::Display for Plan {
    /// Each kernel gets a line, in the order of first use, with its largest grid.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  route: {}\n  workspace: {} bytes", self.call, self.route(), self.workspace_size)?;
        let mut shown = Vec::new();
        for first @ Launch { kernel, .. } in self.launches() {
            if shown.contains(kernel) {
                continue;
            }
            shown.push(kernel);
            let own = self.launches().iter().filter(|launch| launch.kernel == *kernel);
            let largest = own.clone().max_by_key(|launch| launch.blocks).unwrap_or(first);
            let Launch { blocks, threads, shared_bytes, .. } = largest;
            let times = match own.count() {
                1 => String::new(),
                count => format!("{count} launches, up to "),
            };
            write!(
                f,
                "\n  kernel {kernel}: {times}{blocks} x {threads} threads, {shared_bytes} bytes shared"
            )?;
        }
        Ok(())
    }
}

/// Collects the plans of one queue's calls, or of all.
struct Listener {
    queue: Option<Device>,
    plans: Mutex<Vec<Plan>>,
}

static LISTENERS: Mutex<Vec<Arc<Listener>>> = Mutex::new(Vec::new());

/// Whether there are any, so that other calls take no lock.
static IS_HEARD: AtomicBool = AtomicBool::new(false);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes its listener, even after a panic.
struct Listening(Arc<Listener>);

impl Drop for Listening {
    fn drop(&mut self) {
        let mut listeners = lock(&LISTENERS);
        listeners.retain(|other| !Arc::ptr_eq(other, &self.0));
        IS_HEARD.store(!listeners.is_empty(), Ordering::Relaxed);
    }
}

fn listen<T, E>(queue: Option<Device>, calls: impl FnOnce() -> Result<T, E>) -> Result<Vec<Plan>, E> {
    let listening = Listening(Arc::new(Listener { queue, plans: Mutex::default() }));
    let mut listeners = lock(&LISTENERS);
    listeners.push(listening.0.clone());
    IS_HEARD.store(true, Ordering::Relaxed);
    drop(listeners);
    calls()?;
    Ok(mem::take(&mut lock(&listening.0.plans)))
}

/// [`Device::explain`], for the calls of every queue and thread.
pub fn explain_everywhere<T, E>(calls: impl FnOnce() -> Result<T, E>) -> Result<Vec<Plan>, E> {
    listen(None, calls)
}

/// # Plans
impl Device {
    /// Runs `calls`, and gives the plan of each operation that went on this queue meanwhile.
    ///
    /// An operation on empty matrices has none. One on mixed sizes has a plan for all that fit on chip,
    /// and one for each larger size.
    ///
    /// ```
    /// # use warpmat::Device;
    /// let device = Device::auto()?;
    /// let a = device.identity::<f32>(100, 8)?;
    /// let plans = device.explain(|| device.solve(&a, &a))?;
    /// println!("{}", plans[0]);
    /// assert_eq!((plans.len(), plans[0].workspace_size()), (1, 0));
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn explain<T, E>(&self, calls: impl FnOnce() -> Result<T, E>) -> Result<Vec<Plan>, E> {
        listen(Some(self.clone()), calls)
    }

    /// Gives a call's plan to those who listen, and makes it only for them.
    pub(super) fn announce(&self, plan: impl Fn() -> Result<Plan>) -> Result<()> {
        if !IS_HEARD.load(Ordering::Relaxed) {
            return Ok(());
        }
        let is_this = |queue: &Device| Arc::ptr_eq(&queue.backend, &self.backend);
        for listener in lock(&LISTENERS).iter().filter(|listener| listener.queue.as_ref().is_none_or(is_this))
        {
            lock(&listener.plans).push(plan()?);
        }
        Ok(())
    }

    /// `job` must have the shapes of a valid one. Its memory is not touched.
    pub(crate) fn plan_of(&self, name: &'static str, job: &Job<'_>) -> Result<Plan> {
        let mut workspace_size = 0;
        let lend = &mut |need| {
            workspace_size = self.supplied_bytes(name, job.task, need, job.sizes.count)?;
            Ok(Scratch { address: IMAGINED_ADDRESS << 8, bytes: workspace_size })
        };
        // SAFETY: a dry run touches no memory.
        let trace = self.backend.dry_run(&mut |backend| unsafe { backend.run(job, lend) })?;
        let inputs = &job.operands[..job.task.description().inputs.len().max(1)];
        let shapes: Vec<_> = inputs.iter().map(|input| input.shape.to_string()).collect();
        let element = ElementType::ALL.iter().find(|element| element.format() == job.format());
        let element = element.expect("each format has a type");
        let call = format!("{name} of {} in {element}, on {}", shapes.join(" and "), self.kind());
        Ok(Plan { call, trace, workspace_size })
    }

    /// `job` must have the shapes of a valid one. Its memory is not touched.
    pub(super) fn plan_of_part(&self, job: &PartJob<'_>, summary: String) -> Result<Plan> {
        // SAFETY: a dry run touches no memory.
        let trace = self.backend.dry_run(&mut |backend| unsafe { backend.run_part(job) })?;
        let call = format!("{summary} of {} items in {}, on {}", job.count(), job.part.real, self.kind());
        Ok(Plan { call, trace, workspace_size: 0 })
    }

    /// Queues `work` on the `classes` of a mixed batch that need no workspace.
    pub(super) fn submit_mixed(
        &self,
        name: &str,
        classes: &[SizeClass],
        element: ElementType,
        work: impl Fn(&dyn Operations) -> Result<()>,
    ) -> Result<()> {
        let Some(SizeClass { n, .. }) = classes.last() else { return Ok(()) };
        self.announce(|| {
            let call = format!("{name} of sizes up to {n} in {element}, on {}", self.kind());
            Ok(Plan { call, trace: self.backend.dry_run(&mut |backend| work(backend))?, workspace_size: 0 })
        })?;
        work(&*self.backend)
    }
}
