//! Writes Cube profiles, for the tests and the benchmark.

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::ZlibEncoder;

/// A metric's name, its kind (`INCLUSIVE` or `EXCLUSIVE`), its type, and its rows in the file's
/// order, each with its number.
pub struct Metric(pub String, pub &'static str, pub &'static str, pub Vec<(u32, Vec<f64>)>);

#[derive(Default)]
pub struct Cube {
    /// Each call node's depth and name, in preorder.
    pub calls: Vec<(usize, String)>,
    pub ranks: usize,
    pub ranks_per_host: usize,
    pub threads: usize,
    pub metrics: Vec<Metric>,
    pub is_big_endian: bool,
    pub is_compressed: bool,
}

impl Cube {
    fn anchor(&self) -> String {
        let mut xml = String::from(
            "<?xml version=\"1.0\"?>\n<cube version=\"4.4\"><doc><mirrors/></doc><metrics>\n",
        );
        for (id, Metric(name, kind, scalar, _)) in self.metrics.iter().enumerate() {
            let unit = if name.ends_with("time") { "sec" } else { "occ" };
            let names = format!("<disp_name>{name}</disp_name><uniq_name>{name}</uniq_name>");
            writeln!(xml, "<metric id=\"{id}\" type=\"{kind}\">{names}<dtype>{scalar}</dtype><uom>{unit}</uom></metric>").unwrap();
        }
        xml += "</metrics><program>\n";
        for (id, (_, name)) in self.calls.iter().enumerate() {
            writeln!(
                xml,
                "<region id=\"{id}\" mod=\"\" begin=\"1\" end=\"2\"><name>{name}</name></region>"
            )
            .unwrap();
        }
        for (id, (depth, _)) in self.calls.iter().enumerate() {
            let closed = depth + 1 - self.calls.get(id + 1).map_or(0, |next| next.0);
            writeln!(xml, "<cnode id=\"{id}\" calleeId=\"{id}\">{}", "</cnode>".repeat(closed))
                .unwrap();
        }
        xml +=
            "</program><system><systemtreenode Id=\"0\"><name>all</name><class>machine</class>\n";
        for (host, ranks) in
            (0..self.ranks).collect::<Vec<_>>().chunks(self.ranks_per_host).enumerate()
        {
            write!(
                xml,
                "<systemtreenode Id=\"{}\"><name>node n{host}</name><class>node</class>",
                host + 1
            )
            .unwrap();
            for rank in ranks {
                write!(xml, "<locationgroup Id=\"{rank}\"><name>r</name><rank>{rank}</rank><type>process</type>").unwrap();
                for thread in 0..self.threads {
                    let id = rank * self.threads + thread;
                    write!(xml, "<location Id=\"{id}\"><name>t</name><rank>{thread}</rank><type>thread</type></location>").unwrap();
                }
                xml += "</locationgroup>\n";
            }
            xml += "</systemtreenode>";
        }
        xml + "</systemtreenode></system></cube>\n"
    }

    fn number(&self, value: u64, size: usize) -> Vec<u8> {
        if self.is_big_endian {
            value.to_be_bytes()[8 - size..].to_vec()
        } else {
            value.to_le_bytes()[..size].to_vec()
        }
    }

    fn data(&self, Metric(_, _, scalar, rows): &Metric) -> Vec<u8> {
        let bytes = |&value: &f64| {
            let bits = if scalar.ends_with("DOUBLE") { value.to_bits() } else { value as u64 };
            if self.is_big_endian { bits.to_be_bytes() } else { bits.to_le_bytes() }
        };
        let plain = rows.iter().map(|row| row.1.iter().flat_map(bytes).collect::<Vec<_>>());
        if !self.is_compressed {
            return [b"CUBEX.DATA".to_vec()].into_iter().chain(plain).collect::<Vec<_>>().concat();
        }
        let (mut head, mut packed) =
            ([&b"ZCUBEX.DATA"[..], &self.number(rows.len() as u64, 8)].concat(), Vec::new());
        for (at, row) in plain.enumerate() {
            let before = packed.len();
            let mut packer = ZlibEncoder::new(&mut packed, Compression::fast());
            packer.write_all(&row).and_then(|()| packer.finish()).unwrap();
            head.extend(
                [at * row.len(), before, packed.len() - before]
                    .map(|n| self.number(n as u64, 8))
                    .concat(),
            );
        }
        [head, packed].concat()
    }

    pub fn write(&self, path: &Path) {
        let mut archive = tar::Builder::new(std::fs::File::create(path).unwrap());
        let mut add = |name: String, bytes: &[u8]| {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            archive.append_data(&mut header, name, bytes).unwrap();
        };
        for (id, metric) in
            self.metrics.iter().enumerate().filter(|(_, metric)| !metric.3.is_empty())
        {
            let mut index = [
                &b"CUBEX.INDEX"[..],
                &self.number(1, 4),
                &[0, 0, 1],
                &self.number(metric.3.len() as u64, 4),
            ]
            .concat();
            index.extend(metric.3.iter().flat_map(|row| self.number(row.0.into(), 4)));
            add(format!("{id}.data"), &self.data(metric));
            add(format!("{id}.index"), &index);
        }
        add("anchor.xml".to_owned(), self.anchor().as_bytes());
        archive.finish().unwrap();
    }
}
