//! The part of XLA's foreign function interface that a handler here needs.

use std::ffi::{CString, c_char, c_int, c_void};
use std::{ptr, slice};

use warpmat::untyped::ElementType;

/// An `XLA_FFI_Error`, which is null for success.
pub type Failure = *mut c_void;

/// How every struct starts.
#[repr(C)]
struct Versioned<T> {
    size: usize,
    extensions: *mut Extension,
    fields: T,
}

#[repr(C)]
struct Extension {
    size: usize,
    kind: c_int,
    next: *mut Self,
    /// Only if the `kind` is [`METADATA`].
    metadata: *mut Metadata,
}

/// The newest that JAX 0.10 takes, as XLA may drop a version a year after its successor came out.
const VERSION: [c_int; 2] = [0, 3];
const METADATA: c_int = 1;
const INVALID_ARGUMENT: c_int = 3;

#[repr(C)]
struct Metadata {
    size: usize,
    version: Versioned<[c_int; 2]>,
    traits: u32,
}

type Function<T> = unsafe extern "C" fn(&mut Versioned<T>) -> Failure;

#[repr(C)]
struct Api {
    version: Versioned<[c_int; 2]>,
    internal: usize,
    create_error: Function<NewError>,
    _errors_and_handlers: [usize; 3],
    get_stream: Function<Query<*mut c_void>>,
    _types_and_states: [usize; 4],
    allocate: Function<Allocation>,
    free: Function<Release>,
    _threads_futures_and_runs: [usize; 6],
    get_ordinal: Function<Query<i32>>,
}

#[repr(C)]
struct NewError(*const c_char, c_int);
/// These start with the context.
#[repr(C)]
struct Query<T>(*mut c_void, T);
/// Bytes, alignment and address.
#[repr(C)]
struct Allocation(*mut c_void, usize, usize, *mut u8);
#[repr(C)]
struct Release(*mut c_void, usize, *mut u8);

#[repr(C)]
struct List<'a, T> {
    len: i64,
    kinds: usize,
    items: *const &'a T,
}

#[repr(C)]
struct Attributes<'a> {
    len: i64,
    kinds: usize,
    names: usize,
    /// Our one attribute is a string.
    values: *const &'a Text,
}

#[repr(C)]
struct Text(*const u8, usize);

#[repr(C)]
struct BufferFields {
    data_type: c_int,
    data: *mut u8,
    rank: i64,
    extents: *const usize,
}

/// A dense, row-major array.
#[repr(transparent)]
pub struct Buffer(Versioned<BufferFields>);

#[repr(C)]
struct FrameFields<'a> {
    api: &'a Versioned<Api>,
    context: *mut c_void,
    stage: c_int,
    inputs: Versioned<List<'a, Buffer>>,
    outputs: Versioned<List<'a, Buffer>>,
    attributes: Versioned<Attributes<'a>>,
}

/// An `XLA_FFI_CallFrame`. Only XLA makes one, so what it points to is live while it is.
#[repr(transparent)]
pub struct Frame<'a>(Versioned<FrameFields<'a>>);

/// # Safety
///
/// Unless `len` is 0, there must be so many at `first` for `'a`.
unsafe fn items<'a, T>(first: *const T, len: usize) -> &'a [T] {
    // SAFETY: the caller vouches for them.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(first, len) } }
}

impl Buffer {
    pub fn element(&self) -> Option<ElementType> {
        use ElementType::{Bf16, C64, C128, F16, F32, F64, I32};
        let known = [(4, I32), (10, F16), (11, F32), (12, F64), (15, C64), (16, Bf16), (18, C128)];
        known.into_iter().find_map(|(code, element)| (code == self.0.fields.data_type).then_some(element))
    }

    pub fn data(&self) -> *mut u8 {
        self.0.fields.data
    }

    pub fn extents(&self) -> &[usize] {
        // SAFETY: they are XLA's `int64_t`, none of them negative.
        unsafe { items(self.0.fields.extents, self.0.fields.rank as usize) }
    }
}

impl Frame<'_> {
    /// XLA first calls a handler only to ask for its version. This answers, and tells whether it did.
    ///
    /// # Safety
    ///
    /// `frame` must be XLA's. In that call its other fields are unset.
    pub unsafe fn answers_query(frame: *const Self) -> bool {
        // SAFETY: the extension is null or live, and one of this kind points to metadata to fill in.
        unsafe {
            let extension = (*frame).0.extensions;
            let is_query = !extension.is_null() && (*extension).kind == METADATA;
            if is_query {
                let metadata = (*extension).metadata;
                ((*metadata).version, (*metadata).traits) = (versioned(VERSION), 0);
            }
            is_query
        }
    }

    pub fn inputs(&self) -> &[&Buffer] {
        let list = &self.0.fields.inputs.fields;
        // SAFETY: every argument is a buffer.
        unsafe { items(list.items, list.len as usize) }
    }

    pub fn outputs(&self) -> &[&Buffer] {
        let list = &self.0.fields.outputs.fields;
        // SAFETY: every result is a buffer.
        unsafe { items(list.items, list.len as usize) }
    }

    pub fn attribute(&self) -> Option<&str> {
        let attributes = &self.0.fields.attributes.fields;
        // SAFETY: the package passes one string.
        let text = unsafe { items(attributes.values, attributes.len as usize) }.first()?;
        // SAFETY: XLA keeps the string during the call.
        str::from_utf8(unsafe { items(text.0, text.1) }).ok()
    }

    pub fn ordinal_and_stream(&self) -> Result<(usize, *mut c_void), Failure> {
        let FrameFields { api, context, .. } = self.0.fields;
        let Query(_, ordinal) = call(api.fields.get_ordinal, Query(context, 0))?;
        let Query(_, stream) = call(api.fields.get_stream, Query(context, ptr::null_mut()))?;
        Ok((ordinal as usize, stream))
    }

    /// Lends `work` memory of XLA's, aligned as a workspace, which is freed in the order of the stream.
    pub fn with_memory<T>(&self, bytes: usize, work: impl FnOnce(*mut u8) -> T) -> Result<T, Failure> {
        let FrameFields { api, context, .. } = self.0.fields;
        // XLA promises no more than `malloc`'s alignment.
        let (bytes, alignment) = (bytes + 256, 16);
        let request = Allocation(context, bytes, alignment, ptr::null_mut());
        let Allocation(.., address) = call(api.fields.allocate, request)?;
        let result = work(address.map_addr(|address| address.next_multiple_of(256)));
        call(api.fields.free, Release(context, bytes, address)).map(|_| result)
    }

    pub fn failure(&self, message: impl ToString) -> Failure {
        let message = CString::new(message.to_string()).unwrap_or_default();
        let mut arguments = versioned(NewError(message.as_ptr(), INVALID_ARGUMENT));
        // SAFETY: XLA copies the message.
        unsafe { (self.0.fields.api.fields.create_error)(&mut arguments) }
    }
}

fn versioned<T>(fields: T) -> Versioned<T> {
    Versioned { size: size_of::<Versioned<T>>(), extensions: ptr::null_mut(), fields }
}

fn call<T>(function: Function<T>, fields: T) -> Result<T, Failure> {
    let mut arguments = versioned(fields);
    // SAFETY: the function is XLA's, and these are its arguments, with the frame's context.
    let failure = unsafe { function(&mut arguments) };
    if failure.is_null() { Ok(arguments.fields) } else { Err(failure) }
}
