//! The elementwise functions of a program.

use std::str::FromStr;

macro_rules! functions {
    ($($function:ident $name:literal $arity:literal,)*) => {
        /// As in NumPy. A comparison gives 0 or 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "their names explain them")]
        pub enum Function { $($function),* }

        impl Function {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$function),*];

            /// Its name in the array API standard.
            pub fn name(self) -> &'static str {
                match self { $(Self::$function => $name),* }
            }

            /// The number of its operands.
            pub fn arity(self) -> usize {
                match self { $(Self::$function => $arity),* }
            }
        }
    };
}

functions! {
    Add "add" 2,
    Subtract "subtract" 2,
    Multiply "multiply" 2,
    Divide "divide" 2,
    Negative "negative" 1,
    Abs "abs" 1,
    Sqrt "sqrt" 1,
    Floor "floor" 1,
    Round "round" 1,
    Exp "exp" 1,
    Expm1 "expm1" 1,
    Log "log" 1,
    Log1p "log1p" 1,
    Sin "sin" 1,
    Cos "cos" 1,
    Tanh "tanh" 1,
    Atan2 "atan2" 2,
    Pow "pow" 2,
    Minimum "minimum" 2,
    Maximum "maximum" 2,
    Less "less" 2,
    LessEqual "less_equal" 2,
    Equal "equal" 2,
    Where "where" 3,
}

impl FromStr for Function {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.iter().copied().find(|function| function.name() == name).ok_or(())
    }
}
