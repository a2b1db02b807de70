//! `anchor.xml`: a Cube profile's metrics, call tree and locations.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::base::budget::claim::Claim;
use crate::base::error::Result;
use crate::formats::numbers::Scalar;
use crate::formats::xml::{Document, Element};
use crate::trace::profile::{ALL, BYTES, Budget, Fold, Member, PathTree, SECONDS};

/// What an element costs while the anchor is parsed: its node, and its entries in lists and maps.
const ELEMENT_BYTES: usize = 160;

/// A metric, and how its values are stored.
pub struct Stored {
    pub name: String,
    pub parent: Option<usize>,
    pub unit: String,
    pub fold: Fold,
    pub id: String,
    pub is_inclusive: bool,
    /// `None` for one that is computed from a formula, or whose values are not plain numbers.
    pub scalar: Option<Scalar>,
}

pub struct Anchor {
    pub metrics: Vec<Stored>,
    pub paths: PathTree,
    /// The path of each call node, in the order in which exclusive metrics number them.
    pub deep: Vec<usize>,
    /// The same for inclusive metrics: all of a node's children, then the descendants of each.
    pub wide: Vec<usize>,
    pub ranks: Vec<Member>,
    /// The place in `ranks` of each location.
    pub locations: Vec<usize>,
}

pub fn parse(file: &str, text: &str, budget: &Budget) -> Result<Anchor> {
    let tags = memchr::memchr_iter(b'<', text.as_bytes());
    let elements = tags.filter(|&at| text.as_bytes().get(at + 1) != Some(&b'/')).count();
    let mut claim = budget.claim(elements * ELEMENT_BYTES)?;
    let document = Document::parse(file, text, false)?;
    let root = document.root();
    let metrics = root.child("metrics")?.nested("metric").into_iter().map(metric).collect();
    let (paths, deep, wide) = call_tree(root.child("program")?, budget)?;
    let (ranks, locations) = system(root.child("system")?, &mut claim)?;
    Ok(Anchor { metrics, paths, deep, wide, ranks, locations })
}

fn metric((element, parent): (Element<'_>, Option<usize>)) -> Stored {
    let (kind, data_type) =
        (element.attribute("type").unwrap_or("EXCLUSIVE".into()), element.text_of("dtype"));
    let scalar = match &*data_type {
        _ if kind.contains("DERIVED") => None,
        "DOUBLE" | "FLOAT" | "MINDOUBLE" | "MAXDOUBLE" => Some(Scalar::F64),
        "INT64" | "INTEGER" | "SIGNED INTEGER" => Some(Scalar::I64),
        "UINT64" | "UNSIGNED INTEGER" => Some(Scalar::U64),
        "INT32" | "INT" | "SIGNED INT" => Some(Scalar::I32),
        "UINT32" | "UNSIGNED INT" => Some(Scalar::U32),
        "INT16" | "SHORT INT" | "SIGNED SHORT INT" => Some(Scalar::I16),
        "UINT16" | "UNSIGNED SHORT INT" => Some(Scalar::U16),
        "INT8" => Some(Scalar::I8),
        "UINT8" | "CHAR" => Some(Scalar::U8),
        _ => None,
    };
    let fold = match &*data_type {
        "MINDOUBLE" => Fold::Min,
        "MAXDOUBLE" => Fold::Max,
        _ => Fold::Sum,
    };
    let unit = element.text_of("uom");
    let unit = match &*unit {
        "sec" | "seconds" => SECONDS,
        "byte" | "Bytes" => BYTES,
        "occ" | "#" => "",
        other => other,
    };
    let name = element.text_of("uniq_name").into_owned();
    let id = element.attribute("id").unwrap_or_default().into_owned();
    Stored {
        name,
        parent,
        unit: unit.to_owned(),
        fold,
        id,
        is_inclusive: kind == "INCLUSIVE",
        scalar,
    }
}

/// Call nodes that have the same names, parameters included, become one path.
fn call_tree(program: Element<'_>, budget: &Budget) -> Result<(PathTree, Vec<usize>, Vec<usize>)> {
    let regions = program
        .all("region")
        .map(|region| Ok((region.number::<u64>("id")?, (region.text_of("name"), None))));
    // Each with the number of its name, once it is called.
    let mut regions = regions.collect::<Result<HashMap<_, _>>>()?;
    let nodes = program.nested("cnode");
    let (mut paths, mut deep, mut children) =
        (PathTree::new(budget)?, Vec::new(), vec![Vec::new(); nodes.len()]);
    for &(node, parent) in &nodes {
        let region = regions.get_mut(&node.number("calleeId")?);
        let (name, plain) =
            region.ok_or_else(|| node.error("calls a region that is not defined"))?;
        let mut parameters = String::new();
        for parameter in node.all("parameter") {
            let [key, value] =
                ["parkey", "parvalue"].map(|part| parameter.attribute(part).unwrap_or_default());
            parameters += &format!(" [{key}={value}]");
        }
        let name = match *plain {
            _ if !parameters.is_empty() => paths.intern(&format!("{name}{parameters}"))?,
            Some(number) => number,
            None => *plain.insert(paths.intern(name)?),
        };
        let path = paths.child(parent.map_or(ALL, |parent| deep[parent]), name)?;
        parent.inspect(|&parent| children[parent].push(path));
        deep.push(path);
    }
    let mut wide = Vec::new();
    for (at, (_, parent)) in nodes.iter().enumerate() {
        wide.extend(parent.is_none().then_some(deep[at]));
        wide.extend(&children[at]);
    }
    Ok((paths, deep, wide))
}

/// A group that is no process, such as a GPU's, is a rank of its own under its type's name.
fn system(system: Element<'_>, claim: &mut Claim) -> Result<(Vec<Member>, Vec<usize>)> {
    let (mut ranks, mut locations) = (BTreeMap::new(), BTreeMap::new());
    for (node, _) in system.nested("systemtreenode") {
        let (name, class) = (node.text_of("name"), node.text_of("class"));
        let host = match class == "node" {
            true => name.strip_prefix("node ").unwrap_or(&name).to_owned(),
            // Only the whole way down tells the cards of two boards apart.
            false => format!("{name} #{}", node.attribute("Id").unwrap_or_default()),
        };
        for (group, _) in node.nested("locationgroup") {
            let number: i32 =
                group.text_of("rank").parse().map_err(|_| group.error("has no valid <rank>"))?;
            let source = match &*group.text_of("type") {
                "process" | "" => String::new(),
                other => format!("{other}:"),
            };
            for location in group.all("location") {
                claim.grow(source.len())?;
                locations.insert(location.number::<usize>("Id")?, (source.clone(), number));
            }
            claim.grow(host.len())?;
            ranks.entry((source, number)).or_insert_with(|| host.clone());
        }
    }
    if locations.is_empty() || !locations.keys().copied().eq(0..locations.len()) {
        return Err(system.error("does not number its locations 0, 1, 2 and so on"));
    }
    let keys: Vec<_> = ranks.keys().collect();
    let locations =
        locations.values().map(|rank| keys.partition_point(|&key| key < rank)).collect();
    let member =
        |((source, number), host)| Member { name: format!("{source}{number}"), host: Some(host) };
    Ok((ranks.into_iter().map(member).collect(), locations))
}
