//! The names that an exported function can have.

use super::refusal;
use crate::Result;

/// To C++26, with the operators that are words, and GNU's `typeof`.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false float for \
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private \
    protected public register reinterpret_cast requires return short signed sizeof static static_assert static_cast \
    struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using \
    virtual void volatile wchar_t while xor xor_eq";

/// What C++, CUDA or the header itself already means by a name, so that no function can have it.
const TAKEN: &str =
    "main std threadIdx blockIdx blockDim gridDim warpSize warpmat_v1 WARPMAT_V1 WARPMAT_INLINE";

pub fn check(name: &str) -> Result<()> {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let is_among = |words: &str| words.split(' ').any(|word| word == name);
    let fault = match () {
        () if !is_identifier => "is not an identifier of ASCII letters, digits and underscores",
        () if is_among(KEYWORDS) => "is a keyword of C++",
        () if is_among(TAKEN) || name.starts_with('_') || name.contains("__") => "is reserved in CUDA C++",
        () => return Ok(()),
    };
    refusal(format!("the name {name:?}, which {fault},"))
}
