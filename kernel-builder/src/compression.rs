//! Compresses cubins and PTX with xz's LZMA2, and first packs PTX to a third of what that alone would leave.
//!
//! Unrolled code repeats its lines, but with ever higher register numbers, which hide the repeats.
//! So a line is packed as a template without its numbers, and each number as its difference from the one
//! that last stood in that place of that template. They follow in this order: the templates, each line's
//! choice of template, and the differences, place by place.

use std::fmt::Write;
use std::io::Read;

use lzma_rust2::Lzma2Reader;

/// How far back a repeat is found, which covers a share's modules.
const DICTIONARY_BYTES: u32 = 1 << 20;

/// Stands for a number in a template. PTX never has this character.
const PLACE: char = '\0';

#[cfg(feature = "build")]
pub use writing::{compress, pack};

/// No more than the first `bytes` of what was compressed.
pub fn decompress(compressed: &[u8], bytes: u32) -> Vec<u8> {
    let (mut reader, mut plain) =
        (Lzma2Reader::new(compressed, DICTIONARY_BYTES, None).take(bytes.into()), Vec::new());
    reader.read_to_end(&mut plain).expect("the kernel builder compressed it");
    plain
}

/// The PTX that is packed from `start` up to `end` of a compressed archive.
pub fn extract(archive: &[u8], [start, end]: [u32; 2]) -> String {
    unpack(&decompress(archive, end)[start as usize..])
}

fn unpack(mut input: &[u8]) -> String {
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
    use std::io::Write;

    use lzma_rust2::{Lzma2Options, Lzma2Writer};

    use super::{DICTIONARY_BYTES, PLACE};

    /// More digits than this start another number.
    const DIGITS: usize = 9;

    #[derive(Clone, Default)]
    struct Place {
        last: i64,
        differences: Vec<u8>,
    }

    /// `alignment` is that of the data's repeats, such as 16 for machine code.
    pub fn compress(bytes: &[u8], alignment: u32) -> Vec<u8> {
        let (mut options, bits) = (Lzma2Options::with_preset(4), alignment.ilog2());
        let lzma = &mut options.lzma_options;
        (lzma.dict_size, lzma.lc, lzma.lp, lzma.pb) = (DICTIONARY_BYTES, 4 - bits, bits, bits);
        let mut writer = Lzma2Writer::new(Vec::new(), options);
        writer.write_all(bytes).and_then(|()| writer.finish()).expect("a vector takes any bytes")
    }

    /// Every line of `text` must end with a newline.
    pub fn pack(text: &str) -> Vec<u8> {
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
        bytes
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
            assert_eq!(unpack(&pack(&text)), text);
        }
        assert_eq!(unpack(&pack("")), "");
    }

    #[test]
    fn rising_register_numbers_cost_almost_nothing() {
        let line = |i| format!("fma.rn.f32 %r{}, %r{}, %r7, %r{};\n", 3 * i + 900, i + 40, 3 * i);
        let text: String = (0..2000).map(line).collect();
        assert!(compress(&pack(&text), 1).len() * 10 < compress(text.as_bytes(), 1).len());
    }
}
