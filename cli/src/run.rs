//! Streams a request's inputs through a device, into files that appear only if all goes well.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use warpmat::untyped::{self, Description, ElementType, Input, Output, StatusUse};
use warpmat::{Device, Pipeline, Status};

use crate::chunks::{Chunks, Reader, len};
use crate::findings::Findings;
use crate::interrupt::Interrupt;
use crate::number::{Bytes, Number};
use crate::operands::{self, Extents};
use crate::output::{OutputFile, replace_all};
use crate::report::say;
use crate::request::Request;

/// Work that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// Carries out the command `name`. If some matrices failed, it says which.
pub fn run(name: &str, request: &Request<'_>) -> Result<Option<String>> {
    let (start, description) = (Instant::now(), request.task.description());
    let (arrays, extents) = operands::open(name, request)?;
    let subject = format!("{}, {}", arrays[0].file, Number::of(extents.element).name);
    let device = request.device.open()?;
    let interrupt = Interrupt::watch()?;
    let mut files = create_files(request, &extents)?;

    let chunks = Chunks::new(request, &arrays, &extents);
    let readers = arrays.into_iter().enumerate();
    let mut readers: Vec<_> =
        readers.map(|(index, array)| Reader::new(array, &extents, chunks.by_rows && index == 0)).collect();
    let mut buffers: Vec<_> = files.iter().map(|_| Bytes::default()).collect();
    // The chunk bounds the device's memory too.
    let (host, mut pipeline) = (Device::cpu(), Pipeline::new(std::slice::from_ref(&device), usize::MAX)?);
    let (progress, mut findings) = (progress_bar(name, &chunks)?, Findings::new(&extents));

    let is_needed = has_effect(request, &description, &extents);
    for (chunk, sizes) in chunks.iter().take_while(|_| is_needed) {
        let inputs = readers.iter_mut().zip(description.inputs);
        let inputs =
            inputs.map(|(reader, parameter)| reader.read(&host, chunk.clone(), parameter.shape(sizes)));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;

        let kinds =
            description.outputs.iter().map(|output| (output.element(extents.element), output.shape(sizes)));
        let lens = kinds.clone().map(|(element, shape)| len(shape) * element.bytes());
        let lens = lens.chain([sizes.count * size_of::<i32>()]);
        let mut results =
            buffers.iter_mut().zip(lens).map(|(buffer, len)| buffer.room(len)).collect::<Result<Vec<_>>>()?;
        let (statuses, outputs) = results.split_last_mut().expect("the last result is the status");
        let statuses = bytemuck::cast_slice_mut(statuses);
        let views = outputs.iter_mut().zip(kinds);
        let views = views.map(|(bytes, (element, shape))| Output::from_bytes(&host, bytes, element, shape));
        let mut views = views.collect::<Result<Vec<_>, _>>()?;

        let status = (description.status == StatusUse::Written).then_some(&mut *statuses);
        pipeline.run_untyped(&inputs, &mut views, status, |device, inputs, outputs, status| {
            call(request, device, inputs, outputs, status)
        })?;
        interrupt.check()?;

        let rconds = outputs.iter().zip(&request.outputs).find(|(_, sink)| sink.is_rcond);
        findings.add(chunk.start, statuses, rconds.map_or(&[], |(bytes, _)| bytes));
        for (file, bytes) in files.iter_mut().zip(results) {
            file.iter_mut().try_for_each(|file| file.append(bytes))?;
        }
        if progress.is_hidden() && start.elapsed() > PATIENCE {
            progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        progress.inc(chunk.len() as u64);
    }

    // The main output, which may be the only copy of an input, is replaced last.
    let files = files.into_iter().flatten().rev().map(OutputFile::finish).collect::<Result<Vec<_>>>()?;
    interrupt.check()?;
    replace_all(files.into_iter())?;
    drop(progress);
    say(format!("{name} of {subject}, on {} ({}) in {:.1?}", device.kind(), device.name(), start.elapsed()));
    findings.warning().into_iter().for_each(say);
    Ok(findings.failures(request))
}

/// Transposes and conjugates on the device, where it moves no data.
fn call(
    request: &Request<'_>,
    device: &Device,
    inputs: &[Input<'_>],
    outputs: &mut [Output<'_>],
    status: &mut Status,
) -> warpmat::Result<()> {
    let inputs = inputs.iter().zip(&request.inputs);
    let inputs = inputs.map(|(&input, source)| {
        if source.transposed { input.transposed() } else { input }.conjugated_if(source.conjugated)
    });
    let inputs: Vec<_> = inputs.collect();
    let status = (request.task.description().status == StatusUse::Written).then_some(status);
    untyped::run(device, request.task, &inputs, outputs, status)
}

/// A file of empty matrices can claim any count, so they must not be walked through for nothing.
fn has_effect(request: &Request<'_>, description: &Description, extents: &Extents) -> bool {
    let mut outputs = description.outputs.iter().zip(&request.outputs);
    let writes = outputs.any(|(output, sink)| sink.path.is_some() && len(output.shape(extents.sizes)) > 0);
    let can_fail = len(description.inputs[0].shape(extents.sizes)) > 0;
    writes || request.status.is_some_and(|(path, _)| path.is_some() || can_fail)
}

/// A file for each output that has a path, and last for the status.
fn create_files(request: &Request<'_>, extents: &Extents) -> Result<Vec<Option<OutputFile>>> {
    let outputs = request.task.description().outputs.iter().zip(&request.outputs);
    let files = outputs
        .map(|(output, sink)| (sink.path, output.element(extents.element), extents.file_shape(output)))
        .chain([(request.status.and_then(|(path, _)| path), ElementType::I32, extents.leading.clone())])
        .map(|(path, element, shape)| path.map(|path| OutputFile::create(path, element, &shape)).transpose())
        .collect::<Result<Vec<_>>>()?;
    let targets: Vec<_> = files.iter().flatten().map(|file| &file.target).collect();
    for (index, target) in targets.iter().enumerate() {
        ensure!(!targets[..index].contains(target), "{} is named for two outputs", target.display());
    }
    Ok(files)
}

/// A bar that is hidden at first, and clears itself when dropped.
fn progress_bar(name: &str, chunks: &Chunks) -> Result<ProgressBar> {
    let unit = if chunks.by_rows { "rows" } else { "matrices" };
    let style = ProgressStyle::with_template(&format!(
        "{name} {{wide_bar}} {{human_pos}}/{{human_len}} {unit}, {{eta}} left"
    ))?;
    let bar = ProgressBar::with_draw_target(Some(chunks.total as u64), ProgressDrawTarget::hidden());
    Ok(bar.with_style(style).with_finish(ProgressFinish::AndClear))
}
