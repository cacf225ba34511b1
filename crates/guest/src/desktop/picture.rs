//! A copy of the screen, as updates paint it.

use std::io;

use bytes::Bytes;
use rowhouse_rfb::{Area, PixelFormat, Size};

use crate::blocking;

#[derive(Default)]
pub(crate) struct Picture {
    size: Size,
    pixels: Vec<u8>,
    /// The rectangle that is arriving, and how many of its bytes have.
    brush: Option<(Area, usize)>,
}

impl Picture {
    pub(super) fn new(size: Size) -> Self {
        Self { size, pixels: vec![0; size.area().raw_length()], brush: None }
    }

    pub(crate) fn size(&self) -> Size {
        self.size
    }

    /// `area` lies within the picture.
    pub(super) fn begin(&mut self, area: Area) {
        self.brush = Some((area, 0));
    }

    /// The next bytes of the rectangle, cut anywhere.
    pub(super) fn paint(&mut self, mut data: &[u8]) {
        let Some((area, done)) = &mut self.brush else { return };
        let bytes = |pixels: u16| usize::from(pixels) * PixelFormat::BYTES;
        while !data.is_empty() {
            let (row, column) = (*done / bytes(area.width), *done % bytes(area.width));
            let (piece, rest) = data.split_at(data.len().min(bytes(area.width) - column));
            let start = (usize::from(area.y) + row) * bytes(self.size.width) + bytes(area.x) + column;
            self.pixels[start..start + piece.len()].copy_from_slice(piece);
            (*done, data) = (*done + piece.len(), rest);
        }
    }

    /// On a thread, as the guest's own has all else to serve.
    pub(crate) async fn png(self) -> io::Result<Bytes> {
        blocking::run(move || self.encode()).await.map(Bytes::from)
    }

    fn encode(self) -> io::Result<Vec<u8>> {
        let mut colours = Vec::with_capacity(self.pixels.len());
        for [red, green, blue, _] in self.pixels.as_chunks::<{ PixelFormat::BYTES }>().0 {
            colours.extend_from_slice(&[*red, *green, *blue]);
        }
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size.width.into(), self.size.height.into());
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&colours)?;
        writer.finish()?;
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_rectangle_lands_in_its_place_however_it_is_cut(
            (x, y, width, height) in (0..4u16, 0..4u16, 1..5u16, 1..5u16),
            cut in 1..40usize,
        ) {
            let (mut picture, area) = (Picture::new(Size { width: 8, height: 8 }), Area { x, y, width, height });
            let data: Vec<u8> = (1..=u8::MAX).take(area.raw_length()).collect();
            picture.begin(area);
            data.chunks(cut).for_each(|piece| picture.paint(piece));

            let mut sent = data.chunks(4);
            for (at, pixel) in (0u16..).zip(picture.pixels.chunks(4)) {
                let is_inside = (x..x + width).contains(&(at % 8)) && (y..y + height).contains(&(at / 8));
                prop_assert_eq!(pixel, if is_inside { sent.next().unwrap() } else { &[0; 4] });
            }
        }
    }
}
