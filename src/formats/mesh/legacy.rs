//! VTK's legacy format, as text or binary, in versions up to 5.1.

use super::cells::{POLYGON, STRIP};
use super::{MOST_NUMBERS, Mesh, Piece, Wanted, index, lattice, too_large};
use crate::base::error::{Error, Result};
use crate::formats::numbers::Scalar;

struct Cursor<'a> {
    file: &'a str,
    bytes: &'a [u8],
    at: usize,
    is_binary: bool,
}

impl<'a> Cursor<'a> {
    fn error(&self, what: impl Into<String>) -> Error {
        Error::damaged(self.file, self.at as u64, what)
    }

    fn until(&mut self, stop: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.bytes[self.at..];
        let length = rest.iter().position(|&byte| stop(byte)).unwrap_or(rest.len());
        self.at += length;
        str::from_utf8(&rest[..length]).unwrap_or("?")
    }

    /// The rest of the line.
    fn line(&mut self) -> &'a str {
        let line = self.until(|byte| byte == b'\n' || byte == b'\r');
        let rest = &self.bytes[self.at..];
        self.at += if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) };
        line.trim()
    }

    /// The next word, which is empty at the end.
    fn word(&mut self) -> &'a str {
        self.at = self.bytes.len() - self.bytes[self.at..].trim_ascii_start().len();
        self.until(|byte| byte.is_ascii_whitespace())
    }

    /// Takes the next word if it is this one.
    fn takes(&mut self, keyword: &str) -> bool {
        let before = self.at;
        let is_there = self.word().eq_ignore_ascii_case(keyword);
        self.at = if is_there { self.at } else { before };
        is_there
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let word = self.word();
        word.parse().map_err(|_| match word {
            "" => self.error("the file ends where a number is expected"),
            _ => self.error(format!("`{word:.20}` is not the number that is expected")),
        })
    }

    /// A type's name, and then the numbers.
    fn typed(&mut self, count: usize) -> Result<Vec<f64>> {
        let kind = self.word();
        self.array(count, kind)
    }

    /// `count` numbers, from the next line on.
    fn array(&mut self, count: usize, kind: &str) -> Result<Vec<f64>> {
        if self.is_binary {
            self.line();
        }
        self.numbers(count, kind)
    }

    fn numbers(&mut self, count: usize, kind: &str) -> Result<Vec<f64>> {
        let scalar = match kind.to_ascii_lowercase().trim_start_matches("vtktype") {
            "char" | "signed_char" | "int8" => Scalar::I8,
            "unsigned_char" | "uint8" => Scalar::U8,
            "short" | "int16" => Scalar::I16,
            "unsigned_short" | "uint16" => Scalar::U16,
            "int" | "int32" | "vtkidtype" => Scalar::I32,
            "unsigned_int" | "uint32" => Scalar::U32,
            "long" | "int64" => Scalar::I64,
            "unsigned_long" | "uint64" => Scalar::U64,
            "float" | "float32" => Scalar::F32,
            "double" | "float64" => Scalar::F64,
            "bit" if !self.is_binary => Scalar::U8,
            "string" if !self.is_binary => {
                (0..=count.min(self.bytes.len())).for_each(|_| _ = self.line());
                return Ok(Vec::new());
            }
            _ => {
                let what = format!(
                    "the array at byte {} has the type `{kind:.20}`, which is not read: save the mesh as .vtu",
                    self.at
                );
                return Err(Error::input(self.file, what));
            }
        };
        let mut numbers = Vec::new();
        if self.is_binary {
            let bytes = self.bytes[self.at..].get(..count.saturating_mul(scalar.size()));
            scalar.decode(
                bytes.ok_or_else(|| self.error("an array runs past the end"))?,
                true,
                &mut numbers,
            );
            self.at += count * scalar.size();
        } else {
            numbers = (0..count).map(|_| self.number()).collect::<Result<_>>()?;
        }
        if self.takes("METADATA") {
            self.line();
            while !self.line().is_empty() {}
        }
        Ok(numbers)
    }

    /// A list of cells, as a mesh whose kinds are all `kind`.
    fn cells(&mut self, kind: u8) -> Result<Mesh> {
        let (count, size, mut mesh) = (self.number()?, self.number()?, Mesh::default());
        if self.takes("OFFSETS") {
            mesh.ends = self.typed(count)?.into_iter().skip(1).map(index).collect();
            self.word();
            mesh.corners = self.typed(size)?.into_iter().map(index).collect();
            mesh.kinds = vec![kind; mesh.ends.len()];
            return Ok(mesh);
        }
        let numbers = self.array(size, "int")?;
        let mut rest = &numbers[..];
        for _ in 0..count {
            let corners =
                rest.split_off_first().and_then(|&length| rest.split_off(..index(length) as usize));
            let corners = corners
                .ok_or_else(|| self.error("the list of cells is shorter than it says, and ends"))?;
            mesh.push(kind, corners.iter().copied().map(index));
        }
        Ok(mesh)
    }

    /// The arrays, with their names, of an attribute that has `count` tuples.
    fn attribute(&mut self, keyword: &str, count: usize) -> Result<Vec<(&'a str, Vec<f64>)>> {
        let name = self.word();
        let times = |width: usize| count.saturating_mul(width);
        let values = match keyword {
            "FIELD" => {
                let arrays: usize = self.number()?;
                let array = |_| match self.word() {
                    "NULL_ARRAY" => Ok(("", Vec::new())),
                    name => {
                        let size = self.number::<usize>()?.saturating_mul(self.number()?);
                        Ok((name, self.typed(size)?))
                    }
                };
                return (0..arrays).map(array).collect();
            }
            "SCALARS" => {
                let (kind, width) = (self.word(), self.line().parse().unwrap_or(1));
                if self.takes("LOOKUP_TABLE") {
                    self.line();
                }
                self.numbers(times(width), kind)?
            }
            "COLOR_SCALARS" | "LOOKUP_TABLE" => {
                let size: usize = self.number()?;
                let size =
                    if keyword == "LOOKUP_TABLE" { size.saturating_mul(4) } else { times(size) };
                self.array(size, "unsigned_char")?
            }
            "TEXTURE_COORDINATES" => self.number().and_then(|width| self.typed(times(width)))?,
            "GLOBAL_IDS" | "PEDIGREE_IDS" | "PROCESS_IDS" | "EDGE_FLAGS" => self.typed(count)?,
            "VECTORS" | "NORMALS" => self.typed(times(3))?,
            "TENSORS6" => self.typed(times(6))?,
            "TENSORS" => self.typed(times(9))?,
            _ => return Err(self.error(format!("`{keyword:.20}` is no VTK keyword"))),
        };
        Ok(vec![(name, values)])
    }
}

