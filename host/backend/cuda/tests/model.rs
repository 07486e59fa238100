//! The driver's rules, as its manual gives them. Nothing is computed, and queued work finishes only
//! when it is waited for.

use std::collections::{BTreeMap, HashMap};
use std::ffi::c_int;
use std::ptr;
use std::thread::{self, ThreadId};

use crate::backend::cuda::driver::Code;
use crate::backend::cuda::driver::types::{self, Handle};

mod calls;

pub const INVALID_VALUE: Code = Code(1);
pub const NO_BINARY_FOR_GPU: Code = Code(209);
pub const CAPTURE_UNSUPPORTED: Code = Code(900);
pub const CAPTURE_IMPLICIT: Code = Code(906);

type Outcome<T = ()> = Result<T, Code>;

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Context,
    Pool,
    /// Memory whose id was asked for.
    Marker,
    /// With the stream that recorded it.
    Event(Option<usize>),
    /// With the text of its code.
    Module(String),
    Stream {
        busy: bool,
    },
    Memory {
        source: Source,
        last_stream: Option<usize>,
    },
    Staging {
        bytes: Vec<u8>,
        last_stream: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Plain,
    Pool,
    /// With the id of the capture.
    Graph(u64),
}

/// A capture in the strictest mode, the global one.
pub struct Capture {
    stream: usize,
    id: u64,
    /// The calls that it recorded.
    nodes: Vec<&'static str>,
}

#[derive(Default, PartialEq)]
pub struct Thread {
    contexts: usize,
    capture_mode: c_int,
}

pub struct Model {
    pub version: c_int,
    pub capability: c_int,
    pub has_pools: bool,
    /// The index in `calls` of one that fails, and its code.
    pub failure: Option<(usize, Code)>,

    pub calls: Vec<&'static str>,
    pub violations: Vec<String>,
    /// What is alive, by its handle or address.
    pub objects: BTreeMap<usize, Object>,
    /// The dynamic shared memory that the last function was allowed.
    pub shared_limit: c_int,
    pub threads: HashMap<ThreadId, Thread>,
    pub capture: Option<Capture>,
    /// For memory, another stream whose later work comes after its last use.
    pub waiters: HashMap<usize, usize>,
}

impl Default for Model {
    /// An H100.
    fn default() -> Self {
        Self {
            version: 13_000,
            capability: 90,
            has_pools: true,
            failure: None,
            calls: Vec::new(),
            violations: Vec::new(),
            objects: BTreeMap::new(),
            shared_limit: 0,
            threads: HashMap::new(),
            capture: None,
            waiters: HashMap::new(),
        }
    }
}

/// What tests do and ask.
impl Model {
    /// A stream of the program's own.
    pub fn new_stream(&mut self) -> Handle {
        self.calls.push("the program's stream");
        self.create(Object::Stream { busy: false })
    }

    pub fn destroy_stream(&mut self, stream: Handle) {
        self.objects.remove(&stream.addr()).unwrap();
    }

    /// As `cudaDeviceReset`, which keeps the context's handle.
    pub fn reset(&mut self) {
        self.objects.retain(|_, object| *object == Object::Context);
    }

    pub fn begin_capture(&mut self, stream: Handle) {
        self.capture =
            Some(Capture { stream: stream.addr(), id: self.calls.len() as u64, nodes: Vec::new() });
    }

    /// The graph's nodes.
    pub fn end_capture(&mut self) -> Vec<&'static str> {
        self.capture.take().unwrap().nodes
    }

    pub fn count(&self, wanted: impl Fn(&Object) -> bool) -> usize {
        self.objects.values().filter(|object| wanted(object)).count()
    }

    pub fn allocations(&self) -> usize {
        self.count(|object| matches!(object, Object::Memory { .. }))
    }

    /// What is alive, but for what lasts as long as the process.
    pub fn leaks(&self) -> Vec<Object> {
        let lasts = |object: &&Object| {
            matches!(object, Object::Context | Object::Pool | Object::Marker | Object::Module(_))
        };
        self.objects.values().filter(|object| !lasts(object)).cloned().collect()
    }

    pub fn threads_are_as_they_were(&self) -> bool {
        self.threads.values().all(|thread| *thread == Thread::default())
    }
}

