//! Compresses PTX to a third of what deflate alone leaves.
//!
//! Unrolled code repeats its lines, but with ever higher register numbers, which hide the repeats from
//! deflate. So a line is stored as a template without its numbers, and each number as its difference
//! from the one that last stood in that place of that template. Deflate then gets, in this order: the
//! templates, each line's choice of template, and the differences, place by place.

use std::fmt::Write;

/// Stands for a number in a template. PTX never has this character.
const PLACE: char = '\0';

#[cfg(feature = "build")]
pub use writing::{compress, deflate};

pub fn inflate(deflated: &[u8]) -> Vec<u8> {
    miniz_oxide::inflate::decompress_to_vec(deflated).expect("the kernel builder deflated it")
}

pub fn expand(compressed: &[u8]) -> String {
    let bytes = inflate(compressed);
    let mut input = &bytes[..];
    let length = take(&mut input) as usize;
    let templates = str::from_utf8(input.split_off(..length).expect("it is whole")).expect("PTX is text");
    let templates: Vec<Vec<_>> = templates.split('\n').map(|line| line.split(PLACE).collect()).collect();
    let lines: Vec<_> = (0..take(&mut input)).map(|_| take(&mut input) as usize).collect();

    let mut uses = vec![0; templates.len()];
    lines.iter().for_each(|&template| uses[template] += 1);
    let mut place = |uses: usize| {
        let numbers = (0..uses).scan(0, |number, _| {
            *number += take(&mut input);
            Some(*number)
        });
        numbers.collect::<Vec<_>>().into_iter()
    };
    let mut places: Vec<Vec<_>> = (templates.iter().zip(uses))
        .map(|(pieces, uses)| pieces[1..].iter().map(|_| place(uses)).collect())
        .collect();

    let mut text = String::new();
    for template in lines {
        text += templates[template][0];
        for (place, piece) in places[template].iter_mut().zip(&templates[template][1..]) {
            _ = write!(text, "{}{piece}", place.next().expect("its uses were counted"));
        }
        text.push('\n');
    }
    text
}

/// A number has its sign in the lowest bit, and takes a byte for each seven bits.
fn take(input: &mut &[u8]) -> i64 {
    let (mut bits, mut shift) = (0, 0);
    loop {
        let byte = input.split_off_first().expect("it is whole");
        bits |= i64::from(byte & 127) << shift;
        shift += 7;
        if *byte < 128 {
            return (bits >> 1) ^ -(bits & 1);
        }
    }
}

#[cfg(feature = "build")]
mod writing {
    use std::collections::HashMap;

    use super::PLACE;

    /// More digits than this start another number.
    const DIGITS: usize = 9;

    #[derive(Clone, Default)]
    struct Place {
        last: i64,
        differences: Vec<u8>,
    }

    pub fn deflate(bytes: &[u8]) -> Vec<u8> {
        miniz_oxide::deflate::compress_to_vec(bytes, 7)
    }

    /// Every line of `text` must end with a newline.
    pub fn compress(text: &str) -> Vec<u8> {
        let (mut indices, mut templates) = (HashMap::new(), Vec::new());
        let (mut lines, mut places) = (Vec::new(), Vec::<Vec<Place>>::new());
        for line in text.split_terminator('\n') {
            let (template, numbers) = separate(line);
            let index = *indices.entry(template).or_insert_with_key(|template| {
                templates.push(template.clone());
                places.push(vec![Place::default(); numbers.len()]);
                places.len() - 1
            });
            lines.push(index);
            for (place, number) in places[index].iter_mut().zip(numbers) {
                put(&mut place.differences, number - place.last);
                place.last = number;
            }
        }

        let (mut bytes, templates) = (Vec::new(), templates.join("\n"));
        put(&mut bytes, templates.len() as i64);
        bytes.extend(templates.as_bytes());
        put(&mut bytes, lines.len() as i64);
        lines.into_iter().for_each(|index| put(&mut bytes, index as i64));
        places.iter().flatten().for_each(|place| bytes.extend(&place.differences));
        deflate(&bytes)
    }

    /// Leading zeros stay in the template, so that a number is written back as it stood.
    fn separate(line: &str) -> (String, Vec<i64>) {
        let (mut template, mut numbers, mut digits) = (String::with_capacity(line.len()), Vec::new(), 0);
        for character in line.chars() {
            let digit = character as i64 - '0' as i64;
            match (character, numbers.last_mut()) {
                ('0'..='9', Some(number)) if 0 < digits && digits < DIGITS => {
                    *number = *number * 10 + digit;
                    digits += 1;
                }
                ('1'..='9', _) => {
                    template.push(PLACE);
                    numbers.push(digit);
                    digits = 1;
                }
                _ => {
                    template.push(character);
                    digits = 0;
                }
            }
        }
        (template, numbers)
    }

    fn put(output: &mut Vec<u8>, number: i64) {
        let mut bits = (number << 1) ^ (number >> 63);
        while bits >= 128 {
            output.push(bits as u8 | 128);
            bits >>= 7;
        }
        output.push(bits as u8);
    }
}

#[cfg(all(test, feature = "build"))]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back() {
        let mut rng = fastrand::Rng::with_seed(0);
        let pieces =
            ["0", "00", "1", "99999", "18446744073709551615", "-", "%r", "0f3F800000", "é", "\r", "\n"];
        for length in 0..300 {
            let text = (0..length).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>() + "\n";
            assert_eq!(expand(&compress(&text)), text);
        }
        assert_eq!(expand(&compress("")), "");
    }

    #[test]
    fn rising_register_numbers_cost_almost_nothing() {
        let line = |i| format!("fma.rn.f32 %r{}, %r{}, %r7, %r{};\n", 3 * i + 900, i + 40, 3 * i);
        let text: String = (0..2000).map(line).collect();
        assert!(compress(&text).len() * 20 < deflate(text.as_bytes()).len());
    }
}