pub fn read(file: &str, bytes: &[u8], wanted: Wanted<'_>) -> Result<Piece> {
    let mut input = Cursor { file, bytes, at: 0, is_binary: false };
    let _version_and_title = [input.line(), input.line()];
    input.is_binary = input.word().eq_ignore_ascii_case("BINARY");
    let (mut piece, mut lists) = (Piece::default(), <[Mesh; 4]>::default());
    let (mut sizes, mut origin, mut spacing, mut axes) =
        (None, [0.0; 3], [1.0; 3], <[Vec<f64>; 3]>::default());
    let (mut tuples, mut is_cell_data) = (0, false);
    loop {
        match &input.word().to_ascii_uppercase()[..] {
            "" => break,
            "DATASET" => _ = input.word(),
            "POINTS" => {
                let count = input.number::<usize>()?.saturating_mul(3);
                piece.mesh.points = input.typed(count)?.as_chunks().0.to_vec();
            }
            "CELLS" | "VERTICES" => lists[0] = input.cells(0)?,
            "LINES" => lists[1] = input.cells(0)?,
            "POLYGONS" => lists[2] = input.cells(POLYGON)?,
            "TRIANGLE_STRIPS" => lists[3] = input.cells(STRIP)?,
            "CELL_TYPES" => {
                let count = input.number()?;
                lists[0].kinds =
                    input.array(count, "int")?.into_iter().map(|kind| kind as u8).collect();
            }
            "DIMENSIONS" => {
                sizes = Some([input.number::<usize>()?, input.number()?, input.number()?])
            }
            "ORIGIN" => origin = [input.number()?, input.number()?, input.number()?],
            "SPACING" | "ASPECT_RATIO" => {
                spacing = [input.number()?, input.number()?, input.number()?]
            }
            axis @ ("X_COORDINATES" | "Y_COORDINATES" | "Z_COORDINATES") => {
                axes[usize::from(axis.as_bytes()[0] - b'X')] =
                    input.number().and_then(|count| input.typed(count))?;
            }
            section @ ("CELL_DATA" | "POINT_DATA") => {
                (tuples, is_cell_data) = (input.number()?, section == "CELL_DATA")
            }
            keyword => {
                for (name, values) in
                    input.attribute(keyword, tuples)?.into_iter().filter(|_| is_cell_data)
                {
                    let name = name.replace("%20", " ");
                    piece.arrays.push((name.clone(), wanted(&name).then_some(values)));
                }
            }
        }
    }
    let mesh = &mut piece.mesh;
    if let Some(sizes) = sizes {
        let count = sizes.iter().fold(1usize, |count, &size| count.saturating_mul(size.max(1)));
        if count > MOST_NUMBERS / 9 {
            return Err(too_large(file));
        }
        if mesh.points.is_empty() {
            for (axis, given) in axes.iter_mut().enumerate() {
                given.truncate(sizes[axis]);
                if given.is_empty() {
                    given.extend(
                        (0..sizes[axis]).map(|at| origin[axis] + spacing[axis] * at as f64),
                    );
                }
            }
            mesh.points = lattice::points(&axes);
        }
        lattice::add_cells(mesh, sizes);
    }
    for list in lists {
        let base = mesh.corners.len() as u32;
        mesh.ends.extend(list.ends.iter().map(|end| end.saturating_add(base)));
        mesh.corners.extend(list.corners);
        mesh.kinds.extend(list.kinds);
    }
    Ok(piece)
}
