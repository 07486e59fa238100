//! Time against n, for warpmat, its peers and the floor.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::results::Results;
use crate::cell::{Case, Cell, Dtype, FLOOR, Hardware, Layout, Op, WARPMAT};

const PANELS: [(Op, &str); 4] = [
    (Op::Inverse, "Inverse"),
    (Op::TriInverse, "Triangular inverse"),
    (Op::Cholesky, "Cholesky"),
    (Op::Matmul, "Product"),
];
const PANEL_SIZE: (u32, u32) = (480, 340);
const FONT: &str = "sans-serif";

/// Colours that stay distinct for colour-blind readers.
const WARPMAT_COLOUR: RGBColor = RGBColor(0, 114, 178);
const FLOOR_COLOUR: RGBColor = RGBColor(120, 120, 120);
const PEER_COLOURS: [RGBColor; 2] = [RGBColor(213, 94, 0), RGBColor(230, 159, 0)];

/// Points (n, µs), by peer.
type Curves<'a> = BTreeMap<&'a str, Vec<(f64, f64)>>;

/// Draws the `f32` grid: the GPU's, or the CPU's if there is nothing else.
pub fn draw(results: &Results, path: &Path) -> Result<()> {
    let device = results.cells().map(|cell| cell.device).min().unwrap_or(Hardware::Cuda);
    let panels: Vec<_> = (PANELS.iter().map(|&(op, title)| (title, curves(results, op, device))))
        .filter(|(_, curves)| !curves.is_empty())
        .collect();
    ensure!(!panels.is_empty(), "there is no f32 grid to plot");
    let (rows, columns) = (panels.len().div_ceil(2), panels.len().min(2));
    let size = (PANEL_SIZE.0 * columns as u32, PANEL_SIZE.1 * rows as u32);
    let page = SVGBackend::new(path, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, (title, curves)) in page.split_evenly((rows, columns)).iter().zip(&panels) {
        draw_panel(area, title, curves)?;
    }
    Ok(page.present()?)
}

fn curves(results: &Results, op: Op, device: Hardware) -> Curves<'_> {
    let wanted = (op, Dtype::F32, Layout::RowMajor, Case::Grid, device);
    let plotted = |cell: &Cell| (cell.op, cell.dtype, cell.layout, cell.case, cell.device) == wanted;
    let mut curves = Curves::new();
    for record in results.cells().filter(plotted).flat_map(|cell| results.records(cell)) {
        curves.entry(&record.peer).or_default().push((record.cell.n as f64, record.us));
    }
    curves
}

fn draw_panel(area: &DrawingArea<SVGBackend<'_>, Shift>, title: &str, curves: &Curves<'_>) -> Result<()> {
    let points = || curves.values().flatten();
    let largest = points().map(|point| point.0).fold(2.0, f64::max);
    let fastest = points().map(|point| point.1).fold(f64::INFINITY, f64::min);
    let slowest = points().map(|point| point.1).fold(0.0, f64::max);
    let sizes = (0..=largest.log2() as i32).map(|power| 2f64.powi(power)).collect();
    let mut chart = ChartBuilder::on(area)
        .caption(format!("{title}, f32"), (FONT, 20))
        .margin(12)
        .margin_right(22)
        .x_label_area_size(38)
        .y_label_area_size(66)
        .build_cartesian_2d(
            (1.0..largest).log_scale().with_key_points(sizes),
            // The room above the curves is for the legend.
            (fastest / 1.5..slowest * 6.0).log_scale(),
        )?;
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

    let mut peer_colours = PEER_COLOURS.into_iter().cycle();
    for (&peer, points) in curves {
        let style = match peer {
            WARPMAT => WARPMAT_COLOUR.stroke_width(3),
            FLOOR => FLOOR_COLOUR.stroke_width(1),
            _ => peer_colours.next().unwrap_or(BLACK).stroke_width(2),
        };
        chart
            .draw_series(LineSeries::new(points.iter().copied(), style))?
            .label(if peer == FLOOR { "floor (a plain copy)" } else { peer })
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperMiddle).label_font((FONT, 14)).background_style(WHITE.mix(0.8));
    Ok(legend.draw()?)
}
