//! Packing items into batches by size.

use minijinja::Error;

use crate::template::guards::get_path;
use crate::template::{Value, value};
use crate::text::sha256;

/// Keeps the order. An item that is larger than `size` gets a batch of its own.
///
/// Among the cuts that leave a batch at least half full, the first line of the next item picks one. So when an
/// item grows or goes, the later batches soon are as they were, and a rerun need not pay for them.
pub fn pack(items: Vec<Value>, size: usize, field: Option<&str>) -> Result<Vec<Value>, Error> {
    let mut measures = Vec::new();
    for item in &items {
        let text = value::text(&field.map_or(Ok(item.clone()), |field| get_path(item, field))?);
        measures.push((text.len(), sha256(text.lines().next())));
    }
    let mut batches = Vec::new();
    let mut start = 0;
    while start < items.len() {
        let mut end = start + 1;
        let mut filled = measures[start].0;
        let mut cuts = Vec::new();
        while let Some((length, rank)) = measures.get(end) {
            if filled >= size / 2 {
                cuts.push((rank, end));
            }
            if filled + length > size {
                end = cuts.iter().max().map_or(end, |(_, cut)| *cut);
                break;
            }
            end += 1;
            filled += length;
        }
        batches.push(items[start..end].to_vec().into());
        start = end;
    }
    Ok(batches)
}
