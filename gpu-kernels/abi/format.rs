/// How an element is stored. The 16-bit formats are computed in `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Format {
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
    /// IEEE binary16.
    F16,
    /// The upper half of a binary32.
    Bf16,
    /// Two binary32: the real part, and the imaginary one.
    #[cfg(complex)]
    C64,
    /// Two binary64.
    #[cfg(complex)]
    C128,
}

impl Format {
    /// The size of an element.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
            Self::F16 | Self::Bf16 => 2,
            #[cfg(complex)]
            Self::C64 => 8,
            #[cfg(complex)]
            Self::C128 => 16,
        }
    }

    /// The format that arithmetic on these elements is done in.
    pub const fn widened(self) -> Self {
        match self {
            Self::F64 => Self::F64,
            Self::F32 | Self::F16 | Self::Bf16 => Self::F32,
            #[cfg(complex)]
            Self::C64 | Self::C128 => self,
        }
    }

    /// The format of an element's real part.
    pub const fn real(self) -> Self {
        match self {
            Self::F32 | Self::F64 | Self::F16 | Self::Bf16 => self,
            #[cfg(complex)]
            Self::C64 => Self::F32,
            #[cfg(complex)]
            Self::C128 => Self::F64,
        }
    }

    /// Whether an element has an imaginary part too.
    pub const fn is_complex(self) -> bool {
        self.real() as u32 != self as u32
    }

    /// Its name in messages.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            #[cfg(complex)]
            Self::C64 => "c64",
            #[cfg(complex)]
            Self::C128 => "c128",
        }
    }
}