/// What the calls have in common.
impl Model {
    /// Comes before every call.
    pub fn admit(&mut self, call: &'static str) -> Outcome {
        const WITHOUT_CONTEXT: [&str; 4] = ["cuInit", "cuDriver", "cuDevice", "cuCtxPush"];
        const FORBIDDEN_BY_A_CAPTURE: [&str; 8] = [
            "cuMemAlloc",
            "cuMemFree",
            "cuMemHost",
            "cuMemPool",
            "cuModule",
            "cuStreamCreate",
            "cuStreamDestroy",
            "cuStreamSynchronize",
        ];
        let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| call.starts_with(prefix));
        if call.starts_with("cuGetError") {
            return Ok(());
        }
        self.calls.push(call);
        if let Some((index, code)) = self.failure
            && index == self.calls.len() - 1
        {
            return Err(code);
        }
        let Thread { contexts, capture_mode } = *self.thread();
        self.require(contexts > 0 || among(&WITHOUT_CONTEXT), "has no context")?;
        let is_relaxed = capture_mode == types::STREAM_CAPTURE_MODE_RELAXED;
        self.require(
            self.capture.is_none() || is_relaxed || !among(&FORBIDDEN_BY_A_CAPTURE),
            "spoils a capture",
        )
    }

    fn require(&mut self, holds: bool, otherwise: &str) -> Outcome {
        if holds {
            return Ok(());
        }
        self.violations.push(format!("{} {otherwise}", self.calls.last().unwrap()));
        Err(INVALID_VALUE)
    }

    fn thread(&mut self) -> &mut Thread {
        self.threads.entry(thread::current().id()).or_default()
    }

    /// Handles are never used again, and lie far apart, since those of memory are addresses.
    fn create(&mut self, object: Object) -> Handle {
        let handle = self.calls.len() << 48;
        self.objects.insert(handle, object);
        ptr::without_provenance_mut(handle)
    }

    fn get(&mut self, handle: usize) -> Outcome<&mut Object> {
        self.require(self.objects.contains_key(&handle), "uses what is not alive")?;
        Ok(self.objects.get_mut(&handle).unwrap())
    }

    fn destroy(&mut self, handle: usize) -> Outcome {
        self.get(handle)?;
        self.objects.remove(&handle);
        Ok(())
    }

    /// The capture of this stream. The default stream is blocked by any.
    fn capture_of(&mut self, stream: Handle) -> Outcome<Option<&mut Capture>> {
        match stream.is_null() {
            true if self.capture.is_some() => return Err(CAPTURE_IMPLICIT),
            true => _ = self.objects.entry(0).or_insert(Object::Stream { busy: false }),
            false => _ = self.get(stream.addr())?,
        }
        Ok(self.capture.as_mut().filter(|capture| capture.stream == stream.addr()))
    }

    /// Queues or records the present call, which uses the memory at `addresses`. Gives the capture's id.
    fn enqueue(&mut self, stream: Handle, addresses: &[usize]) -> Outcome<Option<u64>> {
        let call = *self.calls.last().unwrap();
        let usable = self.capture_of(stream).is_ok();
        self.require(usable, "uses a stream that it cannot")?;
        if let Some(capture) = self.capture_of(stream)? {
            capture.nodes.push(call);
            return Ok(Some(capture.id));
        }
        *self.get(stream.addr())? = Object::Stream { busy: true };
        for &address in addresses {
            self.waiters.remove(&address);
            if let Object::Memory { last_stream, .. } | Object::Staging { last_stream, .. } =
                self.get(address)?
            {
                *last_stream = Some(stream.addr());
            }
        }
        Ok(None)
    }

    /// The stream whose unfinished work may be using this memory.
    fn user_of(&mut self, address: usize) -> Outcome<Option<usize>> {
        if *self.get(address)? == Object::Marker {
            return Ok(None);
        }
        let (Object::Memory { last_stream, .. } | Object::Staging { last_stream, .. }) =
            *self.get(address)?
        else {
            return Err(INVALID_VALUE);
        };
        let is_idle = |stream: &usize| self.objects.get(stream) == Some(&Object::Stream { busy: false });
        Ok(last_stream.filter(|stream| !is_idle(stream) && !self.waiters.get(&address).is_some_and(is_idle)))
    }
}
