//! SLOG2's big-endian fields, read with errors that name the byte.

use byteorder::{BigEndian as Be, ByteOrder};

use crate::base::error::{Error, Result};
use crate::base::text::{Text, shorten};
use crate::trace::drawable::MAX_COUNT;

/// A cursor over one block of a file.
pub struct Decoder<'a> {
    file: &'a str,
    /// What the block is, for errors: "the category table".
    part: &'a str,
    base: u64,
    bytes: &'a [u8],
    at: usize,
}

macro_rules! fields {
    ($($type:ident: $read:ident),*) => {$(
        pub fn $type(&mut self) -> Result<$type> {
            Ok(Be::$read(self.take(size_of::<$type>())?))
        }
    )*};
}

impl<'a> Decoder<'a> {
    /// `bytes` start at offset `base` of `file`.
    pub fn new(file: &'a str, part: &'a str, base: u64, bytes: &'a [u8]) -> Self {
        Self { file, part, base, bytes, at: 0 }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.at
    }

    /// An error about the field of `size` bytes that was just read.
    pub fn wrong(&self, size: usize, what: &str) -> Error {
        Error::salvageable(
            self.file,
            self.base + (self.at - size) as u64,
            format!("{} {what}", self.part),
        )
    }

    pub fn take(&mut self, size: usize) -> Result<&'a [u8]> {
        let bytes = self.bytes[self.at..].get(..size).ok_or_else(|| self.wrong(0, "ends early"))?;
        self.at += size;
        Ok(bytes)
    }

    fields!(i16: read_i16, i32: read_i32, u32: read_u32, i64: read_i64, f32: read_f32, f64: read_f64);

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn text(&mut self) -> Result<Text> {
        let size = self.i16()?.max(0);
        Ok(self.take(size as usize)?.into())
    }

    /// A list with an i16 count.
    pub fn short_list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.i16()?).map(|_| item(self)).collect()
    }

    /// A list with an i32 count. Room is made only for items that have been read.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.i32()?;
        if count < 0 || count as usize > self.bytes.len() - self.at {
            return Err(self.wrong(4, &format!("has the impossible count {count}")));
        }
        (0..count).map(|_| item(self)).collect()
    }
}

/// Appends fields to a buffer.
pub trait Encode {
    fn put<const N: usize>(&mut self, field: [u8; N]);
    /// Text past SLOG2's limit is cut, in a way that keeps different texts apart.
    fn put_text(&mut self, text: &Text);
    fn put_short_list<T>(&mut self, items: &[T], put: impl FnMut(&mut Self, &T));
    fn put_list<I>(&mut self, items: I, put: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>;
}

impl Encode for Vec<u8> {
    #[inline]
    fn put<const N: usize>(&mut self, field: [u8; N]) {
        self.extend_from_slice(&field);
    }

    fn put_text(&mut self, text: &Text) {
        let bytes = shorten(text.as_bytes(), MAX_COUNT);
        self.put((bytes.len() as i16).to_be_bytes());
        self.extend_from_slice(&bytes);
    }

    fn put_short_list<T>(&mut self, items: &[T], mut put: impl FnMut(&mut Self, &T)) {
        let items = &items[..items.len().min(MAX_COUNT)];
        self.put((items.len() as i16).to_be_bytes());
        items.iter().for_each(|item| put(self, item));
    }

    fn put_list<I>(&mut self, items: I, mut put: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.put((items.len() as i32).to_be_bytes());
        items.for_each(|item| put(self, item));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_name_the_byte() {
        let mut decoder = Decoder::new("f", "the table", 100, b"\0\x02hi\x7f\0\0\0");
        assert_eq!(decoder.text().unwrap(), "hi");
        let error = decoder.list(Decoder::u8).unwrap_err().to_string();
        assert!(error.starts_with("f: the table has the impossible count 2130706432 at byte 104"));
        assert!(decoder.i32().unwrap_err().to_string().contains("ends early at byte 108"));
    }
}
