//! Writes results past the processor's cache, which the pinned buffers need for themselves.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use crate::{BatchMut, Element, Result};

/// Copies `elements` to `target`, which is on a CPU and has that many.
pub(super) fn deliver<T: Element>(elements: &[T], target: &mut BatchMut<'_, T>) -> Result<()> {
    let region = target.0.region;
    if elements.is_empty() || !region.is_contiguous() {
        return target.copy_from_slice(elements);
    }
    let (start, bytes) =
        (ptr::with_exposed_provenance_mut(region.address), region.shape.len() * size_of::<T>());
    // SAFETY: the view is that many bytes of host memory with no gaps, and ours to write.
    copy(bytemuck::cast_slice(elements), unsafe { slice::from_raw_parts_mut(start, bytes) });
    Ok(())
}

#[cfg(target_arch = "x86_64")]
fn copy(source: &[u8], target: &mut [MaybeUninit<u8>]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    // SAFETY: any bytes are a valid `MaybeUninit`.
    let (head, body, tail) = unsafe { target.align_to_mut::<MaybeUninit<__m128i>>() };
    let (source_head, rest) = source.split_at(head.len());
    let (source_body, source_tail) = rest.split_at(size_of_val(body));
    head.write_copy_of_slice(source_head);
    tail.write_copy_of_slice(source_tail);
    // SAFETY: each chunk is aligned and ours, and the fence comes before any other access to it.
    unsafe {
        for (chunk, bytes) in body.iter_mut().zip(source_body.chunks_exact(size_of::<__m128i>())) {
            _mm_stream_si128(chunk.as_mut_ptr(), bytemuck::pod_read_unaligned(bytes));
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn copy(source: &[u8], target: &mut [MaybeUninit<u8>]) {
    target.write_copy_of_slice(source);
}

#[cfg(test)]
mod tests {
    use crate::{BatchMut, Device, Shape};

    #[test]
    fn every_alignment_and_length_arrives_and_spares_its_neighbours() {
        let (host, source): (_, Vec<_>) = (Device::cpu(), (1..=20u8).map(f32::from).collect());
        for (start, len) in (0..4).flat_map(|start| (0..=20).map(move |len| (start, len))) {
            let (mut found, mut expected) = ([0.0; 25], [0.0; 25]);
            let part = start..start + len;
            let mut target =
                BatchMut::from_slice(&host, &mut found[part.clone()], Shape::new(len, 1, 1)).unwrap();
            super::deliver(&source[..len], &mut target).unwrap();
            expected[part].copy_from_slice(&source[..len]);
            assert_eq!(found, expected);
        }
    }
}
