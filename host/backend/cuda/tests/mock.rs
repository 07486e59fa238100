//! A table of calls that lead to a [`Model`], any one of which can be made to fail.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use super::model::Model;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::context::Context;
use crate::backend::cuda::driver::types::{Address, Handle, PoolProperties};
use crate::backend::cuda::driver::{Code, Driver, for_all_calls};
use crate::backend::cuda::hardware::Hardware;
use crate::backend::cuda::kernels::Sources;
use crate::backend::gpu::Gpu;
use crate::{Device, Result};

thread_local! {
    /// Tests run side by side, each with its own.
    static MODEL: RefCell<Arc<Mutex<Model>>> = RefCell::default();
}

macro_rules! mock_table {
    ($($call:ident($($parameter:ident: $type:ty),*);)*) => {
        pub static DRIVER: Driver = Driver {$(
            $call: {
                unsafe extern "C" fn call($($parameter: $type),*) -> Code {
                    MODEL.with_borrow(|model| {
                        let model = &mut *model.lock().unwrap();
                        let outcome = model.admit(stringify!($call)).and_then(|()| model.$call($($parameter),*));
                        outcome.err().unwrap_or(Code::SUCCESS)
                    })
                }
                call
            },
        )*};
    };
}

for_all_calls!(mock_table);

/// Each module is a text that says what it stands for.
const SOURCES: Sources = Sources {
    ptx: |_, _| ".target sm_80\n".into(),
    cubin: |_, _, capability| {
        [8, 9].contains(&(capability / 10)).then(|| format!("sm_{}0\0", capability / 10).into_bytes())
    },
};

pub struct Mock(Arc<Mutex<Model>>);

impl Mock {
    /// From now on this thread's calls to [`DRIVER`] go to `model`.
    pub fn new(model: Model) -> Self {
        MODEL.set(Arc::new(Mutex::new(model)));
        Self(MODEL.with_borrow(Arc::clone))
    }

    pub fn model(&self) -> MutexGuard<'_, Model> {
        self.0.lock().unwrap()
    }

    pub fn on_another_thread(&self, work: impl FnOnce() + Send) {
        thread::scope(|scope| {
            scope.spawn(|| {
                MODEL.set(self.0.clone());
                work();
            });
        });
    }

    pub fn hardware(&self) -> Result<Hardware> {
        Hardware::find(&DRIVER, 0)
    }

    pub fn context(&self) -> Result<&'static Context> {
        self.context_of(self.hardware()?)
    }

    pub fn context_of(&self, hardware: Hardware) -> Result<&'static Context> {
        Ok(Box::leak(Box::new(Context::open(&DRIVER, hardware, SOURCES)?)))
    }

    /// No rule was broken, and no memory or stream is left.
    #[track_caller]
    pub fn assert_clean(&self) {
        let model = self.model();
        assert_eq!((&model.violations, model.leaks()), (&vec![], vec![]), "after {:?}", model.calls);
    }
}

pub fn device(context: &'static Context, stream: Option<Handle>) -> Result<Device> {
    Ok(Device::new(Arc::new(Gpu::new(Cuda::new(context, stream)?))))
}

pub fn with_and_without_pools() -> impl Iterator<Item = Model> {
    [true, false].into_iter().map(|has_pools| Model { has_pools, ..Model::default() })
}
