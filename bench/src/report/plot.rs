//! Time against n, for warpmat, its best peer and the floor.

use std::path::Path;

use anyhow::{Result, ensure};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::results::Results;
use crate::base::cell::{Cell, Dtype, FLOOR, Record, WARPMAT};
use crate::ops::operation::Operation;

const PANEL_SIZE: (u32, u32) = (480, 340);
const FONT: &str = "sans-serif";

/// For warpmat and the peer. They stay distinct for colour-blind readers.
const COLOURS: [(Dtype, [RGBColor; 2], u32); 2] = [
    (Dtype::F32, [RGBColor(0, 114, 178), RGBColor(213, 94, 0)], 3),
    (Dtype::F64, [RGBColor(86, 180, 233), RGBColor(230, 159, 0)], 2),
];
const FLOOR_COLOUR: RGBColor = RGBColor(120, 120, 120);

struct Curve {
    label: String,
    style: ShapeStyle,
    /// n and µs.
    points: Vec<(f64, f64)>,
}

/// Draws the GPU's grid as SVG, with a panel for each operation.
pub fn draw(results: &Results, operations: &[&Operation], path: &Path) -> Result<()> {
    ensure!(!operations.is_empty(), "there is no f32 grid of a GPU to plot");
    let (rows, columns) = (operations.len().div_ceil(2), operations.len().min(2));
    let size = (PANEL_SIZE.0 * columns as u32, PANEL_SIZE.1 * rows as u32);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, operation) in page.split_evenly((rows, columns)).iter().zip(operations) {
        draw_panel(area, operation.title, &curves(results, operation))?;
    }
    Ok(page.present()?)
}

fn curves(results: &Results, operation: &Operation) -> Vec<Curve> {
    let ours = |dtype| {
        results.ours().filter(move |Record { cell, .. }| {
            *cell == Cell { batch: cell.batch, ..Cell::new(operation.name, dtype, cell.n) }
        })
    };
    let point = |record: &Record| (record.cell.n as f64, record.us);
    let mut curves = Vec::new();
    for (dtype, [our_colour, peer_colour], width) in COLOURS {
        let (label, points) = (format!("{WARPMAT}, {dtype}"), ours(dtype).map(point).collect());
        curves.push(Curve { label, style: our_colour.stroke_width(width), points });
        let peers: Vec<_> = ours(dtype).filter_map(|ours| results.best_peer(&ours.cell)).collect();
        if let Some(first) = peers.first() {
            let (label, points) =
                (format!("{}, {dtype}", first.library()), peers.into_iter().map(point).collect());
            curves.push(Curve { label, style: peer_colour.stroke_width(width), points });
        }
    }
    let points = ours(Dtype::F32).filter_map(|ours| results.of(&ours.cell, FLOOR)).map(point).collect();
    curves.push(Curve {
        label: "floor (a plain copy)".to_owned(),
        style: FLOOR_COLOUR.stroke_width(1),
        points,
    });
    curves.retain(|curve| !curve.points.is_empty());
    curves
}

fn draw_panel(area: &DrawingArea<SVGBackend<'_>, Shift>, title: &str, curves: &[Curve]) -> Result<()> {
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let largest = points().map(|point| point.0).fold(2.0, f64::max);
    let bottom = points().map(|point| point.1).fold(f64::INFINITY, f64::min) / 1.5;
    let slowest = points().map(|point| point.1).fold(0.0, f64::max);
    // The room above the curves is for the legend.
    let top = (slowest * 2.0).max(bottom * 300.0);
    let sizes = (0..=largest.log2() as i32).map(|power| 2f64.powi(power)).collect();
    let mut chart = ChartBuilder::on(area)
        .caption(title, (FONT, 20))
        .margin(12)
        .margin_right(22)
        .x_label_area_size(38)
        .y_label_area_size(66)
        .build_cartesian_2d((1.0..largest).log_scale().with_key_points(sizes), (bottom..top).log_scale())?;
    chart
        .configure_mesh()
        .x_desc("n")
        .y_desc("µs for the batch (lower is better)")
        .x_label_formatter(&|n| format!("{n:.0}"))
        .y_label_formatter(&|us| format!("{us:.0}"))
        .label_style((FONT, 14))
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.1))
        .draw()?;

    for &Curve { ref label, style, ref points } in curves {
        chart
            .draw_series(LineSeries::new(points.iter().copied(), style))?
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperMiddle).label_font((FONT, 14)).margin(4);
    Ok(legend.draw()?)
}
